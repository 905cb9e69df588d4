"""ONNX models, as graphs that are run by the names of their values."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from tarry import _core
from tarry._base.dtypes import DType
from tarry._convert import asarray
from tarry._core import Array
from tarry._random import Generator

INPUTS, OUTPUTS, WEIGHTS, COMPUTED = range(1, 5)  # as in tarry_graph_role


class TensorType(NamedTuple):
    dtype: DType | None
    shape: tuple[int | str | None, ...] | None


class ValueType(TensorType):
    """What a model declares of a value. A dimension is a length or a name. None is left open.

    Of a sequence, the dtype and the shape are those of its items. ``narrow`` names an element type
    that has no dtype, such as "int4" or "float8e5m2", whose values or bits lie in bytes.
    """

    is_sequence: bool = False
    is_optional: bool = False
    narrow: str | None = None

    def __repr__(self) -> str:
        kinds = "".join(f", {key}={value!r}" for key, value in vars(self).items() if value)
        return f"ValueType(dtype={self.dtype!r}, shape={self.shape!r}{kinds})"


def encode(name: object) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"run: a value's name must be a str, not {type(name).__name__}")
    if "\0" in name:
        raise ValueError(f"run: the name {name!r} has a NUL character")
    return name.encode(errors="surrogateescape")


def decode(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


def dimension(length: int, label: bytes | None) -> int | str | None:
    if length >= 0:
        return length
    return decode(label) if label else None


def types_by_name(values: list[_core.GraphValue]) -> Mapping[str, ValueType]:
    types = {}
    for name, dtype, axes, is_sequence, is_optional, narrow in values:
        shape = None if axes is None else tuple(dimension(*axis) for axis in axes)
        types[decode(name)] = declared = ValueType(dtype, shape)
        declared.is_sequence, declared.is_optional = is_sequence, is_optional
        declared.narrow = narrow
    return MappingProxyType(types)


def as_feed(value: Any, dtype: DType | None) -> Array:
    """Python's numbers take the declared dtype, unless that would change their kind of number."""
    array = asarray(value)
    if dtype in (None, array.dtype) or type(value) not in (bool, int, float, complex, list, tuple):
        return array
    assert dtype
    takes = {"c": "biufc", "f": "biuf", "i": "iu", "u": "iu"}.get(dtype.kind, "")
    return asarray(value, dtype=dtype) if array.dtype.kind in takes or array.size == 0 else array


def narrow_name(value: Any) -> str | None:
    """ONNX's name for the type of an array of ml_dtypes, if it takes a byte."""
    name: str = getattr(getattr(value, "dtype", None), "name", "")
    if not re.fullmatch(r"u?int[24]|float[468]_.*", name):
        return None
    return re.sub(r"(?<=e8m0)fnu|(?<=e2m[13]|e3m2)fn|_", "", name)


def as_declared(value: Any, declared: ValueType) -> Array:
    narrow, given = declared.narrow, narrow_name(value)
    if not narrow:
        return as_feed(value, declared.dtype)
    if given not in (None, narrow):
        raise TypeError(f"run: the feed must be {narrow}, but is {given}")
    if not narrow.startswith("float"):
        return as_feed(value.astype(str(declared.dtype)) if given else value, declared.dtype)
    if not hasattr(value, "dtype"):
        raise TypeError(f"run: {narrow} must come as an array of ml_dtypes, or of bits in uint8")
    return asarray(value.view("uint8") if given else value)


class Graph:
    """A model from ``load_onnx``. Any number of threads may run it at once."""

    def __init__(self, handle: object, /) -> None:
        self._handle = handle
        self._inputs = types_by_name(_core.describe_graph(handle, INPUTS))
        self._outputs = types_by_name(_core.describe_graph(handle, OUTPUTS))

    @property
    def inputs(self) -> Mapping[str, ValueType]:
        """The values that have to be fed if they are needed, in the model's order."""
        return self._inputs

    @property
    def outputs(self) -> Mapping[str, ValueType]:
        """The values that a run gives by default, in the model's order."""
        return self._outputs

    @cached_property
    def weights(self) -> Mapping[str, Array]:
        """The model's initializers. These are its own arrays, so later runs see a write to one."""
        weights = _core.describe_graph(self._handle, WEIGHTS)
        return MappingProxyType({decode(name): array for name, array, _ in weights})

    def run(
        self,
        feeds: Mapping[str, Any],
        outputs: Iterable[str] | None = None,
        *,
        generator: Generator | None = None,
    ) -> dict[str, Any]:
        """Queues the work that the named values need, by default the model's outputs.

        Any value may be fed or requested, and a tensor may be whatever ``asarray`` takes. A
        sequence is a list, and an absent optional is None. Random ops draw from any ``generator``.

        It waits only where control flow or a shape needs data, and for back-pressure. If a feed is
        on a GPU, the model runs there.
        """
        if not isinstance(feeds, Mapping):
            raise TypeError(f"run: feeds must be a dict by name, not {type(feeds).__name__}")
        if isinstance(outputs, str):
            raise TypeError(f"run: outputs must be a list of names, such as [{outputs!r}]")
        names = list(self._outputs if outputs is None else outputs)
        pairs = tuple(self._feed(name, value) for name, value in feeds.items())
        values = _core.run_graph(self._handle, pairs, tuple(map(encode, names)), generator)
        return dict(zip(names, values, strict=True))

    def _convert(self, name: str, value: Any) -> Array | tuple[Array, ...] | None:
        if value is None or isinstance(value, Array):
            return value
        declared = self._inputs.get(name) or self._inner.get(name) or ValueType(None, None)
        if declared.is_sequence and isinstance(value, list | tuple):
            return tuple(as_declared(item, declared) for item in value)
        return as_declared(value, declared)

    @cached_property
    def _inner(self) -> Mapping[str, ValueType]:
        values = _core.describe_graph(self._handle, COMPUTED)
        for name, array, narrow in _core.describe_graph(self._handle, WEIGHTS):
            values.append((name, array.dtype, None, False, False, narrow))
        return types_by_name(values)

    def _feed(self, name: str, value: Any) -> tuple[bytes, Array | tuple[Array, ...] | None]:
        encoded = encode(name)
        try:
            return encoded, self._convert(name, value)
        except Exception as error:
            error.add_note(f"while converting the feed {name!r}")
            raise

    def __repr__(self) -> str:
        return f"<tarry.Graph from {list(self._inputs)} to {list(self._outputs)}>"


def load_onnx(
    path: str | os.PathLike[str], *, fast_math: bool = False, mmap: bool = False
) -> Graph:
    """Reads an ONNX model. ``fast_math`` allows other rounding, which nothing uses at present.

    ``mmap`` maps external data, whose files must then not be changed in place.
    """
    return Graph(_core.load_onnx(os.fsencode(path), fast_math, mmap))
