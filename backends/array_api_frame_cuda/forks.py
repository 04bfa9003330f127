"""Lets a forked child exit quietly although its parent used CUDA."""

import atexit
import ctypes
import gc
import os


def keep_inherited_objects_in_children() -> None:
    """CuPy's destructors call the driver, which refuses a child; each refusal prints an error.

    So a child that exits takes a reference to CuPy's objects, and never gives it up.
    """

    def keep() -> None:
        kept = [each for each in gc.get_objects() if str(type(each).__module__).startswith("cupy.")]
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(kept))

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: atexit.register(keep))
