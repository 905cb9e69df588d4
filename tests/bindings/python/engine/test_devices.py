"""Devices. The gpu_ files get a process of their own, since CUDA does not survive a fork."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tarry
from gates import run

NO_TESTS_COLLECTED = 5


def test_everything_on_a_gpu():
    files = sorted(Path(__file__).parent.glob("gpu_*.py"))
    command = [sys.executable, "-m", "pytest", "--quiet", "-rs", "-p", "no:cacheprovider", *files]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    if result.returncode == NO_TESTS_COLLECTED:
        pytest.skip(re.findall(r"SKIPPED .*: (.*)", result.stdout)[0])
    assert result.returncode == 0, result.stdout + result.stderr


def test_cuda_is_loaded_only_on_request_and_its_absence_is_explained():
    result = run(r"""
        import os, pickle
        os.environ["TARRY_CUDA_LIBRARY"] = "/nowhere/libtarry-cuda.so"
        import tarry

        class Producer:
            def __dlpack_device__(self):
                return 2, 0

        x = tarry.ones(2, device="cpu")
        stored = b"ctarry._convert\nfrom_bytes\n(C\x01\x01(I1\ntctarry\nint8\nVcuda\ntR."
        print(tarry.devices(), tarry.__array_namespace_info__().devices())
        for call in (
            lambda: tarry.zeros(2, device="cuda"),
            lambda: x.to_device("cuda"),
            lambda: pickle.loads(stored),
            lambda: tarry.from_dlpack(Producer()),
            tarry.device_stats,
        ):
            try:
                call()
            except (ValueError, BufferError) as error:
                print("cannot load libtarry-cuda" in str(error))
    """)
    assert result.stdout == "['cpu'] ('cpu',)\n" + "True\n" * 5


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:16", "CPU", 0])
def test_an_unknown_device_is_named_in_the_error(device):
    for call in tarry.ones, tarry.asarray, tarry.ones_like, tarry.to_device:
        with pytest.raises(ValueError, match=repr(device)):
            call(1, device) if call is tarry.to_device else call(1, device=device)


def test_the_cpu_is_not_mentioned_in_a_pickle_or_a_repr():
    x = tarry.asarray([1, -2], dtype=tarry.int16, device="cpu")
    assert x.device == x[0].device == "cpu"
    assert x.to_device("cpu") is tarry.to_device(x, "cpu") is x
    assert x.__reduce__()[1] == (x.tobytes(), (2,), tarry.int16)
    assert b"cpu" not in pickle.dumps(x)
    assert "cpu" not in repr(x)


def test_what_needs_a_gpu_or_a_task_says_so():
    with pytest.raises(ValueError, match="for a GPU"):
        tarry.device_stats("cpu")
    x = tarry.ones(1)
    for call in tarry.task_stream, lambda: tarry.task_address(x):
        with pytest.raises(RuntimeError, match="only a pushed function"):
            call()
    tarry.push(tarry.task_stream, writes=[x])
    with pytest.raises(ValueError, match="no array on a GPU"):
        x.wait_to_read()
