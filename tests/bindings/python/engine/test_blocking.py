"""Each call that blocks lets other threads run, and ends on Ctrl-C."""

import os
import pickle
import signal

import numpy as np
import pytest
import tarry
from gates import PATIENCE, Gate, forget_failures, once_blocked


def leave_a_trace(x, path):
    with tarry.trace(path):
        pass


def run_ahead(x, path):
    """Each result is promised 1 MiB, so back-pressure starts long before the end."""
    for _ in range(400):
        x + 1
        assert tarry.stats()["promised_bytes"] < 300 << 20


# None of them releases the GIL before it gets to its wait.
WAITS = {
    "wait_to_read": lambda x, path: x.wait_to_read(),
    "wait_to_write": lambda x, path: x.wait_to_write(timeout=PATIENCE),
    "wait_all": lambda x, path: tarry.wait_all(),
    "tolist": lambda x, path: x.tolist(),
    "float": lambda x, path: float(x[0]),
    "repr": lambda x, path: repr(x),
    "pickle": lambda x, path: pickle.dumps(x),
    "numpy": lambda x, path: np.asarray(x),
    "dlpack": lambda x, path: np.from_dlpack(x),
    "nonzero": lambda x, path: tarry.nonzero(x),
    "mask": lambda x, path: x[x > 0],
    "save flat": lambda x, path: tarry.save(path, {"x": x}),
    "save tree": lambda x, path: tarry.save(path, [x]),
    "trace": leave_a_trace,
    "back-pressure": run_ahead,
}


@pytest.fixture
def x():
    forget_failures()
    yield tarry.ones(1 << 17)
    tarry.wait_all(PATIENCE)


@pytest.fixture(autouse=True)
def default_handler():
    """A shell starts a background job with SIGINT ignored."""
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, former)


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize("name", WAITS)
def test_a_wait_releases_the_gil(name, x, tmp_path):
    path = str(tmp_path / "x.npz")
    with Gate(writes=[x]) as gate, once_blocked(gate.open):
        WAITS[name](x, path)
        assert gate.opened.is_set()


@pytest.mark.parametrize("name", WAITS)
def test_ctrl_c_ends_a_wait_and_the_work_goes_on(name, x, tmp_path):
    path = str(tmp_path / "x.npz")
    with Gate(writes=[x]):
        y = x + 1
        with pytest.raises(KeyboardInterrupt), once_blocked(press_ctrl_c):
            WAITS[name](x, path)
        with pytest.raises(TimeoutError):
            y.wait_to_read(0)
    assert float(y[0]) == 2


def test_ctrl_c_ends_the_wait_for_room_of_work_that_an_op_can_do_without(x):
    indices, narrow = tarry.asarray([1, 2]), tarry.ones(x.shape, dtype="float32")

    def interrupt(call):
        with pytest.raises(KeyboardInterrupt), once_blocked(press_ctrl_c):
            call()

    def with_a_full_queue(w):
        with Gate(writes=[x]):
            interrupt(lambda: run_ahead(x, None))
            interrupt(lambda: indices.astype("int32"))  # a copy of host data
            interrupt(lambda: tarry.exp(w, out=narrow))  # the tape keeps the unrounded result
        return tarry.sum(w)

    tarry.grad(with_a_full_queue)(tarry.ones(x.shape))


def test_a_copy_within_host_data_loses_no_write_that_comes_while_it_waits(x):
    counts = tarry.asarray([1, 2])
    with Gate(writes=[x]) as gate:
        with pytest.raises(KeyboardInterrupt), once_blocked(press_ctrl_c):
            run_ahead(x, None)
        signal.signal(signal.SIGINT, lambda *_: (gate.open(), tarry.add(counts, 10, out=counts)))
        with once_blocked(press_ctrl_c):
            counts[...] = counts[::-1]
    assert counts.tolist() == [12, 11]


def test_ctrl_c_ends_a_load_that_waits_for_a_save(x, tmp_path):
    path = str(tmp_path / "x.npy")
    with Gate(writes=[x]):
        for call in lambda: tarry.save(path, x), lambda: tarry.load(path):
            with pytest.raises(KeyboardInterrupt), once_blocked(press_ctrl_c):
                call()
    assert tarry.load(path).shape == x.shape


def test_a_handler_that_returns_runs_during_the_wait_and_does_not_end_it(x):
    with Gate(writes=[x]) as gate:
        signal.signal(signal.SIGINT, lambda *_: gate.open())
        with once_blocked(press_ctrl_c):
            x.wait_to_read(PATIENCE / 2)
        assert gate.opened.is_set()
