"""Runs llama-bench with its defaults, and prints what decoder.c does.

usage: llama_cpp.py PROGRAM FOLDER workers=N prefill:WEIGHTS|decode:WEIGHTS
"""

import json
import resource
import statistics
import subprocess
import sys

PROMPT, REPLY, REPEATS = 512, 128, 3


def main() -> None:
    _, program, folder, workers, work = sys.argv
    kind, weights = work.split(":")
    prompt, reply = (PROMPT, 0) if kind == "prefill" else (0, REPLY)
    command = [program, "-m", f"{folder}/{weights}.gguf", "-t", workers.removeprefix("workers=")]
    command += ["-p", str(prompt), "-n", str(reply), "-r", str(REPEATS), "-o", "json"]
    (result,) = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    print(f"{work} {statistics.median(result['samples_ns']) / (prompt + reply)} ns")
    print(f"{work}/peak {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024} B")


if __name__ == "__main__":
    main()
