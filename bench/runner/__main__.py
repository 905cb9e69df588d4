"""Compares Tarry with its peers. A missed target is not a failure, but a wrong result is."""

import argparse
import dataclasses
import json
import os
import re
import sys
from pathlib import Path

from chart import as_svg
from report import as_text, make_report
from rounds import Rounds
from rows import ROWS, SPEEDUPS
from sides import ONLY_AVX2, find_sides


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/runner", description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=".", help="the build folder")
    add("--peers", type=Path, default="build/peers", help="the folder of scripts/install-peers")
    add("--models", type=Path, help="the folder of the ONNX models; the default is PEERS/models")
    add("--only", default="", metavar="PATTERN", help="a regular expression for the rows' names")
    add("--rounds", type=int, default=3, metavar="N", help="the default is %(default)s")
    add("--avx2", action="store_true", help="keep Tarry, NumPy and PyTorch to AVX2")
    add("--json", action="store_true", help="print JSON instead of tables")
    add("--chart", type=Path, metavar="FILE.svg", help="also draw the ratios")
    options = parser.parse_args()
    try:
        rows = [row for row in ROWS if re.search(options.only, row.name)]
        speedups = [each for each in SPEEDUPS if re.search(options.only, each.name)]
    except re.error as error:
        parser.error(f"--only {options.only!r}: {error}")
    if not rows and not speedups:
        names = [row.name for row in ROWS] + [each.name for each in SPEEDUPS]
        parser.error(f"{options.only!r} matches none of: {'; '.join(names)}")
    if options.rounds < 1:
        parser.error(f"--rounds is {options.rounds}, but has to be at least 1")
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"--chart: there is no folder {options.chart.parent}")

    cores = len(os.sched_getaffinity(0))
    folders = options.build, options.peers, options.models or options.peers / "models"
    build, peers, models = map(Path.resolve, folders)
    more = [job for each in speedups for job in each.jobs(cores).values()]
    sides = find_sides(build, peers, models, cores)
    for setting in (each for side in sides.values() for each in side.settings if options.avx2):
        setting.environment = setting.environment | ONLY_AVX2
    rounds = Rounds(rows, sides, more)
    rounds.run(options.rounds)
    report = make_report(rounds, speedups, cores)
    print(json.dumps(dataclasses.asdict(report), indent=2) if options.json else as_text(report))
    if options.chart:
        options.chart.write_text(as_svg(report.verdicts), encoding="utf-8")
    return int(rounds.any_failed())


if __name__ == "__main__":
    sys.exit(main())
