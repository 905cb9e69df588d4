"""An array that is being differentiated keeps its gradient, or the call fails and says why."""

import copy
import multiprocessing
import pickle
import threading

import numpy as np
import pytest
import tarry


def send(x):
    near, far = multiprocessing.Pipe()
    with near, far:
        near.send(x)
        return far.recv()


LOSSES = {
    "asarray": np.asarray,
    "a list in NumPy": lambda v: np.array([v, v]),
    "to_numpy": lambda v: v.to_numpy(),
    "a ufunc": np.exp,
    "a function": lambda v: np.linalg.norm(v[None]),
    "an operator in place": lambda v: np.ones(2).__iadd__(v),
    "an assignment": lambda v: np.ones(2).__setitem__(..., v[None]),
    "DLPack": np.from_dlpack,
    "DLPack, queued": lambda v: np.from_dlpack(v.export_asynchronously()),
    "DLPack to itself": tarry.from_dlpack,
    "a task with copies": lambda v: tarry.push(lambda copy: None, reads=[v]),
    "a task that writes": lambda v: tarry.push(lambda: None, reads=[v], writes=[tarry.ones(1)]),
    "a task that writes it": lambda v: tarry.push(lambda: None, writes=[v]),
    "another process": send,
    "linspace": lambda v: tarry.linspace(0, v, 3),
    "arange": lambda v: tarry.arange(v, 5),
    "pad": lambda v: tarry.pad(tarry.ones(2), 1, constant_values=v),
    "normal": lambda v: tarry.normal(tarry.Generator(1), (3,), mean=v),
    "uniform": lambda v: tarry.uniform(tarry.Generator(1), (3,), low=v, high=5),
    "var": lambda v: tarry.var(tarry.ones(5), correction=v),
}


@pytest.mark.parametrize("name", LOSSES)
def test_a_way_that_loses_the_gradient_takes_only_a_constant(name):
    use, seen = LOSSES[name], []

    def f(v, prepare):
        seen.append(v * 1)
        use(prepare(seen[-1]))
        return 3 * v

    with pytest.raises(TypeError, match="stop_gradient"):
        tarry.grad(f)(2.0, lambda v: v)
    assert float(tarry.grad(f)(2.0, tarry.stop_gradient)) == 3
    for afterwards in seen:
        use(afterwards)
    tarry.wait_all()


def element(v, dtype):
    buffer = np.zeros(1, dtype)
    buffer[0] = v
    return buffer[0].real


def filled(v):
    buffer = np.zeros(1)
    buffer.fill(v)
    return buffer[0]


@pytest.mark.parametrize(
    "use",
    [
        lambda v: element(v, float),
        lambda v: element(v, complex),
        filled,
        np.float64,
        lambda v: np.fromiter([v], float)[0],
    ],
)
def test_an_element_of_numpys_takes_only_a_constant(use):
    def f(v, prepare):
        return v * use(prepare(v))

    with pytest.raises(TypeError, match="stop_gradient"):
        tarry.grad(f)(2.0, lambda v: v)
    assert float(tarry.grad(f)(2.0, tarry.stop_gradient)) == 2


def test_float_gives_a_constant_in_a_function_that_numpy_calls():
    def f(v):
        return v * np.frompyfunc(lambda k: k * float(v), 1, 1)(3)

    assert float(tarry.grad(f)(2.0)) == 6


def assigned(v):
    x = tarry.zeros(3)
    x[:] = [v, 1.0, v * v]
    return x


@pytest.mark.parametrize(
    ("use", "value", "slope"),
    [
        (lambda v: tarry.full((2, 3), v), 12, 6),
        (lambda v: tarry.full(3, v[None], dtype=tarry.float32), 6, 3),
        (lambda v: tarry.full_like(tarry.ones(3, dtype=tarry.float16), v), 6, 3),
        (lambda v: tarry.full_like([1, 2], v) * 1.0, 4, 0),
        (lambda v: tarry.asarray([[v, 1.0], [2, v * v]]), 9, 5),
        (lambda v: tarry.ones(2) * [v, v], 4, 2),
        (assigned, 7, 5),
        (lambda v: np.ones(3) * v, 6, 3),
        (lambda v: np.float64(3) - v, 1, -1),
        (np.sum, 2, 1),
        (copy.copy, 2, 1),
        (copy.deepcopy, 2, 1),
    ],
)
def test_other_ways_are_differentiated(use, value, slope):
    found = tarry.value_and_grad(lambda v: tarry.sum(use(v)))(2.0)
    assert tuple(map(float, found)) == (value, slope)


def test_reading_and_saving_give_constants(tmp_path):
    logged = []

    def f(x):
        first = x[0]
        assert (int(first), bool(first), hash(first), f"{first:.1f}") == (2, True, hash(2), "2.0")
        assert (str(x), repr(x)[:6]) == (str(tarry.stop_gradient(x)), "Array(")
        np.ones(2)[0] = float(first)
        assert np.asarray(x > 2).tolist() == [False, True]
        assert np.asarray(tarry.argmax(x)) == 1
        assert np.asarray(x.astype(tarry.int32)).tolist() == [2, 3]
        tarry.push(lambda: logged.append(np.asarray(x).tolist()), reads=[x])
        tarry.wait_all()
        tarry.save(tmp_path / "x.npy", x)
        saved = tarry.load(tmp_path / "x.npy") + pickle.loads(pickle.dumps(x))
        return tarry.sum(x * (saved + x.tolist() + float(first) + first.item()))

    assert tarry.grad(f)(tarry.asarray([2.0, 3.0])).tolist() == [10, 13]
    assert logged == [[2, 3]]


def test_a_task_may_copy_an_array_that_is_recorded_only_after_its_turn():
    buffer, gate, seen = tarry.ones(2), threading.Event(), []

    def f(x):
        tarry.push(lambda: gate.wait(), writes=[buffer])
        tarry.push(lambda copy: seen.append(copy.tolist()), reads=[buffer])
        buffer[:] = buffer * x
        gate.set()
        tarry.wait_all()
        return tarry.sum(buffer)

    assert float(tarry.grad(f)(3.0)) == 2
    assert seen == [[1, 1]]
