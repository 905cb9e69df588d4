"""What ONNX's own cases leave out of the numeric ops: settings, dtypes, and empty or bad shapes."""

import numpy as np
import pytest
import tarry
from onnx import helper, reference

random = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return random.standard_normal(shape).astype(dtype)


def below(limit, *shape):
    return random.integers(0, limit, shape)


def model_of(op, inputs, opset=29, outputs=1, **attributes):
    names = ["" if each is None else f"x{i}" for i, each in enumerate(inputs)]
    feeds = {name: np.asarray(each) for name, each in zip(names, inputs, strict=True) if name}
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, **attributes)],
        "g",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        list(map(helper.make_empty_tensor_value_info, results)),
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)]), feeds


@pytest.fixture
def apply(load):
    def apply(op, *inputs, **settings):
        model, feeds = model_of(op, inputs, **settings)
        return [np.asarray(each) for each in load(model).run(feeds).values()]

    return apply


def case(op, *inputs, **settings):
    return pytest.param(op, inputs, settings, id=op)


IMAGE, WIDE = normal(2, 6, 4, 2), np.float32([-200, -30, -1, 0, 1, 30, 200, np.nan])
SCATTERED = normal(3, 4, 2), below(8, 2, 7, 2) - 4, normal(2, 7, 2)
COUNTS = below(99, 3, 2) - 50, below(3, 9, 1), below(99, 9, 2) - 50
LOGITS = normal(3, 4, 5), below(4, 3, 5).astype(np.int32), normal(4) ** 2
EXPERTS = normal(5, 3), normal(4, 2, 3), below(3, 5, 2), normal(4, 2)


