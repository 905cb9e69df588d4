"""The methods of ``Array`` that are written in Python.

The class is the C half's, so that the ops can return it and its methods can call the ops.
``_core.pyi`` declares all of it, and mypy holds the methods here to that.
"""

from __future__ import annotations

import sys
from collections.abc import Generator
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from tarry import _awaiting, _clones, _convert, _core, _dlpack, _items, _ops, _standard
from tarry._base import dtypes
from tarry._base.dtypes import DTypeLike
from tarry._core import Array
from tarry._devices import CPU, moved
from tarry._recorded import check_constant

if TYPE_CHECKING:
    from tarry._core import ArrayLike, Axes

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

# The ufuncs behind NumPy's operators, and the ops that do the same.
SAME_NAME = """add subtract multiply divide floor_divide remainder matmul bitwise_and bitwise_or
bitwise_xor equal not_equal less less_equal greater greater_equal"""
OPERATORS = {name: name for name in SAME_NAME.split()} | {
    "power": "pow",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
}


def for_numpy(value: Any) -> Any:
    return value.__array__() if isinstance(value, Array) else value


def part_of(x: Array, place: int) -> Array:
    """No gradient passes a view of another dtype, so a recorded array gives a read-only copy."""
    if _core.is_recorded(x):
        return _ops.broadcast_to((_ops.imag if place else _ops.real)(x), x.shape)
    return _ops.view(x[..., None], dtypes.real_dtype(x.dtype))[..., place]


