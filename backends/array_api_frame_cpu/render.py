"""Prints a kernel as LLVM IR, with each varying value as an explicit vector."""

import struct
from collections.abc import Iterable

from array_api_frame.backend import DType, Kernel, Memory, Value

_ARITHMETIC = {
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "mul": ("mul", "mul", "fmul"),
    "div": ("sdiv", "udiv", "fdiv"),
    "rem": ("srem", "urem", ""),
    "and": ("and", "and", ""),
    "or": ("or", "or", ""),
    "xor": ("xor", "xor", ""),
    "shl": ("shl", "shl", ""),
    "shr": ("ashr", "lshr", ""),
    "lt": ("icmp slt", "icmp ult", "fcmp olt"),
    "le": ("icmp sle", "icmp ule", "fcmp ole"),
    "eq": ("icmp eq", "icmp eq", "fcmp oeq"),
}
_INTRINSICS = {
    "min": ("smin", "umin", ""),
    "max": ("smax", "umax", ""),
    "popcount": ("", "ctpop", ""),
    "sqrt": ("", "", "sqrt"),
    "floor": ("", "", "floor"),
    "ceil": ("", "", "ceil"),
    "trunc": ("", "", "trunc"),
    "rint": ("", "", "rint"),
    "fma": ("", "", "fma"),
}
_PREFETCH_BYTES = 2048
_LINE = 64
_WIDEST_SLOW_STEP = 4
_COLUMN = {"i": 0, "u": 1, "b": 1, "f": 2}
# Each parameter fills an 8-byte slot, in the format that is widest for its kind.
_SLOT_FORMAT = {"i": "q", "u": "Q", "b": "Q", "f": "d"}


def argument_format(kernel: Kernel) -> struct.Struct:
    """Return the packing of buffer addresses and parameters that the printed function reads."""
    slots = "".join(_SLOT_FORMAT[dtype.kind] for dtype in kernel.parameters)
    return struct.Struct("=" + "Q" * len(kernel.buffers) + slots)


def render(kernel: Kernel, *, fast_masks: bool) -> str:
    """Return a module that defines `void kernel(ptr arguments, i32 group)`."""
    return _Printer(kernel, fast_masks).module()


def _scalar_type(dtype: DType, in_memory: bool = False) -> str:
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return "i1" if dtype.kind == "b" and not in_memory else f"i{dtype.itemsize * 8}"


def _literal(number: int | float, dtype: DType) -> str:
    if dtype.kind == "f":
        return "0x" + struct.pack(">d", number).hex()
    return str(int(number))


def _lane_numbers(numbers: Iterable[int]) -> str:
    entries = [f"i32 {number}" for number in numbers]
    return f"<{len(entries)} x i32> <{', '.join(entries)}>"


