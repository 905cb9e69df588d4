"""``leaves`` and ``tree_map``, above all with weights that are views of each other."""

import copy
import random
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
import tarry


def counting(*shape):
    return tarry.asarray(np.arange(np.prod(shape), dtype=np.float64).reshape(shape))


def same(arrays, expected):
    return list(map(id, arrays)) == list(map(id, expected))


VIEWS = {
    "transpose": lambda w: w.T,
    "reshape": lambda w: w.reshape(3, 8),
    "flip": lambda w: w[::-1],
    "identical": lambda w: w[...],
    "row": lambda w: w[1],
    "columns": lambda w: w[:, ::-2],
    "diagonal": tarry.diagonal,
    "element": lambda w: w[2, 3, ...],
    "across rows": lambda w: w.reshape(-1)[4:15],
    "broadcast": lambda w: tarry.broadcast_to(w[0], (5, 6)),
}


def test_leaves_come_depth_first_and_once():
    a, b, c = (tarry.ones(2) for _ in range(3))
    model = SimpleNamespace(layers=[{"w": a, "rate": 0.5}, (b, a)], last=c)
    model.layers.append(model)
    assert same(tarry.leaves(model), [a, b, c])
    assert same(tarry.leaves(a), [a]) and tarry.leaves([None, print, np.ones(2)]) == []


def test_a_clone_is_no_tie_though_it_shares_memory():
    w = tarry.ones(3)
    assert len(tarry.leaves([w, tarry.clone(w)])) == 2


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_is_a_tie_and_stays_one(name):
    view, w, calls = VIEWS[name], counting(4, 6), []
    model = {"embed": w, "head": view(w)}
    assert same(tarry.leaves(model), [w])
    mapped = tarry.tree_map(lambda x: calls.append(x) or x * 2, model)
    assert same(calls, [w])
    mapped["embed"] += 1
    assert mapped["head"].tolist() == view(w * 2 + 1).tolist()
    assert len(tarry.leaves(mapped)) == 1


def test_a_tie_is_remade_from_a_result_of_any_layout():
    w = counting(4, 6)
    for f in tarry.negative, lambda x: tarry.broadcast_to(x[0], x.shape), lambda x: x.T.copy().T:
        turned, flat = tarry.tree_map(f, [w.T, w.reshape(-1)])
        assert turned.tolist() == f(w.T).tolist()
        turned += 1
        assert flat.tolist() == turned.T.flatten().tolist()


def test_the_larger_array_is_the_leaf_wherever_it_stands():
    qkv = counting(4, 6)
    q, k, v = qkv[:, :2], qkv[:, 2:4], qkv[:, 4:]
    assert same(tarry.leaves([q, k, qkv, v]), [qkv])
    assert same(tarry.leaves([q, k, k.T, v]), [q, k, v])


def test_views_that_overlap_in_part_are_refused():
    x = counting(4, 4)
    for use in tarry.leaves, lambda tree: tarry.tree_map(abs, tree):
        with pytest.raises(ValueError, match=r"\['row'\] and \['column'\] share some"):
            use({"row": x[0], "column": x[:, 1]})


def random_view(rng, x):
    for _ in range(rng.randrange(4)):
        step = rng.choice([1, 1, 2, -1])
        x = rng.choice([x.T, x[rng.randrange(len(x)) :: step], x[::step]])
    return x


def test_random_views_are_each_updated_once_or_refused():
    rng, refused = random.Random(1), 0
    for _ in range(300):
        x = counting(24)
        shapes = [(24,), (4, 6), (4, 6), (2, 3, 4)]
        model = [random_view(rng, x.reshape(rng.choice(shapes))) for _ in range(3)]
        before = [np.asarray(view) for view in model]
        try:
            leaves = tarry.leaves(model)
        except ValueError:
            assert sum(map(np.size, before)) > len({n for each in before for n in each.flat})
            refused += 1
            continue
        mapped = tarry.tree_map(lambda w: w + 100, model)
        for w, twin in zip(leaves, tarry.leaves(mapped), strict=True):
            w += twin - w
        for tree in model, mapped:
            assert [view.tolist() for view in tree] == [(each + 100).tolist() for each in before]
    assert 0 < refused < 100


