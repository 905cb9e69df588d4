"""Times the Python example's language model, as decoder.c does the C example's.

usage: decoder.py FOLDER workers=N prefill:WEIGHTS|decode:WEIGHTS
"""

import statistics
import sys
import time
from pathlib import Path

import tarry
from llama import Llama

PROMPT, REPLY, REPEATS = 512, 128, 3
BITS = {"q8_0": 8, "q4_0": 4}


def main() -> None:
    _, folder, workers, work = sys.argv
    kind, weights = work.split(":")
    tarry.configure(workers=int(workers.removeprefix("workers=")))
    count, steps = (PROMPT, 1) if kind == "prefill" else (1, REPLY)
    source = Path(folder, "f32" if weights == "f32" else "bf16")
    model = Llama(source, count * steps, BITS.get(weights))

    def run(position: int) -> None:
        ids = [(position + i) * 7919 % len(model.embedding) for i in range(count)]
        model(tarry.asarray(ids), position).wait_to_read()

    run(0)
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter_ns()
        for position in range(steps):
            run(position)
        times.append((time.perf_counter_ns() - start) / (count * steps))
    print(f"{work} {statistics.median(times)} ns")


if __name__ == "__main__":
    main()
