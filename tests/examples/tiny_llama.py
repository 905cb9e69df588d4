"""Writes a tiny seeded Llama, as a folder of Hugging Face's and as model.gguf in it.

usage: tiny_llama.py FOLDER COUNT TOKEN...

It prints the COUNT likeliest tokens that follow, by plain Python.
"""

import json
import math
import random
import struct
import sys
from pathlib import Path

VOCABULARY, WIDTH, INNER, HEADS, KEY_HEADS, SIZE, LAYERS, BASE = 48, 32, 64, 4, 2, 8, 2, 100
PARTS = {  # each name in GGUF too, and the shape
    "input_layernorm": ("attn_norm", WIDTH),
    "self_attn.q_proj": ("attn_q", WIDTH, WIDTH),
    "self_attn.k_proj": ("attn_k", KEY_HEADS * SIZE, WIDTH),
    "self_attn.v_proj": ("attn_v", KEY_HEADS * SIZE, WIDTH),
    "self_attn.o_proj": ("attn_output", WIDTH, WIDTH),
    "post_attention_layernorm": ("ffn_norm", WIDTH),
    "mlp.gate_proj": ("ffn_gate", INNER, WIDTH),
    "mlp.up_proj": ("ffn_up", INNER, WIDTH),
    "mlp.down_proj": ("ffn_down", WIDTH, INNER),
}
TENSORS = {
    "model.embed_tokens": ("token_embd", VOCABULARY, WIDTH),
    "model.norm": ("output_norm", WIDTH),
    "lm_head": ("output", VOCABULARY, WIDTH),
} | {
    f"model.layers.{i}.{part}": (f"blk.{i}.{name}", *shape)
    for i in range(LAYERS)
    for part, (name, *shape) in PARTS.items()
}
SETTINGS = [
    ("model_type", "general.architecture", "llama"),
    ("num_hidden_layers", "llama.block_count", LAYERS),
    ("num_attention_heads", "llama.attention.head_count", HEADS),
    ("num_key_value_heads", "llama.attention.head_count_kv", KEY_HEADS),
    ("rms_norm_eps", "llama.attention.layer_norm_rms_epsilon", 0.125),
    ("rope_theta", "llama.rope.freq_base", float(BASE)),
]


def draw(name):
    """Rows of numbers that float32 holds exactly. A vector is one row."""
    generator, (_, *shape) = random.Random(name), TENSORS[name]
    rows, mean = (shape[0], 0) if len(shape) == 2 else (1, 1)
    return [
        [mean + round(generator.random() * 256 - 128) / 256 for _ in range(shape[-1])]
        for _ in range(rows)
    ]


WEIGHTS = {name: draw(name) for name in TENSORS}


def packed(rows):
    return b"".join(struct.pack(f"<{len(row)}f", *row) for row in rows)


def write_folder(folder):
    header, data = {}, b""
    for name, rows in WEIGHTS.items():
        offsets = [len(data), len(data := data + packed(rows))]
        header[f"{name}.weight"] = {
            "dtype": "F32",
            "shape": TENSORS[name][1:],
            "data_offsets": offsets,
        }
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    (folder / "config.json").write_text(json.dumps({key: value for key, _, value in SETTINGS}))


def string(text):
    return struct.pack("<Q", len(text)) + text.encode()


def write_gguf(path):
    header, data = b"GGUF" + struct.pack("<IQQ", 3, len(TENSORS), len(SETTINGS)), b""
    for _, key, value in SETTINGS:
        code, form = {str: (8, ""), int: (4, "<I"), float: (6, "<f")}[type(value)]
        header += string(key) + struct.pack("<I", code)
        header += struct.pack(form, value) if form else string(value)
    for name, rows in WEIGHTS.items():
        own, *shape = TENSORS[name]
        if name.endswith(("q_proj", "k_proj")):
            rows = [
                rows[i - i % SIZE + i % SIZE // 2 + i % 2 * SIZE // 2] for i in range(len(rows))
            ]
        header += string(f"{own}.weight")
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape[::-1], 0, len(data))
        data += packed(rows)
    path.write_bytes(header + bytes(-len(header) % 32) + data)


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def linear(x, name):
    return [dot(x, row) for row in WEIGHTS[name]]


def norm(x, name):
    size = math.sqrt(dot(x, x) / WIDTH + 0.125)
    return [value / size * weight for value, weight in zip(x, WEIGHTS[name][0], strict=True)]


def heads(x, position):
    """Each is turned as complex numbers, whose parts are its halves."""
    half, result = SIZE // 2, []
    for at in range(0, len(x), SIZE):
        angles = [position * BASE ** (-i / half) for i in range(half)]
        pairs = [
            complex(x[at + i], x[at + half + i]) * complex(math.cos(a), math.sin(a))
            for i, a in enumerate(angles)
        ]
        result.append([z.real for z in pairs] + [z.imag for z in pairs])
    return result


def attend(y, at, cache):
    position, mixed = len(cache), []
    cache.append((heads(linear(y, at + "k_proj"), position), heads(linear(y, at + "v_proj"), 0)))
    for head, query in enumerate(heads(linear(y, at + "q_proj"), position)):
        group = head * KEY_HEADS // HEADS
        shares = [math.exp(dot(query, keys[group]) / math.sqrt(SIZE)) for keys, _ in cache]
        mixed += [
            dot(shares, [values[group][i] for _, values in cache]) / sum(shares)
            for i in range(SIZE)
        ]
    return linear(mixed, at + "o_proj")


def step(token, caches):
    x = WEIGHTS["model.embed_tokens"][token]
    for i, cache in enumerate(caches):
        at = f"model.layers.{i}."
        x = list(
            map(
                sum,
                zip(
                    x,
                    attend(norm(x, at + "input_layernorm"), at + "self_attn.", cache),
                    strict=True,
                ),
            )
        )
        y = norm(x, at + "post_attention_layernorm")
        pairs = zip(linear(y, at + "mlp.gate_proj"), linear(y, at + "mlp.up_proj"), strict=True)
        inner = [gate / (1 + math.exp(-gate)) * up for gate, up in pairs]
        x = list(map(sum, zip(x, linear(inner, at + "mlp.down_proj"), strict=True)))
    return linear(norm(x, "model.norm"), "lm_head")


def main(folder, count, *prompt):
    write_folder(Path(folder))
    write_gguf(Path(folder, "model.gguf"))
    caches, tokens = [[] for _ in range(LAYERS)], list(map(int, prompt))
    for position in range(len(prompt) + int(count) - 1):
        logits = step(tokens[position], caches)
        if position + 1 == len(tokens):
            tokens.append(logits.index(max(logits)))
    print(*tokens[len(prompt) :])


if __name__ == "__main__":
    main(*sys.argv[1:])
