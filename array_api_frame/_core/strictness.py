"""Turns implicit transfers between devices into errors, on request."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from array_api_frame._core.runtime import Runtime

_is_strict = ContextVar("strict", default=False)


class ImplicitTransferError(RuntimeError):
    """A call inside `xp.strict()` would have copied an array between devices unasked."""


@contextmanager
def strict() -> Iterator[None]:
    """Refuse transfers inside the block, except those that name a device or read one number."""
    token = _is_strict.set(True)
    try:
        yield
    finally:
        _is_strict.reset(token)


def check_implicit_transfer(caller: str, source: Runtime, destination: Runtime) -> None:
    if _is_strict.get():
        raise ImplicitTransferError(
            f"{caller} would copy an array from '{source.device}' to '{destination.device}' inside"
            " xp.strict(); move it with to_device first"
        )
