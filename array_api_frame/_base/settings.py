"""Settings that come from the environment."""

import os
from collections.abc import Sequence


def setting(name: str, default: str = "", choices: Sequence[str] = ()) -> str:
    """Return `ARRAY_API_FRAME_<name>`; an empty value counts as unset."""
    variable = f"ARRAY_API_FRAME_{name}"
    value = os.environ.get(variable, "").strip()
    if value and choices and value not in choices:
        raise ValueError(f"{variable} is {value!r}; set it to one of {', '.join(choices)}")
    return value or default


FUSION_MODES = ("auto", "always", "off")
