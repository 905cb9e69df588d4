"""tarry.grad and tarry.value_and_grad."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tarry
from numpy.testing import assert_allclose


def test_a_value_comes_with_its_gradient_and_other_arguments_are_constants():
    x, scale = tarry.asarray([1.0, 2.0]), tarry.asarray([3.0, 4.0])
    value, gradient = tarry.value_and_grad(lambda x, a, *, b: tarry.sum(a * x * x + b))(
        x, scale, b=1
    )
    assert float(value) == 21
    assert gradient.tolist() == [6, 16]
    assert float(tarry.grad(tarry.square)(3.0)) == 6


def test_a_gradient_has_the_structure_of_its_argument():
    tied = tarry.asarray([2.0])
    model = {"a": tied, "layers": [{"b": tied}, (tarry.ones(2), "relu")], "steps": tarry.asarray(7)}
    model["self"] = model

    def loss(model):
        result = tarry.sum(model["a"] * model["self"]["layers"][0]["b"])
        del model["layers"][0]["b"]
        return result

    gradient = tarry.grad(loss)(model)
    assert gradient["self"] is gradient is not model
    assert gradient["a"] is gradient["layers"][0]["b"]
    assert gradient["a"].tolist() == [4]
    assert gradient["layers"][1][0].tolist() == [0, 0]
    assert gradient["layers"][1][1] == "relu"
    assert int(gradient["steps"]) == 0


def test_writes_through_any_view_count_and_stay():
    x = tarry.asarray([3.0, 5.0])

    def f(x):
        x[:][0] *= 2
        x[[1]] = x[0] * x[1]
        return x[0] + x[1]

    assert tarry.grad(f)(x).tolist() == [12, 6]
    assert x.tolist() == [6, 30]


def test_a_second_gradient_is_the_same_and_leaves_the_first_alone():
    x = tarry.asarray([1.0, 2.0])
    gradient = tarry.grad(lambda x: tarry.sum(x[x > 1] ** 3 + tarry.stop_gradient(x)))
    first, second = gradient(x), gradient(x)
    second += 1
    assert (first.tolist(), second.tolist()) == ([0, 24], [1, 25])


def test_a_clone_passes_gradients_on_and_keeps_its_views_aliased():
    def f(x):
        whole, head, spread = tarry.clone([x, x[:1], tarry.broadcast_to(x, (3, 2))])
        head *= 5
        return tarry.sum(whole) + tarry.sum(spread)

    x = tarry.asarray([1.0, 1.0])
    assert tarry.grad(f)(x).tolist() == [20, 4]
    assert x.tolist() == [1, 1]


def test_threads_have_tapes_of_their_own_and_share_weights():
    weights = tarry.asarray([1.0, 2.0])
    all_recording = threading.Barrier(4)

    def loss(weights, scale):
        all_recording.wait()
        scaled = weights * scale
        all_recording.wait()
        return tarry.sum(scaled * weights)

    with ThreadPoolExecutor(4) as pool:
        gradients = pool.map(lambda scale: tarry.grad(loss)(weights, scale).tolist(), range(4))
    assert list(gradients) == [[2 * scale, 4 * scale] for scale in range(4)]


def test_work_in_other_threads_is_differentiated():
    def loss(w):
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(lambda k: tarry.sum(w**k), [1, 2, 3]))

    assert tarry.grad(loss)(tarry.full(2, 2.0)).tolist() == [17, 17]
    assert tarry.hessian(loss)(tarry.full(2, 2.0)).tolist() == [[14, 0], [0, 14]]
    assert float(tarry.jvp(loss, (tarry.full(2, 2.0),), (tarry.ones(2),))[1]) == 34


def test_argnums_chooses_arguments_and_aux_comes_along():
    def f(a, b, c):
        return a * b**2 * c**3, {"product": a * b, "note": "text"}

    (value, aux), (by_c, by_a) = tarry.value_and_grad(f, (-1, 0), has_aux=True)(1.0, 2.0, 3.0)
    assert [float(each) for each in (value, by_c, by_a, aux["product"])] == [108, 108, 108, 2]
    by_b, aux = tarry.grad(f, argnums=1, has_aux=True)(1.0, 2.0, 3.0)
    assert (float(by_b), aux["note"], np.asarray(aux["product"])) == (108, "text", 2)


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"argnums": 2}, TypeError, "argument 2.*2 positional"),
        ({"argnums": (0, -2)}, ValueError, "twice"),
        ({"argnums": ()}, ValueError, "no argument"),
        ({"argnums": 0.5}, TypeError, "integer"),
        ({"has_aux": True}, TypeError, "pair"),
    ],
)
def test_bad_options_are_named(options, kind, words):
    with pytest.raises(kind, match=words):
        tarry.grad(tarry.multiply, **options)(1.0, 2.0)


@pytest.mark.parametrize(
    ("f", "x", "kind", "words"),
    [
        (tarry.exp, [tarry.ones], TypeError, "no array of floats"),
        (tarry.sum, np.arange(2), TypeError, "no array of floats"),
        (tarry.sum, {"w": np.ones(2)}, TypeError, r"\['w'\].*ndarray"),
        (tarry.exp, np.ones(2), ValueError, r"shape \(2,\)"),
        (lambda x: 1.0, 1.0, TypeError, "gave float"),
        (tarry.argmax, np.ones(2), TypeError, "int64"),
        (lambda x: (x, x), 1.0, TypeError, "gave tuple.*has_aux"),
    ],
)
def test_what_cannot_be_differentiated_is_an_error(f, x, kind, words):
    with pytest.raises(kind, match=words):
        tarry.grad(f)(x)
    assert float(tarry.grad(tarry.negative)(1.0)) == -1


def test_a_gradient_leaves_no_memory_behind():
    x = tarry.ones(5000)
    tarry.wait_all()
    before = tarry.stats()["live_bytes"]
    tarry.grad(lambda x: tarry.sum(tarry.tanh(x * x)))(x)
    tarry.wait_all()
    assert tarry.stats()["live_bytes"] <= before


class InTorch:
    """The few of our functions that the networks use, in PyTorch's terms."""

    def __init__(self, torch):
        layers = torch.nn.functional
        self.relu, self.gelu, self.conv = layers.relu, layers.gelu, layers.conv2d
        self.max_pool, self.avg_pool = layers.max_pool2d, layers.avg_pool2d
        self.permute_dims = torch.permute
        self.softmax = lambda x: layers.softmax(x, -1)
        self.log_softmax = lambda x: layers.log_softmax(x, -1)
        self.layer_norm = lambda x, w, b: layers.layer_norm(x, w.shape, w, b)


