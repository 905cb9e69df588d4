"""ONNX's types that have no dtype of Tarry's, against ml_dtypes and ONNX's reference."""

import ml_dtypes
import numpy as np
import onnx
import pytest
import tarry
from onnx import TensorProto, helper, numpy_helper, reference

FLOATS = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
    ml_dtypes.float4_e2m1fn,
    ml_dtypes.float6_e2m3fn,
    ml_dtypes.float6_e3m2fn,
]
INTEGERS = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]
ALL = [*FLOATS, ml_dtypes.float8_e8m0fnu, *INTEGERS]


def number_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def every_value(dtype):
    bits = (ml_dtypes.iinfo if dtype in INTEGERS else ml_dtypes.finfo)(dtype).bits
    return np.arange(2**bits, dtype=np.uint8).view(dtype)


def model_of(op, dtype=None, weight=None, **attributes):
    graph = helper.make_graph(
        [helper.make_node(op, ["x"], ["y"], **attributes)],
        "g",
        [] if weight else [helper.make_tensor_value_info("x", number_of(dtype), None)],
        [helper.make_empty_tensor_value_info("y")],
        [weight] if weight else [],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 29)])


@pytest.fixture
def load(tmp_path):
    def load(model, **options):
        onnx.save(model, tmp_path / "model.onnx", **options)
        return tarry.load_onnx(tmp_path / "model.onnx")

    return load


@pytest.fixture
def apply(load):
    def apply(op, x, **attributes):
        return np.asarray(load(model_of(op, x.dtype, **attributes)).run({"x": x})["y"])

    return apply


def assert_same(actual, expected):
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(actual, expected, strict=True)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]))


@pytest.mark.parametrize("dtype", ALL)
def test_a_feed_of_every_value_decodes(apply, dtype):
    x = every_value(dtype).reshape(2, -1).T
    assert_same(apply("Cast", x, to=TensorProto.DOUBLE), x)


@pytest.mark.parametrize("count", [0, 7, 20001])
@pytest.mark.parametrize("storage", ["raw", "numbers", "external"])
@pytest.mark.parametrize("dtype", ALL)
def test_an_initializer_is_unpacked(load, dtype, storage, count):
    x = np.random.default_rng(0).choice(every_value(dtype), count)
    weight = numpy_helper.from_array(x, "x")
    if storage == "numbers":
        units = x.view(np.uint8).tobytes() if "float6" in x.dtype.name else weight.raw_data
        weight.ClearField("raw_data")
        weight.int32_data.extend(units)
    model = model_of("Cast", weight=weight, to=TensorProto.FLOAT)
    graph = load(model, save_as_external_data=storage == "external", size_threshold=1)
    assert_same(np.asarray(graph.run({})["y"]), x)


@pytest.mark.parametrize("saturate", [0, 1])
@pytest.mark.parametrize("source", [np.float16, np.float32])
@pytest.mark.parametrize("dtype", FLOATS)
def test_encoding_rounds_as_the_reference_does_around_every_tie(apply, dtype, source, saturate):
    values = np.unique(np.abs(every_value(dtype).astype(np.float64)))
    values = values[np.isfinite(values)]
    ties = np.append((values[:-1] + values[1:]) / 2, 1.5 * values[-1] - values[-2] / 2)
    x = np.concatenate([values, ties, [65000, np.inf, np.nan]]).astype(source)
    x = np.concatenate([x, np.nextafter(x, source(0)), np.nextafter(x, source(65504))])
    x = np.concatenate([x, -x])
    settings = {"to": number_of(dtype), "saturate": saturate}
    with np.errstate(all="ignore"):
        evaluator = reference.ReferenceEvaluator(model_of("Cast", source, **settings))
        [expected] = evaluator.run(None, {"x": x})
    assert_same(apply("Cast", x, **settings).view(dtype), expected)


