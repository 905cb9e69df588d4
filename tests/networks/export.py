"""Exports networks with seeded weights from PyTorch, as FOLDER/NETWORK_EXPORTER.onnx.

usage: export.py FOLDER NETWORK_EXPORTER...
"""

# mypy: allow-subclassing-any

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import inputs
import modules
import numpy as np
import torch
import transformers
from onnxscript import opset18
from torch import Tensor, nn
from torch.export import Dim

OPSET = 18
SPREAD = 0.06  # of the transformers' weights. With their default, attention is nearly uniform.
SUPPRESSION = (modules.MOST_BOXES, modules.MOST_OVERLAP, modules.LEAST_SCORE)


class Calling(nn.Module):
    """Gives a model of transformers plain tensors for arguments and results."""

    def __init__(self, model: nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *tensors: Tensor) -> Any:
        return self.call(self.model, *tensors)


def llama() -> nn.Module:
    def call(model: nn.Module, ids: Tensor, mask: Tensor, *past: Tensor) -> Any:
        cache = transformers.DynamicCache()
        for layer, pair in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(*pair, layer)
        logits = model(ids, attention_mask=mask, past_key_values=cache).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    config = transformers.LlamaConfig(
        vocab_size=inputs.LLAMA_WORDS,
        hidden_size=512,
        intermediate_size=1376,
        num_hidden_layers=inputs.LLAMA_LAYERS,
        num_attention_heads=8,
        num_key_value_heads=2,
        initializer_range=SPREAD,
    )
    return Calling(transformers.LlamaForCausalLM(config), call)


def whisper(call: Callable[..., Tensor]) -> nn.Module:
    """The default sizes are those of whisper-tiny."""
    config = transformers.WhisperConfig(init_std=SPREAD, use_cache=False)
    return Calling(transformers.WhisperForConditionalGeneration(config), call)


def encode(whole: nn.Module, features: Tensor) -> Tensor:
    return whole.model.encoder(features)[0]


def decode(whole: nn.Module, ids: Tensor, encoded: Tensor) -> Tensor:
    decoded = whole.model.decoder(ids, torch.ones_like(ids), encoder_hidden_states=encoded)
    return whole.proj_out(decoded[0])


def vit() -> nn.Module:
    config = transformers.ViTConfig(
        hidden_size=384,
        intermediate_size=1536,
        num_hidden_layers=6,
        num_attention_heads=6,
        num_labels=1000,
        initializer_range=SPREAD,
    )
    return Calling(transformers.ViTForImageClassification(config), lambda model, x: model(x).logits)


class Network(NamedTuple):
    build: Callable[[], nn.Module]
    example: inputs.Case  # An exporter would take an axis of length 1 for fixed.
    open_axes: list[dict[int, str]]  # for each input
    outputs: list[str]
    dynamo_shapes: Any = None  # if it cannot work them out from the open axes


BATCH = {0: "batch"}
ROWS, PLANES = BATCH | {1: "length"}, BATCH | {2: "height", 3: "width"}
HALVABLE = {0: Dim.DYNAMIC, 2: 16 * Dim("rows", min=2), 3: 16 * Dim("columns", min=2)}


def tagger(kind: type[nn.Module]) -> Network:
    example, shapes = inputs.words(2, inputs.STEPS), [{0: Dim.DYNAMIC}]
    return Network(partial(modules.Tagger, kind), example, [ROWS], ["logits"], shapes)


NETWORKS = {
    "llama": Network(
        llama,
        inputs.llama(2, 3, 5),
        [ROWS, BATCH | {1: "total"}, *(BATCH | {2: "past"} for _ in inputs.CACHE)],
        ["logits", *(f"present_{name}" for name in inputs.CACHE)],
    ),
    "whisper_encoder": Network(
        partial(whisper, encode), inputs.spectrograms(2), [BATCH], ["encoded"]
    ),
    "whisper_decoder": Network(
        partial(whisper, decode), inputs.transcripts(2, 3), [ROWS, BATCH], ["logits"]
    ),
    "vit": Network(vit, inputs.images(2), [BATCH], ["logits"]),
    "unet": Network(modules.UNet, inputs.images(2, 64, 96), [PLANES], ["logits"], [HALVABLE]),
    "diffusion": Network(modules.Diffusion, inputs.latents(2, 16, 24), [PLANES, BATCH], ["noise"]),
    "detector": Network(
        modules.Detector, inputs.images(2, 64, 96), [PLANES], ["boxes", "scores", "labels"]
    ),
    "lstm": tagger(nn.LSTM),
    "gru": tagger(nn.GRU),
}


def traced_suppression(graph: Any, boxes: Any, scores: Any) -> Any:
    limits = (graph.op("Constant", value_t=torch.tensor([each])) for each in SUPPRESSION)
    return graph.op("NonMaxSuppression", boxes, scores, *limits)


def translated_suppression(boxes: Any, scores: Any) -> Any:
    count, *limits = SUPPRESSION
    floats = (opset18.Constant(value_floats=[each]) for each in limits)
    return opset18.NonMaxSuppression(boxes, scores, opset18.Constant(value_ints=[count]), *floats)


def seeded(network: Network) -> nn.Module:
    """Biases and gains start as zeros and ones, which would hide a mistake in their use."""
    torch.manual_seed(0)
    module = network.build().eval().requires_grad_(False)
    for parameter in module.parameters():
        if parameter.ndim == 1:
            parameter += 0.1 * torch.randn_like(parameter)
    return module


def export(network: Network, exporter: str, path: Path) -> None:
    module, feeds = seeded(network), network.example(np.random.default_rng(0))
    options: dict[str, Any]
    if exporter == "dynamo":
        axes = tuple(dict.fromkeys(each, Dim.DYNAMIC) for each in network.open_axes)
        options = {
            "dynamic_shapes": network.dynamo_shapes
            or ((axes,) if isinstance(module, Calling) else axes),
            "custom_translation_table": {
                torch.ops.networks.suppress.default: translated_suppression
            },
        }
    else:
        torch.onnx.register_custom_op_symbolic("networks::suppress", traced_suppression, OPSET)
        options = {
            "dynamic_axes": dict(zip(feeds, network.open_axes, strict=True)),
            "opset_version": OPSET,
        }
    torch.onnx.export(
        module,
        tuple(map(torch.from_numpy, feeds.values())),
        path,
        input_names=list(feeds),
        output_names=network.outputs,
        dynamo=exporter == "dynamo",
        verbose=False,
        **options,
    )


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    for model in sys.argv[2:]:
        network, _, exporter = model.rpartition("_")
        export(NETWORKS[network], exporter, Path(sys.argv[1], f"{model}.onnx"))


if __name__ == "__main__":
    main()
