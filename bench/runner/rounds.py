"""Runs the sides in turns, and keeps what they print.

Every program prints lines of `NAME[/VARIANT] VALUE UNIT`.
"""

import math
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field

from rows import CLIENTS, PROGRAMS, TOLERANCES, TRAINING, Job, Row
from sides import GRAPH_SIDES, LANGUAGE_SIDES, OURS, Setting, Side

SCHEDULER_SECONDS, TENSOR_SECONDS = 10, 120
OUT_OF_REACH = 3  # times the fastest rival's time
TIMED_OUT = "timed out"

# These would keep NumPy's BLAS from choosing the kernels for this processor.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@dataclass
class Series:
    """One job's times, in nanoseconds, with one setting and one way to place the result."""

    workers: int
    variant: str
    times: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.times)

    @property
    def spread(self) -> float:
        return (max(self.times) - min(self.times)) / self.median


@dataclass
class Outcome:
    series: dict[tuple[int, str], Series] = field(default_factory=dict)
    figures: dict[str, list[float]] = field(default_factory=dict)  # what is not a time, by variant
    problems: dict[int, str] = field(default_factory=dict)  # by number of workers

    def best(self) -> Series | None:
        return min(self.series.values(), key=lambda each: each.median, default=None)

    def values(self, variant: str) -> list[float]:
        return self.figures.get(variant, [])

    def record(self, workers: int, variant: str, value: float, unit: str) -> None:
        if unit in ("B", "nat", "once"):
            self.figures.setdefault(variant, []).append(value)
        else:
            empty = Series(workers, variant, [])
            self.series.setdefault((workers, variant), empty).times.append(value)


def arguments(side: Side, workers: int, works: list[str]) -> list[str]:
    words = [word for work in works for word in work.split()]
    if side.is_scheduler:
        words = ["rounds=1"] + [
            f"tasks={int(int(word.removeprefix('tasks=')) * side.share)}"
            if word.startswith("tasks=")
            else word
            for word in words
        ]
    return words if words[0].startswith("workers=") else [f"workers={workers}", *words]


def execute(side: Side, setting: Setting, works: list[str]) -> tuple[str, str | None]:
    """The program's output, and what went wrong."""
    assert side.command
    try:
        done = subprocess.run(
            [*side.command, *arguments(side, setting.workers, works)],
            env={k: v for k, v in os.environ.items() if k not in UNSET} | setting.environment,
            timeout=SCHEDULER_SECONDS if side.is_scheduler else TENSOR_SECONDS,
            capture_output=True,
            check=False,
        )
    except subprocess.TimeoutExpired as timeout:
        return (timeout.stdout or b"").decode(), TIMED_OUT
    last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    problem = f"failed with status {done.returncode}: {last_words}" if done.returncode else None
    return done.stdout.decode(), problem


class Rounds:
    def __init__(self, rows: list[Row], sides: dict[str, Side], more: list[Job]) -> None:
        """`more` are jobs that no row compares."""
        self.rows, self.sides = rows, sides
        self.jobs = [*(job for row in rows for job in (row.subject, *row.rivals)), *more]
        self.outcomes: dict[Job, Outcome] = defaultdict(Outcome)

    def fastest_rival(self, row: Row) -> tuple[Job, Series] | None:
        timed = [(job, best) for job in row.rivals if (best := self.outcomes[job].best())]
        return min(timed, key=lambda pair: pair[1].median, default=None)

    def is_due(self, job: Job, setting: Setting) -> bool:
        """A peer's setting that cannot decide a ratio is not worth a second run."""
        outcome = self.outcomes[job]
        if not setting.suits(job.work) or setting.workers in outcome.problems:
            return False
        times = [min(s.times) for s in outcome.series.values() if s.workers == setting.workers]
        if job.side in OURS or not times:
            return True
        leaders = (self.fastest_rival(row) for row in self.rows if job in row.rivals)
        return any(each and min(times) <= OUT_OF_REACH * each[1].median for each in leaders)

    def turns(self) -> list[list[Job]]:
        """The jobs of each process. Python starts slowly, so a side's tensor work shares one.

        Programs, training and models measure the memory of their process, so they are alone.
        So are clients, whose libraries each bring threads of their own.
        """
        turns: dict[tuple[str, str], list[Job]] = defaultdict(list)
        for job in dict.fromkeys(self.jobs):
            is_alone = (
                " " in job.work
                or job.work in (TRAINING, *PROGRAMS, *CLIENTS)
                or job.side in (*GRAPH_SIDES, *LANGUAGE_SIDES)
            )
            if self.sides[job.side].command:
                turns[job.side, job.work if is_alone else ""].append(job)
        return list(turns.values())

    def take_turn(self, jobs: list[Job], setting: Setting) -> None:
        output, problem = execute(self.sides[jobs[0].side], setting, [job.work for job in jobs])
        by_name = {job.work.split()[-1]: job for job in jobs}
        for line in output.splitlines():
            label, value, unit = line.split()
            name, _, variant = label.partition("/")
            self.outcomes[by_name[name]].record(setting.workers, variant, float(value), unit)
        if problem:
            print(f"{jobs[0].side}, {jobs[0].work}: {problem}", file=sys.stderr)
            for job in jobs:
                self.outcomes[job].problems[setting.workers] = problem

    def run(self, count: int) -> None:
        """Every other round goes backwards, so that a drift favours no side."""
        for number in range(count):
            print(f"Round {number + 1} of {count}", file=sys.stderr)
            for jobs in self.turns()[:: -1 if number % 2 else 1]:
                for setting in self.sides[jobs[0].side].settings:
                    if due := [job for job in jobs if self.is_due(job, setting)]:
                        self.take_turn(due, setting)
        for variant, (relative, absolute) in TOLERANCES.items():
            for work in {job.work for job in self.jobs}:
                self.compare(work, variant, relative, absolute)

    def compare(self, work: str, variant: str, relative: float, absolute: float) -> None:
        """Sides that do the same work on the same data have to reach the same figure."""
        figures = {
            job: outcome.values(variant)
            for job, outcome in self.outcomes.items()
            if job.work == work and outcome.values(variant)
        }
        found = [value for values in figures.values() for value in values]
        if all(math.isclose(each, found[0], rel_tol=relative, abs_tol=absolute) for each in found):
            return
        problem = f"the {variant} differs, from {min(found)} to {max(found)}"
        print(f"{work}: {problem}", file=sys.stderr)
        for job in figures:
            self.outcomes[job].problems[self.sides[job.side].settings[0].workers] = problem

    def any_failed(self) -> bool:
        """A peer may run out of time, but Tarry may not, and nobody may be wrong."""
        return any(
            problem != TIMED_OUT or job.side in OURS
            for job, outcome in self.outcomes.items()
            for problem in outcome.problems.values()
        )