class Methods(Array):
    """It has no instances: ``add_methods`` hands what it defines to its base."""

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def real(self) -> Array:
        """A view of the real parts."""
        return part_of(self, 0) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: ArrayLike) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        """A view of the imaginary parts. Those of a real array are zeros that cannot be written."""
        if self.dtype.kind == "c":
            return part_of(self, 1)
        return _ops.broadcast_to(_ops.zeros((), dtype=self.dtype, device=self.device), self.shape)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        self.imag[...] = value

    def conj(self) -> Array:
        return _ops.conj(self)

    def conjugate(self) -> Array:
        return _ops.conj(self)

    def __hash__(self) -> int:
        """By identity, as ``asyncio.gather`` needs. An element stands in for NumPy's scalar."""
        return hash(self.item()) if self._is_element else object.__hash__(self)

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(_ops.any(_ops.equal(self, value)))

    def __await__(self) -> Generator[Any, None, Array]:
        """Waits as ``wait_to_read`` does, without blocking the event loop, and gives the array."""
        yield from _awaiting.readable(self).__await__()
        return self

    def tobytes(self) -> bytes:
        """The elements in row-major order."""
        data = bytearray(self.nbytes)
        _core.read_into(self, data)
        return bytes(data)

    def __complex__(self) -> complex:
        if _core.is_recorded(self) and _core.is_called_by_numpy():
            check_constant(self, "NumPy")
        return complex(_items.number(self))

    def __str__(self) -> str:
        return _core.format(self, " ", 0)

    def __repr__(self) -> str:
        text = _core.format(self, ", ", len("Array("))
        shape = (
            f", shape={self.shape}" if "..." in text or (self.size == 0 and self.ndim > 1) else ""
        )
        device = "" if self.device == CPU else f", device={self.device!r}"
        return f"Array({text}{shape}, dtype={self.dtype}{device})"

    def __format__(self, spec: str) -> str:
        return format(_items.number(self), spec) if spec else str(self)

    def __copy__(self) -> Array:
        return _ops.clone(self)

    def __deepcopy__(self, memo: dict[Any, Any]) -> Array:
        return _clones.deep_copy(self, memo)

    def __reduce__(self) -> tuple[Any, ...]:
        # Stored pickles name this function, so it has to stay where it is.
        device = () if self.device == CPU else (self.device,)
        return _convert.from_bytes, (self.tobytes(), self.shape, self.dtype, *device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError(
                "numpy.asarray copies a Tarry array; numpy.from_dlpack shares it"
                if self.device == CPU
                else f"NumPy needs a copy of an array that is on {self.device}"
            )
        if not _core.is_in_task():  # whose arrays were checked when it was pushed
            check_constant(self, "NumPy")
        import numpy

        result = numpy.empty(self.size, self.dtype.dtype)
        _core.read_into(self, result.view(numpy.uint8))
        result = result.reshape(self.shape)
        return result if dtype is None else result.astype(dtype, copy=False)

    def to_numpy(self) -> Any:
        """A NumPy copy. Matplotlib takes an object without this method for a list of its rows."""
        return self.__array__()

    def __array_ufunc__(self, ufunc: Any, method: str, /, *inputs: Any, **keywords: Any) -> Any:
        """An operator with NumPy's array on its left is our op. All else is NumPy's, on copies."""
        is_plain_call = method == "__call__" and not keywords
        if is_plain_call and ufunc.__name__ in OPERATORS and inputs[0] is not self:
            return getattr(_ops, OPERATORS[ufunc.__name__])(*inputs)
        written = inputs[:1] if method == "at" else keywords.get("out", ())
        if any(isinstance(each, Array) for each in written):
            return NotImplemented
        keywords = {name: for_numpy(value) for name, value in keywords.items()}
        return getattr(ufunc, method)(*map(for_numpy, inputs), **keywords)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(
                f"Tarry follows the array API up to {API_VERSIONS[-1]}, not {api_version!r}"
            )
        return sys.modules[Array.__module__]

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _dlpack.Producer(self, _dlpack.SYNCHRONOUS).__dlpack__(
            stream=stream, max_version=max_version, dl_device=dl_device, copy=copy
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.dlpack_device(self.device)

    def export_asynchronously(self) -> _dlpack.Producer:
        """An argument for another library's ``from_dlpack``, after which ops here stay queued.

        Call ``wait_to_read`` before that library reads, and ``wait_to_write`` before it writes.
        """
        return _dlpack.Producer(self, 0)

    def to_device(self, device: str, /, stream: Any = None) -> Array:
        """A copy on the device, or the array itself if it is there already."""
        if stream is not None:
            raise ValueError(f"the stream is {stream!r}, but must be None; Tarry picks its own")
        return moved(self, device)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Array:
        return _standard.astype(self, dtype, copy=copy)

    def copy(self) -> Array:
        return _ops.copy(self)

    def flatten(self) -> Array:
        return _ops.reshape(self, -1, copy=True)

    def view(self, dtype: DTypeLike, /) -> Array:
        return _ops.view(self, dtype)

    def sum(
        self,
        axis: Axes = None,
        *,
        dtype: DTypeLike = None,
        keepdims: bool = False,
        out: Array | None = None,
    ) -> Array:
        return _ops.sum(self, axis=axis, dtype=dtype, keepdims=keepdims, out=out)

    def mean(
        self,
        axis: Axes = None,
        *,
        dtype: DTypeLike = None,
        keepdims: bool = False,
        out: Array | None = None,
    ) -> Array:
        if dtype is not None and dtypes.as_dtype(dtype).kind not in "fc":
            raise TypeError(f"mean: dtype must be a float or complex, not {dtypes.as_dtype(dtype)}")
        x = self if dtype is None else self.astype(dtype, copy=False)
        return _ops.mean(x, axis=axis, keepdims=keepdims, out=out)

    def max(self, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
        return _ops.max(self, axis=axis, keepdims=keepdims, out=out)

    def min(self, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
        return _ops.min(self, axis=axis, keepdims=keepdims, out=out)

    def all(self, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
        return _ops.all(self, axis=axis, keepdims=keepdims, out=out)

    def any(self, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
        return _ops.any(self, axis=axis, keepdims=keepdims, out=out)

    def argmax(
        self, axis: int | None = None, *, keepdims: bool = False, out: Array | None = None
    ) -> Array:
        return _ops.argmax(self, axis=axis, keepdims=keepdims, out=out)

    def argmin(
        self, axis: int | None = None, *, keepdims: bool = False, out: Array | None = None
    ) -> Array:
        return _ops.argmin(self, axis=axis, keepdims=keepdims, out=out)


def add_methods() -> None:
    for name, member in vars(Methods).items():
        if isinstance(member, FunctionType):
            member.__qualname__ = f"Array.{name}"  # as errors and pickles give it
        if isinstance(member, FunctionType | property):
            setattr(Array, name, member)
