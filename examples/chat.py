"""Streams a chat model's reply. It needs the packages tokenizers and huggingface_hub.

python examples/chat.py "Why is the sky blue?" --bits 8
"""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from llama import Llama
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import tarry

SYSTEM = "You are a helpful assistant."
START, END = "<|im_start|>", "<|im_end|>"  # the ChatML format


def find_model(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    wanted = ["config.json", "tokenizer.json", "model*.safetensors*"]
    return Path(snapshot_download(name, allow_patterns=wanted))


def encode(tokenizer: Tokenizer, question: str) -> list[int]:
    """The markers are added by number, so that a question which spells one stays text."""
    start, end = tokenizer.token_to_id(START), tokenizer.token_to_id(END)
    if start is None or end is None:
        raise ValueError("the tokenizer lacks the markers of the ChatML format")
    tokenizer.encode_special_tokens = True

    def text(words: str) -> list[int]:
        return list(tokenizer.encode(words, add_special_tokens=False).ids)

    ids = []
    for turn in f"system\n{SYSTEM}", f"user\n{question}":
        ids += [start, *text(turn), end, *text("\n")]
    return [*ids, start, *text("assistant\n")]


def choose(logits: tarry.Array, generator: tarry.Generator, temperature: float) -> tarry.Array:
    if temperature == 0:
        return tarry.argmax(logits, axis=-1)
    values, indices = tarry.top_k(logits, min(40, logits.shape[-1]))
    return indices[0][tarry.categorical(values / temperature, generator)]


def generate(model: Llama, prompt: list[int], options: argparse.Namespace) -> Iterator[int]:
    """Queues each step before it waits for the one before, so the workers never wait for Python."""
    generator = tarry.Generator(options.seed)
    token = choose(model(tarry.asarray(prompt), 0), generator, options.temperature)
    for position in range(len(prompt), len(prompt) + options.tokens):
        following = choose(model(token, position), generator, options.temperature)
        yield int(token[0])
        token = following


def main() -> None:
    parser = argparse.ArgumentParser(description="Streams a chat model's reply.")
    parser.add_argument("question")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a folder")
    parser.add_argument("--bits", type=int, choices=(4, 8), help="quantise the weights")
    parser.add_argument("--tokens", type=int, default=256, help="the most in the reply")
    parser.add_argument("--temperature", type=float, default=0, help="0 takes the likeliest token")
    parser.add_argument("--seed", type=int)
    options = parser.parse_args()
    if options.tokens < 1 or not options.temperature >= 0:
        parser.error("--tokens must be above 0, and --temperature 0 or more")

    folder = find_model(options.model)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompt = encode(tokenizer, options.question)
    model = Llama(folder, len(prompt) + options.tokens, options.bits)
    stream, times = DecodeStream(skip_special_tokens=True), []
    for token in generate(model, prompt, options):
        times.append(time.perf_counter())
        if token == tokenizer.token_to_id(END):
            break
        print(stream.step(tokenizer, token) or "", end="", flush=True)
    print()
    if len(times) > 1:
        print(f"{(len(times) - 1) / (times[-1] - times[0]):.1f} tokens/s", file=sys.stderr)


if __name__ == "__main__":
    main()
