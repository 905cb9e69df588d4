"""Both sides of the array API standard's DLPack protocol."""

from __future__ import annotations

from typing import Any

from tarry import _core, _ops
from tarry._base.device import check_device
from tarry._base.foreign import check_plain
from tarry._core import Array
from tarry._recorded import check_constant

DLPACK_CPU = (1, 0)

# The constants of <tarry/dlpack.h>.
SYNCHRONOUS, COPY, COPY_UNALIGNED = 1, 2, 4


class Producer:
    """Offers an array to another library's ``from_dlpack``."""

    def __init__(self, array: Array, flags: int) -> None:
        self._array, self._flags = array, flags

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if stream is not None:
            raise ValueError(f"the stream is {stream!r}, but must be None on the CPU")
        if dl_device is not None and tuple(dl_device) != DLPACK_CPU:
            raise BufferError(f"cannot export to the DLPack device {dl_device!r}, only to the CPU")
        check_constant(self._array, "a DLPack export")
        versioned = max_version is not None and max_version[0] >= 1
        return _core.to_dlpack(self._array, versioned, self._flags | (COPY if copy else 0))

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU


def capsule_of(x: Any, device: str | None, copy: bool | None) -> Any:
    """The producer is asked for a copy only if it cannot share, since we make our own."""
    request: dict[str, Any] = {"max_version": (1, 0)}
    if device is not None:
        request["dl_device"] = DLPACK_CPU
    if copy is False:
        request["copy"] = False
    try:
        return x.__dlpack__(**request)
    except TypeError:  # a producer from before DLPack 1.0
        return x.__dlpack__()
    except BufferError:
        if not copy:
            raise
    return x.__dlpack__(**request, copy=True)


def from_dlpack(
    x: Any, /, *, device: str | None = None, copy: bool | None = None, asynchronous: bool = False
) -> Array:
    """Shares another library's array. It copies if it has to, or with ``copy=True``.

    An op on shared memory has finished when its call returns. With ``asynchronous=True`` it is
    queued like any other, so call ``wait_to_read`` or ``wait_to_write`` before the other side
    touches the memory.
    """
    check_device(device)
    flags = 0 if asynchronous else SYNCHRONOUS
    if copy is not False:
        flags |= COPY_UNALIGNED
    shared = _core.from_dlpack(capsule_of(x, device, copy), flags)
    check_plain(x)
    if not copy:
        return shared
    if shared.dtype.kind in "iu":  # as host data, which is checked at the call if it indexes
        data, result = bytearray(shared.nbytes), _ops.empty_like(shared)
        _core.read_into(shared, data)
        _core.write_from(result, data, False)
        return result
    result = _ops.copy(shared)
    result.wait_to_read()
    return result
