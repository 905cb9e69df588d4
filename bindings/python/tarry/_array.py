"""The methods of ``Array`` that are written in Python.

The class is the C half's, so that the ops can return it and its methods can call the ops.
``_core.pyi`` declares all of it, and mypy holds the methods here to that.
"""

from __future__ import annotations

import sys
from collections.abc import Generator
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from tarry import _awaiting, _clones, _convert, _core, _dlpack, _items, _ops
from tarry._base.dtypes import DTypeLike
from tarry._core import Array
from tarry._devices import CPU, moved
from tarry._recorded import check_constant

if TYPE_CHECKING:
    from tarry._core import ArrayLike

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class Methods(Array):
    """It has no instances: ``add_methods`` hands what it defines to its base."""

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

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

    def view(self, dtype: DTypeLike, /) -> Array:
        return _ops.view(self, dtype)


def add_methods(holder: type[Array]) -> None:
    for name, member in vars(holder).items():
        if isinstance(member, FunctionType) and member.__qualname__.startswith("Methods."):
            member.__qualname__ = f"Array.{name}"  # as errors and pickles give it
        if isinstance(member, FunctionType | property):
            setattr(Array, name, member)
