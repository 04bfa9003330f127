"""Lets a forked child exit although its parent loaded a GPU driver."""

import ctypes
import os
import sys


def skip_exit_handlers_in_children() -> None:
    """A driver's exit handlers can wait for ever for threads that a child does not have.

    C runs the newest handler first. So once Python has shut down, the child flushes C's streams
    and ends with its own status, before the handlers that it inherited.
    """
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "on_exit"):
        return

    def in_child() -> None:
        libc.on_exit(libc._exit, None)
        libc["__cxa_atexit"](libc.fflush, None, None)

    os.register_at_fork(after_in_child=in_child)
