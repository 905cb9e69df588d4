"""Times a model in ONNX Runtime, with the method and the output of models.c.

usage: onnx_runtime.py FOLDER workers=N MODEL
"""

import statistics
import sys
import time
from pathlib import Path

import numpy
import onnxruntime

LEAST_RUNS, MOST_RUNS, RUNS_NANOSECONDS = 3, 201, 3e8


def status_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return 1024 * int(status.partition(field)[2].split()[0])


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    folder, workers, model = sys.argv[1:]
    idle, start = status_bytes("VmRSS:"), time.perf_counter_ns()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(workers.removeprefix("workers="))
    path = Path(folder, f"{model}.onnx")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [each.name for each in session.get_inputs()]
    feeds = {name: numpy.load(path.with_suffix(f".{name}.npy")) for name in names}
    session.run(None, feeds)
    print(f"{model}/first {time.perf_counter_ns() - start} once")
    times: list[int] = []
    while len(times) < LEAST_RUNS or (len(times) < MOST_RUNS and sum(times) < RUNS_NANOSECONDS):
        start = time.perf_counter_ns()
        session.run(None, feeds)
        times.append(time.perf_counter_ns() - start)
    print(f"{model} {statistics.median(times):.1f} ns")
    print(f"{model}/resident {status_bytes('VmHWM:') - idle} B")


if __name__ == "__main__":
    main()
