"""Compares the examples' results with those of transformers and llama.cpp, and fails on a miss.

usage: quality.py BUILD PEERS MODELS TEXT
"""

import math
import re
import subprocess
import sys
from pathlib import Path

import chat
import tarry
from llama import Llama

CONTEXT, CHUNKS, REPLY = 512, 40, 64
QUESTIONS = "Why is the sky blue?", "Write a Python function that sorts a list.", "Was ist 2 + 2?"
GREEDY = """import sys, torch, transformers
model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.float32)
ids = list(map(int, sys.argv[3:]))
for _ in range(int(sys.argv[2])):
    ids.append(int(model(torch.tensor([ids])).logits[0, -1].argmax()))
    print(ids[-1])
"""


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return done.stdout + "\n\n" + done.stderr


def ids_from(*command: object) -> list[int]:
    return list(map(int, run(*command).partition("\n\n")[0].split()))


def has_greedy_tokens(build: Path, peers: Path, folder: Path, prompt: list[int]) -> bool:
    model, ours = Llama(folder / "f32", len(prompt) + REPLY), list(prompt)
    for position in 0, *range(len(prompt), len(prompt) + REPLY - 1):
        ours.append(int(tarry.argmax(model(tarry.asarray(ours[position:]), position))))
    theirs = ids_from(peers / "conda/bin/python", "-c", GREEDY, folder / "f32", REPLY, *prompt)
    from_c = [
        ids_from(build / "examples/generate", folder / each, REPLY, *prompt)
        for each in ("f32", "f32.gguf")
    ]
    return all(each == theirs for each in (ours[len(prompt) :], *from_c))


def perplexity(model: Llama, ids: list[int]) -> float:
    """As llama-perplexity has it: over the second half of each chunk."""
    chunks, half = min(CHUNKS, len(ids) // CONTEXT), CONTEXT // 2
    total = 0.0
    for first in range(0, chunks * CONTEXT, CONTEXT):
        tokens = tarry.asarray(ids[first : first + CONTEXT])
        total += float(tarry.cross_entropy(model(tokens, 0, half)[:-1], tokens[half + 1 :]))
    return math.exp(total / chunks)


def main() -> int:
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    build, peers, models, text = map(Path, sys.argv[1:])
    folder = models / "language"
    tokenizer, special = chat.read_tokenizer(folder / "bf16")
    holds = []
    for question in QUESTIONS:
        holds.append(
            has_greedy_tokens(build, peers, folder, chat.encode(tokenizer, special, question))
        )
        print(f"{REPLY} greedy tokens equal those of transformers: {holds[-1]} ({question})")
    ids = tokenizer.encode(text.read_text(encoding="utf-8"), add_special_tokens=False).ids
    for weights, bits in ("f32", None), ("q8_0", 8), ("q4_0", 4):
        ours = perplexity(Llama(folder / "bf16", CONTEXT, bits), ids)
        options = "-m", folder / f"{weights}.gguf", "-f", text, "-c", CONTEXT, "--chunks", CHUNKS
        report = run(
            peers / "llama.cpp/bin/llama-perplexity", *options, "-b", CONTEXT, "--no-escape"
        )
        theirs = float(re.findall(r"PPL = ([\d.]+)", report)[0])
        holds.append(ours <= 1.02 * theirs)
        print(
            f"perplexity {ours:.3f}, llama.cpp's {weights} {theirs:.3f}: {ours / theirs - 1:+.2%}"
        )
    return int(not all(holds))


if __name__ == "__main__":
    sys.exit(main())