class _Printer:
    def __init__(self, kernel: Kernel, fast_masks: bool) -> None:
        self.kernel = kernel
        self.lanes = kernel.lanes
        self.fast_masks = fast_masks
        self.foldable = kernel.foldable_floats()
        self.entry: list[str] = []
        self.lines: list[str] = []
        self.names: dict[int, str] = {}
        self.count = 0

    def module(self) -> str:
        tables = []
        for slot, memory in enumerate(self.kernel.buffers):
            self.lines.append(f"  %{memory.name} = load ptr, ptr {self.slot(slot)}, align 1")
        for memory in self.kernel.local_memory:
            element = _scalar_type(memory.dtype, in_memory=True)
            array = f"[{memory.size} x {element}]"
            if memory.writable:
                self.entry.append(f"  %{memory.name} = alloca {array}, align 64")
            else:
                entries = ", ".join(
                    f"{element} {_literal(entry, memory.dtype)}" for entry in memory.contents
                )
                tables.append(f"@{memory.name} = private constant {array} [{entries}]")
                self.entry.append(f"  %{memory.name} = getelementptr i8, ptr @{memory.name}, i64 0")
        for value in self.kernel.instructions:
            self.names[value.number] = self.instruction(value)
        if any(memory.streaming for memory in self.kernel.buffers):
            self.lines.append("  fence seq_cst")  # Such stores are not ordered with any others.
            tables.append("!0 = !{i32 1}")
        head = f"; {self.kernel.name}\ndefine void @kernel(ptr %arguments, i32 %group) nounwind {{"
        return "\n".join([*tables, head, *self.entry, *self.lines, "  ret void\n}\n"])

    def fresh(self) -> str:
        self.count += 1
        return f"v{self.count}"

    def let(self, expression: str) -> str:
        name = "%" + self.fresh()
        self.lines.append(f"  {name} = {expression}")
        return name

    def slot(self, position: int) -> str:
        return self.let(f"getelementptr i64, ptr %arguments, i64 {position}")

    def shaped(self, scalar: str, varying: bool) -> str:
        return f"<{self.lanes} x {scalar}>" if varying else scalar

    def type_of(self, value: Value) -> str:
        return self.shaped(_scalar_type(value.dtype), value.varying)

    def splat(self, scalar: str, name: str, count: int) -> str:
        vector = f"<{count} x {scalar}>"
        first = self.let(f"insertelement {vector} poison, {scalar} {name}, i32 0")
        return self.let(
            f"shufflevector {vector} {first}, {vector} poison, <{count} x i32> zeroinitializer"
        )

    def name(self, value: Value, varying: bool) -> str:
        name = self.names[value.number]
        if value.varying or not varying:
            return name
        if value.op == "constant":
            return f"splat ({_scalar_type(value.dtype)} {name})"
        return self.splat(_scalar_type(value.dtype), name, self.lanes)

    def typed(self, value: Value, varying: bool = False) -> str:
        shape = self.shaped(_scalar_type(value.dtype), varying or value.varying)
        return f"{shape} {self.name(value, varying)}"

    def call(self, result: str, intrinsic: str, *arguments: str) -> str:
        # LLVM's parser declares an intrinsic, and completes its name, from the call.
        return self.let(f"call {result} @llvm.{intrinsic}({', '.join(arguments)})")

    def instruction(self, value: Value) -> str:
        op, args, varying = value.op, value.args, value.varying
        if op == "div" and value.number in self.foldable:
            kind = self.type_of(value)
            hidden = self.call(kind, "arithmetic.fence", self.typed(args[0], varying))
            return self.let(f"fdiv {kind} {hidden}, {self.name(args[1], varying)}")
        if op in _ARITHMETIC:
            name = _ARITHMETIC[op][_COLUMN[args[0].dtype.kind]]
            return self.let(f"{name} {self.typed(args[0], varying)}, {self.name(args[1], varying)}")
        if op in _INTRINSICS:
            name = _INTRINSICS[op][_COLUMN[value.dtype.kind]]
            return self.call(self.type_of(value), name, *(self.typed(a, varying) for a in args))
        result: str | None = getattr(self, f"print_{op}")(value)
        return result or ""

    def print_constant(self, value: Value) -> str:
        return _literal(value.attribute, value.dtype)

    def print_parameter(self, value: Value) -> str:
        wide, narrowing = ("double", "fptrunc") if value.dtype.kind == "f" else ("i64", "trunc")
        slot = self.slot(len(self.kernel.buffers) + value.attribute)
        loaded = self.let(f"load {wide}, ptr {slot}, align 1")
        if value.dtype.itemsize == 8:
            return loaded
        return self.let(f"{narrowing} {wide} {loaded} to {self.type_of(value)}")

    def print_group(self, value: Value) -> str:
        return "%group"

    def print_thread(self, value: Value) -> str:
        return "0"

    def print_atomic(self, value: Value) -> str:
        memory, name = value.attribute
        name = "umax" if (name, value.dtype.kind) == ("max", "u") else name
        pointer = self.pointer(memory, value.args[0])
        return self.let(f"atomicrmw {name} {pointer}, {self.typed(value.args[1])} monotonic")

    def print_barrier(self, value: Value) -> None:
        """A group is one thread, which has nobody to wait for."""

    def print_lane(self, value: Value) -> str:
        return self.call(self.type_of(value), "stepvector")

    def print_neg(self, value: Value) -> str:
        if value.dtype.kind == "f":
            return self.let(f"fneg {self.typed(value.args[0])}")
        return self.let(
            f"sub {self.type_of(value)} zeroinitializer, {self.name(value.args[0], False)}"
        )

    def print_abs(self, value: Value) -> str:
        if value.dtype.kind == "f":
            return self.call(self.type_of(value), "fabs", self.typed(value.args[0]))
        if value.dtype.kind == "i":
            return self.call(self.type_of(value), "abs", self.typed(value.args[0]), "i1 false")
        return self.name(value.args[0], False)

    def print_not(self, value: Value) -> str:
        ones = f"splat ({_scalar_type(value.dtype)} -1)" if value.varying else "-1"
        return self.let(f"xor {self.typed(value.args[0])}, {ones}")

    def print_select(self, value: Value) -> str:
        return self.let("select " + ", ".join(self.typed(a, value.varying) for a in value.args))

    def print_cast(self, value: Value) -> str:
        source, target = value.args[0].dtype, value.dtype
        operand = self.typed(value.args[0])
        if target.kind == "b":
            test = "fcmp une" if source.kind == "f" else "icmp ne"
            return self.let(f"{test} {operand}, zeroinitializer")
        if source.kind == "f" and target.kind != "f":
            conversion = "fptosi" if target.kind == "i" else "fptoui"
            # Out of range is poison, which would spread to the values that guard against it.
            converted = self.let(f"{conversion} {operand} to {self.type_of(value)}")
            return self.let(f"freeze {self.type_of(value)} {converted}")
        if source.kind == "f":
            conversion = "fpext" if target.itemsize > source.itemsize else "fptrunc"
        elif target.kind == "f":
            conversion = "sitofp" if source.kind == "i" else "uitofp"
        elif source.kind == "b" or target.itemsize > source.itemsize:
            conversion = "sext" if source.kind == "i" else "zext"
        else:
            conversion = "trunc" if target.itemsize < source.itemsize else "bitcast"
        return self.let(f"{conversion} {operand} to {self.type_of(value)}")

    def print_bitcast(self, value: Value) -> str:
        return self.let(f"bitcast {self.typed(value.args[0])} to {self.type_of(value)}")

    def print_spread(self, value: Value) -> str:
        return self.name(value.args[0], True)

    def print_first_lane(self, value: Value) -> str:
        return self.let(f"extractelement {self.typed(value.args[0])}, i32 0")

    def print_any_lane(self, value: Value) -> str:
        return self.call("i1", "vector.reduce.or", self.typed(value.args[0]))

    def print_swap_lanes(self, value: Value) -> str:
        lanes = (lane ^ value.attribute for lane in range(self.lanes))
        return self.shuffle(self.typed(value.args[0]), lanes)

    def shuffle(self, first: str, lanes: Iterable[int], second: str | None = None) -> str:
        return self.let(f"shufflevector {first}, {second or first}, {_lane_numbers(lanes)}")

    def pointer(self, memory: Memory, index: Value) -> str:
        element = _scalar_type(memory.dtype, in_memory=True)
        address = self.let(f"getelementptr {element}, ptr %{memory.name}, {self.typed(index)}")
        return f"{self.shaped('ptr', index.varying)} {address}"

    def stored_type(self, value: Value, varying: bool) -> str:
        return self.shaped(_scalar_type(value.dtype, in_memory=True), varying)

    def from_stored(self, value: Value, name: str) -> str:
        if value.dtype.kind != "b":
            return name
        return self.let(f"icmp ne {self.stored_type(value, value.varying)} {name}, zeroinitializer")

    def to_stored(self, value: Value, varying: bool) -> str:
        typed, stored = self.typed(value, varying), self.stored_type(value, varying)
        if value.dtype.kind != "b":
            return typed
        return f"{stored} {self.let(f'zext {typed} to {stored}')}"

    def mask(self, active: Value | None, parts: int = 1) -> str:
        count = self.lanes * parts
        if active is None:
            return f"<{count} x i1> splat (i1 true)"
        limit = self.splat("i32", self.names[active.number], count)
        lanes = _lane_numbers(position // parts for position in range(count))
        return f"<{count} x i1> {self.let(f'icmp slt {lanes}, {limit}')}"

    def print_load(self, value: Value) -> str:
        pointer = self.pointer(value.attribute, value.args[0])
        stored = self.stored_type(value, value.varying)
        if not value.varying:
            return self.from_stored(value, self.let(f"load {stored}, {pointer}, align 1"))
        arguments = (pointer, self.mask(None), f"{stored} zeroinitializer")
        return self.from_stored(value, self.call(stored, "masked.gather", *arguments))

    def print_store(self, value: Value) -> None:
        index, element, *active = value.args
        arguments = f"{self.to_stored(element, index.varying)}, "
        arguments += self.pointer(value.attribute, index)
        if index.varying:
            mask = self.mask(active[0] if active else None)
            self.lines.append(f"  call void @llvm.masked.scatter({arguments}, {mask})")
        else:
            self.lines.append(f"  store {arguments}, align 1")

    def run_type(self, value: Value) -> str:
        element = _scalar_type(value.dtype, in_memory=True)
        return f"<{self.lanes * value.attribute[1]} x {element}>"

    def access_run(
        self, whole: str, masked: str, active: Value | None, parts: int, branches: bool
    ) -> str:
        """Print the plain access if all lanes are active, and else the masked one.

        Unless it `branches`, the masked one serves for both. Each text has a `{name}` to assign.
        """
        name = "%" + self.fresh()
        if active is None:
            self.lines.append("  " + whole.format(name=name))
        elif not branches:
            self.lines.append("  " + masked.format(name=name, mask=self.mask(active, parts)))
        else:
            label = name[1:]
            full = self.let(f"icmp sge {self.typed(active)}, {self.lanes}")
            self.lines.append(f"  br i1 {full}, label %{label}.whole, label %{label}.masked")
            self.lines.append(f"{label}.whole:\n  {whole.format(name=name + '.0')}")
            self.lines.append(f"  br label %{label}.done\n{label}.masked:")
            self.lines.append("  " + masked.format(name=name + ".1", mask=self.mask(active, parts)))
            self.lines.append(f"  br label %{label}.done\n{label}.done:")
        return name

    def prefetch(self, memory: Memory, pointer: str, nbytes: int, backward: bool = False) -> None:
        """Ask for the memory ahead of a run; the processor's prefetcher does so too late."""
        if self.lanes > 1 and memory in self.kernel.buffers:
            for skip in range(0, nbytes, _LINE):
                distance = skip + (-_PREFETCH_BYTES if backward else _PREFETCH_BYTES)
                ahead = self.let(f"getelementptr i8, {pointer}, i64 {distance}")
                self.lines.append(f"  call void @llvm.prefetch(ptr {ahead}, i32 0, i32 3, i32 1)")

    def print_load_run(self, value: Value) -> str:
        memory, parts = value.attribute
        start, *given = value.args
        active = given[0] if given else None
        run, pointer = self.run_type(value), self.pointer(memory, start)
        self.prefetch(memory, pointer, self.lanes * parts * value.dtype.itemsize)
        name = self.access_run(
            f"{{name}} = load {run}, {pointer}, align 1",
            f"{{name}} = call {run} @llvm.masked.load({pointer}, {{mask}}, {run} zeroinitializer)",
            active,
            parts,
            branches=not self.fast_masks,
        )
        if active is not None and not self.fast_masks:
            self.lines.append(
                f"  {name} = phi {run} [{name}.0, {name}.whole], [{name}.1, {name}.masked]"
            )
        return name

    def print_part(self, value: Value) -> str:
        run = value.args[0]
        parts, name = run.attribute[1], self.names[run.number]
        typed = f"{self.run_type(run)} {name}"
        if not value.varying:
            name = self.let(f"extractelement {typed}, i32 {value.attribute}")
        elif parts > 1:
            name = self.shuffle(typed, range(value.attribute, self.lanes * parts, parts))
        return self.from_stored(value, name)

    def print_store_run(self, value: Value) -> None:
        memory, parts = value.attribute
        start, *given = value.args[:-parts]
        element, count = _scalar_type(value.dtype, in_memory=True), self.lanes
        vectors = [self.to_stored(part, True) for part in value.args[-parts:]]
        while len(vectors) > 1:
            half = len(vectors) // 2
            woven = [lane // 2 + lane % 2 * count for lane in range(2 * count)]
            count *= 2
            vectors = [
                f"<{count} x {element}> {self.shuffle(first, woven, second)}"
                for first, second in zip(vectors[:half], vectors[half:])
            ]
        pointer = self.pointer(memory, start)
        nbytes, arguments = self.lanes * parts * value.dtype.itemsize, f"{vectors[0]}, {pointer}"
        streams = memory.streaming and nbytes >= _LINE
        if not streams:
            self.prefetch(memory, pointer, nbytes)
        self.access_run(
            f"store {arguments}, align " + (f"{_LINE}, !nontemporal !0" if streams else "1"),
            f"call void @llvm.masked.store({arguments}, {{mask}})",
            given[0] if given else None,
            parts,
            branches=streams or not self.fast_masks,
        )

    def spaced_window(self, value: Value) -> tuple[list[int], list[int], str, str, str]:
        """Describe the contiguous stretch that holds a spaced access.

        Return each lane's place in it, each place's lane (or `lanes`), its type, pointer and mask.
        """
        (memory, step), (start, active, *_) = value.attribute, value.args
        count = self.lanes << (abs(step) - 1).bit_length()  # LLVM shuffles other sizes badly.
        lowest = min(step, 0) * (self.lanes - 1)
        places = [lane * step - lowest for lane in range(self.lanes)]
        owners = [places.index(at) if at in places else self.lanes for at in range(count)]
        element = _scalar_type(value.dtype, in_memory=True)
        first = self.pointer(memory, start)
        pointer = "ptr " + self.let(f"getelementptr {element}, {first}, i64 {lowest}")
        self.prefetch(memory, pointer, self.lanes * abs(step) * value.dtype.itemsize, step < 0)
        limit = self.splat("i32", self.names[active.number], count)
        mask = f"<{count} x i1> {self.let(f'icmp slt {_lane_numbers(owners)}, {limit}')}"
        return places, owners, f"<{count} x {element}>", pointer, mask

    def is_lane_by_lane(self, value: Value) -> bool:
        """Without fast masks, each place of a window may cost a branch, gaps included."""
        return not self.fast_masks and value.attribute[1] > _WIDEST_SLOW_STEP

    def spaced_lanes(self, value: Value) -> str:
        """Return the pointers and the mask of a spaced access."""
        (memory, step), (start, active, *_) = value.attribute, value.args
        element, first = _scalar_type(value.dtype, in_memory=True), self.pointer(memory, start)
        places = _lane_numbers(range(0, self.lanes * step, step))
        pointers = self.let(f"getelementptr {element}, {first}, {places}")
        return f"{self.shaped('ptr', True)} {pointers}, {self.mask(active)}"

    def print_load_spaced(self, value: Value) -> str:
        if self.is_lane_by_lane(value):
            stored = self.stored_type(value, True)
            loaded = self.call(
                stored, "masked.gather", self.spaced_lanes(value), f"{stored} zeroinitializer"
            )
            return self.from_stored(value, loaded)
        places, _, window, pointer, mask = self.spaced_window(value)
        loaded = self.call(window, "masked.load", pointer, mask, f"{window} zeroinitializer")
        return self.from_stored(value, self.shuffle(f"{window} {loaded}", places))

    def print_store_spaced(self, value: Value) -> None:
        stored = self.to_stored(value.args[2], True)
        if self.is_lane_by_lane(value):
            lanes = self.spaced_lanes(value)
            self.lines.append(f"  call void @llvm.masked.scatter({stored}, {lanes})")
            return
        _, owners, window, pointer, mask = self.spaced_window(value)
        spread = self.shuffle(stored, owners)
        self.lines.append(f"  call void @llvm.masked.store({window} {spread}, {pointer}, {mask})")

    def print_variable(self, value: Value) -> str:
        cell = "%" + self.fresh()
        self.entry.append(f"  {cell} = alloca {self.type_of(value)}")
        self.lines.append(f"  store {self.typed(value.args[0])}, ptr {cell}")
        return cell

    def print_get(self, value: Value) -> str:
        return self.let(f"load {self.type_of(value)}, ptr {self.names[value.args[0].number]}")

    def print_set(self, value: Value) -> None:
        cell, new = value.args
        self.lines.append(f"  store {self.typed(new, cell.varying)}, ptr {self.names[cell.number]}")

    def print_loop(self, value: Value) -> str:
        start, stop, _ = value.args
        label, counter = f"block{value.number}", self.type_of(value)
        self.entry.append(f"  %{label}.counter = alloca {counter}")
        self.lines.append(f"  store {self.typed(start)}, ptr %{label}.counter")
        self.lines.append(f"  br label %{label}.test\n{label}.test:")
        name = self.let(f"load {counter}, ptr %{label}.counter")
        less = _ARITHMETIC["lt"][_COLUMN[value.dtype.kind]]
        self.open_block(label, self.let(f"{less} {counter} {name}, {self.name(stop, False)}"))
        return name

    def print_when(self, value: Value) -> None:
        self.open_block(f"block{value.number}", self.name(value.args[0], False))

    def open_block(self, label: str, condition: str) -> None:
        self.lines.append(f"  br i1 {condition}, label %{label}, label %{label}.end\n{label}:")

    def print_end(self, value: Value) -> None:
        head = value.args[0]
        label, successor = f"block{head.number}", "end"
        if head.op == "loop":
            advanced = self.let(f"add {self.typed(head)}, {self.name(head.args[2], False)}")
            self.lines.append(f"  store {self.type_of(head)} {advanced}, ptr %{label}.counter")
            successor = "test"
        self.lines.append(f"  br label %{label}.{successor}\n{label}.end:")
