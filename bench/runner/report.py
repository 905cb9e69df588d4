"""Turns the rounds' times into verdicts, and lays them out as text."""

import re
import statistics
from dataclasses import dataclass, field

from rounds import Rounds
from rows import (
    ACTIVATION_SHARE,
    EXTRA_BYTES_LIMIT,
    FIVE_CALLS,
    LANGUAGE_MEMORY_FACTOR,
    LOOP_GROWTH_LIMIT,
    LOOP_ROW,
    MEAN_TARGETS,
    MODEL_MEAN,
    PROGRAM_MEAN,
    RESIDENT_GROWTH_LIMIT,
    ROWS,
    TRAINING_ROW,
    Job,
    Row,
    Speedup,
)
from sides import C_EXAMPLE, GRAPH_SIDES, LANGUAGE_SIDES, MODELS, OURS, TARRY_C, TARRY_PYTHON

ANSWERS = {True: "yes", False: "NO", None: "unknown"}


@dataclass
class Measurement:
    side: str
    work: str
    problem: str | None
    median_ns: float | None = None
    spread: float | None = None
    setting: str = ""
    times_ns: list[float] = field(default_factory=list)
    first_ns: float | None = None  # of a whole program's first step, with any compiling


@dataclass
class Verdict:
    """`holds` is None without a target, or without the times to judge by."""

    name: str
    target: float | None
    ratio: float | None = None
    holds: bool | None = None
    is_scaling: bool = False
    tarry: Measurement | None = None
    fastest: Measurement | None = None
    rivals: list[Measurement] = field(default_factory=list)


@dataclass
class Memory:
    """`holds` is None without a figure to judge by."""

    name: str
    bytes: float
    basis: str  # of the limit
    limit: float | None
    holds: bool | None


@dataclass
class Scaling:
    """Both are by the number of workers. A speed-up is one worker's time over theirs."""

    name: str
    times: dict[int, Measurement]
    speedups: dict[int, float]


@dataclass
class Bandwidth:
    """Decoding, beside merely reading the model's file from memory. Speeds are bytes a second."""

    name: str
    decoding: float
    reading: float


@dataclass
class Report:
    cores: int
    missing: list[str]
    verdicts: list[Verdict]
    memory: list[Memory]
    scaling: list[Scaling]
    bandwidth: list[Bandwidth]


def measurement(rounds: Rounds, job: Job) -> Measurement:
    outcome = rounds.outcomes[job]
    installed = rounds.sides[job.side].command
    problem = next(iter(outcome.problems.values()), None) if installed else "missing"
    best = outcome.best()
    if not best:
        return Measurement(job.side, job.work, problem)
    workers = "" if job.side in OURS else f"x{best.workers}"
    spread = best.spread if len(best.times) > 1 else None
    setting = f"{workers} {best.variant}".strip()
    first = statistics.median(outcome.values("first")) if outcome.values("first") else None
    return Measurement(job.side, job.work, problem, best.median, spread, setting, best.times, first)


def judge(rounds: Rounds, row: Row) -> Verdict:
    verdict = Verdict(row.name, row.target, is_scaling=row.is_scaling)
    verdict.tarry = measurement(rounds, row.subject)
    verdict.rivals = [measurement(rounds, job) for job in row.rivals]
    if fastest := rounds.fastest_rival(row):
        verdict.fastest = measurement(rounds, fastest[0])
        if verdict.tarry.median_ns and not verdict.tarry.problem:
            verdict.ratio = fastest[1].median / verdict.tarry.median_ns
            verdict.holds = verdict.ratio >= row.target if row.target else None
    return verdict


def judge_start(verdict: Verdict) -> Verdict:
    """Of a model's row: the time to load it and run it once."""
    start = Verdict(f"{verdict.name}, load and first run", 1)
    start.tarry, start.fastest = (
        each and Measurement(each.side, each.work, each.problem, each.first_ns)
        for each in (verdict.tarry, verdict.fastest)
    )
    ours, theirs = (each.median_ns if each else None for each in (start.tarry, start.fastest))
    if verdict.ratio and ours and theirs:
        start.ratio, start.holds = theirs / ours, theirs >= ours
    return start


def at_most(name: str, found: float, basis: str, limit: float | None) -> Memory:
    return Memory(name, found, basis, limit, None if limit is None else found <= limit)


def peak_memory(rounds: Rounds, mean: str, figure: str) -> list[Memory]:
    """For the rows of that mean. Tarry's worst round counts, and the first rival's best."""
    memory = []
    for row in rounds.rows:
        ours, theirs = (rounds.outcomes[job].values(figure) for job in (row.subject, row.rivals[0]))
        if row.mean == mean and ours:
            name, limit = f"{row.name}, peak above idle", min(theirs, default=None)
            memory.append(at_most(name, max(ours), row.rivals[0].side, limit))
    return memory


