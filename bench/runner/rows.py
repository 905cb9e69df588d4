"""What is compared with what, and the targets."""

import tomllib
from dataclasses import dataclass
from typing import NamedTuple

from sides import (
    BENCH,
    C_EXAMPLE,
    LLAMA_CPP,
    MODELS,
    ON_NUMPY,
    ON_TARRY,
    ONNX_RUNTIME,
    PROGRAM_PEERS,
    PYTHON_EXAMPLE,
    SCHEDULERS,
    TARRY,
    TARRY_C,
    TARRY_EAGER,
    TARRY_GRAPH,
    TARRY_ONNX,
    TARRY_PYTHON,
    TARRY_TILES,
    TILE_PEERS,
)

PATTERNS = ("chain", "independent", "fan", "random")
ELEMENTWISE = ("add", "exp", "tanh")
LIBRARIES = ("NumPy", "PyTorch")
SIZES = {"64K": 256, "16M": 4096}
FIVE_CALLS = "five-calls:4096"
EXTRA_BYTES_LIMIT = 2 << 20
C_MEAN, OP_MEAN = "their geometric mean", "the ops' geometric mean"
PROGRAM_MEAN = "the programs' geometric mean"
PROGRAMS = (
    "gpt-training",
    "prefill",
    "decoding",
    "cnn-training",
    "lstm-training",
    "k-means",
    "heat",
)
CLIENT_MEAN = "the clients' geometric mean"
CLIENTS = ("pca", "lda", "ridge", "mixture", "filtering", "moments", "anomalies")
MODEL_MEAN = "the models' geometric mean"
MEAN_TARGETS = {PROGRAM_MEAN: 2, CLIENT_MEAN: 1.5, C_MEAN: 1.2, OP_MEAN: 1.5, MODEL_MEAN: 1.15}
TRAINING = "training:128"
RESIDENT_GROWTH_LIMIT = 256 << 10
# How far the sides' figures for one piece of work may differ: relatively, and absolutely.
TOLERANCES = {"loss": (1e-4, 0.0), "digest": (0.0, 0.02), "size": (1e-4, 0.0)}
ACTIVATION_SHARE = 1 / 4
LOOP_GROWTH_LIMIT = 1 << 20
LANGUAGE_MEMORY_FACTOR = 1.1


class Job(NamedTuple):
    side: str
    work: str


@dataclass(frozen=True)
class Row:
    """Its ratio is the fastest rival's time over the subject's, and has to reach the target."""

    name: str
    subject: Job
    rivals: tuple[Job, ...]
    target: float | None
    mean: str | None = None  # the name of the mean that it counts in

    @property
    def is_scaling(self) -> bool:
        return self.rivals[0].side == self.subject.side


def against(
    name: str,
    side: str,
    work: str,
    peers: tuple[str, ...],
    target: float | None,
    mean: str | None = None,
) -> Row:
    return Row(name, Job(side, work), tuple(Job(peer, work) for peer in peers), target, mean)


def program_rows() -> list[Row]:
    return [
        against(f"program {name}", TARRY_EAGER, name, PROGRAM_PEERS, 1, PROGRAM_MEAN)
        for name in PROGRAMS
    ]


def client_rows() -> list[Row]:
    return [
        against(f"client {name}", ON_TARRY, name, (ON_NUMPY,), 1.5, CLIENT_MEAN) for name in CLIENTS
    ]


def language_rows() -> list[Row]:
    """The sides take turns at each piece of work."""
    return [
        against(
            f"language {kind} {weights}, {language}",
            side,
            f"{kind}:{weights}",
            (LLAMA_CPP,),
            target,
        )
        for kind in ("prefill", "decode")
        for weights, goal in {"f32": 1, "bf16": 1, "q8_0": 1.2, "q4_0": 1.2}.items()
        for language, side, target in (("C", C_EXAMPLE, goal), ("Python", PYTHON_EXAMPLE, 0.8))
    ]


def scheduler_rows() -> list[Row]:
    return [
        *(against(name, TARRY, f"tasks=200000 {name}", SCHEDULERS, 2) for name in PATTERNS),
        against("round trip", TARRY, "tasks=50000 round-trip", ("Taskflow", "StarPU"), 3),
        against("grain", TARRY, "tasks=10000 rounds=3 grain", SCHEDULERS, 2),
    ]


def cholesky_rows() -> list[Row]:
    """With large tiles all sides spend their time in the same kernels, and can only draw level."""
    return [
        against(f"cholesky {n} by {tile}", TARRY_TILES, f"cholesky:{n}:{tile}", TILE_PEERS, 0.95)
        for n, tile in ((240, 4), (480, 8), (960, 16), (960, 32), (960, 96))
    ]


