"""Measures tensor work in one Python library, with the method and the output of measure.c.

usage: measure.py LIBRARY workers=N KIND:SIDE...

The kind `op` takes the number of a case in sweep.toml.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy
import sweep
from libraries import LOADERS, Function, Library, input_period

BATCHES = 3
BATCH_NANOSECONDS = 10_000_000
SAMPLES = 101
INPUTS = {"small-add": 2, "add": 2, "matmul": 2, "five-calls": 4}
ON_MATRICES = {"softmax", "transpose", "matmul"}


def make_input(number: int, kind: str, side: int) -> Any:
    shape = (side, side) if kind in ON_MATRICES else (side * side,)
    return numpy.resize(input_period(number), shape)


def expected_at(indices: Any, kind: str, side: int, inputs: list[Any]) -> Any:
    rows, columns = numpy.divmod(indices, side)
    x = [each.reshape(-1)[indices].astype(float) for each in inputs]
    formulas: dict[str, Callable[[], Any]] = {
        "small-add": lambda: x[0] + x[1],
        "add": lambda: x[0] + x[1],
        "exp": lambda: numpy.exp(x[0]),
        "tanh": lambda: numpy.tanh(x[0]),
        "sum": lambda: inputs[0].sum(dtype=float),
        "softmax": lambda: numpy.exp(x[0]) / numpy.exp(inputs[0][rows].astype(float)).sum(axis=1),
        "five-calls": lambda: numpy.tanh(x[0] * x[1] + x[2]) * x[3] - x[0],
        "transpose": lambda: inputs[0][columns, rows],
        "matmul": lambda: (inputs[0][rows].astype(float) * inputs[1].T[columns]).sum(axis=1),
    }
    return formulas[kind]()


def check(result: Any, kind: str, side: int, inputs: list[Any]) -> None:
    found = numpy.asarray(result)
    indices = numpy.linspace(0, found.size - 1, SAMPLES).astype(int)
    expected = expected_at(indices, kind, side, inputs)
    if not (
        found.shape == (() if kind == "sum" else inputs[0].shape)
        and found.dtype == numpy.float32
        and found.flags.c_contiguous
        and numpy.allclose(found.reshape(-1)[indices], expected, rtol=1e-3, atol=1e-6)
    ):
        sys.exit(f"bench: the result of {kind}:{side} is wrong")


def time_batch(function: Function, wait: Function | None, count: int) -> tuple[float, Any]:
    """Each result outlives its wait, and is freed before the next is made."""
    result = None
    start = time.perf_counter_ns()
    for _ in range(count):
        result = None
        result = function()
        if wait:
            wait(result)
    return (time.perf_counter_ns() - start) / count, result


def time_function(function: Function, wait: Function | None) -> tuple[float, Any]:
    count = 1
    while time_batch(function, wait, count)[0] * count < BATCH_NANOSECONDS:
        count *= 2
    times = [time_batch(function, wait, count)[0] for _ in range(BATCHES - 1)]
    last, result = time_batch(function, wait, count)
    return statistics.median([*times, last]), result


def measure(library: Library, kind: str, side: int) -> None:
    inputs = [make_input(number, kind, side) for number in range(INPUTS.get(kind, 1))]
    arrays = [library.from_numpy(each) for each in inputs]

    def report(variant: str, value: float, unit: str, result: Any) -> None:
        check(result, kind, side, inputs)
        print(f"{kind}:{side}/{variant} {value:.1f} {unit}", flush=True)

    new = partial(library.new[kind], *arrays)
    time_batch(new, library.wait, 1)
    nanoseconds, result = time_function(new, library.wait)
    report("new", nanoseconds, "ns", result)
    if library.peak_of:
        report("extra", library.peak_of(new) - result.nbytes, "B", result)
    if kind in library.into:
        out = library.from_numpy(numpy.zeros(tuple(result.shape), numpy.float32))
        del result
        into = partial(library.into[kind], *arrays, out=out)
        report("into", time_function(into, library.wait)[0], "ns", out)


def measure_op(name: str, library: Library, number: int) -> None:
    function, wait = sweep.build(name, library, number)
    time_batch(function, wait, 1)
    nanoseconds, result = time_function(function, wait)
    print(f"op:{number} {nanoseconds:.1f} ns")
    print(f"op:{number}/digest {sweep.digest(library, result)} nat", flush=True)


def main() -> None:
    if len(sys.argv) < 4 or sys.argv[1] not in LOADERS:
        sys.exit(__doc__)
    library = LOADERS[sys.argv[1]](int(sys.argv[2].removeprefix("workers=")))
    for argument in sys.argv[3:]:
        kind, side = argument.split(":")
        if (sys.argv[1], kind) == ("torch", "training"):
            from training import measure_training

            measure_training(int(side))
        elif kind == "op":
            measure_op(sys.argv[1], library, int(side))
        else:
            measure(library, kind, int(side))


if __name__ == "__main__":
    main()
