"""Turns LLVM IR into machine code for this processor, and loads it into the process.

Nothing here may be interrupted, so the executor calls it through `sheltered`.
"""

import itertools
from collections import deque
from typing import Any

import llvmlite
import llvmlite.binding as llvm

# A linker keeps a record of every library that it has unloaded, and searches them at each link.
LIBRARIES_PER_LINKER = 256


class Library:
    """Loaded code. Its finaliser may run anywhere, so it leaves the unloading to the compiler."""

    def __init__(self, tracker: Any, symbols: tuple[str, ...], dropped: deque[Any]) -> None:
        self.tracker, self._dropped = tracker, dropped
        self.addresses: dict[str, int] = {symbol: tracker[symbol] for symbol in symbols}

    def __del__(self) -> None:
        self._dropped.append(self.tracker)


class Compiler:
    """Compiles for a processor, by default the one that runs us."""

    def __init__(
        self, triple: str | None = None, processor: str | None = None, features: str | None = None
    ) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self.triple = triple or llvm.get_process_triple()
        self.processor = processor or llvm.get_host_cpu_name()
        features = llvm.get_host_cpu_features().flatten() if features is None else features
        enabled = {name[1:] for name in features.split(",") if name.startswith("+")}
        self.fast_masks = {"avx512bw", "avx512vl"} <= enabled
        if "avx2" in enabled:  # On many processors these instructions lose to single accesses.
            features += ",+prefer-no-gather,+prefer-no-scatter"
        self.identity = f"llvmlite {llvmlite.__version__} {self.triple} {self.processor} {features}"
        # The older linker maps code and constants apart, so that they can land beyond the small
        # code model's 2 GiB. On Windows, llvmlite has no other.
        self._has_jit_link = "windows" not in self.triple
        reloc, model = ("pic", "small") if self._has_jit_link else ("static", "jitdefault")
        self._machine = llvm.Target.from_triple(self.triple).create_target_machine(
            cpu=self.processor, features=features, opt=2, reloc=reloc, codemodel=model, jit=True
        )
        self._passes = llvm.create_new_module_pass_manager()
        self._passes.add_sroa_pass()
        self._passes.add_loop_rotate_pass()
        self._tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        self._linker: Any = None
        self._library_numbers = itertools.count()
        self._dropped: deque[Any] = deque()

    def compile(self, source: str) -> bytes:
        # A context of its own frees the module's types and constants with it.
        with llvm.create_context() as context, llvm.parse_assembly(source, context) as module:
            module.triple = self._machine.triple
            module.data_layout = str(self._machine.target_data)
            module.verify()
            # A run leaves callbacks into its dead stack frame in the builder, so each gets its own.
            with llvm.create_pass_builder(self._machine, self._tuning) as builder:
                self._passes.run(module, builder)
            return bytes(self._machine.emit_object(module))

    def link(self, binary: bytes, *symbols: str) -> Library:
        self.unload_dropped()
        number = next(self._library_numbers)
        if self._linker is None or number % LIBRARIES_PER_LINKER == 0:
            # The previous one lives as long as any of its libraries.
            self._linker = llvm.create_lljit_compiler(
                self._machine, use_jit_link=self._has_jit_link
            )
        library = llvm.JITLibraryBuilder().add_object_img(binary).add_current_process()
        for symbol in symbols:
            library.export_symbol(symbol)
        return Library(library.link(self._linker, f"library{number}"), symbols, self._dropped)

    def unload_dropped(self) -> None:
        self._dropped.clear()
