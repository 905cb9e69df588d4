"""The ops of language models, against their definitions in NumPy."""

import copy

import numpy as np
import pytest
import tarry
from numpy.testing import assert_allclose, assert_array_equal


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def softmax(x):
    with np.errstate(invalid="ignore"):
        powers = np.exp(x - x.max(-1, keepdims=True))
    return np.nan_to_num(powers / powers.sum(-1, keepdims=True))


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float64", 1e-14), ("float32", 1e-6), ("float16", 6e-4)]
)
def test_maps_and_norms_round_once(dtype, tolerance):
    x = normal(3, 200).astype(dtype)
    exact, weight = x.astype(float), normal(200).astype(dtype)
    mean_squares = (exact**2).mean(-1, keepdims=True)
    for ours, theirs in [
        (tarry.silu(x), exact / (1 + np.exp(-exact))),
        (tarry.rsqrt(abs(x)), abs(exact) ** -0.5),
        (tarry.rms_norm(x, weight, epsilon=0.5), exact / np.sqrt(mean_squares + 0.5) * weight),
        (tarry.rms_norm(x.T, axis=0, epsilon=0), exact.T / np.sqrt(mean_squares.mean())),
        (tarry.logsumexp(x, axis=1), np.log(np.exp(exact).sum(1))),
    ]:
        assert ours.dtype.name == dtype
        assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance / 1e4)


@pytest.mark.parametrize("length", [5, 300])
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_rms_norm_and_its_gradient_take_any_scale(length, scale):
    x = tarry.asarray(normal(2, length), dtype="float32")
    both = tarry.value_and_grad(lambda x: tarry.rms_norm(x, epsilon=0).sum())
    (value, slope), (scaled_value, scaled_slope) = both(x), both(x * scale)
    assert_allclose(scaled_value, value, atol=1e-4)
    assert_allclose(scaled_slope * scale, slope, atol=1e-5)


def test_logsumexp_at_the_extremes():
    rows = [[1000, 1000], [-np.inf, -np.inf], [np.inf, 0], [np.nan, 0], [-np.inf, -1000]]
    assert_allclose(
        tarry.logsumexp(rows, axis=-1), [1000 + np.log(2), -np.inf, np.inf, np.nan, -1000]
    )
    assert tarry.logsumexp(tarry.zeros((2, 0)), axis=1, keepdims=True).tolist() == [[-np.inf]] * 2
    assert tarry.logsumexp([1.0, 2.0], axis=()).tolist() == [1, 2]
    assert tarry.logsumexp(tarry.asarray(3.0)).tolist() == 3


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize(
    "positions", [None, np.array([[[9]], [[-2]]]), np.array([7, 10**6, 0, 3, 3])]
)
@pytest.mark.parametrize("features", [2, 300])
def test_rope_multiplies_by_a_complex_number(interleaved, positions, features):
    x = normal(2, 5, 3, features).transpose(0, 2, 1, 3)
    pairs = features // 2
    first, second = (
        (np.s_[..., ::2], np.s_[..., 1::2])
        if interleaved
        else (np.s_[..., :pairs], np.s_[..., pairs:])
    )
    places = np.arange(5) if positions is None else positions
    turned = (x[first] + 1j * x[second]) * np.exp(
        0.5j * (places[..., None] + 4) * 50.0 ** -(np.arange(pairs) / pairs)
    )
    for dtype, tolerance in ("float64", 1e-8), ("float32", 1e-6), ("bfloat16", 0.04):
        source = tarry.permute_dims(
            tarry.asarray(x.transpose(0, 2, 1, 3), dtype=dtype), (0, 2, 1, 3)
        )
        ours = tarry.rope(source, positions, offset=4, base=50, scale=0.5, interleaved=interleaved)
        ours = np.asarray(ours.astype("float64"))
        assert_allclose(ours[first] + 1j * ours[second], turned, atol=tolerance)