def scaling_rows() -> list[Row]:
    def row(pattern: str, change: str, more: str, slowdown: float, less: str = "") -> Row:
        subject, base = (
            Job(TARRY, " ".join(f"tasks=200000 {settings} {pattern}".split()))
            for settings in (more, less)
        )
        return Row(f"{pattern}, {change}", subject, (base,), 1 / slowdown)

    two, one = (Job(TARRY_C, f"workers={count} chains:128") for count in (2, 1))
    return [
        *(row(name, "two pushers", "pushers=2", 1.5) for name in PATTERNS),
        *(row(name, "10x tasks", "tasks=2000000", 1.3) for name in PATTERNS),
        row("independent", "10x variables", "variables=10240", 1.3),
        row("random", "10x variables", "variables=640", 1.3),
        *(row(name, "10x depth", "depth=100000", 1.3, "depth=10000") for name in PATTERNS),
        Row("32 matmul chains, two workers", two, (one,), 1.7),
    ]


def tensor_rows(side: str) -> list[Row]:
    """Most of the targets are for C alone."""
    from_c = side == TARRY_C
    language = "C" if from_c else "Python"

    def row(name: str, work: str, peers: tuple[str, ...], goal: float, mean: bool = False) -> Row:
        target = goal if from_c or work == FIVE_CALLS else None
        return against(
            f"{name}, {language}", side, work, peers, target, C_MEAN if mean and from_c else None
        )

    with_numexpr = (*LIBRARIES, "numexpr")
    return [
        against(f"add 16, {language}", side, "small-add:4", ("NumPy",), 4 if from_c else 1),
        *(
            row(f"{kind} {size}", f"{kind}:{n}", peers, 0.9, mean=True)
            for size, n in SIZES.items()
            for kinds, peers in ((ELEMENTWISE, with_numexpr), (("sum", "softmax"), LIBRARIES))
            for kind in kinds
        ),
        row("five calls 16M", FIVE_CALLS, with_numexpr, 3.5),
        row("transposed copy 4096", "transpose:4096", LIBRARIES, 3),
        *(row(f"matmul {n}", f"matmul:{n}", LIBRARIES, 0.9) for n in (64, 256, 1024, 2048)),
    ]


def op_rows() -> list[Row]:
    groups = tomllib.loads((BENCH / "tensor/sweep.toml").read_text(encoding="utf-8"))
    cases = [case for group in groups.values() for case in group.items()]
    rows = []
    for number, (name, (_, _, *own)) in enumerate(cases):
        takes_part = {"NumPy": dict(*own).get("numpy", True), "PyTorch": True}
        peers = tuple(peer for peer in LIBRARIES if takes_part[peer])
        target = dict(*own).get("target")
        terms = (("NumPy",), target, None) if target else (peers, 0.7, OP_MEAN)
        rows.append(against(f"op {name}", TARRY_PYTHON, f"op:{number}", *terms))
    return rows


def model_rows() -> list[Row]:
    rows = []
    for name, model in MODELS.items():
        terms = (
            (1 / 1.5, None)
            if model in ("resnet18", "mobilenetv2", "minilm")
            else (0.85, MODEL_MEAN)
        )
        rows.append(against(f"model {name}", TARRY_ONNX, model, (ONNX_RUNTIME,), *terms))
    return rows


def graph_row(name: str, kind: str, more: int, less: int) -> Row:
    subject, base = (Job(TARRY_GRAPH, f"{kind}:{count}") for count in (more, less))
    return Row(f"graph {name}", subject, (base,), 1 / 1.5)


LOOP_ROW = graph_row("loop, 100x rounds", "loop", 100_000, 1000)
TRAINING_ROW = against("training step, C", TARRY_C, TRAINING, ("PyTorch",), 1.5)

ROWS = [
    *program_rows(),
    *client_rows(),
    *language_rows(),
    *scheduler_rows(),
    *cholesky_rows(),
    *tensor_rows(TARRY_C),
    TRAINING_ROW,
    *tensor_rows(TARRY_PYTHON),
    *op_rows(),
    *model_rows(),
    *scaling_rows(),
    graph_row("plan and run, 10x nodes", "first-run", 1_000_000, 100_000),
    graph_row("run again, 10x nodes", "later-run", 1_000_000, 100_000),
    LOOP_ROW,
]


@dataclass(frozen=True)
class Speedup:
    """One piece of work with more and more workers. It has no target."""

    name: str
    work: str

    def jobs(self, cores: int) -> dict[int, Job]:
        """By the number of workers: the powers of two below the cores, and the cores."""
        counts = [1 << power for power in range((cores - 1).bit_length())] + [cores]
        return {count: Job(TARRY_C, f"workers={count} {self.work}") for count in counts}


SPEEDUPS = [
    Speedup(f"speed-up, {name}", work)
    for name, work in {
        "tanh 1M": "tanh:1024",
        "tanh 16M": "tanh:4096",
        "five calls 16M": FIVE_CALLS,
        "transposed copy 4096": "transpose:4096",
        "sum 16M": "sum:4096",
        "softmax 16M": "softmax:4096",
        "sort 4M": "sort:2048",
        "matmul 256": "matmul:256",
        "matmul 1024": "matmul:1024",
        "matmul 2048": "matmul:2048",
    }.items()
]
