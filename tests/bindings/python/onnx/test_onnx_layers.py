"""What ONNX's own cases leave out of resizing, recurrent layers, sampling and detection."""

import contextlib
import itertools

import numpy as np
import pytest
import tarry
from onnx import helper, reference

random = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return random.standard_normal(shape).astype(dtype)


def model_of(op, inputs, opset=25, outputs=1, **attributes):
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
    imports = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10), feeds


@pytest.fixture
def apply(load):
    def apply(op, *inputs, **settings):
        model, feeds = model_of(op, inputs, **settings)
        return [np.asarray(each) for each in load(model).run(feeds).values()]

    return apply


def assert_close(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        assert result.shape == wanted.shape
        np.testing.assert_allclose(result, wanted, rtol=1e-4, atol=2e-5)


@pytest.fixture
def agree(apply):
    def agree(op, *inputs, **settings):
        model, feeds = model_of(op, inputs, **settings)
        expected = reference.ReferenceEvaluator(model).run(None, feeds)
        assert_close(apply(op, *inputs, **settings), expected)

    return agree


TRANSFORMS = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric"
FILTERS = [
    *(
        {"nearest_mode": each}
        for each in ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    ),
    *(
        {"mode": mode, "antialias": antialias, "exclude_outside": excludes}
        for mode, antialias, excludes in itertools.product(["linear", "cubic"], [0, 1], [0, 1])
    ),
]


@pytest.mark.parametrize("transform", [*TRANSFORMS.split(), "tf_crop_and_resize"])
def test_resize_agrees_for_every_filter(agree, transform):
    x, roi = normal(3, 9, 5, 65), np.float32([0, 1.25, -0.25, 0, 1, 0.125, 0.75, 1])
    for each in FILTERS:
        settings = {**each, "coordinate_transformation_mode": transform, "extrapolation_value": 7.0}
        agree("Resize", x, roi, np.float32([1, 0.625, 2, 1]), **settings)
        agree("Resize", x, roi, None, np.int64([6, 9, 1, 65]), **settings)


def test_a_crop_that_is_too_long_for_memory_fails_at_once(apply):
    inputs = normal(4), np.float32([0, 2]), None, np.int64([2**50])
    with pytest.raises(MemoryError):
        apply("Resize", *inputs, coordinate_transformation_mode="tf_crop_and_resize")
    for _ in range(2):  # the samples and their indices both fail
        with contextlib.suppress(MemoryError):
            tarry.wait_all()


def test_a_scale_that_is_whole_but_for_rounding_loses_no_element(apply):
    x = np.arange(10, dtype=np.float32)
    assert apply("Resize", x, None, np.float32([0.7]))[0].shape == (7,)


def test_old_resizing_takes_the_floor_unless_it_shrinks(apply):
    x = np.float32([[1, 2, 3, 4]])
    assert apply("Resize", x, np.float32([1, 0.6]), opset=10)[0].tolist() == [[1, 3]]
    assert apply("Upsample", x, opset=7, scales=[1, 1.5])[0].tolist() == [[1, 1, 2, 3, 3, 4]]


def test_resize_rounds_and_saturates_integers(apply):
    x = np.uint8([0, 0, 255, 255])
    wide = apply("Resize", x.astype(np.float32), None, np.float32([3]), mode="cubic")[0]
    assert wide.min() < 0
    narrow = apply("Resize", x, None, np.float32([3]), mode="cubic")[0]
    np.testing.assert_array_equal(narrow, wide.round().clip(0, 255).astype(np.uint8), strict=True)


@pytest.mark.parametrize("align_corners", [False, True])
def test_the_resize_op_agrees(apply, align_corners):
    x = normal(2, 7, 12)
    transform = "align_corners" if align_corners else "half_pixel"
    for mode in ["nearest", "linear", "cubic"]:
        settings = {
            "nearest_mode": "round_prefer_ceil",
            "coordinate_transformation_mode": transform,
        }
        expected = apply("Resize", x, None, None, np.int64([2, 10, 6]), mode=mode, **settings)
        result = tarry.resize(tarry.asarray(x), (10, 6), mode=mode, align_corners=align_corners)
        assert_close([np.asarray(result)], expected)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def step(op, x, weight, bias, hidden, cells, settings):
    """One step of one sequence, in NumPy."""
    f, g, h = settings.get("functions", [np.tanh if op == "RNN" else sigmoid, np.tanh, np.tanh])
    bound = settings.get("clip", np.inf)
    x, weight, bias = (np.split(each, len(x) // len(hidden)) for each in (x, weight, bias))
    fed = [each @ hidden + own for each, own in zip(weight, bias, strict=True)]

    def gate(function, index, sums):
        return function(np.clip(x[index] + sums, -bound, bound))

    if op == "RNN":
        return gate(f, 0, fed[0]), cells
    if op == "GRU":
        update, reset = gate(f, 0, fed[0]), gate(f, 1, fed[1])
        is_late = settings.get("linear_before_reset")
        fresh = gate(g, 2, reset * fed[2] if is_late else weight[2] @ (reset * hidden) + bias[2])
        return update * hidden + (1 - update) * fresh, cells
    opened = gate(f, 0, fed[0])
    cells = opened * gate(g, 3, fed[3]) + cells * (
        1 - opened if settings.get("input_forget") else gate(f, 2, fed[2])
    )
    return gate(f, 1, fed[1]) * h(cells), cells


def recurrent_inputs(op, steps, batch, units, dtype=np.float32):
    rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[op] * units
    shapes = [(steps, batch, 3), (2, rows, 3), (2, rows, units), (2, 2 * rows)]
    x, w, r, b = (normal(*shape, dtype=dtype) for shape in shapes)
    states = [normal(2, batch, units, dtype=dtype) for _ in range(1 + (op == "LSTM"))]
    return [x, w, r / units**0.5, b, np.int32([steps, 2, 0, 1, steps][:batch]), *states]


def in_numpy(op, inputs, settings):
    x, w, r, b, lengths, *states = inputs
    y, lasts = np.zeros((len(x), *states[0].shape)), [each.copy() for each in states]
    for d, i in itertools.product(range(2), range(len(lengths))):
        (own, fed), state = np.split(b[d], 2), (states[0][d, i], states[-1][d, i])
        for t in range(lengths[i])[:: 1 - 2 * d]:
            state = step(op, w[d] @ x[t, i] + own, r[d], fed, *state, settings)
            y[t, d, i] = state[0]
        for last, value in zip(lasts, state, strict=False):
            last[d, i] = value
    return [y, *lasts]


LAYERS = [
    ("RNN", {}),
    ("RNN", {"activations": ["Relu"] * 2, "functions": [lambda x: x.clip(0)] * 3}),
    ("GRU", {}),
    ("GRU", {"linear_before_reset": 1}),
    ("LSTM", {}),
    ("GRU", {"clip": 0.5}),
    ("GRU", {"clip": 0.5, "linear_before_reset": 1}),
    ("LSTM", {"clip": 0.5, "input_forget": 1}),
    (
        "LSTM",
        {
            "activations": ["HardSigmoid", "Softsign", "LeakyRelu"] * 2,
            "activation_alpha": [0.3, 0.1] * 2,
            "functions": [
                lambda x: (0.3 * x + 0.5).clip(0, 1),
                lambda x: x / (1 + abs(x)),
                lambda x: np.maximum(x, 0.1 * x),
            ],
        },
    ),
    (
        "LSTM",
        {
            "activations": ["Softplus", "ScaledTanh", "Elu"] * 2,
            "activation_alpha": [0.5, 2.0] * 2,
            "activation_beta": [3.0] * 2,
            "functions": [
                lambda x: np.logaddexp(x, 0),
                lambda x: 0.5 * np.tanh(3 * x),
                lambda x: np.where(x < 0, 2 * np.expm1(x.clip(max=0)), x),
            ],
        },
    ),
]


def attributes_of(op, settings):
    given = {name: value for name, value in settings.items() if name != "functions"}
    return {**given, "direction": "bidirectional", "outputs": 2 + (op == "LSTM")}


@pytest.mark.parametrize(("op", "settings"), LAYERS)
def test_recurrent_layers_agree_in_both_directions_and_layouts(apply, op, settings):
    for steps, batch, units in [(3, 1, 70), (4, 5, 7)]:
        inputs = recurrent_inputs(op, steps, batch, units)
        y, *lasts = expected = in_numpy(op, inputs, settings)
        assert_close(apply(op, *inputs, **attributes_of(op, settings)), expected)
        flipped = [x.swapaxes(0, 1) if i == 0 or i > 4 else x for i, x in enumerate(inputs)]
        assert_close(
            apply(op, *flipped, layout=1, **attributes_of(op, settings)),
            [y.transpose(2, 0, 1, 3), *(each.swapaxes(0, 1) for each in lasts)],
        )


@pytest.mark.parametrize(("op", "settings"), LAYERS[:5])
def test_the_gradient_of_a_recurrence_is_that_of_its_steps(load, op, settings):
    """A clip that never acts has the steps taken one by one."""
    inputs = recurrent_inputs(op, 4, 4, 3, np.float64)

    def gradients(**more):
        model, feeds = model_of(op, inputs, **attributes_of(op, settings), **more)
        graph, lengths = load(model), {"x4": feeds.pop("x4")}

        def loss(floats):
            return sum(tarry.sum(tarry.sin(y)) for y in graph.run(floats | lengths).values())

        found = tarry.grad(loss)({name: tarry.asarray(x) for name, x in feeds.items()})
        return [np.asarray(each) for each in found.values()]

    assert_close(gradients(), gradients(clip=1e30))


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sample_agrees_far_outside_the_image(agree, padding):
    """Past a border, the reference's cubic differs from that of ONNX Runtime."""
    modes = ["nearest", "linear"] + ["cubic"] * (padding != "border")
    for mode, corners in itertools.product(modes, [0, 1]):
        settings = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        agree("GridSample", normal(2, 2, 3, 4), 2 * normal(2, 3, 2, 2), **settings)


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_roi_align_takes_as_many_samples_as_each_region_needs(agree, mode):
    regions = np.float32([[1, 2, 17, 9], [-9, -5, 4, 3], [5, 5, 5, 5], [12, 6, 30, 20]])
    for transform in ["half_pixel", "output_half_pixel"]:
        settings = {"coordinate_transformation_mode": transform, "spatial_scale": 0.5, "mode": mode}
        inputs = normal(2, 2, 6, 9), regions, np.int64([1, 0, 1, 1])
        agree("RoiAlign", *inputs, output_height=2, output_width=3, **settings)


def test_max_roi_pool_takes_whole_elements_and_zero_for_an_empty_bin(apply):
    x = np.arange(-40, 0, dtype=np.float32).reshape(2, 1, 4, 5)
    (y,) = apply(
        "MaxRoiPool", x, np.float32([[1, 0, 0, 2, 3], [0, 4, 0.5, 5, 1]]), pooled_shape=[2, 2]
    )
    assert y[:, 0].tolist() == [[[-14, -13], [-4, -3]], [[-31, 0], [-31, 0]]]


def test_a_deformed_convolution_without_offsets_is_a_plain_one(apply):
    x, weight, bias = normal(2, 6, 5, 6), normal(4, 3, 2, 3), normal(4)
    settings = {"group": 2, "strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 2, 1]}
    expected = apply("Conv", x, weight, bias, **settings)
    offsets = np.zeros((2, 36, *expected[0].shape[2:]), np.float32)
    assert_close(
        apply("DeformConv", x, weight, offsets, bias, offset_group=3, **settings), expected
    )


def test_norm_pools_add_up_what_a_window_covers(apply):
    x = np.float32([[[3, -4, 5, 12, -2]]])
    assert_close(
        apply("LpPool", x, kernel_shape=[2], strides=[2], ceil_mode=1), [np.float32([[[5, 13, 2]]])]
    )
    assert_close(apply("GlobalLpPool", x, p=1), [np.float32([[[26]]])])


@pytest.mark.parametrize("settings", [{}, {"is_causal": 1}, {"softcap": 2.0}])
def test_a_mask_of_one_column_is_for_all_keys_until_opset_24(apply, agree, settings):
    inputs = normal(1, 2, 3, 4), normal(1, 2, 5, 4), normal(1, 2, 5, 4)
    for mask in [normal(3, 1), np.array([[True], [False], [True]])]:
        expected = apply("Attention", *inputs, mask.repeat(5, 1), opset=23, **settings)
        assert_close(apply("Attention", *inputs, mask, opset=23, **settings), expected)
    agree("Attention", *inputs, normal(3, 1), opset=24, **settings)


def test_suppression_agrees_with_the_reference(agree):
    corners = random.integers(0, 12, (2, 40, 4)).astype(np.float32)
    settings = np.int64([9]), np.float32([0.25]), np.float32([-0.5])
    agree("NonMaxSuppression", corners, normal(2, 3, 40), *settings)


LAYER = recurrent_inputs("GRU", 2, 1, 2)
BOTH = {"direction": "bidirectional"}
IMAGE, REGION = normal(1, 1, 2, 2), np.float32([[0, 0, 1, 1]])


@pytest.mark.parametrize(
    ("op", "inputs", "settings", "message"),
    [
        ("Resize", [IMAGE], {}, "either scales or sizes"),
        ("Resize", [IMAGE, None, np.float32([1, 1, 2])], {}, "3 elements"),
        ("Resize", [IMAGE, None, np.float32([1, 1, 2, np.nan])], {}, "out of range"),
        ("Resize", [normal(0), None, None, np.int64([2])], {}, "empty"),
        ("GRU", LAYER, {}, "W has the shape"),
        ("GRU", [*LAYER[:4], np.int32([3])], BOTH, "out of"),
        ("GRU", [*LAYER[:4], np.int32([-1])], BOTH, "out of"),
        ("GRU", LAYER, {**BOTH, "activations": ["Swish"] * 4}, "no activation"),
        ("RoiAlign", [IMAGE, REGION, np.int64([-1])], {}, "out of"),
        ("RoiAlign", [IMAGE, REGION * 1e9, np.int64([0])], {}, "samples"),
        ("RoiAlign", [IMAGE, REGION, np.int64([0])], {"sampling_ratio": 65536}, "samples"),
        ("GridSample", [IMAGE, normal(1, 2, 2, 3)], {}, "does not suit"),
        ("Col2Im", [normal(1, 4, 3), np.int64([3, 3]), np.int64([2, 2])], {}, "is not"),
        ("Attention", [normal(1, 2, 6)] * 3, {"q_num_heads": 4, "kv_num_heads": 4}, "4 heads"),
        ("NonMaxSuppression", [normal(1, 3, 4), normal(1, 1, 2)], {}, "are not"),
    ],
)
def test_bad_input_is_refused(apply, op, inputs, settings, message):
    with pytest.raises((ValueError, IndexError, OverflowError), match=message):
        apply(op, *inputs, **settings)
