"""Runs code that must not be interrupted.

An exception in the middle of llvmlite's Python can free an object twice, or leave its lock taken.
Python runs signal handlers on the main thread only, so such code gets a thread of its own.
"""

import _thread
import sys
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def sheltered(function: Callable[[], Result]) -> Result:
    """Call the function to its end. An interrupt that comes meanwhile is raised after that."""
    if sys.is_finalizing():  # A new thread would never run.
        return function()
    results: list[Result] = []
    errors: list[BaseException] = []
    interrupts: list[BaseException] = []
    # `threading` starts and joins threads with Python code, which an interrupt can also spoil.
    finished = _thread.allocate_lock()
    finished.acquire()

    def work() -> None:
        try:
            results.append(function())
        except BaseException as error:
            errors.append(error)
        finished.release()

    starting = map(_thread.start_new_thread, [work], [()])
    try:
        [_] = starting  # A plain call would let a signal in as it returns.
    except RuntimeError:  # At exit, or at the system's limit on threads.
        return function()
    while not results and not errors:
        try:
            finished.acquire()
        except BaseException as interrupt:
            interrupts[:] = [interrupt]
    # Popped, since the traceback holds this frame and a cycle would keep the caller's arrays.
    if interrupts or errors:
        raise (interrupts or errors).pop()
    return results[0]
