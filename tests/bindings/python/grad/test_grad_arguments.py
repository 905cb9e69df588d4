"""What a transform differentiates, and what the function's changes do to the caller's objects."""

import collections
import dataclasses
import gc
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tarry


def array(*values):
    return tarry.asarray(values, dtype=tarry.float64)


class Model:
    def __init__(self, **attributes):
        vars(self).update(attributes)


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    w: tarry.Array
    name: str = "layer"


Pair = collections.namedtuple("Pair", "first second")

RUNS = {
    "grad": lambda f, x: tarry.grad(f)(x),
    "vjp": lambda f, x: tarry.vjp(f, x),
    "jvp": lambda f, x: tarry.jvp(f, (x,), (tarry.clone(x),)),
    "hessian": lambda f, x: tarry.hessian(f)(x),
}
each_transform = pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)


def test_memory_shared_with_anything_else_is_a_constant_there():
    series = array(1, 2, 4)
    squares = lambda x, y: tarry.sum((x - y) ** 2)  # noqa: E731
    assert tarry.grad(squares)(series[:-1], series[1:]).tolist() == [-2, -4]
    assert tarry.grad(lambda x: tarry.sum(x * series))(series).tolist() == [1, 2, 4]
    both = tarry.grad(lambda x, y: tarry.sum(x * y**2), (0, 1))(series, series)
    assert [each.tolist() for each in both] == [[1, 4, 16], [2, 8, 32]]


def test_a_lone_view_stands_for_its_own_elements():
    spread = tarry.broadcast_to(array(1), (3,))
    assert tarry.grad(lambda x: tarry.sum(x * array(1, 2, 3)))(spread).tolist() == [1, 2, 3]
    large = tarry.ones(1_000_000)
    tarry.wait_all()
    tarry.reset_peak()
    before = tarry.stats()["live_bytes"]
    assert tarry.grad(lambda m: tarry.sum(m[0] ** 2))([large[5:7]])[0].tolist() == [2, 2]
    assert tarry.stats()["peak_bytes"] - before < 100_000


def test_objects_keep_their_types_and_ties_in_the_gradient():
    w = tarry.asarray([[1.0, 2.0], [3.0, 4.0]])
    model = Model(layers=Pair(Frozen(w), {3: w.T}), row=w[1], rate=0.5)
    model.owner = model

    def loss(m):
        return tarry.sum(m.layers.first.w) + 10 * m.owner.layers.second[3][0, 1] + 100 * m.row[1]

    found = tarry.grad(loss)(model)
    assert (found.owner, found.rate, found.layers.first.name) == (found, 0.5, "layer")
    assert found.layers.first.w.tolist() == [[1, 1], [11, 101]]
    found.row *= 2
    assert found.layers.second[3].tolist() == [[1, 22], [1, 202]]
    assert model.row.tolist() == [3, 4]


def test_gradients_of_separate_arrays_are_separate():
    a, b = tarry.grad(lambda p: tarry.sum(p[0] + p[1]))([array(1), array(2)])
    a += 1
    assert b.tolist() == [1]


def test_an_array_that_would_be_its_own_gradient_is_refused():
    loss = lambda m: tarry.sum(m.w[m.rows])  # noqa: E731
    model = Model(w=array(1, 2), rows=np.array([1]))
    assert tarry.grad(loss)(model).w.tolist() == [0, 1]
    for hidden, words in (np.ones(1), r"extra\.w.*ndarray"), ({array(1)}, r"extra\.w.*set"):
        model.extra = Model(w=hidden)
        with pytest.raises(TypeError, match=words):
            tarry.grad(loss)(model)


def test_a_cache_keeps_its_order_and_a_set_its_members():
    a, b = Model(w=array(1)), Model(w=array(2))
    model = Model(cache=collections.OrderedDict(a=a, b=b), used={a}, by_layer={a: 1})

    def loss(m):
        m.cache.move_to_end("a")
        m.used ^= set(m.cache.values())
        m.by_layer[m.cache["a"]] += 1
        m.by_layer[m.cache["b"]] = 7
        return m.cache["a"].w[0]

    tarry.grad(loss)(model)
    assert list(model.cache.items()) == [("b", b), ("a", a)]
    assert (model.used, model.by_layer) == ({b}, {a: 2, b: 7})


def test_a_deep_argument_needs_no_recursion():
    chain = [array(3)]
    for _ in range(5000):
        chain = [chain]

    def innermost(node):
        while isinstance(node, list):
            node = node[0]
        return node

    assert innermost(tarry.grad(lambda c: innermost(c)[0] ** 2)(chain)).tolist() == [6]
    assert float(tarry.jvp(lambda c: innermost(c)[0] ** 2, (chain,), (chain,))[1]) == 18


@each_transform
def test_a_function_changes_the_callers_model(run):
    w, steps, log = array(1, 2), tarry.asarray(0), []
    model = Model(w=w, mean=array(0, 0), total=array(0), steps=steps, log=log, calls=0, old=1)
    model.parts = parts = [array(5), "dropped"]
    model.table = table = {"kept": array(6), "dropped": 1}

    def loss(m):
        m.mean = 0.5 * m.mean + m.w
        m.total += m.w[1]
        m.steps += 1
        m.calls += 1
        m.log.append(m.w)
        m.cache = {"owner": (m, m.w), "view": m.w[1:]}
        m.parts[1:] = [m.table, 7]
        m.table["new"] = m.table.pop("dropped")
        del m.old
        return tarry.sum(m.w**2)

    run(loss, model)
    assert (model.mean.tolist(), model.total.tolist()) == ([1, 2], [2])
    assert (int(steps), model.calls, hasattr(model, "old")) == (1, 1, False)
    assert model.w is w is log[0] is model.cache["owner"][1]
    assert model.cache["owner"][0] is model
    assert model.parts is parts
    assert parts[1] is table
    assert (list(table), parts[2]) == (["kept", "new"], 7)
    w += 1
    assert model.cache["view"].tolist() == [3]
    assert np.asarray(model.mean).tolist() == [1, 2]


