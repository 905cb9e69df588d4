"""A language model of the Llama family, such as SmolLM2 or TinyLlama, op by op."""

import json
from pathlib import Path
from typing import Any

import tarry
from tarry import Array, Quantized

EMBEDDING, OUTPUT = "model.embed_tokens.weight", "lm_head.weight"


def read_config(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    config |= config.get("rope_parameters") or {}
    is_scaled = config.get("rope_scaling") or config.get("rope_type", "default") != "default"
    has_biases = config.get("attention_bias") or config.get("mlp_bias")
    if config.get("model_type") != "llama" or is_scaled or has_biases:
        raise ValueError(f"{folder} is not a Llama without biases and scaled positions")
    return config


def read_weights(folder: Path, bits: int | None) -> dict[str, Any]:
    """With ``bits``, matrices of floats are quantised, though the first and last only to 8."""
    index = folder / "model.safetensors.index.json"
    path = index if index.exists() else folder / "model.safetensors"
    weights: dict[str, Any] = tarry.load(path, mmap=not bits)
    for name, weight in weights.items():
        if bits and weight.ndim == 2 and not isinstance(weight, Quantized):
            weights[name] = tarry.quantize(weight, bits=8 if name in (EMBEDDING, OUTPUT) else bits)
    return weights


class Llama:
    """The model in a folder of Hugging Face's, with room for ``context`` tokens in all."""

    def __init__(self, folder: Path, context: int, bits: int | None = None) -> None:
        config, weights = read_config(folder), read_weights(folder, bits)
        self.epsilon, self.base = config["rms_norm_eps"], config.get("rope_theta", 10000)
        self.embedding, self.norm = weights[EMBEDDING], weights["model.norm.weight"]
        self.output = weights.get(OUTPUT, self.embedding)
        self.layers: list[dict[str, Any]] = [{} for _ in range(config["num_hidden_layers"])]
        for name, weight in weights.items():
            if name.startswith("model.layers."):
                self.layers[int(name.split(".")[2])][name.split(".")[-2]] = weight
        heads = config["num_attention_heads"]
        self.head_size = self.layers[0]["q_proj"].shape[0] // heads
        shape = config.get("num_key_value_heads", heads), context, self.head_size
        dtype = tarry.float16 if isinstance(self.layers[0]["k_proj"], Quantized) else tarry.float32
        self.caches = [
            (tarry.zeros(shape, dtype=dtype), tarry.zeros(shape, dtype=dtype)) for _ in self.layers
        ]

    def heads(self, x: Array) -> Array:
        return tarry.permute_dims(x.reshape(x.shape[0], -1, self.head_size), (1, 0, 2))

    def attend(self, x: Array, w: dict[str, Any], cache: tuple[Array, Array], first: int) -> Array:
        (keys, values), end = cache, first + x.shape[0]
        q = tarry.rope(self.heads(x @ w["q_proj"].mT), offset=first, base=self.base)
        tarry.rope(
            self.heads(x @ w["k_proj"].mT), offset=first, base=self.base, out=keys[:, first:end]
        )
        values[:, first:end] = self.heads(x @ w["v_proj"].mT)
        mixed = tarry.attention(q, keys[:, :end], values[:, :end], causal=True)
        mixed = tarry.permute_dims(mixed, (1, 0, 2)).reshape(end - first, -1)
        result: Array = mixed @ w["o_proj"].mT
        return result

    def __call__(self, tokens: Array, position: int, outputs: int = 1) -> Array:
        """The logits after the last ``outputs`` tokens. ``position`` others have come before."""
        x: Array = self.embedding[tokens].astype(tarry.float32)
        for w, cache in zip(self.layers, self.caches, strict=True):
            y = tarry.rms_norm(x, w["input_layernorm"], epsilon=self.epsilon)
            x = x + self.attend(y, w, cache, position)
            if w is self.layers[-1]:
                x = x[-outputs:]
            y = tarry.rms_norm(x, w["post_attention_layernorm"], epsilon=self.epsilon)
            x = x + (tarry.silu(y @ w["gate_proj"].mT) * (y @ w["up_proj"].mT)) @ w["down_proj"].mT
        logits: Array = tarry.rms_norm(x, self.norm, epsilon=self.epsilon) @ self.output.mT
        return logits
