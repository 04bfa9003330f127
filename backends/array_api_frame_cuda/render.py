"""Prints a kernel as CUDA C++. It needs no header, and must be compiled without contraction."""

import math
import struct

import numpy as np

from array_api_frame.backend import DType, Kernel, Memory, Target, Value

# Left out: log2, log10 and pow, which are not exact where the result is whole; hypot, which missed
# the accuracy sweep in float64; and tan, asin and acosh, which CUDA's guide has listed as 4 ULP
# from the rounded float32 result, so up to 4.5.
_NATIVE_MATH = frozenset((
    "exp", "expm1", "log", "log1p", "fmod", "sin", "cos", "acos", "atan", "atan2",
    "sinh", "cosh", "tanh", "asinh", "atanh",
))  # fmt: skip
TARGET = Target(simd=False, native_math=_NATIVE_MATH, max_buffers=64, max_shared_bytes=48 * 1024)

# Each dtype's name in C++, and its letter for `struct`.
_TYPES = {
    "bool": ("bool", "?"),
    "int8": ("signed char", "b"),
    "int16": ("short", "h"),
    "int32": ("int", "i"),
    "int64": ("long long", "q"),
    "uint8": ("unsigned char", "B"),
    "uint16": ("unsigned short", "H"),
    "uint32": ("unsigned", "I"),
    "uint64": ("unsigned long long", "Q"),
    "float32": ("float", "f"),
    "float64": ("double", "d"),
}
_WRAPPING = {"add": "+", "sub": "-", "mul": "*", "shl": "<<"}
_INFIX = {
    "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^", "shr": ">>",
    "lt": "<", "le": "<=", "eq": "==",
}  # fmt: skip
_FUNCTIONS = frozenset(("sqrt", "floor", "ceil", "trunc", "rint", "fma"))
_TEMPLATES = {
    "group": "blockIdx.x",
    "thread": "threadIdx.x",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} < {1} ? {1} : {0}",
    "popcount": "__popc({0})",
    "select": "{0} ? {1} : {2}",
    "cast": "{0}",
    "get": "{0}",
}
_HIDDEN_ZERO = "blockIdx.y"  # Not even the assembler can know it.
_PRELUDE = """template <class T, int N>
struct alignas(sizeof(T) * N > 16 ? 16 : sizeof(T) * N) Run {
  T part[N];
};
template <class To, class From> __device__ inline To bitcast(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}
__device__ inline int opaque(int value) {
  asm("" : "+r"(value));
  return value;
}
__device__ inline float unfolded(float value) {
  asm("" : "+f"(value));
  return value;
}
__device__ inline double unfolded(double value) {
  asm("" : "+d"(value));
  return value;
}
"""


def argument_format(kernel: Kernel) -> struct.Struct:
    """Return the packing of the kernel's one argument, a struct of addresses and parameters."""
    letters = "".join(_TYPES[dtype.name][1] for dtype in kernel.parameters)
    return struct.Struct("@" + "P" * len(kernel.buffers) + letters + "0P")


def _type(dtype: DType) -> str:
    return _TYPES[dtype.name][0]


def _stored_type(memory: Memory) -> str:
    # Another library's bool may hold any byte.
    return "unsigned char" if memory.dtype.kind == "b" else _type(memory.dtype)


def _literal(number: int | float, dtype: DType) -> str:
    if dtype.kind != "f":
        suffix = "ull" if number >= 2**63 else ""
        return f"({number + 1} - 1)" if number == -(2**63) else f"{int(number)}{suffix}"
    if math.isfinite(number):
        return repr(number) + ("f" if dtype.itemsize == 4 else "")
    if dtype.itemsize == 4:
        return f"__int_as_float(0x{struct.pack('>f', number).hex()})"
    return f"__longlong_as_double(0x{struct.pack('>d', number).hex()})"


def _name(value: Value) -> str:
    if value.op == "constant":
        literal = _literal(value.attribute, value.dtype)
        return f"({literal})" if value.dtype.kind == "f" else f"(({_type(value.dtype)}){literal})"
    return f"v{value.number}"


def _math(name: str, dtype: DType, operands: list[str]) -> str:
    return f"{name}{'f' * (dtype.itemsize == 4)}({', '.join(operands)})"


def _change_bits(name: str, dtype: DType, change: str) -> str:
    bits = _TYPES[f"uint{8 * dtype.itemsize}"][0]
    return f"bitcast<{_type(dtype)}>(bitcast<{bits}>({name}) {change})"


