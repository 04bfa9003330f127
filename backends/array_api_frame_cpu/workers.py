"""Shares the groups of a launch among threads.

The hand-over is generated code, so a launch is one call that releases the GIL and cannot be
interrupted half-way. After a launch the helpers watch for the next one briefly, then sleep.
"""

import contextlib
import ctypes
import os
import sys
import threading
from collections.abc import Callable, Mapping

from array_api_frame_cpu import threads

_IDLE_CHECKS = 6000  # About 0.1 ms.
if sys.platform == "linux":
    _libc = ctypes.PyDLL(None)

# A job is the kernel, its arguments, the number of groups and the next group to claim. The board
# holds the open job, the number of helpers inside it, and the most that there may be.
SOURCE = """
%job = type {{ ptr, ptr, i64, i64 }}
declare void @{sleep}(i32)

define private void @drain(ptr %job) nounwind {{
  %whole = load %job, ptr %job
  %kernel = extractvalue %job %whole, 0
  %arguments = extractvalue %job %whole, 1
  %groups = extractvalue %job %whole, 2
  %next = getelementptr %job, ptr %job, i32 0, i32 3
  br label %claim
claim:
  %group = atomicrmw add ptr %next, i64 1 monotonic
  %left = icmp slt i64 %group, %groups
  br i1 %left, label %work, label %done
work:
  %number = trunc i64 %group to i32
  call void %kernel(ptr %arguments, i32 %number)
  br label %claim
done:
  ret void
}}

define void @run(ptr %board, ptr %kernel, ptr %arguments, i64 %groups) nounwind {{
entry:
  %job = alloca %job
  %a = insertvalue %job zeroinitializer, ptr %kernel, 0
  %b = insertvalue %job %a, ptr %arguments, 1
  %c = insertvalue %job %b, i64 %groups, 2
  store %job %c, ptr %job
  %inside = getelementptr i64, ptr %board, i64 1
  store atomic ptr %job, ptr %board seq_cst, align 8
  call void @drain(ptr %job)
  store atomic ptr null, ptr %board seq_cst, align 8
  br label %wait
wait:
  %waited = phi i64 [0, %entry], [%longer, %relax], [0, %nap]
  %helpers = load atomic i64, ptr %inside seq_cst, align 8
  %busy = icmp ne i64 %helpers, 0
  br i1 %busy, label %relax, label %done
relax:
  {pause}
  %longer = add i64 %waited, 1
  %patient = icmp slt i64 %longer, {idle_checks}
  br i1 %patient, label %wait, label %nap
nap:  ; The helper has lost its core to another process, and can have ours.
  call void @{sleep}(i32 {nap})
  br label %wait
done:
  ret void
}}

define void @help(ptr %board) nounwind {{
entry:
  %inside = getelementptr i64, ptr %board, i64 1
  br label %watch
watch:
  %idle = phi i64 [0, %entry], [0, %leave], [%longer, %relax]
  %posted = load atomic ptr, ptr %board seq_cst, align 8
  %open = icmp ne ptr %posted, null
  br i1 %open, label %enter, label %relax
enter:
  %others = atomicrmw add ptr %inside, i64 1 seq_cst
  %limit = getelementptr i64, ptr %board, i64 2
  %seats = load atomic i64, ptr %limit monotonic, align 8
  %seated = icmp slt i64 %others, %seats
  br i1 %seated, label %look, label %surplus
surplus:
  atomicrmw sub ptr %inside, i64 1 seq_cst
  br label %done
look:
  %job = load atomic ptr, ptr %board seq_cst, align 8
  %still = icmp ne ptr %job, null
  br i1 %still, label %work, label %leave
work:
  call void @drain(ptr %job)
  br label %leave
leave:
  atomicrmw sub ptr %inside, i64 1 seq_cst
  {pause}
  br label %watch
relax:
  {pause}
  %longer = add i64 %idle, 1
  %patient = icmp slt i64 %longer, {idle_checks}
  br i1 %patient, label %watch, label %done
done:
  ret void
}}
"""


def source(triple: str) -> str:
    pause = ""
    if triple.startswith("x86"):
        pause = "call void @llvm.x86.sse2.pause()"
    elif triple.startswith(("aarch64", "arm64")):
        pause = "call void @llvm.aarch64.isb(i32 15)"  # Its `yield` takes no time on most cores.
    # Windows sleeps in ticks of up to 16 ms, but for 0 it only offers the core.
    sleep, nap = ("Sleep", 0) if "windows" in triple else ("usleep", 1)
    return SOURCE.format(pause=pause, sleep=sleep, nap=nap, idle_checks=_IDLE_CHECKS)


class _Bed:
    """Where the thread that creates it sleeps."""

    def __init__(self) -> None:
        self._thread = threading.get_native_id()
        self._cores: set[int] = set()
        self._lock = threading.Lock()
        self._lock.acquire()

    def sleep(self) -> None:
        self._lock.acquire()
        self._confine(self._cores)

    def wake(self) -> None:
        # Linux often wakes a thread on its waker's core, and leaves it there for milliseconds.
        if sys.platform == "linux":
            self._cores = os.sched_getaffinity(0)
            self._confine(self._cores - {_libc.sched_getcpu()})
        self._lock.release()

    def _confine(self, cores: set[int]) -> None:
        if sys.platform == "linux" and cores:
            with contextlib.suppress(OSError):  # A sandbox may forbid it.
                os.sched_setaffinity(self._thread, cores)


class Workers:
    """The helper threads of one process. They start when a launch first has work for them."""

    def __init__(self, addresses: Mapping[str, int]) -> None:
        pointer = ctypes.c_void_p
        self._run = ctypes.CFUNCTYPE(None, pointer, pointer, ctypes.c_char_p, ctypes.c_int64)(
            addresses["run"]
        )
        self._help: Callable[..., None] = ctypes.CFUNCTYPE(None, pointer)(addresses["help"])
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._board = (ctypes.c_int64 * 3)()
        self._board_address = ctypes.addressof(self._board)
        self._started = self._wanted = 0
        self._asleep: list[_Bed] = []

    def run(self, kernel: int, arguments: bytes, groups: int) -> None:
        self._board[2] = seats = threads.limit - 1
        try:
            self._wanted = min(groups - 1, seats)
            if self._awake() < self._wanted:
                self._wake()
            self._run(self._board_address, kernel, arguments, groups)
        finally:
            self._wanted = 0

    def _awake(self) -> int:
        return self._started - len(self._asleep)

    def _wake(self) -> None:
        while self._awake() < self._wanted:
            if self._asleep:
                self._asleep.pop().wake()
            else:
                self._started += 1
                helper = threading.Thread(target=self._serve, name="array_api_frame", daemon=True)
                # At exit, or at the system's limit on threads, the others do its share.
                with contextlib.suppress(RuntimeError):
                    helper.start()

    def _serve(self) -> None:
        board, bed = self._board, _Bed()
        while True:
            self._help(board)
            # While it waited for the GIL, a launch may have begun that counts it as awake.
            if self._awake() > self._wanted:
                self._asleep.append(bed)
                bed.sleep()
