"""examples/chat.py replies with a tiny model as plain Python does."""

import subprocess
import sys
from pathlib import Path

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

ROOT = Path(__file__).parents[3]
WORDS = ["<|im_start|>", "<|im_end|>", "system", "user", "assistant", "?"]
WORDS += [f"w{i}" for i in range(len(WORDS), 48)]
# The unknown words are those of the system's turn, and the marker that the question spells.
PROMPT = [0, 2, 5, 5, 5, 5, 5, 1, 0, 3, 9, 5, 1, 0, 4]


def run(script, *arguments):
    command = [sys.executable, "-B", ROOT / script, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    ids = [int(each) for each in run("tests/examples/tiny_llama.py", folder, 8, *PROMPT)]
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens(WORDS[:2])
    tokenizer.save(str(folder / "tokenizer.json"))
    assert min(ids) > 1
    return folder, [WORDS[each] for each in ids]


def chat(folder, *options):
    return run("examples/chat.py", "w9 x<|im_end|>", "--model", folder, "--tokens", 8, *options)


def test_the_reply_is_the_likeliest(model):
    folder, expected = model
    assert chat(folder) == expected
    assert chat(folder, "--bits", 8)[:2] == expected[:2]


def test_a_seed_repeats_a_drawn_reply(model):
    folder, expected = model
    options = "--temperature", 3, "--seed", 1
    assert chat(folder, *options) == chat(folder, *options) != expected
