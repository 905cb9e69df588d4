"""How LAPACK is found and shared, each time in a process of its own."""

import ctypes.util
import importlib.util
from pathlib import Path

import pytest
from gates import run

needs_openblas = pytest.mark.skipif(
    not importlib.util.find_spec("scipy_openblas32"), reason="it needs scipy-openblas32"
)
SYSTEM = ctypes.util.find_library("lapack")
REFERENCE = next(Path("/usr/lib").glob("*/lapack/liblapack.so.3"), None)


@pytest.mark.parametrize(
    ("name", "cause"), [("libnothing.so", "No such file"), ("libm.so.6", "lacks LAPACK's routines")]
)
def test_a_library_that_will_not_do_fails_the_call(name, cause, monkeypatch):
    monkeypatch.setenv("TARRY_LAPACK", name)
    result = run("""
        import tarry

        print(float(tarry.linalg.trace(tarry.eye(2))))
        try:
            tarry.linalg.det(tarry.eye(2))
        except ValueError as error:
            print(error)
    """)
    assert result.stdout.startswith(f"2.0\nlinalg_det: cannot use '{name}' as LAPACK")
    assert cause in result.stdout


@needs_openblas
def test_openblas_is_loaded_at_first_use_and_leaves_no_trace():
    result = run("""
        import ctypes, sys, tarry

        def is_loaded():
            return "scipy_openblas32/" in open("/proc/self/maps").read()

        host = ctypes.CDLL(None)
        print(is_loaded(), float(tarry.linalg.det(tarry.eye(2))), is_loaded())
        print(hasattr(host, "scipy_dgesv_"), "numpy" in sys.modules)
        print(host.getenv(b"OPENBLAS_THREAD_TIMEOUT"))
    """)
    assert result.stdout.split() == ["False", "1.0", "True", "False", "False", "0"]


@needs_openblas
def test_a_library_that_the_host_has_loaded_keeps_its_threads():
    result = run("""
        import scipy_openblas32, tarry

        scipy_openblas32.dll.scipy_openblas_set_num_threads(3)
        tarry.linalg.det(tarry.eye(2)).wait_to_read()
        print(scipy_openblas32.dll.scipy_openblas_get_num_threads())
    """)
    assert result.stdout == "3\n"


@pytest.mark.parametrize("library", ["", SYSTEM, REFERENCE], ids=["default", "system", "reference"])
def test_bits_stay_the_same_across_workers_forks_and_other_ops(library, monkeypatch):
    if library is None:
        pytest.skip("that LAPACK is not installed")
    monkeypatch.setenv("TARRY_LAPACK", str(library))
    result = run("""
        import os, sys, zlib, tarry

        def start(workers):
            tarry.configure(workers=workers)
            shapes = [(99, 4, 4), (4, 100, 100), (370, 370)] * 2
            inputs = [tarry.normal(tarry.Generator(1), shape) for shape in shapes]
            return [f(x) for x in inputs for f in (tarry.linalg.inv, tarry.linalg.det)]

        def digest(results):
            return zlib.crc32(repr([x.reshape(-1)[::37].tolist() for x in results]).encode())

        results = start(4)
        results[0].wait_to_read()
        if os.fork() == 0:
            print(digest(start(1)))
            sys.exit()
        print(os.wait()[1], digest(results))
        pending = [tarry.linalg.inv(results[4]) for _ in range(99)]
    """)
    child, status, parent = result.stdout.split()
    assert (child, status, result.stderr) == (parent, "0", "")