@pytest.mark.parametrize(
    ("op", "inputs", "settings"),
    [
        *(case(op, WIDE) for op in ("Elu", "LeakyRelu", "Mish", "Selu", "Softplus", "Softsign")),
        case("Celu", WIDE[2:5], alpha=-0.5),
        case("Swish", WIDE, alpha=0.25),
        case("Shrink", np.int8([-9, -1, 0, 2, 100]), lambd=1.5, bias=1.5),
        case("PRelu", np.int32([[-3, 4], [5, -6]]), np.int32([2, -7])),
        case("IsInf", np.float16([np.inf, -np.inf]), detect_negative=0, detect_positive=0),
        case("Mean", normal(3, 2), normal(2), normal(3, 1)),
        case("ArgMin", below(2, 3, 9), axis=1, select_last_index=1, keepdims=0),
        case("Hardmax", normal(2, 0, 3), axis=1),
        case("ReduceMin", np.zeros((2, 0), np.int32), [1]),
        case("ReduceProd", np.int32([[2, 3], [-4, 5]]), [0]),
        case("ReduceL1", IMAGE, noop_with_empty_axes=1),
        case("ReduceSumSquare", IMAGE, noop_with_empty_axes=1),
        case("ReduceLogSumExp", IMAGE, noop_with_empty_axes=1),
        case("CumProd", normal(3, 4), 0, exclusive=1, reverse=1),
        case("LogCumSumExp", normal(2, 11, 3) * 99, axis=-2),
        case("InstanceNormalization", normal(2, 3, 5), normal(3), normal(3)),
        case("LpNormalization", np.float32([[0, 3], [0, -4]]), axis=0),
        case("MeanVarianceNormalization", IMAGE, axes=[-1, 1], epsilon=0.5),
        case("RMSNormalization", IMAGE, normal(6, 1, 2)),
        case("SpaceToDepth", IMAGE, blocksize=2, mode="CRD"),
        case("CenterCropPad", IMAGE, [7, 3], axes=[-2, 1]),
        case("EyeLike", np.zeros((2, 3), bool), k=-1),
        case("OneHot", np.float32([[0, -1], [3, -4]]), np.float32(3), np.int8([7, 9]), axis=0),
        case("TopK", below(3, 9, 2), [4], axis=0, largest=0, outputs=2),
        case("Compress", IMAGE, [False, False], axis=1),
        case("Unique", below(2, 5, 40), axis=1, outputs=4),
        case("ReverseSequence", IMAGE, [0, 5], batch_axis=0, time_axis=1),
        case("TensorScatter", IMAGE, normal(2, 3, 4, 2), [5, 1], axis=1, mode="circular"),
        *(
            case("ScatterElements", *SCATTERED, axis=1, reduction=each)
            for each in ("add", "mul", "max", "min", "mean")
        ),
        case("ScatterND", *COUNTS, reduction="mean"),
        case("ScatterND", normal(3), below(1, 2, 0), normal(2, 3), reduction="max"),
        case("NegativeLogLikelihoodLoss", *LOGITS, ignore_index=0),
        case("SoftmaxCrossEntropyLoss", *LOGITS, reduction="none", outputs=2),
        case("Einsum", normal(2, 3, 3), normal(3, 4), equation="...ii, iA"),
        case("Gemm", normal(2, 3, 4), normal(3, 5), normal(5), transA=1),
        case("GroupedMatMul", *EXPERTS, transB=1),
        case("DFT", normal(2, 7, 3, 2), 10, 1, inverse=1),
        case("DFT", normal(5, 3, 1), 4, 0, onesided=1),
        case("STFT", normal(2, 30, 1), 4, normal(7)),
        case("STFT", normal(2, 30, 2), 9, None, 6, onesided=0),
        case("MelWeightMatrix", 40, 400, 16000, np.float32(20), np.float32(7600)),
    ],
)
def test_an_op_agrees_with_the_reference(apply, op, inputs, settings):
    model, feeds = model_of(op, inputs, **settings)
    with np.errstate(all="ignore"):
        wanted = reference.ReferenceEvaluator(model).run(None, feeds)
    for ours, theirs in zip(apply(op, *inputs, **settings), wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("op", "inputs", "settings"),
    [
        case("PRelu", normal(2, 1), normal(2, 3)),
        case("SwiGLU", normal(2, 3), normal(3)),
        case("GroupNormalization", IMAGE, normal(6), normal(6), num_groups=4),
        case("InstanceNormalization", IMAGE, normal(1), normal(6)),
        case("DepthToSpace", IMAGE, blocksize=2),
        case("SpaceToDepth", IMAGE, blocksize=4),
        case("CenterCropPad", IMAGE, [1, 2]),
        case("OneHot", [0], 0, normal(2)),
        case("OneHot", [0], 2, normal(3)),
        case("TopK", normal(3), [4], outputs=2),
        case("Compress", normal(2), [False, False, True]),
        case("ReverseSequence", IMAGE, [7, 1], batch_axis=0, time_axis=1),
        case("ReverseSequence", IMAGE, [-1, 1], batch_axis=0, time_axis=1),
        case("TensorScatter", IMAGE, normal(2, 3, 4, 2), [4, 0], axis=1),
        case("ScatterElements", normal(2), [2], normal(1), reduction="max"),
        case("NegativeLogLikelihoodLoss", normal(2, 3), [0, 3]),
        case("SoftmaxCrossEntropyLoss", normal(2, 3), [0]),
        case("GroupedMatMul", *EXPERTS[:2], -EXPERTS[2], transB=1),
        case("DFT", normal(1, 4, 2), onesided=1),
        case("DFT", normal(1, 4, 2), None, -1),
        case("STFT", normal(1, 4, 1), 1, normal(5)),
        case("STFT", normal(1, 4, 1), 0),
        case("HannWindow", -1),
        case("Unpack", np.uint8([1]), 3, bits=3),
        case("DequantizePacked", np.zeros(18, np.uint8), format="gguf:q4_0", shape=[64]),
    ],
)
def test_bad_shapes_and_indices_fail_the_run(load, op, inputs, settings):
    model, feeds = model_of(op, inputs, **settings)
    graph = load(model)
    with pytest.raises((ValueError, IndexError)):
        graph.run(feeds)["y0"].tolist()