def test_a_double_is_rounded_once(apply):
    y = apply("Cast", np.array([1.0625, 1.0625 + 1e-12]), to=TensorProto.FLOAT8E4M3FN)
    assert y.view(ml_dtypes.float8_e4m3fn).tolist() == [1, 1.125]


@pytest.mark.parametrize(
    ("mode", "rounded"), [("up", [1, 2, 2, 2]), ("down", [1, 1, 1, 1]), ("nearest", [1, 1, 2, 2])]
)
def test_a_power_of_two_follows_its_round_mode(apply, mode, rounded):
    x = np.float32([1, 1.4, 1.5, 1.9, 0, 2.0**-128, 3e38, np.inf, np.nan])
    least, most = 2.0**-127, 2.0**127
    for saturate, ends in [(1, [least, least, most, most]), (0, [np.nan] * 4)]:
        y = apply("Cast", x, to=TensorProto.FLOAT8E8M0, round_mode=mode, saturate=saturate)
        assert_same(y.view(ml_dtypes.float8_e8m0fnu), np.array([*rounded, *ends, np.nan]))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_a_narrow_integer_keeps_the_low_bits(apply, dtype):
    x = np.arange(-300, 300, 7)
    assert_same(apply("Cast", x, to=number_of(dtype)), x.astype(dtype))


def test_tests_of_a_narrow_float_see_its_value(apply):
    x = every_value(ml_dtypes.float8_e5m2)
    np.testing.assert_array_equal(apply("IsNaN", x), np.isnan(x))
    np.testing.assert_array_equal(apply("IsInf", x), np.isinf(x))


def test_dropout_scales_the_values_of_a_narrow_float(load):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 22]>
        g (float8e5m2[N] x, float8e4m3fn ratio, bool trains) => (y) {
            y = Dropout<seed = 1>(x, ratio, trains) }""")
    x, ratio = np.full(99, 3, ml_dtypes.float8_e5m2), np.array(0.5, ml_dtypes.float8_e4m3fn)
    y = load(model).run({"x": x, "ratio": ratio, "trains": True})["y"]
    assert set(np.asarray(y).view(x.dtype).tolist()) == {0, 6}


def test_bit_cast_keeps_the_bits_of_types_of_one_width(apply):
    x = every_value(ml_dtypes.int4)
    y = apply("BitCast", x, to=TensorProto.FLOAT4E2M1).view(ml_dtypes.float4_e2m1fn)
    assert y.view(np.uint8).tolist() == list(range(16))
    assert_same(apply("BitCast", y, to=TensorProto.INT4), x)
    assert apply("BitCast", np.array(1 + 0j, np.complex64), to=TensorProto.INT64) == 0x3F800000
    with pytest.raises(ValueError, match="int4 has 4 bits, but int8 has 8"):
        apply("BitCast", x, to=TensorProto.INT8)


def test_a_feed_is_never_taken_for_the_bits_of_another_type(load):
    graph = load(model_of("Identity", ml_dtypes.float8_e5m2))
    assert graph.inputs["x"].narrow == graph.outputs["y"].narrow == "float8e5m2"
    for feed in (np.ones(2, ml_dtypes.float8_e4m3fn), np.ones(2, np.float32), [1, 2]):
        with pytest.raises((TypeError, ValueError), match=r"float8e5m2|uint8"):
            graph.run({"x": feed})
    with pytest.raises(TypeError, match="int4"):
        load(model_of("Identity", np.int8)).run({"x": np.ones(2, ml_dtypes.int4)})


def test_a_feed_in_place_of_a_narrow_weight_is_read_as_that_type(load):
    x = np.array([1, -2], ml_dtypes.float8_e5m2)
    graph = load(model_of("Cast", weight=numpy_helper.from_array(x, "x"), to=TensorProto.FLOAT))
    assert graph.run({"x": -x})["y"].tolist() == [-1, 2]
    with pytest.raises(TypeError, match="float8e5m2"):
        graph.run({"x": [3, 4]})
