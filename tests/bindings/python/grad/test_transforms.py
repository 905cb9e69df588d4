"""Higher orders and mixed modes: tarry.vjp, jvp, hessian and checkpoint."""

import dataclasses
import itertools
import math
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tarry
from numpy.testing import assert_allclose


def array(*values):
    return tarry.asarray(values, dtype=tarry.float64)


@dataclasses.dataclass
class Point:
    x: tarry.Array
    y: tarry.Array


def forward(f):
    return lambda x: tarry.jvp(f, (x,), (1.0,))[1]


def pulled(f):
    return lambda x: tarry.vjp(f, x)[1](1.0)[0]


def recomputed(f):
    return tarry.grad(tarry.checkpoint(f))


MODES = tarry.grad, forward, pulled, recomputed


def winding(t):
    """t**4 + sin(t), by way of views, writes, a loop and a branch."""
    cells = tarry.ones((2, 2))
    while float(cells[1, 0]) < 4:
        cells.T[0, :1] *= t
        cells[1, 0] += 1
    cells[0, 1] = tarry.sin(t) if t > 0 else t
    cells[0, ::-1][1:] *= t
    return tarry.sum(cells[0])


@pytest.mark.parametrize("order", [1, 2, 3])
def test_every_mix_of_modes_gives_the_derivative(order):
    wanted = math.perm(4, order) * 0.7 ** (4 - order) + math.sin(0.7 + order * math.pi / 2)
    for modes in itertools.product(MODES, repeat=order):
        f = winding
        for mode in modes:
            f = mode(f)
        assert_allclose(float(f(0.7)), wanted, 1e-12, err_msg=str(modes))


@pytest.mark.parametrize(("outer", "inner"), list(itertools.product(MODES, repeat=2)))
def test_nested_levels_stay_apart(outer, inner):
    assert float(outer(lambda x: x * inner(lambda y: x + y)(x))(5.0)) == 1
    assert float(outer(lambda x: x * inner(lambda y: x * y)(x))(5.0)) == 10


def test_a_pullback_serves_again_in_any_thread_whatever_is_written_meanwhile():
    x = array(1, 2)
    y, pullback, aux = tarry.vjp(lambda x, a: (a * x**2, "aux"), x, 3.0, has_aux=True)
    assert (y.tolist(), aux) == ([3, 12], "aux")
    y *= 0
    x *= 0

    def pull(k):
        by_x, by_a = pullback(array(k, 1))
        return by_x.tolist(), float(by_a)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(pull, range(40))) == [([6 * k, 12], k + 4) for k in range(40)]
    for mode in MODES:
        assert float(mode(lambda s: pullback([s * s, s])[0].sum())(2.0)) == 36


def test_results_and_seeds_are_trees_in_which_each_place_counts():
    def f(p):
        product = [p.x * p.y]
        return {"twice": (product, product), "point": p, "count": tarry.asarray(1), "none": None}

    result, pullback = tarry.vjp(f, Point(array(2), array(3)))
    assert result["twice"][1][0].tolist() == [6]
    one = [array(1)]
    seed = {"none": None, "count": 0, "point": Point(array(100), None), "twice": (one, one)}
    (found,) = pullback(seed)
    assert (found.x.tolist(), found.y.tolist()) == ([106], [4])

    _, tangent, aux = tarry.jvp(
        lambda p: (f(p), p.x), (Point(array(2), array(3)),), (Point([1.0], [10.0]),), has_aux=True
    )
    assert (tangent["twice"][0][0].tolist(), tangent["point"].y.tolist()) == ([23], [10])
    assert (int(tangent["count"]), tangent["none"], aux.tolist()) == (0, None, [2])


@pytest.mark.parametrize(
    ("given", "kind", "words"),
    [
        ({"p": Point([1.0], [1.0, 2.0])}, ValueError, r"\['p'\]\.y.*\(2,\).*\(1,\)"),
        ({"p": Point([1.0], "text")}, TypeError, r"\['p'\]\.y"),
        ({"p": [1.0, 1.0]}, TypeError, r"\['p'\].*list.*Point"),
        ({}, ValueError, r"\['p'\]"),
        ({"p": Point([1.0], [1.0]), "q": 1.0}, ValueError, r"\['q'\]"),
        (array(1), TypeError, "Array.*dict"),
    ],
)
def test_a_seed_or_tangent_that_does_not_fit_is_named(given, kind, words):
    tree = {"p": Point(array(1), array(2))}
    with pytest.raises(kind, match=words):
        tarry.vjp(lambda t: t, tree)[1](given)
    with pytest.raises(kind, match=words):
        tarry.jvp(lambda t: t, (tree,), (given,))


