"""Compares Tarry with ONNX Runtime on real models: their outputs, and values chosen at random.

The error of an element is its distance from ONNX Runtime's, over the sum of that element's size and
the mean size in its array. Integers, shapes and dtypes have to be equal.

Some models magnify a difference in the last bit until it is as large as a mistake. They are cut
where that happens: each part starts from ONNX Runtime's values, and is held to the same tolerance.
A run of the whole model then only has to be finite and alike. Tarry is also fed ONNX Runtime's
random numbers, and its own are checked apart.
"""

import argparse
import math
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tarry
from inputs import CASES, Feeds
from numpy.typing import NDArray

TOLERANCE = 1e-3
CHOSEN = 20
MASKED = 1e30  # attention hides padding behind numbers so large that they would swamp the mean
GENERATOR = "/decoder/decoder/generator"
CUTS = {
    "piper": ["/Mul_7_output_0"],  # the vocoder's input
    # A phase of thousands of radians whose sine is taken, and a spectrum whose angles are.
    "kokoro": [
        f"{GENERATOR}/{node}_output_0" for node in ("m_source/l_sin_gen/Transpose_3", "STFT")
    ],
}
# Once it optimises, ONNX Runtime differs from itself by up to 0.15 in MiniLM, and 1 in Kokoro.
ALIKE = {"piper": 0.01, "minilm_int8": 0.3, "kokoro": math.inf}


def error_of(found: Any, expected: Any) -> float:
    if isinstance(expected, list):
        pairs = zip(found, expected, strict=True)
        return max((error_of(*pair) for pair in pairs), default=0)
    found = np.asarray(found)
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return math.inf
    differs = found != expected
    if not differs.any():
        return 0
    if expected.dtype.kind != "f":
        return math.inf
    sizes = np.abs(expected, dtype=float)
    usual = sizes[sizes < MASKED]
    with np.errstate(all="ignore"):
        errors = np.abs(found.astype(float) - expected) / (sizes + usual.sum() / max(usual.size, 1))
    return float(np.nan_to_num(errors[differs], nan=math.inf, posinf=math.inf).max())


def distance(found: tarry.Array, expected: NDArray[Any]) -> float:
    """Of whole arrays, relative to the expected one. NaN if it has no finite value."""
    array = np.asarray(found)
    if array.shape != expected.shape or not np.isfinite(array).all():
        return math.nan
    return float(np.linalg.norm(array - expected) / np.linalg.norm(expected))


def find_cuts(name: str, model: onnx.ModelProto) -> list[str]:
    rounding = (node for node in model.graph.node if node.op_type == "DynamicQuantizeLinear")
    return CUTS.get(name, []) + [node.input[0] for node in rounding]


def choose_values(model: onnx.ModelProto, random: np.random.Generator) -> list[str]:
    computed = (node for node in model.graph.node if node.op_type != "Constant")
    names = [name for node in computed for name in node.output if name]
    chosen = random.choice(len(names), min(CHOSEN, len(names)), replace=False)
    return [names[index] for index in sorted(chosen)]


def reference(model: onnx.ModelProto, chosen: list[str]) -> Any:
    """A session that also gives the chosen values, and runs each node as it is written."""
    more = sorted({*chosen} - {output.name for output in model.graph.output})
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in more)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def holds(title: str, errors: dict[str, float], tolerance: float = TOLERANCE) -> bool:
    worst = max(errors, key=errors.__getitem__)
    print(f"  {title:<54}{errors[worst]:8.1e}  {worst}", flush=True)
    wrong = [name for name, error in errors.items() if not error <= tolerance]
    for name in wrong:
        print(f"    WRONG: {name}, by {errors[name]:.1e}")
    return not wrong


def strangeness(first: tarry.Array, second: tarry.Array) -> float:
    """How far two draws are from independent standard normal numbers, in standard errors."""
    count = min(first.size, second.size)
    x, y = (np.asarray(each).ravel()[:count] for each in (first, second))
    moments = x.mean(), ((x * x).mean() - 1) / math.sqrt(2), (x * y).mean()
    return float(np.abs(moments).max() * math.sqrt(count))


def compare(name: str, path: Path, random: np.random.Generator) -> Iterator[bool]:
    """A requested value has to be stored, so the outputs are also computed alone."""
    graph, model = tarry.load_onnx(path), onnx.load(path)
    draws = [node.output[0] for node in model.graph.node if node.op_type == "RandomNormalLike"]
    cuts, chosen = find_cuts(name, model), choose_values(model, random)
    session = reference(model, [*draws, *cuts, *chosen])
    names, outputs = [output.name for output in session.get_outputs()], list(graph.outputs)

    def errors(feeds: Feeds, expected: Feeds, wanted: list[str], cut: str = "") -> dict[str, float]:
        given = {each: expected[each] for each in (*draws, *cuts) if each != cut}
        found = graph.run(feeds | given, wanted)
        return {each: error_of(found[each], expected[each]) for each in wanted}

    for case, draw in CASES[name].items():
        feeds = draw(random)
        expected = dict(zip(names, session.run(names, feeds), strict=True))
        yield holds(f"{case}; outputs", errors(feeds, expected, outputs))
        wanted = list(dict.fromkeys(outputs + chosen))
        yield holds(f"{case}; outputs and {len(chosen)} values", errors(feeds, expected, wanted))
        if cuts:
            parts = {cut: errors(feeds, expected, [cut], cut)[cut] for cut in cuts}
            yield holds(f"{case}; values at the cuts", parts)
            whole = graph.run(feeds | {each: expected[each] for each in draws})
            apart = {each: distance(whole[each], expected[each]) for each in whole}
            yield holds(f"{case}; uncut, at most {ALIKE[name]}", apart, ALIKE[name])
        if draws:
            first, second = graph.run(feeds, draws), graph.run(feeds, draws)
            odd = {each: strangeness(first[each], second[each]) for each in draws}
            yield holds(f"{case}; random numbers, at most 6", odd, 6)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where fetch.py put the models")
    parser.add_argument("models", nargs="*", help=f"default: {', '.join(CASES)}")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: new")
    options = parser.parse_intermixed_args()
    if options.seed < 0:
        parser.error(f"--seed is {options.seed}, but has to be at least 0")
    paths = [options.folder / f"{name}.onnx" for name in options.models or CASES]
    for path in paths:
        if path.stem not in CASES or not path.with_suffix(".txt").exists():
            parser.error(f"fetch.py has put no model {path.stem} into {options.folder}")
    print(f"The largest errors against ONNX Runtime {onnxruntime.__version__}, and their values")
    onnxruntime.set_seed(options.seed % 2**31)
    verdicts: list[bool] = []
    for path in paths:
        origin = path.with_suffix(".txt").read_text().strip()
        print(f"{path.stem}, with {origin}; --seed {options.seed}", flush=True)
        try:
            verdicts += compare(path.stem, path, np.random.default_rng(options.seed))
        except (ValueError, TypeError, IndexError, RuntimeError) as error:
            print(f"    FAILED: {error}")
            verdicts.append(False)
    print(f"{sum(verdicts)} of {len(verdicts)} checks hold; the tolerance is {TOLERANCE:g}")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
