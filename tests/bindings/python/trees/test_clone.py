"""Cloning nested dicts, lists and tuples."""

import collections

import tarry


def copied_bytes():
    tarry.wait_all()
    return tarry.stats()["cow_copied_bytes"]


def test_only_a_written_array_is_copied():
    model = {"a": tarry.arange(1000), "b": [tarry.arange(5000)]}
    before = copied_bytes()
    clone = tarry.clone(model)
    assert int(clone["b"][0][-1]) == 4999
    assert copied_bytes() == before
    clone["a"] += 1
    assert copied_bytes() == before + model["a"].nbytes
    assert (int(model["a"][0]), int(clone["a"][0])) == (0, 1)


def test_tied_arrays_and_views_stay_aliased():
    x = tarry.arange(4)
    first, second, view = tarry.clone([x, x, x[::-1]])
    assert first is second
    first[0] = 9
    assert view.tolist() == [3, 2, 1, 9]
    assert x.tolist() == [0, 1, 2, 3]


def test_cycles_are_kept_even_through_tuples():
    model = {"x": tarry.ones(1), "list": []}
    model["self"] = model
    model["list"].append((model["list"], (model,)))
    clone = tarry.clone(model)
    assert clone is not model and clone["self"] is clone
    assert clone["list"][0][0] is clone["list"] and clone["list"][0][1][0] is clone


def test_types_and_settings_survive():
    pair = collections.namedtuple("pair", "x rate")
    leaf = object()
    clone = tarry.clone(collections.OrderedDict({1: pair(tarry.ones(1), 0.5), "leaf": leaf}))
    assert type(clone) is collections.OrderedDict
    assert clone[1].rate == 0.5 and clone["leaf"] is leaf
    assert tarry.clone(leaf) is leaf
    assert tarry.clone(tarry.arange(2)).tolist() == [0, 1]


def test_any_depth_works():
    x = value = tarry.ones(1)
    for _ in range(10_000):
        value = [{0: ((value,),)}]
    clone = tarry.clone(value)
    for _ in range(40_000):
        clone = clone[0]
    assert clone is not x and clone.tolist() == [1]
