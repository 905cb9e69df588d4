"""Puts SmolLM2-135M into a folder, in each form that the benchmarks and checks read.

usage: prepare.py LLAMA-QUANTIZE FOLDER
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import deserialize
from safetensors.numpy import save_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def read_bfloat16(path: Path) -> dict[str, NDArray[np.float32]]:
    return {
        name: (np.frombuffer(each["data"], np.uint16).astype(np.uint32) << 16)
        .view(np.float32)
        .reshape(each["shape"])
        for name, each in sorted(deserialize(path.read_bytes()))  # type: ignore[no-untyped-call]
    }


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens]
    )
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_add_bos_token(False)


def write_gguf(path: Path, folder: Path, weights: dict[str, NDArray[np.float32]]) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in weights.items():
        if "q_proj" in name or "k_proj" in name:  # GGUF has each pair of a rotation side by side
            halves = weight.reshape(-1, 2, head_size // 2, weight.shape[1])
            weight = halves.swapaxes(1, 2).reshape(weight.shape)
        writer.add_tensor(str(names.get_name(name, try_suffixes=(".weight",))), weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    quantize, folder = sys.argv[1], Path(sys.argv[2])
    published, widened = folder / "bf16", folder / "f32"
    wanted = ["config.json", "tokenizer.json", "model.safetensors"]
    snapshot_download(MODEL, local_dir=published, allow_patterns=wanted)
    weights = read_bfloat16(published / "model.safetensors")
    widened.mkdir(exist_ok=True)
    shutil.copy(published / "config.json", widened)
    save_file(weights, widened / "model.safetensors")
    write_gguf(folder / "f32.gguf", published, weights)
    for kind in "bf16", "q8_0", "q4_k_m", "q4_0":
        subprocess.run([quantize, folder / "f32.gguf", folder / f"{kind}.gguf", kind], check=True)


if __name__ == "__main__":
    main()