def _expression(value: Value, names: list[str]) -> str:
    op, dtype = value.op, value.dtype
    # Signed overflow is undefined in C++, so integers wrap as unsigned ones.
    wide = (
        "" if dtype.kind == "f" else "(unsigned long long)" if dtype.itemsize == 8 else "(unsigned)"
    )
    if op in _WRAPPING:
        return f"{wide}{names[0]} {_WRAPPING[op]} {wide}{names[1]}"
    if op in _INFIX:
        return f"{names[0]} {_INFIX[op]} {names[1]}"
    if op in _FUNCTIONS or op == "native":
        return _math(value.attribute or op, dtype, names)
    if op in ("neg", "abs") and dtype.kind == "f":
        # The instructions for these may drop the sign of a NaN, so work on the bits.
        sign = "1u << 31" if dtype.itemsize == 4 else "1ull << 63"
        return _change_bits(names[0], dtype, f"^ ({sign})" if op == "neg" else f"& ~({sign})")
    match op:
        case "neg":
            return f"0 - {wide}{names[0]}"
        case "abs":
            return f"{names[0]} < 0 ? 0 - {wide}{names[0]} : {wide}{names[0]}"
        case "not":
            return ("!" if dtype.kind == "b" else "~") + names[0]
        case "bitcast":
            return f"bitcast<{_type(dtype)}>({names[0]})"
        case "parameter":
            return f"arguments.parameter{value.attribute}"
        case "load":
            return f"{value.attribute.name}[{names[0]}]"
        case "part":
            return f"{names[0]}.part[{value.attribute}]"
    return _TEMPLATES[op].format(*names)


def _statement(value: Value, negates: bool, foldable: bool) -> str:
    names, own, kind = [_name(arg) for arg in value.args], _name(value), _type(value.dtype)
    match value.op:
        case "store":
            return f"{value.attribute.name}[{names[0]}] = {names[1]};"
        case "load_run" | "store_run":
            memory, parts = value.attribute
            run = f"Run<{_stored_type(memory)}, {parts}>"
            if value.op == "load_run":
                return f"const {run} {own} = *(const {run}*)({memory.name} + {names[0]});"
            return f"*({run}*)({memory.name} + {names[0]}) = {run}{{{{{', '.join(names[1:])}}}}};"
        case "atomic":
            memory, name = value.attribute
            call = f"atomic{name.title()}({memory.name} + {names[0]}, {names[1]})"
            return f"const {kind} {own} = {call};"
        case "barrier":
            return "__syncthreads();"
        case "variable":
            return f"{kind} {own} = {names[0]};"
        case "set":
            return f"{names[0]} = {names[1]};"
        case "loop":
            return f"for ({kind} {own} = {names[0]}; {own} < {names[1]}; {own} += {names[2]}) {{"
        case "when":
            return f"if ({names[0]}) {{"
        case "end":
            return "}"
    if foldable and value.op in ("mul", "div"):  # These can overflow, or divide by zero.
        place = int(value.args[0].op == "constant")
        names[place] = f"unfolded({names[place]})"
    if foldable and value.op == "native":  # The assembler's folding rounds unlike the hardware.
        names = [_change_bits(name, value.dtype, f"^ {_HIDDEN_ZERO}") for name in names]
    expression = _expression(value, names)
    if value.dtype == np.int16 and value.op in ("neg", "abs", "sub"):
        expression = f"opaque({expression})"  # The assembler's 16-bit negation does not wrap.
    if negates:
        expression = f"({expression}) ^ {_HIDDEN_ZERO}"
    return f"const {kind} {own} = {expression};"


def render(kernel: Kernel) -> str:
    """Return a module that defines `kernel(Arguments)`."""
    pointers = {
        memory.name: f"{'' if memory.writable else 'const '}{_stored_type(memory)}*"
        for memory in kernel.buffers
    }
    fields = [f"  {pointer} {name};" for name, pointer in pointers.items()]
    fields += [f"  {_type(dtype)} parameter{n};" for n, dtype in enumerate(kernel.parameters)]
    lines = [f"// {kernel.name}", _PRELUDE + "struct Arguments {", *fields, "};"]
    local = []
    for memory in kernel.local_memory:
        element, name = _stored_type(memory), memory.name
        if memory.writable:
            local.append(f"  __shared__ __align__(16) {element} {name}[{memory.size}];")
        else:
            # Infinities and NaNs have no constant expressions, so a table is written as bytes.
            data = ", ".join(map(str, np.array(memory.contents, memory.dtype).tobytes()))
            lines.append(
                f"__device__ const __align__(16) unsigned char {name}_bytes[] = {{{data}}};"
            )
            local.append(f"  const {element}* {name} = (const {element}*){name}_bytes;")
    # The compiler believes `__restrict__` of a function's parameters, but not of a struct's fields.
    restricted = "".join(f", {pointer} __restrict__ {name}" for name, pointer in pointers.items())
    lines += [f"__device__ __forceinline__ void run(const Arguments& arguments{restricted}) {{"]
    lines += local
    depth, negations, foldable = 1, kernel.integer_negations(), kernel.foldable_floats()
    for value in kernel.instructions:
        if value.op != "constant":
            depth -= value.op == "end"
            statement = _statement(value, value.number in negations, value.number in foldable)
            lines.append("  " * depth + statement)
            depth += value.op in ("loop", "when")
    passed = "".join(f", arguments.{name}" for name in pointers)
    bounds = f"__launch_bounds__({kernel.group_size})"
    lines += ["}", f'extern "C" __global__ void {bounds} kernel(const Arguments arguments) {{']
    return "\n".join([*lines, f"  run(arguments{passed});", "}", ""])
