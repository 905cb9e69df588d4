"""ONNX's quantised ops, where the standard's own cases leave off."""

import numpy as np
import pytest
import tarry
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

BYTES = [np.uint8, np.int8]


def model_of(op, inputs, domain="", **attributes):
    """One node, whose first input is fed and whose others are weights."""
    names = ["" if each is None else f"x{i}" for i, each in enumerate(inputs)]
    element = helper.np_dtype_to_tensor_dtype(inputs[0].dtype)
    graph = helper.make_graph(
        [helper.make_node(op, names, ["y"], domain=domain, **attributes)],
        "g",
        [helper.make_tensor_value_info("x0", element, None)],
        [helper.make_empty_tensor_value_info("y")],
        [
            numpy_helper.from_array(np.asarray(each), name)
            for name, each in zip(names[1:], inputs[1:], strict=True)
            if name
        ],
    )
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


@pytest.fixture
def load(tmp_path):
    def load(*arguments, **attributes):
        (tmp_path / "model.onnx").write_bytes(
            model_of(*arguments, **attributes).SerializeToString()
        )
        return tarry.load_onnx(tmp_path / "model.onnx")

    return load


@pytest.fixture
def apply(load):
    def apply(op, *inputs, **attributes):
        return np.asarray(load(op, inputs, **attributes).run({"x0": inputs[0]})["y"])

    return apply


@pytest.fixture
def compare(apply):
    def compare(op, *inputs, **attributes):
        (wanted,) = ReferenceEvaluator(model_of(op, inputs, **attributes)).run(
            None, {"x0": inputs[0]}
        )
        np.testing.assert_array_equal(apply(op, *inputs, **attributes), wanted, strict=True)

    return compare


@pytest.fixture
def random():
    return np.random.default_rng(3)


def draw(random, dtype, *shape):
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def scales(random, *shape):
    return np.asarray(random.uniform(0.01, 0.1, shape), np.float32)


@pytest.mark.parametrize("dtype", [*BYTES, np.int16])
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ((), {}),
        ((3,), {"axis": 0}),
        ((5,), {"axis": -1}),
        ((3, 3, 5), {"block_size": 4}),
        ((3, 3, 5), {"block_size": 5}),
        ((3, 12, 2), {"block_size": 3, "axis": 2}),
    ],
)
def test_scales_follow_their_axis_and_blocks(compare, random, dtype, shape, attributes):
    numbers = scales(random, *shape), draw(random, dtype, *shape)
    compare("QuantizeLinear", random.normal(0, 9, (3, 12, 5)).astype("f"), *numbers, **attributes)
    compare("DequantizeLinear", draw(random, dtype, 3, 12, 5), *numbers, **attributes)


@pytest.mark.parametrize("op", ["QuantizeLinear", "DequantizeLinear"])
@pytest.mark.parametrize(
    ("shape", "attributes"),
    [((3,), {}), ((4,), {"axis": 2}), ((2, 4), {}), ((2, 3), {"block_size": 2})],
)
def test_a_scale_that_does_not_suit_is_refused(apply, random, op, shape, attributes):
    x = np.zeros((2, 4), np.float32 if op == "QuantizeLinear" else np.uint8)
    with pytest.raises(ValueError, match="axis"):
        apply(op, x, scales(random, *shape), **attributes)


def test_a_plan_keeps_no_floats_of_a_large_weight(tmp_path):
    model = model_of("DequantizeLinear", [np.int8(0), np.float32(2)])
    model.graph.ClearField("input")
    model.graph.initializer.append(numpy_helper.from_array(np.ones((1024, 1024), np.int8), "x0"))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    graph = tarry.load_onnx(tmp_path / "model.onnx")
    tarry.wait_all()
    before = tarry.stats()["live_bytes"]
    assert float(graph.run({})["y"].max()) == 2
    tarry.wait_all()
    assert tarry.stats()["live_bytes"] - before < 1 << 20


@pytest.mark.parametrize(("low", "high"), [(-3, 5), (1, 2), (-2, -1), (0, 0)])
def test_dynamic_quantize_spans_the_input_and_zero(random, low, high):
    x = random.uniform(low, high, (300, 171)).astype(np.float32).T
    node = helper.make_node("DynamicQuantizeLinear", ["x"], ["y", "scale", "zero"])
    wanted = ReferenceEvaluator(node).run(None, {"x": x})
    for result, each in zip(tarry.dynamic_quantize(tarry.asarray(x)), wanted, strict=True):
        np.testing.assert_array_equal(np.asarray(result), each, strict=True)


@pytest.mark.parametrize("bad", [np.nan, -np.nan, np.inf, -np.inf])
def test_dynamic_quantize_shows_what_is_not_finite_in_its_scale(bad):
    assert not np.isfinite(float(tarry.dynamic_quantize(tarry.asarray([1, bad, -2]))[1]))


@pytest.mark.parametrize("left", BYTES)
@pytest.mark.parametrize("right", BYTES)
@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 70, 301), (301, 83), (), (83,)],
        [(2, 70, 301), (301, 83), (2, 70, 1), (1,)],
        [(9, 5), (5, 4), (9,), (1, 4)],
        [(5,), (5, 4), (), (4,)],
        [(3, 0), (0, 4), (), ()],
        [(2, 9, 5), (2, 5, 4), (2, 9, 1), (2, 1, 4)],
        [(9, 900), (2, 900, 4), (), (4,)],
    ],
)
def test_integer_products_are_exact(load, random, left, right, shapes):
    a, b, a_zero, b_zero = inputs = [
        draw(random, dtype, *shape) for dtype, shape in zip([left, right] * 2, shapes, strict=True)
    ]
    a_zero = a_zero[:, None] if a_zero.ndim == 1 else a_zero
    wanted = (a.astype(np.int32) - a_zero) @ (b.astype(np.int32) - b_zero)
    graph = load("MatMulInteger", inputs)
    for _ in range(4):  # the later runs have kept weights
        np.testing.assert_array_equal(np.asarray(graph.run({"x0": a})["y"]), wanted, strict=True)


