"""The Python Array API standard on CPU, CUDA and WGPU, with invisible kernel fusion."""

import typing as _typing
from importlib import import_module as _import_module
from math import e, inf, nan, pi

from array_api_frame._core.array import API_VERSIONS as _API_VERSIONS
from array_api_frame._core.array import Array

# isort: split
from array_api_frame import fft, linalg
from array_api_frame._base import dtypes as _dtypes
from array_api_frame._base.dtypes import bool_ as bool
from array_api_frame._base.dtypes import (
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from array_api_frame._base.version import VERSION as __version__
from array_api_frame._core.control import block_until_ready, release_memory
from array_api_frame._core.devices import Device, default_device
from array_api_frame._core.pickling import unpickle_array
from array_api_frame._core.profiling import profile
from array_api_frame._core.strictness import ImplicitTransferError, strict
from array_api_frame._extras.closeness import *
from array_api_frame._extras.counting import *
from array_api_frame._extras.einsum import *
from array_api_frame._extras.gradients import *
from array_api_frame._extras.indices import *
from array_api_frame._extras.nans import *
from array_api_frame._extras.padding import *
from array_api_frame._extras.placement import *
from array_api_frame._extras.quantiles import *
from array_api_frame._extras.spacing import *
from array_api_frame._numpy.methods import *
from array_api_frame._numpy.reductions import *
from array_api_frame._standard.creation import *
from array_api_frame._standard.cumulative import *
from array_api_frame._standard.data_types import *
from array_api_frame._standard.elementwise import *
from array_api_frame._standard.indexing import *
from array_api_frame._standard.inspection import *
from array_api_frame._standard.linear_algebra import *
from array_api_frame._standard.manipulation import *
from array_api_frame._standard.searching import *
from array_api_frame._standard.sets import *
from array_api_frame._standard.sorting import *
from array_api_frame._standard.statistics import *
from array_api_frame._standard.utility import *
from array_api_frame.backend import DeviceUnavailableError
from array_api_frame.linalg import cross

if _typing.TYPE_CHECKING:
    from array_api_frame import lib, random, special

__array_api_version__ = _API_VERSIONS[-1]
newaxis = None


def __getattr__(name: str) -> _typing.Any:
    if name == "bfloat16":
        return _dtypes.bfloat16()
    if name in ("lib", "random", "special"):
        return _import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