def test_jvp_takes_sequences_of_one_length():
    with pytest.raises(TypeError, match="tuples or lists"):
        tarry.jvp(tarry.sin, array(1), array(1))
    with pytest.raises(ValueError, match="2 tangents for 1"):
        tarry.jvp(tarry.sin, (1.0,), (1.0, 1.0))


def test_tied_weights_have_one_tangent():
    w, v = tarry.asarray([[1.0, 2.0]]), tarry.asarray([[1.0, 10.0]])
    f = lambda m: m[0] @ m[1]  # noqa: E731
    assert tarry.jvp(f, ([w, w.T],), ([v, v.T],))[1].tolist() == [[42]]
    assert tarry.jvp(f, ([w, w.T],), ([v, v.T * 1],))[1].tolist() == [[42]]
    with pytest.raises(ValueError, match=r"\[0\].*tied"):
        tarry.jvp(f, ([w, w.T],), ([v, v.T * 2],))
    spread = [tarry.broadcast_to(each, (2, 2)) for each in (w, v)]
    assert tarry.jvp(f, ([w, spread[0]],), ([v, spread[1]],))[1].tolist() == [[14, 52]]
    assert tarry.jvp(lambda a, b: a @ b, (w, w.T), (v, v.T * 2))[1].tolist() == [[63]]


def test_a_hessian_is_a_tree_of_trees():
    calls = []

    def f(p, a):
        calls.append(None)
        return a**2 * tarry.sum(p.x**3) * p.y[0, 0], "aux"

    point = Point(array(1, 2), tarry.asarray([[5.0]]))
    found, aux = tarry.hessian(f, has_aux=True)(point, 1.0)
    assert (aux, len(calls)) == ("aux", 1)
    assert found.x.x.tolist() == [[30, 0], [0, 60]]
    assert (found.x.y.tolist(), found.y.x.tolist()) == ([[[3]], [[12]]], [[[3, 12]]])
    assert found.y.y.tolist() == [[[[0]]]]
    (by_point, by_a), _ = tarry.hessian(f, (0, 1), True)(point, 1.0)
    assert by_point.x[1].tolist() == by_a[0].x.tolist() == [30, 120]
    assert float(by_a[1]) == 90


def test_a_hessian_of_many_results_has_their_axes_first():
    found = tarry.hessian(lambda x: {"y": x**2 * x[0]})(array(1, 2))["y"]
    assert found.tolist() == [[[6, 0], [0, 0]], [[0, 4], [4, 2]]]
    assert tarry.hessian(tarry.sum)(tarry.ones((0, 2))).shape == (0, 2, 0, 2)
    assert float(tarry.grad(tarry.hessian(lambda x: x**4))(2.0)) == 48


def test_a_checkpoint_keeps_only_its_inputs_and_runs_once():
    class Block:
        calls = 0

        def plain(self, x):
            self.calls += 1
            for _ in range(10):
                x = tarry.sin(x)
            return x

        @tarry.checkpoint
        def recomputed(self, x):
            return tarry.checkpoint(self.plain)(self.plain(x))

    def held_and_gradient(f):
        tarry.wait_all()
        before = tarry.stats()["live_bytes"]
        y, pullback = tarry.vjp(f, x)
        tarry.wait_all()
        return (tarry.stats()["live_bytes"] - before) / x.nbytes, pullback(y)[0].tolist()

    block, x = Block(), tarry.linspace(0, 1, 10_000)
    x.wait_to_read()
    with pytest.raises(TypeError):
        block.recomputed("text")
    much, wanted = held_and_gradient(lambda x: block.plain(block.plain(x)))
    little, found = held_and_gradient(block.recomputed)
    assert (found, block.calls) == (wanted, 5)
    assert little < 3 < 19 <= much


