"""Clones of models that are made of ordinary objects."""

import collections
import copy
import ctypes
import dataclasses
import enum
import functools
import gc
import logging
import pathlib
import random
import threading
import types
import weakref

import numpy as np
import pytest
import tarry


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def weight(self):
        return self.w


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    w: object


class Private:
    __slots__ = ("__w", "unset")

    def __init__(self, w):
        self.__w = w

    w = property(lambda self: self.__w)


class Inherited(Private):
    pass


class Hostile:
    """Nothing but its first construction may run any of its code."""

    def __init__(self, w):
        object.__setattr__(self, "w", w)

    def fail(self, *arguments):
        raise AssertionError

    __getattr__ = __setattr__ = __eq__ = __hash__ = __bool__ = __iter__ = __reduce_ex__ = fail


class AttributeDict(dict):
    def __init__(self, w):
        self.__dict__ = self
        self.w = w


class Parameter:
    def __init__(self, w):
        self.w = w

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.w)


def with_attribute(base, *contents):
    def make(w):
        value = type("Derived", (base,), {})(*contents)
        value.w = w
        return value

    return make


HOLDERS = [
    lambda w: Plain(w=w),
    lambda w: types.SimpleNamespace(w=w),
    collections.namedtuple("Named", "w"),
    dataclasses.make_dataclass("Made", ["w"]),
    *(Frozen, Private, Inherited, Hostile, AttributeDict, Parameter),
    *(with_attribute(base, [(1, 2)]) for base in (dict, list, tuple, collections.OrderedDict)),
]


@pytest.mark.parametrize("case", range(len(HOLDERS)))
def test_an_object_keeps_its_type_and_gets_arrays_of_its_own(case):
    w = tarry.zeros(2)
    model = HOLDERS[case](w)
    clone, mapped = tarry.clone(model), tarry.tree_map(lambda x: x + 5, model)
    w += 1
    assert type(clone) is type(mapped) is type(model)
    assert (clone.w.tolist(), mapped.w.tolist()) == ([0, 0], [5, 5])
    [leaf] = tarry.leaves(model)
    assert leaf is w


def test_collections_keep_their_order_and_their_rules():
    w = tarry.zeros(1)
    ordered = collections.OrderedDict(a=1, b=w)
    ordered.move_to_end("a")
    originals = [
        ordered,
        collections.defaultdict(list, b=w),
        collections.deque([w], 2),
        types.MappingProxyType({"b": w}),
        collections.UserDict(b=w),
    ]
    ordered, default, queue, proxy, user = tarry.clone(originals)
    assert list(ordered) == ["b", "a"] and default["new"] == [] and queue.maxlen == 2
    assert ordered["b"] is default["b"] is queue[0] is proxy["b"] is user["b"] is not w
    assert not hasattr(tarry.clone(Private(w)), "unset")


def test_what_refers_to_the_model_refers_to_the_clone():
    model = Plain(w=tarry.zeros(1), log=[])
    model.hooks = model.weight, functools.partial(Plain.weight, model), model.log.append
    model.parent = weakref.ref(model)
    model.table = {model: 1, (model, Frozen((model,))): 2}
    model.groups = {model}, frozenset([Frozen((model,))])
    clone = tarry.clone(model)
    assert clone.hooks[0]() is clone.hooks[1]() is clone.parent().w is clone.w is not model.w
    clone.hooks[2](1)
    assert (clone.log, model.log) == ([1], [])
    assert clone.table == {clone: 1, (clone, Frozen((clone,))): 2}
    assert clone.groups == ({clone}, {Frozen((clone,))})


def test_a_key_is_copied_only_if_it_holds_an_array():
    name, layer = Plain(), Plain(w=tarry.zeros(1))
    first, second = tarry.clone({name: 1, layer: 2})
    layer.w += 1
    assert first is name and second.w.tolist() == [0]


def test_code_and_resources_are_shared_and_never_followed(tmp_path):
    class Handle:
        def __del__(self):
            freed.append(id(self))

    freed, w = [], tarry.ones(1)
    module, thread = types.ModuleType("module"), threading.Thread(args=[w])
    module.w = w
    with open(tmp_path / "log", "w") as file:
        shared = [
            *(module, type("Class", (), {"w": w}), lambda: w, thread, file, Handle()),
            *(threading.Lock(), threading.Event(), logging.getLogger("model"), Plain().weight),
            *(ctypes.c_void_p(1), enum.Enum("Mode", "A").A, pathlib.Path("a"), tarry.float32),
        ]
        assert tarry.leaves(shared) == []
        assert list(map(id, tarry.clone(shared))) == list(map(id, shared))
    assert freed == []


def test_arrays_in_an_object_that_cannot_be_copied_are_refused():
    table = np.empty(1, object)
    table[0] = tarry.ones(1)
    for holder in with_attribute(random.Random)(tarry.ones(1)), table:
        with pytest.raises(TypeError, match=r"clone: parts\[0\] holds arrays"):
            tarry.clone(Plain(parts=[holder]))


def test_numpy_arrays_are_copied_visibly_and_their_views_stay_aliased():
    data = np.arange(100.0).reshape(10, 10)
    before = tarry.stats()["cow_copied_bytes"]
    rows, turned, raw = tarry.clone([data[2:4], data[2:4].T[::-1], bytearray(b"a")])
    assert tarry.stats()["cow_copied_bytes"] - before == 160
    data[:] = 0
    rows += 1
    assert turned[0].tolist() == [30, 40] and raw == b"a"


def test_a_numpy_array_that_nobody_can_write_is_shared(tmp_path):
    np.save(tmp_path / "data.npy", np.arange(3))
    data = np.load(tmp_path / "data.npy", mmap_mode="r")
    assert tarry.clone([data])[0] is data


def test_a_generator_is_cloned_with_its_state():
    model = Plain(noise=tarry.Generator(1))
    tarry.uniform(model.noise, 3)
    clone = tarry.clone(model)
    assert tarry.uniform(clone.noise, 3).tolist() == tarry.uniform(model.noise, 3).tolist()


def test_a_chain_of_100000_objects_needs_no_recursion():
    model = tarry.ones(1)
    for _ in range(50_000):
        model = Frozen((model,))
    original, clone = model, tarry.clone(model)
    for _ in range(50_000):
        original, clone = original.w[0], clone.w[0]
    assert clone is not original and clone.tolist() == [1]


def test_a_walk_keeps_no_array_until_the_collector_runs():
    gc.disable()
    try:
        model = Plain(layers=[Plain(w=tarry.ones(2))])
        gone = weakref.ref(model.layers[0].w)
        model = tarry.tree_map(tarry.add, model, tarry.clone(model))
        assert gone() is None
    finally:
        gc.enable()


def test_deepcopy_keeps_views_aliased_and_copies_no_data():
    w = tarry.reshape(tarry.arange(6.0), (2, 3))
    w.wait_to_read()
    before = tarry.stats()["cow_copied_bytes"]
    spread, row, turned = copy.deepcopy([tarry.broadcast_to(w, (2, 2, 3)), w[1], w.T])
    assert turned.tolist() == w.T.tolist() and tarry.stats()["cow_copied_bytes"] == before
    turned += 10
    assert row.tolist() == spread[1, 1].tolist() == [13, 14, 15] and float(w[1, 0]) == 3


def test_deepcopy_passes_gradients_on_through_its_views():
    def f(x):
        head, whole = copy.deepcopy([x[:1], x])
        head *= 3
        return tarry.sum(whole * whole)

    assert tarry.grad(f)(tarry.asarray([1.0, 2.0])).tolist() == [18, 4]
