"""Compares Tarry with ONNX Runtime on real models: their outputs, and values chosen at random.

The error of an element is its distance from ONNX Runtime's, over the sum of that element's size and
the mean size in its array. Integers, shapes and dtypes have to be equal.
"""

import argparse
import math
import secrets
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tarry
from fetch import MODELS, Feeds, fetch, images, sentences, usual_feeds
from numpy.typing import NDArray

TOLERANCE = 1e-3
CHOSEN = 20
MASKED = 1e30  # attention hides padding behind numbers so large that they would swamp the mean


def error_of(found: NDArray[Any], expected: NDArray[Any]) -> float:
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


def choose_values(model: onnx.ModelProto, random: np.random.Generator) -> list[str]:
    outputs = {output.name for output in model.graph.output}
    computed = (node for node in model.graph.node if node.op_type != "Constant")
    names = [name for node in computed for name in node.output if name and name not in outputs]
    return [names[index] for index in sorted(random.choice(len(names), CHOSEN, replace=False))]


def reference(model: onnx.ModelProto, chosen: list[str]) -> Any:
    """A session that also gives the chosen values, and runs each node as it is written."""
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in chosen)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def cases(name: str, random: np.random.Generator) -> dict[str, Feeds]:
    if name == "minilm":
        return {
            "128 tokens": usual_feeds(name, random),
            "3 of 37, padded": sentences(random, [37, 20, 5]),
        }
    return {"batch 1": usual_feeds(name, random), "batch 3": images(random, 3)}


def holds(title: str, found: dict[str, tarry.Array], expected: Feeds) -> bool:
    errors = {name: error_of(np.asarray(array), expected[name]) for name, array in found.items()}
    worst = max(errors, key=errors.__getitem__)
    print(f"  {title:<54}{errors[worst]:8.1e}  {worst}", flush=True)
    wrong = [name for name, error in errors.items() if error > TOLERANCE]
    for name in wrong:
        print(f"    WRONG: {name}, by {errors[name]:.1e}")
    return not wrong


def compare(name: str, path: Path, random: np.random.Generator) -> list[bool]:
    """A requested value has to be stored, so the outputs are also computed alone."""
    model = onnx.load(path)
    chosen = choose_values(model, random)
    session = reference(model, chosen)
    names = [output.name for output in session.get_outputs()]
    graph = tarry.load_onnx(path)
    verdicts = []
    for case, feeds in cases(name, random).items():
        expected = dict(zip(names, session.run(names, feeds), strict=True))
        for what, wanted in ("outputs", None), (f"outputs and {CHOSEN} values", names):
            verdicts.append(holds(f"{case}; {what}", graph.run(feeds, wanted), expected))
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the models are, or will be put")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: new")
    options = parser.parse_args()
    if options.seed < 0:
        parser.error(f"--seed is {options.seed}, but has to be at least 0")
    print(f"The largest errors against ONNX Runtime {onnxruntime.__version__}, and their values")
    verdicts = []
    for name in MODELS:
        print(f"{name}, with {fetch(name, options.folder)}; --seed {options.seed}", flush=True)
        random = np.random.default_rng(options.seed)
        verdicts += compare(name, options.folder / f"{name}.onnx", random)
    print(f"{sum(verdicts)} of {len(verdicts)} runs are within the tolerance of {TOLERANCE:g}")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
