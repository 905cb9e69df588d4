"""Puts three real models into a folder, as MODEL.onnx.

Example inputs, and ONNX Runtime's outputs for them, are in MODEL.VALUE.npy.
MODEL.txt says where the weights came from. A model that is there already is kept.
"""

import argparse
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import networks
import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

Feeds = dict[str, NDArray[Any]]
MINILM = "Xenova/all-MiniLM-L6-v2"


def build(
    network: Callable[[networks.Weights | None], onnx.ModelProto], repository: str, path: Path
) -> str:
    try:
        published = load_file(hf_hub_download(repository, "model.safetensors"))
        origin = f"the published weights of {repository}"
    except OSError as error:
        published = None
        origin = f"seeded weights, as {repository} did not download ({type(error).__name__})"
    model = network(published)
    onnx.checker.check_model(model, full_check=True)
    path.write_bytes(model.SerializeToString())
    return origin


def download_minilm(path: Path) -> str:
    shutil.copyfile(hf_hub_download(MINILM, "onnx/model.onnx"), path)
    return f"the published model {MINILM}"


MODELS: dict[str, Callable[[Path], str]] = {
    "resnet18": partial(build, networks.resnet18, "timm/resnet18.a1_in1k"),
    "mobilenetv2": partial(build, networks.mobilenetv2, "timm/mobilenetv2_100.ra_in1k"),
    "minilm": download_minilm,
}


def images(random: np.random.Generator, batch: int) -> Feeds:
    """Patches of colour under noise. Noise alone would look the same everywhere to deep layers."""
    patches = random.standard_normal((batch, 3, 7, 7)).repeat(32, 2).repeat(32, 3)
    return {"image": (0.8 * patches + random.normal(0, 0.6, patches.shape)).astype(np.float32)}


def sentences(random: np.random.Generator, lengths: list[int]) -> Feeds:
    """Random words between BERT's marks for start and end, padded to the longest."""
    start, end, words = 101, 102, (1000, 30522)
    ids = np.zeros((len(lengths), max(lengths)), np.int64)
    for row, length in zip(ids, lengths, strict=True):
        row[:length] = [start, *random.integers(*words, length - 2), end]
    mask = (ids != 0).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def usual_feeds(model: str, random: np.random.Generator) -> Feeds:
    return sentences(random, [128]) if model == "minilm" else images(random, 1)


def save_example(model: str, path: Path) -> None:
    feeds = usual_feeds(model, np.random.default_rng(0))
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    for name, array in (*feeds.items(), *zip(names, session.run(names, feeds), strict=True)):
        np.save(path.with_suffix(f".{name}.npy"), array)


def fetch(model: str, folder: Path) -> str:
    """Gives the origin of the weights. That note is written last, to mark the model as whole."""
    path, note = folder / f"{model}.onnx", folder / f"{model}.txt"
    if not (path.exists() and note.exists()):
        folder.mkdir(parents=True, exist_ok=True)
        note.unlink(missing_ok=True)
        origin = MODELS[model](path)
        save_example(model, path)
        note.write_text(origin + "\n")
    return note.read_text().strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for model in MODELS:
        print(f"{model}: {fetch(model, folder)}")


if __name__ == "__main__":
    main()
