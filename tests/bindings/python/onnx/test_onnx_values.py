"""An ONNX op gives any result that fits, however many steps it takes, and drops no meaning."""

import numpy as np
import pytest
import tarry
from onnx import TensorProto, helper, parser

HALVES = [tarry.float16, tarry.bfloat16]
FLOATS = [*HALVES, tarry.float32, tarry.float64]


@pytest.fixture
def load(tmp_path):
    def load(model):
        if isinstance(model, str):
            model = parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> g {model}')
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        return tarry.load_onnx(tmp_path / "model.onnx")

    return load


@pytest.fixture
def apply(load):
    """Runs one node on inputs whose types the model leaves open, and gives its last output."""

    def apply(op, *inputs, opset=18, outputs=1, **attributes):
        feeds = {f"x{i}": each for i, each in enumerate(inputs)}
        names = [f"y{i}" for i in range(outputs)]
        graph = helper.make_graph(
            [helper.make_node(op, list(feeds), names, **attributes)],
            "g",
            list(map(helper.make_empty_tensor_value_info, feeds)),
            [helper.make_empty_tensor_value_info(names[-1])],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
        return load(model).run(feeds)[names[-1]]

    return apply


def exactly(x):
    return np.asarray(x.astype(tarry.float64))


def assert_rounded_once(result, wanted, dtype):
    assert result.dtype is dtype
    assert result.shape == np.shape(wanted)
    tolerance = tarry.finfo(dtype).eps * (0.51 if dtype in HALVES else 4)
    np.testing.assert_allclose(exactly(result), wanted, rtol=tolerance)


def test_gemm_of_float16_passes_through_a_product_that_does_not_fit(apply):
    a, c = tarry.full((1, 64), 40, dtype=tarry.float16), np.float16([-60000])
    assert apply("Gemm", a, a, transB=1, alpha=0.125).tolist() == [[12800]]
    assert apply("Gemm", a, a, c, transB=1).tolist() == [[42400]]
    assert apply("Gemm", a, a, c, transB=1, alpha=2.0, beta=3.0).tolist() == [[24800]]


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_gemm_rounds_once(apply, dtype):
    random = np.random.default_rng(0)
    a, b = (tarry.asarray(random.integers(-99, 99, (8, 8)), dtype=dtype) for _ in range(2))
    product = exactly(a).T @ exactly(b)
    c = tarry.asarray(-product, dtype=dtype)
    assert_rounded_once(apply("Gemm", a, b, c, transA=1), product + exactly(c), dtype)


@pytest.mark.parametrize("dtype", [*HALVES, tarry.float32], ids=str)
def test_gemm_scales_before_it_overflows(apply, dtype):
    top = tarry.full((1, 1), tarry.finfo(dtype).max, dtype=dtype)
    four = tarry.full_like(top, 4)
    assert_rounded_once(apply("Gemm", top, four, alpha=0.125), exactly(top) / 2, dtype)
    assert_rounded_once(apply("Gemm", top, four, top, beta=-3.0), exactly(top), dtype)


def test_gemm_of_integers_is_exact(apply):
    a, one = np.int64([[2**60 + 1]]), np.int64([[1]])
    assert apply("Gemm", a, one, one, alpha=3.0, beta=-2.0).tolist() == [[3 * 2**60 + 1]]
    a = np.int32([[60000]])
    assert apply("Gemm", a, a, alpha=0.5).tolist() == [[1_800_000_000]]
    assert apply("Gemm", np.uint32([[3]]), np.uint32([[4]]), np.uint32([1]), beta=-2.0).item() == 10


@pytest.mark.parametrize("dtype", [*HALVES, tarry.float32], ids=str)
def test_a_sum_of_many_neither_overflows_nor_stalls(apply, dtype):
    top = tarry.asarray(tarry.finfo(dtype).max, dtype=dtype)
    assert_rounded_once(apply("Sum", top, top, -top), exactly(top), dtype)
    one, start = tarry.ones(1, dtype=dtype), 2 / tarry.finfo(dtype).eps
    assert apply("Sum", one * start, *[one] * 64).tolist() == [start + 64]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_norm_has_the_whole_range(apply, dtype):
    info = tarry.finfo(dtype)
    scales = np.array([2.0 ** np.floor(np.log2(info.max) - 4), 1, info.smallest_normal, 0, np.inf])
    x = tarry.asarray(np.outer(scales, [3, -4]), dtype=dtype)
    assert_rounded_once(apply("ReduceL2", x, [1], keepdims=0), 5 * scales, dtype)
    assert_rounded_once(apply("ReduceL2", x[:2]), [[5 * scales[0]]], dtype)


def test_the_norm_of_zeros_has_no_slope(load):
    graph = load("(double[2, 2] x) => (double[2, 1] y) <int64[1] a = {1}> { y = ReduceL2(x, a) }")
    slope = tarry.grad(lambda x: graph.run({"x": x})["y"].sum())(tarry.asarray([[0.0, 0], [3, 4]]))
    np.testing.assert_allclose(slope, [[0, 0], [0.6, 0.8]])


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64])
def test_a_mean_of_integers_is_exact(apply, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    rows = [[high] * 3, [low] * 3, [high, high, 2], [low, low, 2], [low, high, 0], [low + 1, 0, 0]]
    wanted = [sum(row) // 3 if sum(row) > 0 else -(-sum(row) // 3) for row in rows]
    result = apply("ReduceMean", np.array(rows, dtype), [-1], keepdims=0)
    np.testing.assert_array_equal(result, np.array(wanted, dtype), strict=True)


@pytest.mark.parametrize("dtype", [*HALVES, tarry.float32], ids=str)
def test_normalisations_take_values_whose_squares_do_not_fit(apply, dtype):
    size = 2.0 ** np.floor(np.log2(tarry.finfo(dtype).max) * 0.75)
    x, one = tarry.asarray([[size], [-size]], dtype=dtype), tarry.ones(1, dtype=dtype)
    y = apply("BatchNormalization", x, one, one * 0, one, one, training_mode=1)
    assert_rounded_once(y, [[1], [-1]], dtype)
    assert_rounded_once(apply("LRN", x, size=1, alpha=4.0, beta=0.5), [[0.5], [-0.5]], dtype)
    inverse = apply("LayerNormalization", x.T, one, outputs=3)
    assert_rounded_once(inverse, [[1 / size]], tarry.float32)


def test_layer_normalisation_computes_in_a_wider_stash_type(apply):
    x = np.random.default_rng(0).normal(size=(4, 64)).astype(np.float32)
    wide = x.astype(float)
    wanted = (wide - wide.mean(1, keepdims=True)) / wide.std(1, keepdims=True)
    scale = np.ones(64, np.float32)
    y = apply("LayerNormalization", x, scale, epsilon=0.0, stash_type=TensorProto.DOUBLE)
    np.testing.assert_array_equal(y, wanted.astype(np.float32), strict=True)


def test_a_scattered_product_passes_through_one_that_does_not_fit(apply):
    data, factors = np.float16([2**-10, 3]), np.float16([512, 512, 0.25])
    assert apply("ScatterND", data, [[0]] * 3, factors, reduction="mul").tolist() == [64, 3]


def test_bounds_in_attributes_leave_the_dtype_alone(apply):
    y = apply("Clip", np.float16([-1, 9]), opset=6, min=0.0, max=6.0)
    assert_rounded_once(y, [0, 6], tarry.float16)


def test_valid_padding_leaves_the_rounding_to_ceil_mode(apply):
    x = np.float32([[[1, 2, 3, 4, 5]]])
    y = apply("MaxPool", x, kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1)
    assert y.tolist() == [[[2, 4, 5]]]


@pytest.mark.parametrize(("mode", "same"), [("VALID", [0, 0]), ("SAME_UPPER", [0, 1])])
def test_pads_may_not_contradict_auto_pad(apply, mode, same):
    x, weight = np.float32([[[1, 2, 3]]]), np.float32([[[1, 1]]])
    assert apply("Conv", x, weight, auto_pad=mode, pads=same).tolist()[0][0][:2] == [3, 5]
    with pytest.raises(ValueError, match=r"pads is \(1, 0\), but auto_pad gives"):
        apply("Conv", x, weight, auto_pad=mode, pads=[1, 0])


@pytest.mark.parametrize(
    ("attributes", "wanted"),
    [
        ({"auto_pad": "SAME_UPPER"}, [1, 10, 102, 20]),
        ({"auto_pad": "SAME_LOWER"}, [10, 102, 20, 200]),
        ({"output_shape": [6]}, [1, 10, 102, 20, 200, 0]),
        ({"output_shape": [2], "pads": [1, 1]}, [102, 20]),
    ],
)
def test_a_transposed_convolution_has_the_size_asked_for(apply, attributes, wanted):
    x, weight = np.float32([[[1, 2]]]), np.float32([[[1, 10, 100]]])
    assert apply("ConvTranspose", x, weight, strides=[2], **attributes).tolist() == [[wanted]]


def test_kernel_shape_may_not_contradict_a_weight_that_is_fed(apply):
    x, weight = np.float32([[[1, 2, 3]]]), np.float32([[[1, 1]]])
    assert apply("Conv", x, weight, kernel_shape=[2], pads=[1, 0]).tolist() == [[[1, 3, 5]]]
    with pytest.raises(ValueError, match=r"kernel_shape \(3,\) does not suit the weight"):
        apply("Conv", x, weight, kernel_shape=[3])


def test_a_fixed_padding_value_has_a_gradient(load):
    graph = load(
        "(float[1] x) => (float[4] y) <int64[2] p = {1, 2}, float v = {5}> { y = Pad(x, p, v) }"
    )
    x = np.float32([1])
    slope = tarry.grad(lambda v: graph.run({"x": x, "v": v})["y"].sum())
    assert slope(tarry.asarray(5, dtype=tarry.float32)).item() == 3


@pytest.mark.parametrize(
    ("limit", "wanted"), [("two", [2, 4]), ("ten", [2, 4, 8]), ('""', [2, 4, 8])]
)
def test_a_loop_without_a_condition_stops_when_its_body_says_so(load, limit, wanted):
    graph = load(f"""
        (float x) => (float y, float[?] all) <int64 two = {{2}}, int64 ten = {{10}}> {{
            top = Constant <value_float = 5.0> ()
            y, all = Loop({limit}, "", x) <
                body = b (int64 i, bool c, float v) => (bool go, float w, float w) {{
                    w = Add(v, v)
                    go = Less(w, top)
                }}>
        }}""")
    results = graph.run({"x": 1.0})
    assert (results["y"].item(), results["all"].tolist()) == (wanted[-1], wanted)


def test_complex_numbers_are_moved_and_never_computed_with(apply):
    z = np.array([[1 + 2j, 3j], [-4, 5 - 6j]])
    np.testing.assert_array_equal(apply("Transpose", z), z.T)
    np.testing.assert_array_equal(apply("Reshape", z, np.int64([-1])), z.ravel())
    np.testing.assert_array_equal(apply("Gather", z, np.int64([1])), z[1:])
    np.testing.assert_array_equal(apply("GatherND", z, np.int64([[1, 1]])), [5 - 6j])
    np.testing.assert_array_equal(apply("Where", np.eye(2) > 0, z, -z), z * [[1, -1], [-1, 1]])
    for op, inputs in ("Div", [z, z]), ("Gemm", [z, z]), ("ReduceMean", [z]):
        with pytest.raises(TypeError, match=f"{op}: its inputs must be real"):
            apply(op, *inputs)
