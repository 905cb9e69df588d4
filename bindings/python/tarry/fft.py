"""Discrete Fourier transforms: the array API standard's ``fft`` extension."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, SupportsIndex

from tarry import _ops
from tarry._convert import asarray

if TYPE_CHECKING:
    from tarry._base.dtypes import DTypeLike
    from tarry._core import Array, ArrayLike

    Integers = Sequence[SupportsIndex] | None
    Norm = Literal["backward", "ortho", "forward"]

__all__ = ["fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft"]
__all__ += ["ifft", "ifft2", "ifftn", "ifftshift", "ihfft"]
__all__ += ["irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn"]

fft = _ops.fft_fft
ifft = _ops.fft_ifft
rfft = _ops.fft_rfft
irfft = _ops.fft_irfft
hfft = _ops.fft_hfft
ihfft = _ops.fft_ihfft
fftn = _ops.fft_fftn
ifftn = _ops.fft_ifftn
rfftn = _ops.fft_rfftn
irfftn = _ops.fft_irfftn
fftshift = _ops.fft_fftshift
ifftshift = _ops.fft_ifftshift


def fft2(
    x: ArrayLike, /, *, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = "backward"
) -> Array:
    """fftn, by default over the last two axes."""
    return fftn(x, s=s, axes=axes, norm=norm)


def ifft2(
    x: ArrayLike, /, *, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = "backward"
) -> Array:
    """ifftn, by default over the last two axes."""
    return ifftn(x, s=s, axes=axes, norm=norm)


def rfft2(
    x: ArrayLike, /, *, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = "backward"
) -> Array:
    """rfftn, by default over the last two axes."""
    return rfftn(x, s=s, axes=axes, norm=norm)


def irfft2(
    x: ArrayLike, /, *, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = "backward"
) -> Array:
    """irfftn, by default over the last two axes."""
    return irfftn(x, s=s, axes=axes, norm=norm)


def fftfreq(
    n: SupportsIndex, /, *, d: float = 1.0, dtype: DTypeLike = None, device: str | None = None
) -> Array:
    """The frequency of each term of fft, for n points that lie d apart."""
    return asarray(_ops.fft_fftfreq(n, d=d, dtype=dtype), device=device)


def rfftfreq(
    n: SupportsIndex, /, *, d: float = 1.0, dtype: DTypeLike = None, device: str | None = None
) -> Array:
    """The frequency of each term of rfft, for n points that lie d apart."""
    return asarray(_ops.fft_rfftfreq(n, d=d, dtype=dtype), device=device)
