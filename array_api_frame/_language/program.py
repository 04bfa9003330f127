"""A finished kernel, as a renderer receives it, and the hardware it is written for.

A kernel is a flat list of instructions in execution order. `loop` and `when` open a block that
`end` closes. Types are bool, the eight integers, float32 and float64.

| op | args | attribute | meaning |
|---|---|---|---|
| constant | | Python number | exactly representable in the dtype; may be inf or NaN |
| parameter | | position | a number given at launch |
| group, thread, lane | | | int32 index of the group, of the thread in it, of the SIMD lane |
| add sub mul neg abs | | | integers wrap; floats round once, as IEEE 754 says |
| div | a, b | | floats: IEEE. Integers: truncates; b is not 0, and the quotient fits |
| rem | a, b | | integers only, with the sign of a; the same conditions |
| min max | a, b | | integers only |
| sqrt floor ceil trunc rint | a | | floats, IEEE; rint breaks ties to even |
| fma | a, b, c | | a * b + c; rounds once if `Target.exact_fma`, else once or twice |
| and or xor not | | | bitwise on integers, logical on bool |
| shl shr | a, count | | same dtype; 0 <= count < bits; shr keeps the sign of signed types |
| popcount | a | | uint32 |
| lt le eq | a, b | | bool; false if either is NaN |
| select | condition, a, b | | passes the bits of a or b through |
| cast | a | | integers wrap; to bool is a != 0; an out-of-range float gives some integer |
| bitcast | a | | between types of the same width |
| native | operands | name | a C math function that is in `Target.native_math` |
| spread | a | | a in every lane |
| first_lane, any_lane | a | | lane 0 of a; whether a is true in some lane |
| swap_lanes | a | distance | lane i takes lane i ^ distance |
| load | index | Memory | one element for each lane |
| store | index, a, [active] | Memory | the same; only the first `active` lanes write |
| load_run | start, [active] | Memory, parts | lane i reads all from start + i * parts |
| part | load_run | position | one of those elements |
| store_run | start, [active], *parts | Memory, parts | the inverse of load_run |
| load_spaced | start, active | Memory, step | lane i reads from start + i * step |
| store_spaced | start, active, a | Memory, step | the inverse; gaps are not touched |
| atomic | index, a | Memory, name | add, max or or on int32 or uint32; gives the old value |
| barrier | | | the group's threads wait and see each other's shared memory |
| variable | initial | | a mutable cell |
| get, set | variable, [a] | | read or write it |
| loop | start, stop, step | | step > 0; the instruction's value is the counter |
| when | condition | | |

A run has 1, 2 or 4 parts. On a GPU it is one wide access, so `start` is a multiple of `parts`
and the memory is aligned to the run. Lanes past `active` touch no memory and load as zero; targets
with one lane never see `active`, spaced accesses or lane instructions. Nothing may be folded,
contracted or re-associated in a way that changes a result.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from array_api_frame._base.dtypes import DType

if TYPE_CHECKING:
    from array_api_frame._language.builder import Memory
    from array_api_frame._language.values import Value


@dataclass(frozen=True, eq=False)
class Target:
    """What generated code may assume about a device."""

    simd: bool  # A group is one thread with vector lanes (CPU), not many threads with one (GPU).
    missing_dtypes: frozenset[DType] = frozenset()  # Kernels may not use these either.
    exact_fma: bool = True
    spare_float64: bool = False  # A few float64 operations take less time than reading a float32.
    may_flush: bool = False  # Arithmetic may take or give zero in place of a subnormal.
    native_math: frozenset[str] = frozenset()  # Within 4 ULP for float32 and float64.
    max_buffers: int = 32
    max_shared_bytes: int = 16384
    max_loop_rounds: int = 2**31 - 1  # Summed over all loops that one thread runs.


@dataclass(frozen=True, eq=False)
class Kernel:
    """Instructions that run once for each thread of each group of a launch."""

    name: str
    lanes: int
    group_size: int
    buffers: tuple[Memory, ...]  # Given at launch, in this order.
    local_memory: tuple[Memory, ...]  # Shared memory and constant tables.
    parameters: tuple[DType, ...]
    instructions: tuple[Value, ...]

    def integer_negations(self) -> set[int]:
        """Return the numbers of the instructions that may negate an integer of up to 32 bits.

        NVIDIA's assembler 13.0 loses the sign in `max(max(-a, b), c)`, so renderers hide those.
        Compilers also find negations in differences of data, such as `a - (a + b)`.
        """
        from_memory: set[int] = set()
        negations: set[int] = set()
        for value in self.instructions:
            if value.op.startswith("load") or any(arg.number in from_memory for arg in value.args):
                from_memory.add(value.number)
            negates = value.op == "neg" or (value.op == "sub" and value.number in from_memory)
            if negates and value.dtype.kind in "iu" and value.dtype.itemsize <= 4:
                negations.add(value.number)
        return negations

    def foldable_floats(self) -> set[int]:
        """Return the numbers of the floats that a compiler might work out, as for `float(x < x)`.

        Given 0 / 0, LLVM 22 may answer 0, and NVRTC 13.0 holds it equal to itself. So renderers
        hide such operands. Float arithmetic on data is never folded, and needs no such care.
        """
        foldable: set[int] = set()
        for value in self.instructions:
            if value.dtype.kind == "f" and not value.op.startswith(("load", "parameter")):
                known = [arg.number in foldable for arg in value.args if arg.dtype.kind == "f"]
                chooses = value.op == "select" and not _pads(*value.args)
                if value.op == "variable" or (any(known) if chooses else all(known)):
                    foldable.add(value.number)
        return foldable


def _pads(condition: Value, inside: Value, outside: Value) -> bool:
    """Whether a choice only puts a constant beyond a size that is given at launch."""
    return condition.op == "lt" and (condition.args[1].op, outside.op) == ("parameter", "constant")