def language_memory(rounds: Rounds) -> list[Memory]:
    memory = []
    for row in rounds.rows:
        ours, theirs = (rounds.outcomes[job].values("peak") for job in (row.subject, row.rivals[0]))
        if row.subject.side == C_EXAMPLE and ours:
            limit = LANGUAGE_MEMORY_FACTOR * min(theirs) if theirs else None
            basis = f"{LANGUAGE_MEMORY_FACTOR} times {row.rivals[0].side}"
            memory.append(at_most(f"{row.name}, peak", max(ours), basis, limit))
    return memory


def bandwidths(rounds: Rounds) -> list[Bandwidth]:
    found = []
    for row in rounds.rows:
        outcome = rounds.outcomes[row.subject]
        if outcome.values("read") and (best := outcome.best()):
            size, read = 1e9 * outcome.values("file")[0], statistics.median(outcome.values("read"))
            found.append(Bandwidth(row.name, size / best.median, size / read))
    return found


def five_calls_memory(rounds: Rounds) -> list[Memory]:
    return [
        at_most(f"five calls, {job.side}, beyond the result", max(extra), "", EXTRA_BYTES_LIMIT)
        for job, outcome in rounds.outcomes.items()
        if job.work == FIVE_CALLS and (extra := outcome.values("extra"))
    ]


def training_memory(rounds: Rounds) -> list[Memory]:
    """Tarry's worst round counts, and the rival's best round and setting."""
    ours = rounds.outcomes[TRAINING_ROW.subject]
    if not ours.values("peak"):
        return []
    (rival,) = TRAINING_ROW.rivals
    peak, theirs = max(ours.values("peak")), rounds.outcomes[rival].values("peak")
    memory = [at_most("training, peak above idle", peak, rival.side, min(theirs, default=None))]
    for kind, limit in (("resident", RESIDENT_GROWTH_LIMIT), ("live", 0)):
        growth = max(ours.values(f"{kind}-growth"))
        memory.append(at_most(f"training, {kind} growth to step 10,000", growth, "", limit))
    return memory


def activation_memory(rounds: Rounds) -> list[Memory]:
    memory = []
    for job, outcome in rounds.outcomes.items():
        if job.work == MODELS["MobileNetV2"] and outcome.values("values"):
            peak, whole = max(outcome.values("peak")), min(outcome.values("values"))
            name, basis = f"MobileNetV2, {job.side}, activations", f"of {mebibytes(whole)} in all"
            memory.append(at_most(name, peak, basis, ACTIVATION_SHARE * whole))
    return memory


def loop_memory(rounds: Rounds) -> list[Memory]:
    """The worst round counts on both sides."""
    memory = []
    for kind, name in ("peak", "arrays"), ("resident", "resident"):
        long, short = (
            rounds.outcomes[job].values(kind) for job in (LOOP_ROW.subject, *LOOP_ROW.rivals)
        )
        if long and short:
            basis, limit = f"{mebibytes(max(short))} at 1,000", max(short) + LOOP_GROWTH_LIMIT
            memory.append(at_most(f"loop, {name} at 100,000 rounds", max(long), basis, limit))
    return memory


def scaling_of(rounds: Rounds, speedup: Speedup, cores: int) -> Scaling:
    times = {count: measurement(rounds, job) for count, job in speedup.jobs(cores).items()}
    medians = {
        n: each.median_ns for n, each in times.items() if each.median_ns and not each.problem
    }
    ratios = {n: medians[1] / median for n, median in medians.items() if 1 in medians}
    return Scaling(speedup.name, times, ratios)


def make_report(rounds: Rounds, speedups: list[Speedup], cores: int) -> Report:
    verdicts = [judge(rounds, row) for row in rounds.rows]
    for name, target in MEAN_TARGETS.items():
        members = [row.name for row in ROWS if row.mean == name]
        ratios = [each.ratio for each in verdicts if each.name in members and each.ratio]
        if len(ratios) == len(members):
            mean = statistics.geometric_mean(ratios)
            place = [each.name for each in verdicts].index(members[-1]) + 1
            verdicts.insert(place, Verdict(name, target, mean, mean >= target))
    verdicts += [judge_start(judge(rounds, row)) for row in rounds.rows if row.mean == MODEL_MEAN]
    memory = peak_memory(rounds, PROGRAM_MEAN, "peak") + peak_memory(rounds, MODEL_MEAN, "resident")
    memory += [*five_calls_memory(rounds), *training_memory(rounds)]
    memory += [*activation_memory(rounds), *loop_memory(rounds), *language_memory(rounds)]
    missing = [name for name, side in rounds.sides.items() if not side.command]
    scaling = [scaling_of(rounds, each, cores) for each in speedups]
    return Report(cores, missing, verdicts, memory, scaling, bandwidths(rounds))


def duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("us", 1e3)):
        if nanoseconds >= size * 0.9995:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.3g} ns"


def mebibytes(count: float | None) -> str:
    return "" if count is None else f"{count / 2**20:.2f} MiB"


def cell(measured: Measurement | None) -> str:
    if not measured:
        return ""
    problem = (measured.problem or "").partition(" with ")[0]
    if measured.median_ns is None:
        return problem
    spread = "" if measured.spread is None else f"~{measured.spread:.0%}"
    first = f"first {duration(measured.first_ns)}" if measured.first_ns else ""
    parts = (
        duration(measured.median_ns),
        spread,
        measured.setting,
        first,
        problem and f"({problem})",
    )
    return " ".join(filter(None, parts))


def columns(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def peer_tables(verdicts: list[Verdict]) -> list[str]:
    """Tables of the schedulers' times, of their times on tiles, and of the tensor libraries'."""
    tables: dict[str, dict[str, Verdict]] = {}
    for each in verdicts:
        if (
            each.tarry
            and not each.is_scaling
            and each.tarry.side not in (*GRAPH_SIDES, *LANGUAGE_SIDES)
        ):
            side = TARRY_C if each.tarry.side == TARRY_PYTHON else each.tarry.side
            tables.setdefault(side, {}).setdefault(re.sub(", (C|Python)$", "", each.name), each)
    texts = []
    for table in tables.values():
        sides = list(dict.fromkeys(rival.side for each in table.values() for rival in each.rivals))
        lines = [["Work", *sides]]
        for name, each in table.items():
            by_side = {rival.side: rival for rival in each.rivals}
            lines.append([name, *(cell(by_side.get(side)) for side in sides)])
        texts.append(columns(lines))
    return texts


def verdict_line(verdict: Verdict) -> list[str]:
    rival = "" if not verdict.fastest else "itself" if verdict.is_scaling else verdict.fastest.side
    return [
        verdict.name,
        cell(verdict.tarry),
        rival,
        cell(verdict.fastest),
        f"{verdict.ratio:.2f}" if verdict.ratio else "",
        f"{verdict.target:.2f}" if verdict.target else "",
        ANSWERS[verdict.holds] if verdict.target else "",
    ]


def memory_tables(memory: list[Memory]) -> list[str]:
    lines = [
        [each.name, mebibytes(each.bytes), mebibytes(each.limit), each.basis, ANSWERS[each.holds]]
        for each in memory
    ]
    return [columns([["Memory", "Tarry", "At most", "", "Holds"], *lines])] if lines else []


def bandwidth_tables(bandwidth: list[Bandwidth]) -> list[str]:
    lines = [
        [
            each.name,
            f"{each.decoding / 1e9:.1f}",
            f"{each.reading / 1e9:.1f}",
            f"{each.decoding / each.reading:.0%}",
        ]
        for each in bandwidth
    ]
    return [columns([["Bandwidth", "GB/s", "Only reading", "Share"], *lines])] if lines else []


def scaling_tables(scaling: list[Scaling]) -> list[str]:
    if not scaling:
        return []
    counts = list(scaling[0].times)[1:]
    lines = [["Workers", "1", *map(str, counts)]]
    for each in scaling:
        gains = (
            f"{each.speedups[n]:.2f}x" if n in each.speedups else cell(each.times[n])
            for n in counts
        )
        lines.append([each.name, cell(each.times[1]), *gains])
    return [columns(lines)]


def as_text(report: Report) -> str:
    heading = ["Work", "Tarry", "Against", "", "Ratio", "Target", "Holds"]
    judged = [each.holds for each in report.verdicts if each.target]
    judged += [each.holds for each in report.memory]
    notes = [f"{judged.count(True)} of {len(judged)} targets hold on {report.cores} cores."]
    notes.append(
        "Medians, ~ their range, x the peer's workers. Above a ratio of 1, Tarry is faster."
    )
    if report.missing:
        notes.append(f"Missing: {', '.join(report.missing)}. See scripts/install-peers.")
    tables = peer_tables(report.verdicts)
    if report.verdicts:
        tables.append(columns([heading, *map(verdict_line, report.verdicts)]))
    tables += [*scaling_tables(report.scaling), *memory_tables(report.memory)]
    tables += bandwidth_tables(report.bandwidth)
    return "\n\n".join([*tables, "\n".join(notes)])
