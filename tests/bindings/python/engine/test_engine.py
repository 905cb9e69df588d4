"""Barriers, lazy allocation, await, statistics, traces and exception types."""

import asyncio
import json

import numpy as np
import pytest
import tarry
from gates import PATIENCE, Gate, forget_failures, run


@pytest.fixture(autouse=True)
def settled():
    forget_failures()
    yield
    tarry.wait_all(PATIENCE)


def test_a_writer_holds_up_both_barriers_and_the_timeout_names_it():
    x = tarry.ones(3)
    with Gate(writes=[x]):
        y = x + 1
        for wait in x.wait_to_read, x.wait_to_write, y.wait_to_read, tarry.wait_all:
            with pytest.raises(TimeoutError, match="gate"):
                wait(timeout=0)
        assert "gate" in tarry.dump()
    assert y.tolist() == [2, 2, 2]


def test_a_reader_holds_up_only_wait_to_write():
    x = tarry.ones(3)
    with Gate(reads=[x]):
        x.wait_to_read(0)
        with pytest.raises(TimeoutError):
            x.wait_to_write(0.001)
    x.wait_to_write()


@pytest.mark.parametrize("timeout", [-1, float("nan")])
def test_a_bad_timeout_is_refused(timeout):
    with pytest.raises(ValueError, match="timeout"):
        tarry.wait_all(timeout)


def test_only_a_write_allocates():
    x = tarry.zeros((100, 100))
    assert float(x.sum()) == 0 and not x.is_allocated
    source = tarry.ones((100, 100))
    with Gate(writes=[source]):
        x += source
        assert not x.is_allocated
    x.wait_to_read()
    assert x.is_allocated


def test_cancelling_marks_the_results_and_an_overwrite_clears_that():
    x = tarry.ones(3)
    with Gate(writes=[x]):
        y = x + 1
        y.cancel()
    with pytest.raises(tarry.CancelledError):
        y.wait_to_read()
    y[...] = 5
    assert y.tolist() == [5, 5, 5]


def test_await_leaves_the_loop_running():
    async def main():
        x = tarry.ones(2)
        with Gate(writes=[x]) as gate:
            y = x * 3
            asyncio.get_running_loop().call_soon(gate.open)
            assert await y is y
            y.wait_to_read(0)
        return [each.tolist() for each in await asyncio.gather(y + 1, y + 2)]

    assert asyncio.run(main()) == [[4, 4], [5, 5]]


def test_await_raises_the_failure():
    async def main():
        x = tarry.ones(2)
        tarry.push(lambda: 1 / 0, writes=[x])
        await (x + 1)

    with pytest.raises(ZeroDivisionError):
        asyncio.run(main())


def test_an_await_may_be_given_up_and_its_loop_closed():
    x = tarry.ones(2)

    async def main():
        await asyncio.wait_for(x, 0.001)

    with Gate(writes=[x]), pytest.raises(TimeoutError):
        asyncio.run(main())
    assert x.tolist() == [1, 1]


def test_stats_follow_memory():
    tarry.reset_peak()
    before = tarry.stats()
    assert set(before) == {
        *("live_bytes", "peak_bytes", "cached_bytes", "promised_bytes", "allocations"),
        *("cow_copied_bytes", "tasks_pending", "tasks_done", "idle_flushes", "plans_made"),
    }
    x = tarry.asarray(np.ones(1 << 20, np.uint8))
    tarry.wait_all()
    assert tarry.stats()["live_bytes"] == before["live_bytes"] + x.nbytes
    assert tarry.stats()["allocations"] == before["allocations"] + 1
    del x
    assert tarry.stats()["live_bytes"] == before["live_bytes"]
    assert tarry.stats()["peak_bytes"] >= before["live_bytes"] + (1 << 20)
    tarry.reset_peak()
    tarry.trim()
    assert tarry.stats()["peak_bytes"] == before["live_bytes"]
    assert tarry.stats()["cached_bytes"] == 0


def test_a_trace_names_ops_and_tasks(tmp_path):
    name = 'a "quoted"\nnäme'
    with tarry.trace(tmp_path / "trace.json"):
        x = tarry.ones((300, 300))
        tarry.push(lambda: None, reads=[x @ x], name=name)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {"matmul", name} <= {event.get("name") for event in events}


def test_an_explanation_is_printed_and_kept_as_text_and_as_a_graph(capsys):
    x = tarry.ones((512, 64), dtype=tarry.float32)
    tarry.wait_all()
    with tarry.explain() as plan:
        total = tarry.sum(x, axis=1)
    assert capsys.readouterr().out == plan.text
    assert "v2 = sum(v1): float32 (512,), stored" in plan.text
    assert plan.dot.startswith("digraph plan {") and "v1 -> v2;" in plan.dot
    assert total.tolist() == [64] * 512


def test_explanations_do_not_nest_and_an_exception_ends_one(capsys):
    with pytest.raises(ValueError, match="already explaining"), tarry.explain(), tarry.explain():
        pass
    with tarry.explain(show=False) as plan:
        pass
    assert plan.text == capsys.readouterr().out == ""


def test_an_exception_ends_the_trace(tmp_path):
    for _ in range(2):
        with pytest.raises(KeyError), tarry.trace(tmp_path / "trace.json"):
            raise KeyError
        assert "traceEvents" in json.loads((tmp_path / "trace.json").read_text())
    with pytest.raises(FileNotFoundError), tarry.trace(tmp_path / "no" / "trace.json"):
        pass


@pytest.mark.parametrize(
    ("call", "kind", "text"),
    [
        (lambda x: x @ x, ValueError, r"matmul.*\(3, 4\)"),
        (lambda x: x[3], IndexError, "3"),
        (lambda x: x.sum(2), tarry.AxisError, "2"),
        (lambda x: x & x, TypeError, "float64"),
        (lambda x: x.astype(tarry.int8) + 300, OverflowError, "300"),
        (lambda x: tarry.load("missing.npy"), FileNotFoundError, "missing.npy"),
        (lambda x: tarry.load(__file__), ValueError, "not npy"),
        (lambda x: tarry.configure(workers=1), RuntimeError, "has started"),
    ],
)
def test_errors_have_the_usual_types(call, kind, text):
    with pytest.raises(kind, match=text):
        call(tarry.ones((3, 4)))


def test_the_memory_limit_gives_a_memory_error_and_the_engine_goes_on():
    run("""
        import tarry
        tarry.configure(workers=1, memory_limit=1 << 20)
        assert tarry.info()["workers"] == 1
        try:
            tarry.arange(1 << 20).wait_to_read()
        except MemoryError:
            assert tarry.arange(3).tolist() == [0, 1, 2]
        else:
            raise SystemExit("no error")
    """)
