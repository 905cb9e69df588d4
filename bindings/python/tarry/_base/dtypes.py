"""The dtypes, and finding one by whatever names it."""

import builtins
import sys
from dataclasses import dataclass
from typing import Any, TypeAlias


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """An element type. It equals whatever names it, such as ``"int8"`` or ``numpy.int8``."""

    name: str
    kind: str  # as in NumPy: b, i, u, f or c
    itemsize: int
    _char: str  # for the struct module; bfloat16 has none, and uses that of its bits

    def __eq__(self, other: object) -> builtins.bool:
        return other is self or find_dtype(other) is self

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"tarry.{self.name}"

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name  # of a global in the package

    @property
    def dtype(self) -> Any:
        """NumPy's dtype, by which NumPy accepts this one."""
        import numpy

        if self is not bfloat16:
            return numpy.dtype(self.name)
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError("NumPy has no bfloat16; use astype, or install ml_dtypes") from None
        return numpy.dtype(ml_dtypes.bfloat16)


DTypeLike: TypeAlias = DType | str | type | Any

bool = DType("bool", "b", 1, "?")
int8 = DType("int8", "i", 1, "b")
int16 = DType("int16", "i", 2, "h")
int32 = DType("int32", "i", 4, "i")
int64 = DType("int64", "i", 8, "q")
uint8 = DType("uint8", "u", 1, "B")
uint16 = DType("uint16", "u", 2, "H")
uint32 = DType("uint32", "u", 4, "I")
uint64 = DType("uint64", "u", 8, "Q")
float16 = DType("float16", "f", 2, "e")
bfloat16 = DType("bfloat16", "f", 2, "H")
float32 = DType("float32", "f", 4, "f")
float64 = DType("float64", "f", 8, "d")
complex64 = DType("complex64", "c", 8, "Zf")
complex128 = DType("complex128", "c", 16, "Zd")

# In the order of tarry_dtype.
ALL = (
    bool,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
    float16,
    bfloat16,
    float32,
    float64,
    complex64,
    complex128,
)
BY_NAME = {dtype.name: dtype for dtype in ALL} | {
    "int": int64,
    "float": float64,
    "complex": complex128,
}
BY_NAME |= {"longlong": int64, "ulonglong": uint64}  # NumPy's second types of that width
BY_NAME |= {  # NumPy's codes, such as "f4"
    f"{order}{dtype.kind}{dtype.itemsize}": dtype
    for order in ("", "=", "<" if sys.byteorder == "little" else ">")
    for dtype in ALL
    if dtype is not bfloat16
}


def real_dtype(dtype: DType) -> DType:
    """That of a complex number's parts. Any other dtype stays."""
    return float32 if dtype is complex64 else float64 if dtype is complex128 else dtype


def find_dtype(named: object) -> DType | None:
    """Takes a dtype, its name, one of Python's types of number, or one of NumPy's dtypes."""
    if isinstance(named, DType):
        return named
    name = named.__name__ if isinstance(named, type) else getattr(named, "name", named)
    return BY_NAME.get(name.rstrip("_")) if isinstance(name, str) else None


def as_dtype(named: object) -> DType:
    """The same, but it must be found."""
    dtype = find_dtype(named)
    if dtype is None:
        raise TypeError(f"{named!r} is not a dtype that Tarry has")
    return dtype
