"""The block of numbers that a launch passes: its declaration in WGSL, and its packing."""

import struct
from collections.abc import Sequence

import numpy as np

from array_api_frame.backend import Kernel
from array_api_frame_wgpu.wgsl.scalars import type_of

# Zeros that no compiler can see. `render` says why there are three.
ZEROS = ("left", "right", "fixed")
_FORMAT = {"bool": "?3x", "i32": "i", "u32": "I", "f32": "f", "i64": "q", "u64": "Q", "f64": "d"}


class Arguments:
    def __init__(self, kernel: Kernel) -> None:
        self._dtypes = kernel.parameters
        fields = "".join(_FORMAT[type_of(dtype)] for dtype in self._dtypes)
        # Native alignment is also WGSL's. The zeros are the padding after the number of groups.
        head = f"@I{4 * len(ZEROS)}x{fields}"
        layout = struct.Struct(f"{head}{-struct.calcsize(head) % 16}x")
        self.size = layout.size
        self._pack = layout.pack

    def declaration(self) -> str:
        types = [type_of(dtype).replace("bool", "u32") for dtype in self._dtypes]
        fields = [f"{name}: u32" for name in ("groups", *ZEROS)]
        fields += [f"p{position}: {name}" for position, name in enumerate(types)]
        return "struct Arguments {\n" + "".join(f"  {field},\n" for field in fields) + "}"

    def pack(self, groups: int, numbers: Sequence[int | float]) -> bytes:
        try:
            return self._pack(groups, *numbers)
        except (OverflowError, struct.error):
            # A number beyond its dtype wraps or becomes infinite, as in a cast.
            with np.errstate(over="ignore"):
                cast = [np.array(n).astype(dtype).item() for n, dtype in zip(numbers, self._dtypes)]
            return self._pack(groups, *cast)