def test_a_pipeline_gives_each_row_its_zero_point(random):
    a, b = draw(random, np.uint8, 4, 150, 128), draw(random, np.int8, 128, 96)
    zeros = draw(random, np.uint8, 4, 150)
    x, w, zero = map(tarry.asarray, (a, b, zeros))
    result = (tarry.integer_matmul(x ^ 1, w, zero) + 1).sum(axis=-1)
    wanted = ((a ^ 1).astype(int) - zeros[..., None]) @ b + 1
    np.testing.assert_array_equal(np.asarray(result), wanted.sum(axis=-1))


@pytest.mark.parametrize("dtype", BYTES)
def test_a_linear_product_takes_a_scale_for_each_column(compare, random, dtype):
    a = draw(random, np.uint8, 2, 7, 33), scales(random), draw(random, np.uint8)
    b = draw(random, dtype, 33, 5), scales(random, 5), draw(random, dtype, 5)
    compare("QLinearMatMul", *a, *b, np.float32(3), draw(random, np.uint8))


@pytest.mark.parametrize("channels", [2, 40])
@pytest.mark.parametrize("window", [{"pads": [1, 0, 2, 1], "strides": [2, 1]}, {"group": 2}])
def test_convolutions_pad_with_the_zero_point(compare, random, channels, window):
    x = draw(random, np.uint8, 1, channels * window.get("group", 1), 5, 4)
    w, x_zero = draw(random, np.int8, 4, channels, 3, 3), draw(random, np.uint8)
    compare("ConvInteger", x, w, x_zero, draw(random, np.int8), **window)
    weight = w, scales(random, 4), draw(random, np.int8, 4)
    result = np.float32(5), np.uint8(120), random.integers(-9999, 9999, 4, np.int32)
    compare("QLinearConv", x, scales(random), x_zero, *weight, *result, **window)


def test_a_convolution_is_exact_beyond_float32(apply):
    x, w = np.full((1, 301, 1), 255, np.uint8), np.full((1, 301, 1), 255, np.uint8)
    assert apply("ConvInteger", x, w).item() == 301 * 255 * 255


def packed(values, bits):
    fields = 8 // bits
    values = np.pad(values, [(0, 0), (0, -values.shape[1] % fields)])
    shifted = values.reshape(len(values), -1, fields) << bits * np.arange(fields)
    return shifted.sum(axis=-1).astype(np.uint8)


def blocked(random, bits, block, zeros, depth=1100, lines=67):
    """The weights of a MatMulNBits, its attributes, and the matrix that they stand for."""
    blocks = -(-depth // block)
    values = random.integers(0, 1 << bits, (lines, blocks, block))
    scale = scales(random, lines, blocks)
    points, given = np.full((lines, blocks), 1 << bits - 1), None
    if zeros == "packed":
        points = random.integers(0, 1 << bits, (lines, blocks))
        given = packed(points, bits).ravel()
    elif zeros == "floats":
        points = given = random.uniform(0, 1 << bits, (lines, blocks)).astype(np.float32)
    matrix = ((values - points[..., None]) * scale[..., None]).reshape(lines, -1)[:, :depth]
    weights = [packed(values.reshape(lines, -1), bits).reshape(lines, blocks, -1), scale, given]
    attributes = {"K": depth, "N": lines, "bits": bits, "block_size": block}
    return weights, {"domain": "com.microsoft", **attributes}, matrix.T


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("block", [16, 32, 256])
@pytest.mark.parametrize("zeros", [None, "packed", "floats"])
@pytest.mark.parametrize(("level", "tolerance"), [(0, 2e-6), (4, 8e-3)])
def test_a_blocked_product_is_as_accurate_as_its_level(
    load, random, bits, block, zeros, level, tolerance
):
    weights, attributes, matrix = blocked(random, bits, block, zeros)
    x, bias = random.normal(size=(11, 1100)).astype("f"), random.normal(size=67).astype("f")
    graph = load("MatMulNBits", [x, *weights, None, bias], accuracy_level=level, **attributes)
    for part in (x, x[None, :3], x[0]):
        result, wanted = np.asarray(graph.run({"x0": part})["y"]), part @ matrix + bias
        assert result.shape == wanted.shape
        assert np.linalg.norm(result - wanted) < tolerance * np.linalg.norm(wanted)


def test_a_blocked_product_has_a_gradient_and_takes_no_rows(load, random):
    weights, attributes, matrix = blocked(random, 4, 32, "packed", depth=40, lines=3)
    x = random.normal(size=(2, 40)).astype("f")
    graph = load("MatMulNBits", [x, *weights], **attributes)
    slope = tarry.grad(lambda x: graph.run({"x0": x})["y"].sum())(tarry.asarray(x))
    np.testing.assert_allclose(np.asarray(slope), [matrix.sum(axis=1)] * 2, atol=1e-5)
    assert graph.run({"x0": x[:0]})["y"].shape == (0, 3)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"bits": 3}, "bits is 3"),
        ({"block_size": 24}, "block_size is 24"),
        ({"bits": 8}, "B has shape"),
        ({"N": 4}, "scales"),
        ({"K": 41}, "K is 41"),
    ],
)
def test_a_blocked_product_checks_its_attributes(apply, random, change, words):
    weights, attributes, _ = blocked(random, 4, 32, None, depth=40, lines=3)
    with pytest.raises((ValueError, NotImplementedError), match=words):
        apply("MatMulNBits", np.ones(40, "f"), *weights, **attributes | change)
