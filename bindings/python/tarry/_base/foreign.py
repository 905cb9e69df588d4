"""What another library's array can mean besides its elements."""

from typing import Any


def check_plain(obj: Any) -> None:
    """Refuses another library's array if its elements alone would say something else."""
    kind = type(obj)
    if hasattr(kind, "mask") and hasattr(obj.mask, "any") and obj.mask.any():
        raise TypeError(
            f"this {kind.__name__} has masked elements, which a Tarry array cannot hide; "
            "pass its filled(value) or its compressed()"
        )
    dtype = getattr(obj, "dtype", None)
    letter = getattr(dtype, "kind", None)
    if letter in ("m", "M", "S") or (letter == "c" and obj.dtype.itemsize > 16):
        raise TypeError(f"no dtype holds elements of {dtype}")
    for name in "unit", "units":
        unit = getattr(obj, name) if hasattr(kind, name) else None
        if unit is not None and str(unit) not in ("", "dimensionless"):
            raise TypeError(
                f"this {kind.__name__} is in {unit}, and a Tarry array has no unit; "
                "pass its bare numbers"
            )
    if hasattr(kind, "is_neg") and obj.is_neg():
        raise TypeError(f"this {kind.__name__} keeps its sign apart; pass its resolve_neg()")
    if hasattr(kind, "is_conj") and obj.is_conj():
        raise TypeError(f"this {kind.__name__} is yet to be conjugated; pass its resolve_conj()")
