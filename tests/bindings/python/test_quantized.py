"""Quantised weights: their error bounds, their products, and their life inside a model."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
import tarry

each_width = pytest.mark.parametrize("bits", [4, 8])


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def floats(w):
    return np.asarray(w.dequantize())


@each_width
@pytest.mark.parametrize("group_size", [32, 96])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_a_weight_stays_within_its_bound(bits, group_size, scale):
    x = normal(2, 40, 192) ** 3 * np.float32(scale)
    x[0, 0], x[0, 1], x[0, 2, 1::2] = 0, scale, -x[0, 2, ::2]
    w = tarry.quantize(x, bits=bits, group_size=group_size)
    assert (w.shape, w.scheme, w.group_size) == (x.shape, f"int{bits}", group_size)
    assert w.nbytes == x.size * bits // 8 + x.size // group_size * 2
    peaks = abs(x).reshape(-1, group_size).max(1, keepdims=True)
    errors = abs(floats(w) - x).reshape(-1, group_size)
    assert (errors <= peaks / (7.999 if bits == 4 else 252)).all()


def test_four_bits_beat_plain_rounding():
    x = normal(4096, 32)
    step = np.take_along_axis(x, abs(x).argmax(1)[:, None], 1) / -8
    plain = np.clip(np.round(x / step), -8, 7) * step
    assert ((floats(tarry.quantize(x)) - x) ** 2).sum() < 0.93 * ((plain - x) ** 2).sum()


@each_width
@pytest.mark.parametrize("shape", [(), (1,), (3,), (2, 9), (0,)])
def test_a_product_stays_within_its_bound(bits, shape):
    w, x = tarry.quantize(normal(45, 160), bits=bits), normal(*shape, 160, seed=1) ** 3
    exact = x.astype(float) @ floats(w).T
    peaks = abs(x).reshape(*shape, 5, 32).max(-1)
    bound = peaks @ abs(floats(w)).reshape(45, 5, 32).sum(-1).T / 254
    for result in tarry.asarray(x) @ w.mT, x @ w.T:
        assert (result.dtype, result.shape) == (tarry.float32, exact.shape)
        assert (abs(np.asarray(result) - exact) <= bound).all()
    np.testing.assert_allclose(tarry.asarray(x.astype(float)) @ w.mT, exact, atol=1e-11)


def test_every_form_of_a_product_agrees():
    w, x = tarry.quantize(normal(64, 32), bits=8), tarry.asarray(normal(5, 32, seed=1))
    assert (w @ x.mT).tolist() == (x @ w.mT).mT.tolist()
    assert (w @ x[0]).tolist() == (x[0] @ w.mT).tolist()
    assert (x.mT.copy().mT @ w.mT).tolist() == (x @ w.mT).tolist()
    assert (x.astype("bfloat16") @ w.mT).dtype is tarry.bfloat16
    y = tarry.asarray(normal(3, 64))
    assert (y @ w).tolist() == (y @ w.dequantize()).tolist()
    assert (w.T @ y.mT).tolist() == (w.T.T.dequantize().mT @ y.mT).tolist()
    stack = tarry.quantize(normal(2, 8, 32))
    assert (x @ stack.mT).tolist() == (x @ stack.dequantize().mT).tolist()
    assert (tarry.ones((2, 0)) @ tarry.quantize(tarry.ones((3, 0))).mT).tolist() == [[0] * 3] * 2


@pytest.mark.parametrize("rows", [2, 300])
def test_maps_after_a_product_change_no_bit(rows):
    w, x = tarry.quantize(normal(200, 64)), tarry.asarray(normal(rows, 64, seed=1))
    bias, alone = tarry.asarray(normal(200)), x @ w.mT
    alone.wait_to_read()
    assert tarry.silu(x @ w.mT + bias).tobytes() == tarry.silu(alone + bias).tobytes()


@pytest.mark.parametrize("rows", [2, 9])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_makes_its_row_nan(rows, bad):
    x = normal(rows, 96)
    x[1, 70] = bad
    result = np.asarray(x @ tarry.quantize(normal(7, 96)).mT)
    assert np.isnan(result[1]).all() and np.isfinite(np.delete(result, 1, 0)).all()


@pytest.mark.parametrize(
    "key",
    [
        3,
        -1,
        [1, 1, -2],
        np.array([[0], [4]]),
        slice(None, None, -2),
        (1, 33),
        (..., 0),
        None,
        np.eye(5, 64, dtype=bool),
        np.arange(5) > 2,
    ],
)
def test_indexing_gives_the_expanded_weights(key):
    w = tarry.quantize(normal(5, 64))
    np.testing.assert_array_equal(w[key], floats(w)[key])


def test_bad_input_is_named():
    for arguments, text in [
        ((4, 48), "multiple of 32"),
        ((5, 32), "4 or 8"),
        ((4, 128), r"\(2, 64\)"),
    ]:
        with pytest.raises(ValueError, match=text):
            tarry.quantize(normal(2, 64), *arguments)
    with pytest.raises(TypeError, match="float"):
        tarry.quantize(tarry.ones(32, dtype="int8"))
    with pytest.raises(ValueError, match="NaN"):
        tarry.quantize(np.full((1, 32), np.nan)).dequantize().tolist()
    with pytest.raises(ValueError, match=r"\(3, 32\).*\(2, 64\)"):
        normal(3, 32) @ tarry.quantize(normal(2, 64)).mT
    with pytest.raises(ValueError, match="q4_k"):
        tarry.Quantized(tarry.zeros((2, 18), dtype="uint8"), "q4_k")
    with pytest.raises(IndexError):
        tarry.quantize(normal(2, 64))[[2]]


@dataclasses.dataclass
class Adapted:
    w: tarry.Quantized
    down: tarry.Array
    up: tarry.Array

    def __call__(self, x):
        return x @ self.w.mT + x @ self.down @ self.up


def adapted(seed, bits=4):
    down, up = tarry.asarray(normal(32, 2, seed=seed) / 8), tarry.zeros((2, 32), dtype="float32")
    return Adapted(tarry.quantize(normal(32, 32, seed=seed) / 6, bits=bits), down, up)


def test_an_adapter_learns_through_frozen_weights():
    first, second, x = adapted(1), adapted(2), tarry.asarray(normal(16, 32))
    gradient = tarry.grad(lambda x: (x @ second.w.mT).sum())(x)
    np.testing.assert_allclose(gradient[0], floats(second.w).sum(0), atol=1e-5)
    target = second(first(x) + x[:, :1])
    step = tarry.value_and_grad(lambda model: ((second(model(x)) - target) ** 2).mean())
    losses = []
    for _ in range(100):
        loss, slopes = step(first)
        first.down -= 0.5 * slopes.down
        first.up -= 0.5 * slopes.up
        losses.append(float(loss))
    assert losses[-1] < losses[0] / 10


@pytest.mark.parametrize(
    "copier", [tarry.clone, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_is_apart_from_its_model(copier):
    model = adapted(1)
    before, (twin, transposed) = floats(model.w), copier((model, model.w.mT))
    model.w.groups[...] = 0
    np.testing.assert_array_equal(floats(twin.w), before)
    np.testing.assert_array_equal(floats(transposed), before.T)


@pytest.mark.parametrize("name", ["m.safetensors", "m.npz", "m.json"])
def test_a_model_saves_and_loads(tmp_path, name):
    path, model = tmp_path / name, adapted(1)
    tarry.save(path, {"layers": [model], "t": model.w.mT})
    for mmap in False, True:
        loaded = tarry.load(path, mmap)
        np.testing.assert_array_equal(floats(loaded["layers"][0]["w"]), floats(model.w))
        np.testing.assert_array_equal(floats(loaded["t"]), floats(model.w).T)
    assert tarry.load(path, names=["layers.0.w"])["layers.0.w"].scheme == "int4"
    tarry.save(path, model)
    np.testing.assert_array_equal(floats(tarry.load(path, into=adapted(2)).w), floats(model.w))
    with pytest.raises(ValueError, match=r"int8.*int4"):
        tarry.load(path, into=adapted(2, bits=8))
    tarry.save(path, model.w)
    assert tarry.load(path).groups.tobytes() == model.w.groups.tobytes()
