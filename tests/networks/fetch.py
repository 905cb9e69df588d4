"""Puts published and exported models into a folder, as MODEL.onnx.

Example inputs, and ONNX Runtime's outputs for them, are in MODEL.VALUE.npy.
MODEL.txt says where the weights came from. A model that is there already is kept.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import networks
import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from inputs import CASES
from safetensors.numpy import load_file

MINILM = "Xenova/all-MiniLM-L6-v2"
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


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


def download(repository: str, file: str, path: Path) -> str:
    shutil.copyfile(hf_hub_download(repository, file), path)
    return f"{file} of {repository}"


SOURCES: dict[str, Callable[[Path], str]] = {
    "resnet18": partial(build, networks.resnet18, "timm/resnet18.a1_in1k"),
    "mobilenetv2": partial(build, networks.mobilenetv2, "timm/mobilenetv2_100.ra_in1k"),
    "minilm": partial(download, MINILM, "onnx/model.onnx"),
    "minilm_int8": partial(download, MINILM, "onnx/model_quantized.onnx"),
    "piper": partial(download, "rhasspy/piper-voices", PIPER_VOICE),
    "kokoro": partial(download, "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
}


def complete(path: Path, origin: str) -> None:
    """Saves the example. The note of the origin is written last, to mark the model as whole."""
    feeds = next(iter(CASES[path.stem].values()))(np.random.default_rng(0))
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    for name, array in (*feeds.items(), *zip(names, session.run(names, feeds), strict=True)):
        np.save(path.with_suffix(f".{name}.npy"), array)
    path.with_suffix(".txt").write_text(origin + "\n")
    print(f"{path.stem}: {origin}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--torch", default=sys.executable, help="a Python that can run export.py")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    paths = [options.folder / f"{model}.onnx" for model in CASES]
    missing = [path for path in paths if not (path.exists() and path.with_suffix(".txt").exists())]
    for path in missing:
        path.with_suffix(".txt").unlink(missing_ok=True)
        if path.stem in SOURCES:
            complete(path, SOURCES[path.stem](path))
    if exported := [path for path in missing if path.stem not in SOURCES]:
        command = [options.torch, "-B", Path(__file__).with_name("export.py"), options.folder]
        subprocess.run([*command, *(path.stem for path in exported)], check=True)
        for path in exported:
            complete(path, "seeded weights, exported from PyTorch")


if __name__ == "__main__":
    main()
