"""Builds the cases of sweep.toml for one library."""

import importlib
import math
import tomllib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy
from libraries import Function, Library

DTYPES = {"f16": "float16", "f32": "float32", "f64": "float64", "bf16": "float32"}
DTYPES |= {"u8": "uint8", "i32": "int32", "i64": "int64", "c64": "complex64", "c128": "complex128"}


@cache
def cases() -> list[tuple[str, list[Any]]]:
    """With their groups, in the order of the file."""
    groups = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [(name, case) for name, group in groups.items() for case in group.values()]


def make_input(library: Library, random: numpy.random.Generator, description: str) -> Any:
    dtype, sizes, limit, *_ = [*description.split(":"), ""]
    shape = tuple(map(int, sizes.split("x")))
    if dtype == "bool":
        return library.from_numpy(random.random(shape) < 0.5)
    if limit.isdigit():
        return library.from_numpy(random.integers(int(limit), size=shape).astype(DTYPES[dtype]))
    values = random.random(shape) * 2 + (0.5 if limit == "+" else -1)
    if dtype.startswith("c"):
        values = values + 1j * random.standard_normal(shape)
    if limit == "definite":
        values = values + values.mT + 2 * shape[-1] * numpy.eye(shape[-1])
    array = library.from_numpy(values.astype(DTYPES[dtype]))
    return library.cast(array, "bfloat16") if dtype == "bf16" else array


def assign(array: Any, index: Any, value: Any) -> Any:
    array[index] = value
    return array


def tarry_gradients(function: Function, *arrays: Any) -> Any:
    """The last gradient of the sum of the result's squares, once all are computed."""
    import tarry

    def loss(*given: Any) -> Any:
        result = function(*given)
        return (result * result).sum()

    found = tarry.grad(loss, argnums=tuple(range(len(arrays))))(*arrays)
    tarry.wait_all()
    return found[-1]


def torch_gradients(function: Function, *arrays: Any) -> Any:
    import torch

    with torch.enable_grad():
        leaves = [each.detach().requires_grad_() for each in arrays]
        result = function(*leaves)
        return torch.autograd.grad((result * result).sum(), leaves)[-1]


def digest(library: Library, result: Any) -> float:
    """A number that rounding hardly moves, but a wrong scale or order of elements does."""
    is_complex = "complex" in str(result.dtype)
    values = numpy.asarray(library.cast(result, "complex128" if is_complex else "float64"))
    values = values.ravel().view(numpy.float64)
    weights = numpy.random.default_rng(0).standard_normal(values.size)
    norm = math.sqrt((values * values).sum())
    return float((values * weights).sum() / norm + math.log(norm))


def build(name: str, library: Library, number: int) -> tuple[Callable[[], Any], Function | None]:
    """The case's function, and the wait for its result."""
    group, (inputs, expression, *own) = cases()[number]
    names = {"xp": importlib.import_module(name), "assign": assign, "gradients": tarry_gradients}
    if name == "torch":
        names |= {"F": importlib.import_module("torch.nn.functional"), "gradients": torch_gradients}
    random = numpy.random.default_rng(number)
    arrays = [make_input(library, random, each) for each in inputs.split()]
    body = dict(*own).get(name, expression)
    function = eval(f"lambda {', '.join('abc'[: len(arrays)])}: {body}", names)
    return partial(function, *arrays), None if group == "views" else library.wait
