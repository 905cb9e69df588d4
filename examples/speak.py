"""Turns text into a WAV file with a piper voice. It needs espeak-ng, NumPy and huggingface_hub.

python examples/speak.py "Hello, world. This is Tarry speaking." hello.wav
"""

import argparse
import json
import re
import shutil
import subprocess
import unicodedata
import wave
from pathlib import Path
from typing import Any

import numpy as np
import tarry

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
START, END, GAP = "^", "$", "_"


def find_file(name: str) -> Path:
    if Path(name).exists():
        return Path(name)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("rhasspy/piper-voices", name))


def pronounce(sentence: str, language: str) -> str:
    """espeak-ng drops the punctuation, which the voice needs for its pauses and its tune."""
    command = ["espeak-ng", "-q", "--ipa", "-v", language, "--stdin"]
    clauses = []
    for clause in re.split(r"(?<=[,;:])\s+", sentence):
        sounds = subprocess.check_output(command, input=clause, encoding="utf-8")
        sounds = re.sub(r"\(.*?\)", "", sounds)  # marks a change of language
        clauses.append(" ".join(sounds.split()) + (clause[-1] if clause[-1] in ",;:.!?" else ""))
    return unicodedata.normalize("NFD", " ".join(clauses))


def speak(voice: tarry.Graph, config: dict[str, Any], sentence: str) -> tarry.Array:
    numbers, settings = config["phoneme_id_map"], config["inference"]
    sounds = [each for each in pronounce(sentence, config["espeak"]["voice"]) if each in numbers]
    ids = [number for each in GAP.join([START, *sounds, END]) for number in numbers[each]]
    feeds = {
        "input": [ids],
        "input_lengths": [len(ids)],
        "scales": [settings[name] for name in ("noise_scale", "length_scale", "noise_w")],
    }
    if "sid" in voice.inputs:
        feeds["sid"] = [0]  # the first of several speakers
    return tarry.reshape(voice.run(feeds)["output"], (-1,))


def main() -> None:
    parser = argparse.ArgumentParser(description="Turns text into a WAV file with a piper voice.")
    parser.add_argument("text")
    parser.add_argument("file")
    parser.add_argument("--voice", default=VOICE, help="a file here, or in rhasspy/piper-voices")
    options = parser.parse_args()
    if not options.text.strip():
        parser.error("the text is empty")
    if not shutil.which("espeak-ng"):
        parser.error("the program espeak-ng is not installed")

    voice = tarry.load_onnx(find_file(options.voice))
    config = json.loads(find_file(f"{options.voice}.json").read_bytes())
    sentences = re.split(r"(?<=[.!?])\s+", options.text.strip())
    sound = tarry.concat([speak(voice, config, sentence) for sentence in sentences])
    samples = tarry.astype(32767 * tarry.clip(sound, -1, 1), tarry.int16)
    with wave.open(options.file, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(config["audio"]["sample_rate"])
        file.writeframes(np.asarray(samples).tobytes())


if __name__ == "__main__":
    main()
