"""Streams a chat model's reply. It needs the packages tokenizers and huggingface_hub.

python examples/chat.py "Why is the sky blue?" --bits 8
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tarry
from llama import Llama
from tokenizers import Tokenizer

SYSTEM = "You are a helpful assistant."
START, END = "<|im_start|>", "<|im_end|>"  # the ChatML format


def find_model(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import snapshot_download

    wanted = ["config.json", "tokenizer.json", "model*.safetensors*"]
    return Path(snapshot_download(name, allow_patterns=wanted))


def read_tokenizer(folder: Path) -> tuple[Any, dict[str, int]]:
    """It gets no special tokens, so a question that spells one stays text. They come beside it."""
    description = json.loads((folder / "tokenizer.json").read_bytes())
    added = description["added_tokens"]
    description["added_tokens"] = [each for each in added if not each["special"]]
    tokenizer: Any = Tokenizer.from_str(json.dumps(description))
    if hasattr(tokenizer, "compile"):  # from tokenizers 1.0 on
        tokenizer = tokenizer.compile()
    return tokenizer, {each["content"]: each["id"] for each in added if each["special"]}


def encode(tokenizer: Any, special: dict[str, int], question: str) -> list[int]:
    def text(words: str) -> list[int]:
        return list(tokenizer.encode(words, add_special_tokens=False).ids)

    ids = []
    for turn in f"system\n{SYSTEM}", f"user\n{question}":
        ids += [special[START], *text(turn), special[END], *text("\n")]
    return [*ids, special[START], *text("assistant\n")]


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
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a folder"
    )
    parser.add_argument("--bits", type=int, choices=(4, 8), help="quantise the weights")
    parser.add_argument("--tokens", type=int, default=256, help="the most in the reply")
    parser.add_argument("--temperature", type=float, default=0, help="0 takes the likeliest token")
    parser.add_argument("--seed", type=int)
    options = parser.parse_args()
    if options.tokens < 1 or not options.temperature >= 0:
        parser.error("--tokens must be above 0, and --temperature 0 or more")

    folder = find_model(options.model)
    tokenizer, special = read_tokenizer(folder)
    if START not in special or END not in special:
        parser.error("the model does not use the ChatML format")
    prompt = encode(tokenizer, special, options.question)
    model = Llama(folder, len(prompt) + options.tokens, options.bits)
    reply, shown, times = [], 0, []
    for token in generate(model, prompt, options):
        times.append(time.perf_counter())
        if token in special.values():
            break
        reply.append(token)
        text = tokenizer.decode(reply).rstrip("\ufffd")  # the next token may complete a character
        print(text[shown:], end="", flush=True)
        shown = len(text)
    print()
    if len(times) > 1:
        print(f"{(len(times) - 1) / (times[-1] - times[0]):.1f} tokens/s", file=sys.stderr)


if __name__ == "__main__":
    main()
