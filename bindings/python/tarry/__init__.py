"""Tarry: asynchronous arrays, with NumPy's feel and the array API standard's names."""

from math import e, inf, nan, pi
from typing import TYPE_CHECKING

from tarry import _array, _base, _convert, _core, _generate, _indexing, _items, _ops, fft, linalg
from tarry._base.dtypes import (
    DType,
    bfloat16,
    bool,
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
from tarry._base.errors import AxisError, CancelledError
from tarry._convert import asarray
from tarry._core import Array
from tarry._devices import device_stats, devices
from tarry._dlpack import from_dlpack
from tarry._dtypes import can_cast, finfo, iinfo, isdtype, result_type
from tarry._einsum import einsum
from tarry._engine import (
    Explanation,
    cancel_all,
    configure,
    dump,
    explain,
    info,
    priority,
    push,
    reset_peak,
    stats,
    task_address,
    task_stream,
    trace,
    trim,
    wait_all,
)
from tarry._engine import exit as _exit
from tarry._grad import grad, hessian, jvp, value_and_grad, vjp
from tarry._grad.custom import checkpoint, custom_vjp
from tarry._graph import Graph, ValueType, load_onnx
from tarry._numpy import methods as _methods
from tarry._numpy.elementwise import *
from tarry._numpy.products import *
from tarry._numpy.reductions import *
from tarry._numpy.searching import *
from tarry._numpy.shapes import *
from tarry._numpy.statistics import *
from tarry._ops import *
from tarry._partition import Tiles, partition
from tarry._quantized import Quantized, dequantize, quantize
from tarry._random import Generator
from tarry._standard import (
    __array_namespace_info__,
    astype,
    broadcast_shapes,
    clip,
    full,
    full_like,
    nonzero,
    pad,
    tensordot,
    to_device,
)
from tarry._trees import clone, leaves, load, load_metadata, recover, save, tree_map

__version__ = _core.version
__array_api_version__ = _array.API_VERSIONS[-1]
newaxis = None
ndarray = Array

_array.add_methods(_array.Methods)
_array.add_methods(_methods.Methods)
_core.connect(
    (None, *_base.dtypes.ALL),
    _base.dtypes.as_dtype,
    _convert.as_operand,
    _base.foreign.check_plain,
    _base.errors.make_error,
    _base.errors.Failure,
    _indexing,
    _items,
)

# Tracebacks and pickles name a class by its module, which must not be a private one.
for _class in (
    AxisError,
    CancelledError,
    DType,
    Explanation,
    Generator,
    Graph,
    Quantized,
    Tiles,
    ValueType,
    custom_vjp,
):
    _class.__module__ = __name__

if not TYPE_CHECKING:
    del TYPE_CHECKING
    __all__ = sorted(name for name in globals() if not name.startswith("_"))

    def __getattr__(name):
        """Finds an op that C code has registered since the package was built."""
        for number, row in enumerate(_core.table()):
            if _generate.identifier(row[0]) == name:
                scope = {"__name__": __name__}
                exec(_generate.PROLOGUE + _generate.function_source(number, row), scope)
                return globals().setdefault(name, scope[name])
        raise AttributeError(f"module 'tarry' has no attribute {name!r}")