@each_transform
def test_changes_stay_when_the_function_raises(run):
    model = Model(w=array(1, 2), calls=0)

    def loss(m):
        m.w[0] = 5
        m.calls += 1
        m.square = m.w**2
        raise KeyError("ours")

    with pytest.raises(KeyError, match="ours"):
        run(loss, model)
    assert (model.w.tolist(), model.calls) == ([5, 2], 1)
    assert np.asarray(model.square).tolist() == [25, 4]


def test_generators_in_a_model_advance():
    model = Model(w=array(1), ours=tarry.Generator(3), pythons=random.Random(3))
    ours, pythons = tarry.Generator(3), random.Random(3)
    gradient = tarry.grad(lambda m: tarry.sum(m.w * tarry.normal(m.ours, 1)) + m.pythons.random())
    for _ in range(2):
        assert gradient(model).w.tolist() == tarry.normal(ours, 1).tolist()
        pythons.random()
    assert model.pythons.random() == pythons.random()


def test_an_outer_level_sees_an_inner_functions_write():
    def square_in_place(x):
        x *= x
        return tarry.sum(x)

    def outer(x):
        y = x * 1
        slope = tarry.grad(square_in_place)(y)
        return tarry.sum(y + slope)

    assert tarry.grad(outer)(array(3)).tolist() == [8]
    assert float(tarry.jvp(outer, (array(3),), (array(1),))[1]) == 8


def test_a_write_reaches_only_the_elements_of_the_argument():
    def double(views):
        views[0][...] *= 2
        return tarry.sum(views[-1])

    whole = array(1, 2, 3, 4)
    tarry.grad(double)([whole[:1]])
    found = tarry.grad(double)([whole[1:3], tarry.broadcast_to(whole[2:3], (2,))])
    assert (whole.tolist(), found[0].tolist()) == ([2, 4, 6, 4], [0, 4])


def test_writes_by_two_ways_to_one_array_are_refused():
    x = array(1)

    def f(a, b):
        a += 1
        b += 2
        return tarry.sum(a)

    with pytest.raises(ValueError, match=r"argument 0.*another"):
        tarry.grad(f)(x, x)
    assert x.tolist() == [2]  # the write before the refused one
    with pytest.raises(ValueError, match=r"argument 0.*another"):
        tarry.grad(f, (0, 1))(x, x)
    assert x.tolist() == [2]


@each_transform
@pytest.mark.parametrize(
    "use",
    [
        lambda given, original: original.__imul__(2),
        lambda given, original: original.__setitem__([1], 5),
        lambda given, original: tarry.push(lambda: None, writes=[original]),
        lambda given, original: tarry.grad(lambda y: y[0] + original.__imul__(2)[0])(array(1)),
        lambda given, original: tarry.grad(lambda y: y.__imul__(2)[0])(original),
        lambda given, original: given.__imul__(2) + original,
        lambda given, original: given.__imul__(2) + float(original[1]),
    ],
)
def test_a_write_that_only_one_of_the_copy_and_the_original_would_see_is_refused(run, use):
    x = array(1, 2)

    def f(given):
        use(given, x)
        return tarry.sum(given)

    with pytest.raises(ValueError, match="argument 0 shares its memory"):
        run(f, x)
    x += 1


def test_other_elements_and_other_threads_may_be_written_during_a_call():
    table = tarry.ones((2, 2))

    def f(column):
        table[:, 1] += 1
        with ThreadPoolExecutor(1) as pool:
            pool.submit(table.__imul__, 5).result()
        return tarry.sum(column**2)

    assert tarry.grad(f)(table[:, 0]).tolist() == [2, 2]
    assert table.tolist() == [[5, 10], [5, 10]]


def test_threads_take_gradients_of_one_model_at_once():
    model = Model(w=array(1, 2), seen={}, last=None)
    inside = threading.Barrier(4)

    def loss(m, k):
        inside.wait()
        m.seen[k] = True
        setattr(m, f"by_{k}", k)
        assert np.asarray(model.w).tolist() == [1, 2]
        inside.wait()
        return tarry.sum(m.w**2) * k

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda k: tarry.grad(loss)(model, k).w.tolist(), range(4)))
    assert found == [[2 * k, 4 * k] for k in range(4)]
    assert sorted(model.seen) == [getattr(model, f"by_{k}") for k in range(4)] == [0, 1, 2, 3]


def test_an_update_after_a_gradient_copies_nothing():
    model = Model(w=tarry.ones(5000))
    gc.disable()
    try:
        tarry.grad(lambda m: tarry.sum(m.w**2))(model)
        tarry.wait_all()
        before = tarry.stats()["cow_copied_bytes"]
        model.w[0] = 2
        tarry.wait_all()
        assert tarry.stats()["cow_copied_bytes"] == before
    finally:
        gc.enable()