def test_thousands_of_columns_of_one_array_are_separate_leaves():
    columns = tarry.unstack(tarry.empty((5000, 5000)), axis=1)
    assert same(tarry.leaves(columns), columns)


@dataclass
class Tied:
    embed: tarry.Array
    head: tarry.Array


def test_other_trees_are_matched_by_path():
    w = counting(2, 3)
    model = {"tied": Tied(w, w.T), "bias": tarry.ones(1), "step": 1}
    rates = {"step": 2, "bias": 5, "tied": Tied(2, 2)}
    mapped = tarry.tree_map(lambda x, rate, old: x * rate + old, model, rates, copy.deepcopy(model))
    assert mapped["tied"].head.tolist() == (w.T * 3).tolist()
    assert (mapped["bias"].tolist(), mapped["step"]) == ([6], 1)


def test_what_holds_no_array_need_not_match():
    w = tarry.ones(1)
    model, earlier = SimpleNamespace(w=w, losses=[0.5], calls=1), SimpleNamespace(w=w, losses=[])
    mapped = tarry.tree_map(tarry.add, model, earlier)
    assert (mapped.w.tolist(), mapped.losses, mapped.calls) == ([2], [0.5], 1)


@pytest.mark.parametrize("name", VIEWS)
def test_both_usual_updates_move_a_tied_weight_once(name):
    view, w = VIEWS[name], counting(4, 6)

    def loss(model):
        return tarry.sum(model.embed**2) + tarry.sum(model.head**3)

    uses = np.bincount(np.asarray(view(w), int).ravel(), minlength=24).reshape(4, 6)
    expected = w - 0.5 * (2 * w + 3 * w**2 * uses)
    model = Tied(w, view(w))
    grads = tarry.grad(loss)(model)
    mapped = tarry.tree_map(lambda x, g: x - 0.5 * g, model, grads)
    for x, g in zip(tarry.leaves(model), tarry.leaves(grads), strict=True):
        x -= 0.5 * g
    for each in model, mapped:
        assert each.embed.tolist() == expected.tolist()
        assert each.head.tolist() == view(expected).tolist()


def test_a_result_that_is_no_weight_is_found_for_each_tie():
    w = counting(2, 3)
    assert tarry.tree_map(lambda x: x.shape, Tied(w, w.T)) == Tied((2, 3), (3, 2))
    assert list(map(float, tarry.tree_map(tarry.sum, [w, w[0]]))) == [15, 3]
    with pytest.raises(ValueError, match="head is a view of embed, whose shape cannot change"):
        tarry.tree_map(lambda x: x[0], Tied(w, w.T))


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        (lambda w: [{}], r"layers\[0\]\['w'\] is missing from tree 2"),
        (lambda w: [{"w": w}, w], r"layers\[1\] is missing from the first tree"),
        (lambda w: ({"w": w},), "layers is of type list in the first tree, but of type tuple"),
        (lambda w: [{"w": None}], r"layers\[0\]\['w'\] is of type Array .* but None in tree 2"),
        (lambda w: [{"w": tarry.ones(3)}], r"this was at layers\[0\]\['w'\]"),
    ],
)
def test_a_mismatch_is_named_by_its_path(layers, message):
    w = tarry.ones(2)
    with pytest.raises(ValueError, match=message):
        tarry.tree_map(
            tarry.add, SimpleNamespace(layers=[{"w": w}]), SimpleNamespace(layers=layers(w))
        )


def test_a_key_is_no_leaf():
    w, momentum = tarry.ones(2), tarry.zeros(2)
    assert same(tarry.leaves({w: momentum}), [momentum])
    assert tarry.tree_map(lambda m: m + 1, {w: momentum})[w].tolist() == [1, 1]
    state = [w, {w: momentum}]
    twice, table = tarry.tree_map(tarry.add, state, tarry.clone(state))
    assert table[twice].tolist() == [0, 0]


def test_arrays_that_only_a_set_holds_are_refused():
    w = tarry.ones(2)
    assert same(tarry.leaves({"frozen": {w}, "w": w}), [w])
    with pytest.raises(TypeError, match=r"\['frozen'\] is a set"):
        tarry.leaves({"frozen": {w}})
