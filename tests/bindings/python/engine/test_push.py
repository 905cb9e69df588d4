"""Python functions as tasks, on one thread and many, and what they leave behind."""

import gc
import sys
import threading
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tarry
from gates import PATIENCE, Gate, forget_failures


@pytest.fixture(autouse=True)
def settled():
    forget_failures()
    yield
    tarry.wait_all(PATIENCE)


def live_bytes():
    tarry.wait_all()
    gc.collect()
    return tarry.stats()["live_bytes"]


def test_tasks_run_in_order_on_a_worker():
    x, seen = tarry.zeros(1), []
    with Gate(writes=[x]):
        for i in range(50):
            tarry.push(lambda i=i: seen.append((i, threading.get_ident())), writes=[x])
        assert not seen
    x.wait_to_read()
    assert [i for i, _ in seen] == list(range(50))
    assert threading.get_ident() not in dict(seen).values()


def test_a_task_sees_the_values_of_its_turn():
    x, seen = tarry.ones(2), []
    with Gate(writes=[x]):
        x += 1
        tarry.push(lambda: seen.append(x.tolist()), reads=[x])
        x += 1
    tarry.wait_all()
    assert seen == [[2, 2]]


def test_arguments_are_the_reads_and_then_the_writes():
    def add(source, target):
        assert not source.flags.writeable
        target += source

    x, y = tarry.arange(3), tarry.ones((3, 2), dtype=tarry.int64)
    tarry.push(add, reads=[x], writes=[y[::-1, 0]])
    assert y.tolist() == [[3, 1], [2, 1], [1, 1]]


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (2, 3)])
def test_an_argument_of_any_shape_is_written_back(shape):
    x = tarry.zeros(shape)
    tarry.push(lambda copy: copy.fill(7), writes=[x])
    np.testing.assert_array_equal(np.asarray(x), np.full(shape, 7.0), strict=True)


def test_a_task_may_push():
    x = tarry.zeros(())
    tarry.push(lambda: tarry.add(x, 1, out=x), writes=[x])
    tarry.wait_all()
    assert float(x) == 1


@pytest.mark.parametrize("wait", [tarry.Array.wait_to_read, float, lambda x: tarry.wait_all()])
def test_a_wait_inside_a_task_is_refused(wait):
    other = tarry.ones(())
    tarry.push(lambda: wait(other))
    with pytest.raises(RuntimeError, match="task"):
        tarry.wait_all()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tarry.push(3),
        lambda x: tarry.push(print, reads=x),
        lambda x: tarry.push(print, writes=[x, np.ones(2)]),
    ],
)
def test_bad_arguments_fail_at_the_call(call):
    with pytest.raises(TypeError):
        call(tarry.ones(2))


class Particular(Exception):
    def __init__(self, *, code):
        super().__init__(f"code {code}")
        self.code = code


def test_an_exception_comes_back_at_every_wait_until_an_overwrite():
    original = Particular(code=7)

    def fail():
        raise original

    x, ran = tarry.ones(2), []
    tarry.push(fail, writes=[x])
    tarry.push(lambda: ran.append(True), reads=[x])
    y = x + 1
    with pytest.raises(Particular) as first:
        y.wait_to_read()
    assert first.value is original
    assert traceback.extract_tb(first.tb)[-1].name == "fail"
    for wait in x.wait_to_write, x.tolist:
        with pytest.raises(Particular, match="code 7") as later:
            wait()
        assert later.value.code == 7
    x[...] = 3
    assert x.tolist() == [3, 3] and not ran


def test_wait_all_raises_each_lost_exception_once():
    tarry.push(lambda: {}["first"])
    tarry.push(lambda: sys.exit(3))
    with pytest.raises(KeyError):
        tarry.wait_all()
    with pytest.raises(SystemExit):
        tarry.wait_all()
    tarry.wait_all()


def test_a_failure_leaks_neither_its_array_nor_the_frames():
    def fail_and_catch():
        x = tarry.arange(1000)
        tarry.push(lambda copy: 1 / 0, writes=[x])
        for _ in range(2):
            with pytest.raises(ZeroDivisionError):
                x.wait_to_read()
        return weakref.ref(x)

    before = live_bytes()
    reference = fail_and_catch()
    assert live_bytes() == before
    assert reference() is None


def test_a_function_is_released_whether_it_runs_or_not():
    def function():
        pass

    x, y = tarry.ones(1), tarry.ones(1)
    before = sys.getrefcount(function)
    with Gate(writes=[x]):
        tarry.push(function, writes=[x])
        tarry.push(function, reads=[x], writes=[y])
        y.cancel()
        with pytest.raises(TypeError):
            tarry.push(function, reads=[None])
    forget_failures()
    assert sys.getrefcount(function) == before


def test_calls_leak_no_references_objects_or_bytes(tmp_path):
    x, items = tarry.ones((2, 2)), [1.0, 2.0]

    def work():
        tarry.concat([x + items, x.T * 2.5, *tarry.unstack(x[None])]).tolist()
        repr(tarry.clone({"x": [x]})), tarry.nonzero(x), tarry.stats()
        tarry.from_dlpack(np.from_dlpack(x)), x.__dlpack__()
        tarry.load(tmp_path / "tree.npz"), tarry.load_metadata(tmp_path / "tree.npz")
        tarry.push(lambda copy: None, reads=[x])
        for bad in lambda: x @ [items], lambda: x.reshape(3), lambda: tarry.add(x, ["a"]):
            with pytest.raises((ValueError, TypeError)):
                bad()

    def counts_after_work():
        for _ in range(100):
            work()
        watched = x, items, tarry.Array, tarry.float64
        return [live_bytes(), *map(sys.getrefcount, watched)], sys.getallocatedblocks()

    tarry.save(tmp_path / "tree.npz", {"a": [x, "text", 1000]})
    counts, blocks = counts_after_work()
    later_counts, later_blocks = counts_after_work()
    assert later_counts == counts
    assert later_blocks - blocks < 100  # a leak would cost at least one for each round


def test_threads_share_arrays():
    total = tarry.zeros(1000, dtype=tarry.int64)

    def add_one(copy):
        copy += 1

    def work(step):
        for i in range(1, 51):
            tarry.add(total, step, out=total)
            tarry.push(add_one, writes=[total])
            seen = np.asarray(total)
            assert seen.min() == seen.max() >= i * (step + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert total.tolist() == [50 * (1 + 2 + 3 + 4)] * 1000


def test_copies_overlap_as_their_arrays_do():
    def update(column, whole, backwards):
        column += 1
        whole *= 2
        backwards[0, 0] += 10

    x = tarry.zeros((2, 2))
    tarry.push(update, writes=[x[:, 0], x, x[::-1, ::-1]])
    assert x.tolist() == [[2, 0], [2, 10]]


def test_a_function_that_a_call_would_not_run_is_refused():
    async def coroutine():
        pass

    def generator():
        yield

    for fn in coroutine, generator:
        with pytest.raises(TypeError, match="does not run"):
            tarry.push(fn)


def test_failures_that_nobody_waits_for_keep_few_arrays():
    kept, references = tarry.zeros(1), []
    tarry.push(lambda copy: 1 / 0, writes=[kept])
    for _ in range(300):
        x = tarry.zeros(1)
        tarry.push(lambda copy: 1 / 0, writes=[x])
        references.append(weakref.ref(x))
    del x
    forget_failures()
    gc.collect()
    assert sum(reference() is not None for reference in references) <= 64
    with pytest.raises(ZeroDivisionError) as caught:
        kept.wait_to_read()
    assert "1 / 0" in "".join(traceback.format_exception(caught.value))