def plain_attention(q, k, v, mask, causal):
    k, v = (np.repeat(x, q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = q @ k.mT / np.sqrt(q.shape[-1])
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if causal:
        scores = np.where(np.tri(*scores.shape[-2:], k.shape[-2] - q.shape[-2]), scores, -np.inf)
    return softmax(scores) @ v


@pytest.mark.parametrize(("queries", "keys"), [(1, 1), (1, 9), (5, 5), (3, 7), (200, 210)])
@pytest.mark.parametrize("key_heads", [1, 2, 6])
@pytest.mark.parametrize("causal", [False, True])
def test_attention_agrees_with_its_definition(queries, keys, key_heads, causal):
    q, k, v = normal(2, 6, queries, 4), normal(2, key_heads, keys, 4), normal(1, key_heads, keys, 3)
    seen = [normal(*shape) > 0 for shape in ((keys,), (2, 1, queries, keys), (6, queries, 1))]
    for mask in None, np.array(False), *seen, np.where(seen[1], normal(6, 1, keys), -np.inf):
        ours = tarry.attention(q, k, v, mask, causal=causal)
        assert_allclose(ours, plain_attention(q, k, v, mask, causal), atol=1e-12)


def test_attention_keeps_its_scores_in_float32_and_out_of_memory():
    q = tarry.asarray(normal(4, 1024, 16) * 3, dtype="bfloat16")
    exact = np.asarray(q.astype("float64"))
    tarry.reset_peak()
    before = tarry.stats()["live_bytes"]
    ours = tarry.attention(q, q, q)
    ours.wait_to_read()
    assert tarry.stats()["peak_bytes"] - before < 4 << 20
    assert ours.dtype is tarry.bfloat16
    assert_allclose(
        ours.astype("float64"),
        plain_attention(exact, exact, exact, None, False),
        rtol=4e-3,
        atol=1e-4,
    )


def test_a_query_that_sees_nothing_has_a_gradient_of_zero():
    x, mask = tarry.asarray(normal(2, 3)), [[False, False], [True, True]]
    slope = tarry.grad(lambda q: tarry.attention(q, x, x, mask, scale=2).sum())(x.copy())
    assert slope[0].tolist() == [0] * 3 and bool(tarry.all(abs(slope[1]) > 0))


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64", "uint8", "bool"])
@pytest.mark.parametrize("largest", [False, True])
def test_top_k_is_the_start_of_a_stable_sort(dtype, largest):
    x = np.random.default_rng(1).integers(0, 9, (3, 50, 2)).astype(dtype)
    order = np.argsort(-x.astype(float) if largest else x, axis=1, kind="stable")
    for k in 0, 1, 7, 50:
        values, indices = tarry.top_k(x, k, axis=1, largest=largest)
        assert_array_equal(indices, order[:, :k])
        assert_array_equal(values, np.take_along_axis(x, order[:, :k], 1), strict=True)


def test_top_k_at_the_extremes():
    assert tarry.top_k([1, np.nan, np.inf, -np.inf], 3).indices.tolist() == [1, 2, 0]
    assert tarry.top_k([-(2**63), -(2**63)], 2).indices.tolist() == [0, 1]


def test_categorical_draws_by_the_softmax():
    logits = tarry.broadcast_to(tarry.asarray([[1000], [-np.inf], [1001], [999]]), (4, 40000))
    drawn = tarry.categorical(logits, tarry.Generator(5), axis=0)
    counts = np.bincount(drawn, minlength=4)
    assert counts[1] == 0
    assert_allclose(counts / 40000, softmax(np.array([1, -np.inf, 2, 0])), atol=0.01)
    assert drawn.tolist() == tarry.categorical(logits, tarry.Generator(5), axis=0).tolist()
    for bad in [np.nan, 0], [np.inf, 0], [-np.inf, -np.inf]:
        with pytest.raises(ValueError, match="logits"):
            tarry.categorical(bad, tarry.Generator(5)).tolist()


def test_cross_entropy_leaves_out_what_is_ignored():
    logits, targets = normal(2, 3, 5) * 30, np.array([[4, -100, 0], [-100, 2, 2]])
    own = np.take_along_axis(softmax(logits), targets.clip(0)[..., None], -1)[..., 0]
    losses = np.where(targets < 0, 0, -np.log(own))
    assert_allclose(tarry.cross_entropy(logits, targets, reduction="none"), losses, atol=1e-12)
    assert_allclose(tarry.cross_entropy(logits, targets, reduction="sum"), losses.sum())
    assert_allclose(tarry.cross_entropy(logits.mT, targets, axis=1), losses.sum() / 4)
    assert_allclose(
        tarry.cross_entropy(logits[0], [4, 1, 0], ignore_index=1), losses[0].mean() * 1.5
    )
    for bad in -1, 5:
        with pytest.raises(IndexError, match=f"target {bad}"):
            tarry.cross_entropy(logits[0], [0, bad, 0])
        with pytest.raises(IndexError, match=f"target {bad}"):
            tarry.cross_entropy(logits[0], tarry.full(3, bad) * 1).tolist()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float32", "int64"])
def test_a_view_as_another_dtype_shares_its_bytes(dtype):
    theirs = np.arange(24, dtype="int32").reshape(3, 8)
    ours = tarry.asarray(theirs)
    for x in ours, theirs:
        x[::-2, 2:6].view(dtype)[1] = 1
        x += x.view("uint8")[:, ::4]
    assert_array_equal(ours, theirs)
    assert_array_equal(ours[1:, 4:].view(dtype), theirs[1:, 4:].view(dtype), strict=True)


def test_a_view_is_refused_where_it_could_not_be_right():
    x = tarry.zeros((2, 8), dtype="uint8")
    foreign = tarry.from_dlpack(np.zeros(2, "int64").view("uint8")[1:9])
    for part, text in (
        (x[:, 1:5], "aligned"),
        (x[:, :3], "whole"),
        (x.T, "adjacent"),
        (foreign, "aligned"),
    ):
        with pytest.raises(ValueError, match=text):
            part.view("float32")
    with pytest.raises(TypeError, match="bool"):
        x.view("bool")
    with pytest.raises(TypeError, match="bool"):
        (x > 0).view("uint8")
    with pytest.raises(TypeError, match="shares its memory"):
        tarry.grad(lambda y: (y * y.view("int64")).sum())(tarry.ones(2))


def test_a_new_array_is_aligned_whatever_its_memory_held():
    for _ in range(100):
        tarry.from_dlpack(np.zeros(16, "uint8")[1:9])
        assert tarry.zeros(8, dtype="uint8").view("float32").shape == (2,)


@pytest.mark.parametrize("duplicate", [tarry.clone, copy.deepcopy])
def test_copies_keep_views_of_other_dtypes_aliased(duplicate):
    x = tarry.ones(4, dtype="int32")
    twin = duplicate({"bytes": x[2:].view("uint8"), "x": x})
    twin["x"][3] = 7
    assert twin["bytes"].tolist() == [1, 0, 0, 0, 7, 0, 0, 0]
    assert x.tolist() == [1] * 4


def test_leaves_of_different_dtypes_overlap_by_their_bytes():
    memory = tarry.zeros(64, dtype="uint8")
    apart = [memory[16:32].view("float32"), memory[32:48].view("float64"), memory[4:8]]
    assert len(tarry.leaves(apart)) == 3
    with pytest.raises(ValueError, match="share some"):
        tarry.leaves([*apart, memory[47:49]])


def test_a_lent_argument_is_told_from_other_dtypes_by_its_bytes():
    x = tarry.ones(4)

    def loss(y, other):
        other[...] = 0
        return y.sum()

    assert tarry.grad(loss)(x[2:], x[:2].view("uint8")).tolist() == [1, 1]
    with pytest.raises(ValueError, match="shares its memory"):
        tarry.grad(loss)(x[2:], x.view("uint8")[31:])


def test_a_view_that_a_differentiated_function_keeps_has_its_dtype():
    model = {"w": tarry.ones(4)[2:]}

    def loss(model):
        model["bits"] = model["w"][1:].view("uint32")
        return model["w"].sum()

    tarry.grad(loss)(model)
    model["w"][1] = 2
    assert model["bits"].tolist() == np.array([2.0]).view("uint32").tolist()


def test_shapes_that_do_not_fit_are_named():
    x = tarry.ones((3, 4, 5))
    for call, text in [
        (lambda: tarry.rope(x), "even"),
        (lambda: tarry.rope(x[..., :4], [0, 1, 2]), "positions"),
        (lambda: tarry.attention(x, x[:2], x[:2]), "heads"),
        (lambda: tarry.attention(x, x[:, :2], x[:, :2], causal=True), "causal"),
        (lambda: tarry.attention(x, x, x, x), "mask"),
        (lambda: tarry.top_k(x, 6), "6 elements"),
        (lambda: tarry.cross_entropy(x, [0, 1, 2]), "targets"),
    ]:
        with pytest.raises(ValueError, match=text):
            call()
