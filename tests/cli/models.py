"""Writes small models and arrays for models.sh and the docs' code, without any package."""

import struct
from pathlib import Path

FLOAT, INT64, BOOL = 1, 7, 9
ODD = b'q"];\\N&lt;\n\x1b\xc2\x9b\xff\xef\xbf\xbf\xc3\xa9\\'


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(tag, *values):
    result = b""
    for value in values:
        if isinstance(value, int):
            result += varint(tag << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            result += varint(tag << 3 | 2) + varint(len(data)) + data
    return result


def declare(name, dtype, *shape):
    axes = (field(1 if isinstance(axis, int) else 2, axis) for axis in shape)
    return field(1, name) + field(2, field(1, field(1, dtype) + field(2, field(1, *axes))))


def weight(name, *values):
    data = struct.pack(f"<{len(values)}f", *values)
    return field(1, len(values)) + field(2, FLOAT) + field(8, name) + field(9, data)


def node(op, inputs, outputs, *attributes):
    return field(1, *inputs) + field(2, *outputs) + field(4, op) + field(5, *attributes)


def graph(nodes, inputs, outputs, weights=()):
    return field(1, *nodes) + field(5, *weights) + field(11, *inputs) + field(12, *outputs)


def body(name, content):
    return field(1, name) + field(6, content) + field(20, 5)


def save_model(name, *parts):
    model = field(1, 8) + field(7, graph(*parts)) + field(8, field(2, 17))
    Path(f"{name}.onnx").write_bytes(model)


def save_array(name, code, *values):
    dtype = {"f": "<f4", "q": "<i8"}[code]
    header = f"{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({len(values)},)}}"
    data = struct.pack(f"<{len(values)}{code}", *values)
    Path(f"{name}.npy").write_bytes(b"\x93NUMPY\1\0\x76\0" + f"{header:117}\n".encode() + data)


def vector(name):
    return declare(name, FLOAT, "length")


save_array("x", "f", 1, -2)
save_array("b=c", "f", 10, 20)
save_array("far", "q", 5)
save_model(
    "plain",
    [node("Add", ["x", "w"], ["/layer1/Add_0"]), node("Relu", ["/layer1/Add_0"], ["onnx::y=5"])],
    [vector("x")],
    [vector("onnx::y=5")] * 2,
    [weight("w", 2, 1)],
)
save_model("equals", [node("Sub", ["a", "a=b"], ["y"])], map(vector, ["a", "a=b"]), [vector("y")])
save_model(
    "gather",
    [node("Gather", ["x", "i"], ["y"])],
    [vector("x"), declare("i", INT64, 1)],
    [vector("y")],
)
save_model(
    "computed",
    [node("Abs", ["i"], ["j"]), node("Gather", ["x", "j"], ["y"])],
    [vector("x"), declare("i", INT64, 1)],
    [vector("y")],
)
items = field(1, "s") + field(2, field(4, field(1, field(1, field(1, FLOAT)))))
save_model(
    "lists", [node("SequenceInsert", ["s", "x"], ["y"])], [items, vector("x")], [field(1, "y")]
)
save_model(
    "chain",
    [node("Mul", ["x", "x"], ["square"]) + field(3, "first"), node("Relu", ["square"], ["y"])],
    [vector("x")],
    [vector("y")],
)
save_model("unsupported", [node("Conjure", ["x"], ["y"])], [vector("x")], [vector("y")])
save_model(
    "odd",
    [node("Neg", [ODD], ["long" * 10000]), node("Neg", ["long" * 10000], ["y"])],
    [declare(ODD, FLOAT, ODD)],
    [vector("y")],
)

# The docs' code loads this one.
save_model(
    "model",
    [
        node("GlobalAveragePool", ["image"], ["pooled"]),
        node("Flatten", ["pooled"], ["features"]),
        node("Mul", ["features", "w"], ["logits"]),
    ],
    [declare("image", FLOAT, "batch", 3, 224, 224)],
    [declare("logits", FLOAT, "batch", 3)],
    [weight("w", 1, 2, 3)],
)

# This Scan is reversed at both ends, so it becomes three nodes.
step = graph([node("Mul", ["item", "k"], ["z"])], [field(1, "item")], [field(1, "z")])
scan = node(
    "Scan",
    ["x"],
    ["scanned"],
    body("body", step),
    field(1, "num_scan_inputs") + field(3, 1) + field(20, 2),
    *(
        field(1, f"scan_{end}_directions") + field(8, 1) + field(20, 7)
        for end in ("input", "output")
    ),
)
then = body("then_branch", graph([scan], [], [field(1, "scanned")]))
otherwise = body("else_branch", graph([node("Mul", ["x", "x"], ["z"])], [], [field(1, "z")]))
constant = node("Constant", [], ["k"], field(1, "value") + field(5, weight("", 3)) + field(20, 4))
save_model(
    "nested",
    [constant, node("If", ["c"], ["y"], then, otherwise)],
    [declare("c", BOOL), vector("x")],
    [field(1, "y")],
)
