"""The inputs that each network is tried with. The first case is the one that is timed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Feeds = dict[str, NDArray[Any]]
Random = np.random.Generator
Case = Callable[[Random], Feeds]

LLAMA_LAYERS, LLAMA_WORDS = 4, 8000
STEPS = 64
CACHE = [f"{layer}_{part}" for layer in range(LLAMA_LAYERS) for part in ("key", "value")]
# piper's numbers for the phonemes of "The quick brown fox jumps over the lazy dog."
PHONEMES = [41, 59, 3, 23, 35, 120, 74, 23, 3, 15, 88, 120, 14, 100, 26, 3, 19, 120, 102, 23, 31]
PHONEMES += [3, 17, 108, 120, 102, 25, 28, 31, 3, 121, 59, 100, 34, 59, 3, 41, 59, 3, 24, 120, 18]
PHONEMES += [74, 38, 21, 3, 17, 120, 52, 66, 10]


def normal(random: Random, *shape: int) -> NDArray[np.float32]:
    return random.standard_normal(shape, np.float32)


def images(batch: int, height: int = 224, width: int = 224) -> Case:
    """Patches of colour under noise. Noise alone would look the same everywhere to deep layers."""

    def draw(random: Random) -> Feeds:
        patches = normal(random, batch, 3, height // 32, width // 32).repeat(32, 2).repeat(32, 3)
        return {"image": 0.8 * patches + 0.6 * normal(random, *patches.shape)}

    return draw


def sentences(*lengths: int) -> Case:
    """Random words between BERT's marks for start and end, padded to the longest."""

    def draw(random: Random) -> Feeds:
        start, end, words = 101, 102, (1000, 30522)
        ids = np.zeros((len(lengths), max(lengths)), np.int64)
        for row, length in zip(ids, lengths, strict=True):
            row[:length] = [start, *random.integers(*words, length - 2), end]
        mask = (ids != 0).astype(np.int64)
        return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}

    return draw


def piper(count: int, noise: float) -> Case:
    """Without noise the random nodes still run, but the speech does not depend on them."""
    start, end, gap = 1, 2, 0
    ids = [*(each for phoneme in (start, *PHONEMES[:count]) for each in (phoneme, gap)), end]
    scales = np.array([noise, 1, noise / 2], np.float32)
    return lambda _: {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": scales,
    }


def kokoro(count: int, speed: float) -> Case:
    """Random letters, in a voice that is drawn too."""
    return lambda random: {
        "input_ids": np.array([[0, *random.integers(43, 69, count), 0]]),
        "style": 0.1 * normal(random, 1, 256),
        "speed": np.array([speed], np.float32),
    }


def llama(batch: int, new: int, past: int) -> Case:
    """All rows but the first begin with padding."""

    def draw(random: Random) -> Feeds:
        mask = np.ones((batch, past + new), np.int64)
        mask[1:, : past // 2] = 0
        return {
            "input_ids": random.integers(LLAMA_WORDS, size=(batch, new)),
            "attention_mask": mask,
            **{f"past_{name}": normal(random, batch, 2, past, 64) for name in CACHE},
        }

    return draw


def spectrograms(batch: int) -> Case:
    return lambda random: {"features": normal(random, batch, 80, 3000)}


def transcripts(batch: int, length: int) -> Case:
    return lambda random: {
        "input_ids": random.integers(50000, size=(batch, length)),
        "encoded": normal(random, batch, 1500, 384),
    }


def latents(batch: int, height: int, width: int) -> Case:
    return lambda random: {
        "latent": normal(random, batch, 4, height, width),
        "step": random.integers(1000, size=batch),
    }


def words(batch: int, length: int) -> Case:
    return lambda random: {"words": random.integers(5000, size=(batch, length))}


PICTURES = {"batch 1": images(1), "batch 3": images(3)}
SENTENCES = {"128 tokens": sentences(128), "3 of 37, padded": sentences(37, 20, 5)}
SERIES = {"batch 4": words(4, STEPS), "batch 1": words(1, STEPS)}

PUBLISHED: dict[str, dict[str, Case]] = {
    "resnet18": PICTURES,
    "mobilenetv2": PICTURES,
    "minilm": SENTENCES,
    "minilm_int8": SENTENCES,
    "piper": {"a sentence": piper(len(PHONEMES), 0), "4 words, with noise": piper(21, 0.667)},
    "kokoro": {"12 phonemes": kokoro(12, 1), "5 phonemes, fast": kokoro(5, 1.3)},
}
EXPORTED: dict[str, dict[str, Case]] = {
    "llama": {
        "32 after 96": llama(1, 32, 96),
        "2 of 1 after 40": llama(2, 1, 40),
        "7 after none": llama(1, 7, 0),
    },
    "whisper_encoder": {"batch 1": spectrograms(1), "batch 2": spectrograms(2)},
    "whisper_decoder": {"16 tokens": transcripts(1, 16), "2 of 3": transcripts(2, 3)},
    "vit": PICTURES,
    "unet": {"256 by 256": images(1, 256, 256), "2 of 64 by 96": images(2, 64, 96)},
    "diffusion": {"32 by 32": latents(1, 32, 32), "2 of 16 by 24": latents(2, 16, 24)},
    "detector": {"320 by 320": images(1, 320, 320), "2 of 160 by 224": images(2, 160, 224)},
    "lstm": SERIES,
    "gru": SERIES,
}
EXPORTERS = ("script", "dynamo")
CASES = PUBLISHED | {
    f"{network}_{exporter}": cases for network, cases in EXPORTED.items() for exporter in EXPORTERS
}
# Only TorchScript can leave the length of a recurrent layer's input open.
CASES |= dict.fromkeys(("lstm_script", "gru_script"), SERIES | {"2 of 37": words(2, 37)})
