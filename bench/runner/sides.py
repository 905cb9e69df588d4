"""The sides that are compared: how each is found, and the settings that it is tried with."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
MEASURE = BENCH / "tensor/measure.py"
RUN_PROGRAM = BENCH / "programs/run.py"
RUN_CLIENT = BENCH / "clients/clients.py"

TARRY, TARRY_C, TARRY_PYTHON = "Tarry", "Tarry C", "Tarry Python"
TARRY_GRAPH, TARRY_ONNX = "Tarry graph", "Tarry ONNX"
TARRY_TILES = "Tarry tiles"
ONNX_RUNTIME = "ONNX Runtime"
TARRY_EAGER, PROGRAM_PEERS = "Tarry op by op", ("PyTorch eager", "jax.jit")
ON_TARRY, ON_NUMPY = "on Tarry", "on NumPy"
C_EXAMPLE, PYTHON_EXAMPLE, LLAMA_CPP = "Tarry's C example", "Tarry's Python example", "llama.cpp"
OURS = (
    TARRY,
    TARRY_TILES,
    TARRY_C,
    TARRY_PYTHON,
    TARRY_GRAPH,
    TARRY_ONNX,
    TARRY_EAGER,
    ON_TARRY,
    C_EXAMPLE,
    PYTHON_EXAMPLE,
)
LANGUAGE_SIDES = (C_EXAMPLE, PYTHON_EXAMPLE, LLAMA_CPP)
GRAPH_SIDES = (TARRY_GRAPH, TARRY_ONNX, ONNX_RUNTIME)
EXPORTS = {
    "Llama": "llama",
    "Whisper encoder": "whisper_encoder",
    "Whisper decoder": "whisper_decoder",
    "ViT": "vit",
    "U-Net": "unet",
    "diffusion U-Net": "diffusion",
    "detector": "detector",
    "LSTM": "lstm",
    "GRU": "gru",
}
MODELS = {
    "ResNet-18": "resnet18",
    "MobileNetV2": "mobilenetv2",
    "MiniLM": "minilm",
    "MiniLM in 8 bits": "minilm_int8",
    "piper": "piper",
    "Kokoro": "kokoro",
} | {
    f"{name}, {exporter}": f"{network}_{suffix}"
    for name, network in EXPORTS.items()
    for exporter, suffix in (("TorchScript", "script"), ("dynamo", "dynamo"))
}
SCHEDULERS = ("libgomp", "libomp", "StarPU", "Taskflow", "MXNet")
TILE_PEERS = ("libgomp tiles", "libomp tiles", "StarPU tiles")

# What keeps each tensor library to AVX2 on a processor that has more.
ONLY_AVX2 = {
    "TARRY_MAX_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


@dataclass
class Setting:
    workers: int
    environment: dict[str, str] = field(default_factory=dict)
    suits: Callable[[str], bool] = lambda work: True


@dataclass
class Side:
    """`command` is None for a side that is missing.

    A piece of work is a string of arguments. A scheduler's program takes one piece at a time, and
    the `share` of its tasks.
    """

    command: list[str] | None
    settings: list[Setting]
    is_scheduler: bool = False
    share: float = 1


def program(path: Path) -> list[str] | None:
    return [str(path)] if os.access(path, os.X_OK) else None


def python_with(module: str, candidates: list[Path], script: Path = MEASURE) -> list[str] | None:
    """The command for the first interpreter that has the module, and NumPy for the checks."""
    probe = f"from importlib.util import find_spec as f; exit(not (f('numpy') and f('{module}')))"
    for python in [*candidates, Path(sys.executable)]:
        if program(python) and subprocess.run([python, "-c", probe], check=False).returncode == 0:
            return [str(python), str(script), module]
    return None


def scheduler_sides(build: Path, cores: int) -> dict[str, Side]:
    def side(name: str, settings: list[Setting], share: float = 1) -> Side:
        return Side(program(build / "bench/scheduler" / name), settings, True, share)

    def cholesky(name: str, settings: list[Setting]) -> Side:
        return Side(program(build / "bench/cholesky" / name), settings)

    def with_or_without_a_core_to_push(environment: dict[str, str]) -> list[Setting]:
        """Grain is an efficiency on all the cores, so it is not tried with fewer."""
        fewer = Setting(cores - 1, environment, lambda work: not work.endswith("grain"))
        return [Setting(cores, environment), *([fewer] if cores > 1 else [])]

    openmp = [Setting(cores, {"OMP_WAIT_POLICY": "active", "OMP_PROC_BIND": "true"})]
    starpu = {"STARPU_SILENT": "1", "STARPU_HOME": str(build / "bench")}
    return {
        TARRY: side("tarry", [Setting(cores)]),
        "libgomp": side("libgomp", openmp, share=0.1),
        "libomp": side("libomp", openmp, share=0.1),
        "StarPU": side("starpu", with_or_without_a_core_to_push(starpu), share=0.1),
        "Taskflow": side("taskflow", with_or_without_a_core_to_push({})),
        "MXNet": side("mxnet", with_or_without_a_core_to_push({}), share=0.1),
        TARRY_TILES: cholesky("tarry", [Setting(cores)]),
        "libgomp tiles": cholesky("libgomp", openmp),
        "libomp tiles": cholesky("libomp", openmp),
        "StarPU tiles": cholesky("starpu", with_or_without_a_core_to_push(starpu)),
    }


def tensor_sides(build: Path, peers: Path, cores: int) -> dict[str, Side]:
    def threads(count: int, *kinds: str) -> Setting:
        """The setting is for the work that starts with one of `kinds`, or else for all work."""
        names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
        environment = dict.fromkeys(names, str(count)) | {"THP_MEM_ALLOC_ENABLE": "1"}
        return Setting(count, environment, lambda work: work.startswith(kinds or ""))

    def all_or_one(*kinds: str) -> list[Setting]:
        return [threads(cores), *([threads(1, *kinds)] if cores > 1 else [])]

    venv, conda = peers / "venv/bin/python", peers / "conda/bin/python"
    with_mkl = peers / "numexpr/bin/python"
    package = build / "bench/python/site"
    ours = Setting(cores, {"PYTHONPATH": str(package), "OPENBLAS_NUM_THREADS": "1"})
    with_lapack = Setting(cores, ours.environment | {"OPENBLAS_NUM_THREADS": str(cores)})
    has_package = program(venv) and (package / "tarry").is_dir()
    torch, jax = PROGRAM_PEERS
    has_clients = all(python_with(name, [venv]) for name in ("sklearn", "xarray"))
    client = [str(venv), str(RUN_CLIENT)]
    return {
        ON_TARRY: Side([*client, "tarry"] if has_package and has_clients else None, [with_lapack]),
        ON_NUMPY: Side([*client, "numpy"] if has_clients else None, all_or_one()),
        TARRY_EAGER: Side([str(venv), str(RUN_PROGRAM), "tarry"] if has_package else None, [ours]),
        torch: Side(python_with("torch", [conda, venv], RUN_PROGRAM), [threads(cores)]),
        jax: Side(python_with("jax", [venv], RUN_PROGRAM), [Setting(cores)]),
        TARRY_C: Side(program(build / "bench/tensor/tarry"), [Setting(cores)]),
        TARRY_PYTHON: Side(
            [str(venv), str(MEASURE), "tarry"] if has_package else None, [with_lapack]
        ),
        "NumPy": Side(python_with("numpy", [venv]), all_or_one("matmul", "op:")),
        "PyTorch": Side(python_with("torch", [conda, venv]), all_or_one()),
        "numexpr": Side(python_with("numexpr", [with_mkl, venv]), all_or_one()),
    }


def graph_sides(build: Path, peers: Path, models: Path, cores: int) -> dict[str, Side]:
    has_models = all((models / f"{model}.txt").exists() for model in MODELS.values())

    def on_models(command: list[str] | None) -> Side:
        whole = [*command, str(models)] if command and has_models else None
        return Side(whole, [Setting(cores, {"OPENBLAS_NUM_THREADS": "1"})])

    ours = program(build / "bench/graph/models")
    found = python_with("onnxruntime", [peers / "venv/bin/python"])
    return {
        TARRY_GRAPH: Side(program(build / "bench/graph/scaling"), [Setting(cores)]),
        TARRY_ONNX: on_models(ours),
        ONNX_RUNTIME: on_models(found and [found[0], str(BENCH / "graph/onnx_runtime.py")]),
    }


def language_sides(build: Path, peers: Path, models: Path, cores: int) -> dict[str, Side]:
    folder, package = models / "language", build / "bench/python/site"
    python, scripts = peers / "venv/bin/python", BENCH / "language"
    environment = {"PYTHONPATH": f"{package}:{BENCH.parent / 'examples'}"}

    def side(needed: Path, *command: Path | str) -> Side:
        is_there = needed.exists() and (folder / "q4_0.gguf").exists()
        whole = [*map(str, command), str(folder)] if is_there else None
        return Side(whole, [Setting(cores, environment)])

    ours, theirs = build / "bench/language/decoder", peers / "llama.cpp/bin/llama-bench"
    return {
        C_EXAMPLE: side(ours, ours),
        PYTHON_EXAMPLE: side(package / "tarry", python, "-B", scripts / "decoder.py"),
        LLAMA_CPP: side(theirs, sys.executable, scripts / "llama_cpp.py", theirs),
    }


def find_sides(build: Path, peers: Path, models: Path, cores: int) -> dict[str, Side]:
    sides = scheduler_sides(build, cores) | tensor_sides(build, peers, cores)
    sides |= graph_sides(build, peers, models, cores)
    return sides | language_sides(build, peers, models, cores)
