"""The tensor work in each Python library's own best words."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy

Function = Callable[..., Any]

PERIOD = 4093


def input_period(number: int) -> Any:
    """The values that an input repeats. work.c has the same formula."""
    period = numpy.arange(PERIOD) * (1237 + 502 * number) % PERIOD * 1.5 / PERIOD - 0.5
    return period.astype(numpy.float32)


@dataclass
class Library:
    """`new` holds the functions that allocate their result, and `into` those that take `out`."""

    from_numpy: Function
    new: dict[str, Function]
    into: dict[str, Function]
    wait: Function | None = None
    cast: Callable[[Any, str], Any] = lambda x, dtype: x.astype(dtype)
    peak_of: Callable[[Function], int] | None = None


def eager(module: Any, from_numpy: Function, own: dict[str, Function]) -> Library:
    """What the libraries with one function for each op spell alike, and then their own."""
    shared = {name: getattr(module, name) for name in ("add", "exp", "tanh", "sum", "matmul")} | own
    tanh = module.tanh
    allocating: dict[str, Function] = {
        "small-add": operator.add,
        "five-calls": lambda a, b, c, d: tanh(a * b + c) * d - a,
    }
    return Library(from_numpy, shared | allocating, shared)


def load_numpy(threads: int) -> Library:
    """Its BLAS takes the number of threads from the environment."""

    def softmax(x: Any, out: Any = None) -> Any:
        out = numpy.subtract(x, x.max(axis=-1, keepdims=True), out=out)
        numpy.exp(out, out=out)
        out *= 1 / out.sum(axis=-1, keepdims=True)
        return out

    library = eager(numpy, numpy.array, {"softmax": softmax, "sum": numpy.add.reduce})
    library.new["transpose"] = lambda x: x.T.copy()
    library.into["transpose"] = lambda x, out: numpy.copyto(out, x.T)
    return library


def load_torch(threads: int) -> Library:
    import torch

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    library = eager(torch, torch.tensor, {})
    library.cast = lambda x, dtype: x.to(getattr(torch, dtype))
    library.new["softmax"] = lambda x: torch.softmax(x, -1)
    library.new["transpose"] = lambda x: x.T.contiguous()
    library.into["softmax"] = lambda x, out: torch.softmax(x, -1, out=out)
    library.into["sum"] = lambda x, out: torch.sum(x, 0, out=out)
    library.into["transpose"] = lambda x, out: out.copy_(x.T)
    return library


def load_numexpr(threads: int) -> Library:
    import numexpr

    def compiled(text: str, names: str) -> Function:
        # To numexpr, Python's float means float32.
        program = numexpr.NumExpr(text, [(name, float) for name in names])
        uses_vml = numexpr.use_vml and "(" in text
        return lambda *inputs, out=None: program(*inputs, out=out, ex_uses_vml=uses_vml)

    numexpr.set_num_threads(threads)
    shared = {
        "add": compiled("a + b", "ab"),
        "exp": compiled("exp(a)", "a"),
        "tanh": compiled("tanh(a)", "a"),
    }
    five_calls = compiled("tanh(a * b + c) * d - a", "abcd")
    return Library(numpy.array, shared | {"five-calls": five_calls}, shared)


def load_tarry(threads: int) -> Library:
    import tarry

    def peak_of(function: Function) -> int:
        tarry.wait_all()
        tarry.reset_peak()
        before = tarry.stats()["live_bytes"]
        function().wait_to_read()
        return int(tarry.stats()["peak_bytes"] - before)

    tarry.configure(workers=threads)
    own: dict[str, Function] = {
        "softmax": tarry.softmax,
        "transpose": lambda x, out=None: tarry.copy(x.mT, out=out),
    }
    library = eager(tarry, lambda x: tarry.asarray(x, copy=True), own)
    library.cast = lambda x, dtype: x.astype(getattr(tarry, dtype))
    library.wait, library.peak_of = tarry.Array.wait_to_read, peak_of
    return library


LOADERS = {"numpy": load_numpy, "torch": load_torch, "numexpr": load_numexpr, "tarry": load_tarry}