def convolutional(p, xp):
    x = xp.max_pool(xp.relu(xp.conv(p["x"], p["w1"], p["b1"], padding=1)), 2)
    x = xp.avg_pool(xp.conv(x, p["w2"], stride=2, padding=2, dilation=2, groups=2), 2)
    return -xp.log_softmax(x.reshape(2, -1) @ p["w3"])[[0, 1], [2, 0]].mean()


def transformer(p, xp):
    x = p["x"]
    heads = (xp.layer_norm(x, p["g"], p["b"]) @ p["qkv"]).reshape(2, 5, 3, 2, 4)
    q, k, v = xp.permute_dims(heads, (2, 0, 3, 1, 4))
    mixed = xp.permute_dims(xp.softmax(q @ k.mT / 2) @ v, (0, 2, 1, 3))
    x = x + mixed.reshape(2, 5, 8) @ p["out"]
    x = x + xp.gelu(xp.layer_norm(x, p["g"], p["b"]) @ p["up"]) @ p["up"].T
    return (x**2).mean()


NETWORKS = {
    convolutional: {
        "x": (2, 3, 8, 8),
        "w1": (4, 3, 3, 3),
        "b1": (4,),
        "w2": (6, 2, 3, 3),
        "w3": (6, 3),
    },
    transformer: {
        "x": (2, 5, 8),
        "g": (8,),
        "b": (8,),
        "qkv": (8, 24),
        "out": (8, 8),
        "up": (8, 16),
    },
}


def parameters(network, seed):
    rng = np.random.default_rng(seed)
    return {name: rng.normal(0, 0.5, shape) for name, shape in NETWORKS[network].items()}


def ours(values):
    return {name: tarry.asarray(value) for name, value in values.items()}


@pytest.mark.parametrize("network", NETWORKS)
def test_a_networks_gradients_match_finite_differences(network):
    values = parameters(network, 0)
    gradients = tarry.grad(network)(ours(values), tarry)
    for name, direction in parameters(network, 1).items():
        up, down = (
            float(network(ours(values | {name: values[name] + step * direction}), tarry))
            for step in (1e-6, -1e-6)
        )
        assert_allclose(
            float(tarry.sum(gradients[name] * direction)), (up - down) / 2e-6, 1e-5, 1e-8
        )


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-10), ("float32", 1e-4)])
def test_a_networks_gradients_match_pytorchs(network, dtype, tolerance):
    torch = pytest.importorskip("torch")
    values = {name: value.astype(dtype) for name, value in parameters(network, 0).items()}
    theirs = {name: torch.tensor(value, requires_grad=True) for name, value in values.items()}
    network(theirs, InTorch(torch)).backward()
    for name, gradient in tarry.grad(network)(ours(values), tarry).items():
        assert_allclose(np.asarray(gradient), theirs[name].grad.numpy(), tolerance, tolerance)
