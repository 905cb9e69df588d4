"""tarry.custom_vjp."""

import functools
import math

import numpy as np
import pytest
import tarry
from numpy.testing import assert_allclose


def array(*values):
    return tarry.asarray(values, dtype=tarry.float64)


def custom(f, fwd, bwd, **options):
    f = tarry.custom_vjp(f, **options)
    f.defvjp(fwd, bwd)
    return f


def forward(f):
    return lambda x: tarry.jvp(f, (x,), (1.0,))[1]


@tarry.custom_vjp
def exp(x):
    return tarry.asarray(np.exp(np.asarray(x)))


exp.defvjp(lambda x: (exp(x),) * 2, lambda y, seed: (seed * y,))


@pytest.mark.parametrize("mode", [tarry.grad, forward, lambda f: tarry.grad(tarry.checkpoint(f))])
def test_a_function_in_numpy_has_derivatives_of_any_order(mode):
    f = lambda x: exp(2 * x)  # noqa: E731
    for order in range(4):
        assert_allclose(float(f(0.5)), 2**order * math.e)
        f = mode(f)


def test_an_outer_level_differentiates_the_two_halves_as_written():
    f = custom(tarry.sin, lambda x: (x**2, x**3), lambda cube, seed: (seed * cube,))
    assert float(f(0.0)) == 0
    assert [float(each) for each in tarry.value_and_grad(f)(2.0)] == [4, 8]
    assert float(tarry.grad(tarry.grad(f))(2.0)) == 12
    assert float(tarry.grad(lambda x: tarry.value_and_grad(f)(x)[0])(2.0)) == 4


def test_nondiff_arguments_come_first_and_keywords_find_their_places():
    @functools.partial(tarry.custom_vjp, nondiff_argnums=(2, 0))
    def limit(low, x, high=5.0):
        return x

    limit.defvjp(
        lambda low, x, high: (x, None), lambda low, high, _, g: (tarry.clip(g, low, high),)
    )
    found = tarry.grad(lambda x: tarry.sum(limit(-1, x=x) * array(-3, 2, 9)))(array(0, 0, 0))
    assert (found.tolist(), limit.__name__) == ([-1, 2, 5], "limit")


def test_trees_go_in_and_out_and_each_place_has_its_own_gradient():
    def plain(p, n):
        return {"product": p["a"] * p["b"] ** 2 * n, "same": p["a"], "index": tarry.argmax(p["a"])}

    def by_hand(p, seeds):
        assert int(seeds["index"]) == 0
        by_a = seeds["product"] * p["b"] ** 2 * 2 + seeds["same"]
        return {"a": by_a, "b": seeds["product"] * p["a"] * p["b"] * 4}, None

    for f in (
        custom(plain, lambda p, n: (plain(p, n), p), by_hand),
        custom(plain, lambda p, n: tarry.vjp(lambda p: plain(p, n), p), lambda f, g: (*f(g), None)),
    ):

        def loss(x, f=f):
            result = f({"a": x, "b": x}, 2)
            return tarry.sum(result["product"] + 100 * result["same"])

        assert tarry.grad(loss)(array(3)).tolist() == [154]


def test_one_array_in_two_results_has_two_seeds():
    f = custom(lambda x: (x, x), lambda x: ((x, x), None), lambda _, g: (g[0] + 10 * g[1],))
    assert float(tarry.grad(lambda x: f(x)[0] + 2 * f(x)[1])(1.0)) == 21


def test_no_write_spoils_a_residual_or_a_seed():
    scale = array(2)

    def bwd(kept, seed):
        seed *= kept
        kept *= 0
        return (seed,)

    f = custom(lambda x: x * scale, lambda x: (x * scale, scale), bwd)
    _, pullback = tarry.vjp(lambda x: f(x) + x, array(1))
    scale[0] = 7
    assert [pullback(array(1))[0].tolist() for _ in range(2)] == [[3], [3]]


def test_a_method_gets_its_object_as_an_argument():
    class Layer:
        def __init__(self, w):
            self.w = w

        @tarry.custom_vjp
        def apply(self, x):
            return self.w * x

        apply.defvjp(lambda self, x: (self.apply(x), None), lambda _, g: (Layer(7 * g), g))

    assert tarry.grad(lambda layer: layer.apply(2.0)[0])(Layer(array(1))).w.tolist() == [7]


def writes(x):
    x += 1
    return x, None


def fails(*_):
    raise KeyError("ours")


@pytest.mark.parametrize(
    ("fwd", "bwd", "kind", "words"),
    [
        (None, lambda _, g: (g[:1],), ValueError, r"\[0\].*bwd.*\(1,\).*\(2,\)"),
        (None, lambda _, g: (g.sum(),), ValueError, r"\(\).*\(2,\)"),
        (None, lambda _, g: g, TypeError, "tuple"),
        (None, lambda _, g: (g, g), TypeError, "tuple.* 1 "),
        (None, fails, KeyError, "ours"),
        (lambda x: x, None, TypeError, "pair"),
        (lambda x: (np.asarray(x), None), None, TypeError, "ndarray"),
        (writes, None, ValueError, "writes"),
    ],
)
def test_a_half_that_does_not_fit_is_refused(fwd, bwd, kind, words):
    f = custom(tarry.positive, fwd or (lambda x: (x, None)), bwd or (lambda _, g: (g,)))
    with pytest.raises(kind, match=words):
        tarry.grad(lambda x: f(x).sum())(array(1, 2))


def test_a_gradient_that_the_rule_cannot_give_is_refused():
    def closed_over(x):
        return custom(tarry.positive, lambda y: (x * y, None), lambda _, g: (g,))(x)

    def not_differentiated(x):
        f = custom(tarry.multiply, lambda a, b: (a * b, None), fails, nondiff_argnums=(0,))
        return f(x, 2.0)

    for f in closed_over, not_differentiated:
        with pytest.raises((TypeError, ValueError), match="stop_gradient"):
            tarry.grad(f)(1.0)
    with pytest.raises(TypeError, match="defvjp"):
        tarry.grad(tarry.custom_vjp(tarry.sin))(1.0)
