"""Signal handlers, child programs and floating-point modes of the host."""

import ctypes
import platform
import signal
import subprocess
import sys
import threading

import numpy
import pytest
import tarry
from gates import PATIENCE, Gate, once_blocked

WAITS = {
    "read": lambda x, path: x.tolist(),
    "print": lambda x, path: str(x),
    "export": lambda x, path: numpy.from_dlpack(x),
    "barrier": lambda x, path: x.wait_to_write(),
    "all": lambda x, path: tarry.wait_all(),
    "op": lambda x, path: tarry.nonzero(x),
    "save": lambda x, path: tarry.save(path, x),
    "recover": lambda x, path: tarry.recover(x),
    "room": lambda x, path: [tarry.concat([tarry.broadcast_to(x, (2**25, 2))]), x + 1],
}


@pytest.mark.parametrize("wait", WAITS)
def test_a_signal_handler_may_write_and_save_during_any_wait(wait, tmp_path):
    x, path, main = tarry.ones(2), tmp_path / "x.npy", threading.get_ident()

    def checkpoint(*_):
        gate.open()
        x[...] = x * 3
        tarry.save(path, x)

    def send():
        signal.pthread_kill(main, signal.SIGUSR1)

    former = signal.signal(signal.SIGUSR1, checkpoint)
    try:
        with Gate(writes=[x]) as gate, once_blocked(send):
            WAITS[wait](x, path)
    finally:
        signal.signal(signal.SIGUSR1, former)
    assert tarry.load(path).tolist() == [3, 3]


def test_a_program_that_a_task_starts_takes_signals_and_the_worker_does_not():
    seen = []

    def look():
        seen.append(signal.SIGTERM in signal.pthread_sigmask(signal.SIG_BLOCK, []))

    def start_and_stop():
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
            child.terminate()
            seen.append(child.wait(PATIENCE))

    order = tarry.ones(1)
    for function in start_and_stop, *[look] * 4:
        tarry.push(function, writes=[order])
    order.wait_to_read()
    assert seen == [-signal.SIGTERM, True, True, True, True]


@pytest.fixture
def odd_floats():
    """Rounds down, and on x86-64 and arm64 flushes subnormal numbers."""
    libm, former, odd = ctypes.CDLL("libm.so.6"), (ctypes.c_uint * 16)(), (ctypes.c_uint * 16)()
    libm.fegetenv(former)
    libm.fegetenv(odd)
    if platform.machine() == "x86_64":
        odd[7] |= 0x8040 | 0x2000
    else:
        odd[0] |= 1 << 24 | 2 << 22
    libm.fesetenv(odd)
    yield
    libm.fesetenv(former)


@pytest.mark.parametrize(("number", "bits"), [(1 / 3, 0x3EAAAAAB), (1e-40, 0x116C2)])
def test_numbers_go_in_and_out_whatever_the_hosts_modes(number, bits, request):
    exact = float(numpy.uint32(bits).view("float32"))
    request.getfixturevalue("odd_floats")
    for x in tarry.asarray([number], dtype="float32"), tarry.ones(1, dtype="float32") * number:
        assert x.tobytes() == bits.to_bytes(4, sys.byteorder)
        assert (x.item(), x.tolist()) == (exact, [exact])