def test_the_first_versions_mean_what_the_later_ones_do(apply):
    x = normal(2, 3)
    for ours, wanted in [
        (apply("Reshape", x, shape=[0, -1, 1], opset=1), [x[..., None]]),
        (apply("Pad", x, paddings=[0, 1, 2, 0], opset=1), [np.pad(x, [(0, 2), (1, 0)])]),
        (apply("Tile", x, np.float32(2), np.float32(1), opset=1), [np.tile(x, (1, 2))]),
        (apply("Split", x, np.float32([1, 2]), axis=1, outputs=2, opset=1), np.split(x, [1], 1)),
        (apply("TopK", x, k=1, outputs=2, opset=1), [x.max(1)[:, None], x.argmax(1)[:, None]]),
        (apply("Hardmax", x, axis=0, opset=11), [x == x.max()]),
        (apply("OneHot", [-1, 1], 2, [0, 1], opset=9), [[[0, 0], [0, 1]]]),
        (
            apply("GroupNormalization", IMAGE, *x, num_groups=3, opset=18),
            apply("GroupNormalization", IMAGE, *x.repeat(2, 1), num_groups=3, opset=21),
        ),
    ]:
        assert [each.tolist() for each in ours] == [np.asarray(each).tolist() for each in wanted]


@pytest.mark.parametrize(("radix", "size"), [(2, 1), (32, 1), (3, 5), (3, 39), (7, 11)])
@pytest.mark.parametrize("word", [np.uint8, np.uint32])
def test_packed_groups_cross_the_ends_of_words(apply, radix, size, word):
    codes = below(radix, 2, 200, 3).astype(np.uint8)
    form = {"radix": radix, "group_size": size, "axis": 1}
    output_type = helper.np_dtype_to_tensor_dtype(np.dtype(word))
    model, feeds = model_of("Pack", [codes], output_type=output_type, **form)
    (words,) = apply("Pack", codes, output_type=output_type, **form)
    (wanted,) = reference.ReferenceEvaluator(model).run(None, feeds)
    np.testing.assert_array_equal(words, wanted, strict=True)
    np.testing.assert_array_equal(apply("Unpack", words, 200, **form)[0], codes, strict=True)


def test_a_short_time_transform_keeps_terms_that_are_small_beside_their_frame(apply):
    window = np.hanning(21)[:20].astype(np.float32)
    signal = normal(50, 1, 1).repeat(20, 1)
    wanted = np.fft.rfft(signal[:, None, :, 0].astype(float) * window)
    (found,) = apply("STFT", signal, 5, window)
    np.testing.assert_allclose(found[..., 0], wanted.real, rtol=1e-4, atol=1e-13)


def test_unsorted_slices_come_in_the_order_of_their_first_occurrence(apply):
    rows = [[2, 1, 0], [0, 5, 5], [2, 1, 0], [2, 0, 9]]
    found = apply("Unique", rows, axis=0, sorted=0, outputs=4)
    distinct = [rows[0], rows[1], rows[3]]
    assert [each.tolist() for each in found] == [distinct, [0, 1, 3], [0, 1, 0, 2], [2, 1, 1]]


@pytest.mark.parametrize(
    ("op", "inputs", "settings"),
    [
        *(case(op, np.float64([-800, -1, 0.5, 800])) for op in ("Selu", "Mish", "Softplus")),
        case("STFT", normal(1, 9, 1, dtype=float), 2, normal(4, dtype=float)),
        case("InstanceNormalization", normal(1, 2, 3, dtype=float), [2.0, 3.0], [1.0, 0.0]),
        case("SoftmaxCrossEntropyLoss", normal(3, 4, dtype=float), [1, 9, 0], ignore_index=9),
    ],
)
def test_a_gradient_agrees_with_differences(load, op, inputs, settings):
    model, feeds = model_of(op, inputs, **settings)
    graph, x = load(model), feeds["x0"]

    def loss(x):
        return tarry.sum(tarry.sin(graph.run({**feeds, "x0": x})["y0"]))

    steps = 1e-6 * np.eye(x.size).reshape(-1, *x.shape)
    wanted = [float(loss(x + step) - loss(x - step)) / 2e-6 for step in steps]
    slope = np.asarray(tarry.grad(loss)(tarry.asarray(x)))
    np.testing.assert_allclose(slope.ravel(), wanted, atol=1e-6)