def test_a_checkpoint_in_a_model_hides_no_weights():
    class Layer:
        def __init__(self, w):
            self.w = w
            self.twice = tarry.checkpoint(self.__call__)

        def __call__(self, x):
            return self.w * x

    layer = Layer(array(3))
    found = tarry.grad(lambda m: m[0](m[1].twice(2.0))[0])([tarry.checkpoint(layer), layer])
    assert found[1].w.tolist() == [12]


def test_a_graph_has_derivatives_of_any_order(tmp_path):
    parser = pytest.importorskip("onnx.parser")
    text = """<ir_version: 8, opset_import: ["": 13]>
    g (double[2] x) => (double[2] y) <double[2] w = {1, 2}> {
      scaled = Mul (x, w)
      grown = Exp (scaled)
      y = Add (grown, x) }"""
    (tmp_path / "g.onnx").write_bytes(parser.parse_model(text).SerializeToString())
    graph = tarry.load_onnx(tmp_path / "g.onnx")
    for modes in itertools.product(MODES, repeat=3):
        f = lambda t: graph.run({"x": [t, t]})["y"].sum()  # noqa: E731
        for mode in modes:
            f = mode(f)
        assert_allclose(float(f(0.5)), math.exp(0.5) + 8 * math.e)


def step(rng, values):
    """Appends a 3 by 3 array to the values, or writes into one of them."""
    a, b = rng.choice(values), rng.choice(values)
    i, j = rng.randrange(3), rng.randrange(3)
    match rng.randrange(13):
        case 0:
            values.append(tarry.tanh(a) * b)
        case 1:
            values.append(a @ b.T / 3)
        case 2:
            values.append(a.T if i else a[::-1])
        case 3:
            a[i] = tarry.sin(b[:, j])
        case 4:
            a *= tarry.cos(b)
        case 5:
            a[:2] += b[1:]
        case 6:
            values.append(tarry.softmax(a, axis=i % 2))
        case 7:
            values.append(a[[i, j, i]])
        case 8:
            a[[i, j], [j, 0]] = b[0, :2] * 0.5
        case 9:
            values.append(tarry.cumulative_sum(a, axis=0) / (2 + tarry.mean(b**2)))
        case 10:
            values.append(tarry.clone(a))
        case 11:
            a[i, j:] = 0.25
        case 12:
            values.append(tarry.where(tarry.eye(3) > 0, a, tarry.exp(tarry.sin(b))))


def program(seed, wrap=lambda f: f):
    def block(rng, values):
        for _ in range(5):
            step(rng, values)

    def f(x):
        rng, values = random.Random(seed), [x * 1, tarry.sin(x), tarry.ones((3, 3))]
        for each in wrap(block), block, wrap(block), wrap(block):
            each(rng, values)
        return sum(values)

    return f


@pytest.mark.parametrize("seed", range(40))
def test_the_modes_agree_on_a_random_program(seed):
    x, u, v = map(tarry.asarray, np.random.default_rng(seed).normal(0, 0.5, (3, 3, 3)))
    f, saving = program(seed), program(seed, tarry.checkpoint)

    def difference(f):
        return np.asarray(f(x + 1e-6 * v) - f(x - 1e-6 * v)) / 2e-6

    def gradient(f):
        return lambda x: tarry.vjp(f, x)[1](u)[0]

    tangent = tarry.jvp(f, (x,), (v,))[1]
    assert_allclose(tangent, difference(f), 1e-5, 1e-7)
    assert_allclose(float(tarry.sum(gradient(f)(x) * v)), float(tarry.sum(tangent * u)), 1e-10)
    assert_allclose(gradient(saving)(x), gradient(f)(x), 1e-12, 1e-14)

    curvature = difference(gradient(f))
    for g in f, saving:
        for found in (
            tarry.jvp(gradient(g), (x,), (v,))[1],
            tarry.vjp(gradient(g), x)[1](v)[0],
            gradient(lambda x, g=g: tarry.jvp(g, (x,), (v,))[1])(x),
        ):
            assert_allclose(found, curvature, 1e-5, 1e-7)
