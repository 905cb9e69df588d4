"""Making, moving, indexing and reading arrays on a GPU."""

import asyncio
import copy
import pickle

import numpy as np
import pytest
import tarry
from driver import UPLOADS, call, held, holding, needs_stand_in, on_gpu
from gates import run

BOTH = "on cpu.* on cuda|on cuda.* on cpu"
TABLE = np.arange(12, dtype=np.float32).reshape(3, 4)

CREATIONS = {
    "arange": lambda **on: tarry.arange(3, **on),
    "asarray": lambda **on: tarry.asarray([[1, 2], np.array([3, 4])], **on),
    "astype": lambda **on: tarry.astype(tarry.ones(2), tarry.float64, copy=False, **on),
    "buffer": lambda **on: tarry.asarray(TABLE.T, **on),
    "empty": lambda **on: tarry.empty((2, 0), **on),
    "empty_like": lambda **on: tarry.empty_like([], **on),
    "eye": lambda **on: tarry.eye(2, **on),
    "from_dlpack": lambda **on: tarry.from_dlpack(TABLE, **on),
    "full": lambda **on: tarry.full(2, 7.0, **on),
    "full_like": lambda **on: tarry.full_like(tarry.ones(2), 7, **on),
    "integers": lambda **on: tarry.integers(tarry.Generator(1), 5, 0, 9, **on),
    "linspace": lambda **on: tarry.linspace(0, 1, 3, **on),
    "normal": lambda **on: tarry.normal(tarry.Generator(1), 5, **on),
    "number": lambda **on: tarry.asarray(True, **on),
    "ones": lambda **on: tarry.ones(2, **on),
    "ones_like": lambda **on: tarry.ones_like(np.zeros(2), **on),
    "permutation": lambda **on: tarry.permutation(tarry.Generator(1), 5, **on),
    "uniform": lambda **on: tarry.uniform(tarry.Generator(1), 5, **on),
    "zeros": lambda **on: tarry.zeros(2, **on),
    "zeros_like": lambda **on: tarry.zeros_like(tarry.ones(2), dtype=tarry.int8, **on),
}


@pytest.mark.parametrize("name", CREATIONS)
def test_a_creation_goes_to_its_device_and_the_next_to_the_cpu(name):
    made, expected = CREATIONS[name](device="cuda:0"), CREATIONS[name]()
    assert (made.device, expected.device) == ("cuda", "cpu")
    np.testing.assert_allclose(np.asarray(made), np.asarray(expected), atol=1e-5, strict=True)


@pytest.mark.parametrize("name", ["empty_like", "ones_like", "zeros_like", "asarray"])
def test_a_likeness_is_beside_its_input_unless_told(name):
    x, function = on_gpu([1, 2]), getattr(tarry, name)
    assert (function(x).device, function(x, device="cpu").device) == ("cuda", "cpu")


def test_devices_are_listed_and_counted():
    assert tarry.devices()[:2] == ["cpu", "cuda"]
    assert tarry.__array_namespace_info__().devices() == tuple(tarry.devices())
    tarry.wait_all()
    before, x = tarry.device_stats(), on_gpu([1, 2])
    assert held(x) == [1, 2]
    after = tarry.device_stats("cuda:0")
    assert [after[key] - before[key] for key in ("uploaded_bytes", "downloaded_bytes")] == [8, 8]
    with pytest.raises(ValueError, match="CUDA finds"):
        x.to_device("cuda:15")


def test_a_move_is_a_copy_unless_the_array_is_there():
    x = on_gpu([1, 2])
    assert x.to_device("cuda:0") is tarry.asarray(x, device="cuda", copy=False) is x
    back = x.to_device("cpu")
    back[0] = 5
    assert (back.device, back.tolist(), held(x)) == ("cpu", [5, 2], [1, 2])
    assert tarry.asarray(x, device="cuda", copy=True) is not x
    for source in back, TABLE:
        with pytest.raises(ValueError, match="from cpu to cuda"):
            tarry.asarray(source, device="cuda", copy=False)
    with pytest.raises(ValueError, match="cuda, but out is on cpu"):
        tarry.uniform(tarry.Generator(1), 2, device="cuda", out=back)


@needs_stand_in
def test_two_gpus_do_not_mix():
    x = on_gpu([1, 2])
    other = x.to_device("cuda:1")
    assert (other.device, other.__dlpack_device__(), other.tolist()) == ("cuda:1", (2, 1), [1, 2])
    with pytest.raises(ValueError, match="cuda:1"):
        x + other


def test_numbers_and_lists_go_with_any_device_but_arrays_do_not():
    x = on_gpu([1, 2], tarry.float64)
    assert held(x + 1) == held(np.float64(1) + x) == held(x + tarry.ones(3)[0]) == [2, 3]
    assert held([1.0, 1.0] + x) == held(tarry.add(x, (1.0, 1.0))) == [2, 3]  # noqa: RUF005
    assert held(tarry.add([1.0, 1.0], [1.0, 2.0], out=tarry.empty_like(x))) == [2, 3]
    assert held(tarry.asarray([x[1], 3.0])) == [2, 3]
    assert held(tarry.clip([0.0, 5.0], x)) == [1, 5]
    assert 2 in x
    for host in np.ones(2), tarry.ones(2):
        for mix in x.__add__, x.__iadd__, lambda y: y + x, lambda y: x.__setitem__(..., y):
            with pytest.raises(ValueError, match=BOTH):
                mix(host)


ROWS = [True, False, True]
KEYS = [1, (1, 2), (slice(None), slice(None, None, -2)), [2, 0], range(2), np.array([2, 0])]
KEYS += [ROWS, TABLE > 6, (slice(None), [3, 1]), ([0, 1], [3, 1]), (ROWS, 1), []]


@pytest.mark.parametrize("device", [None, "cpu", "cuda"])
@pytest.mark.parametrize("key", KEYS, ids=str)
def test_indices_may_be_anywhere(key, device):
    def placed(item):
        is_array = device and isinstance(item, (list, np.ndarray)) and len(item)
        return tarry.asarray(item, device=device) if is_array else item

    ours = tuple(map(placed, key)) if isinstance(key, tuple) else placed(key)
    x, expected = on_gpu(TABLE), TABLE.copy()
    assert held(x[ours]) == expected[key].tolist()
    for value in -1, (expected[key] * 2).tolist():
        x[ours] = expected[key] = value if np.size(value) else 0
        assert held(x) == expected.tolist()


def test_bad_indices_are_refused():
    with pytest.raises(IndexError):
        on_gpu([1, 2])[[2]].wait_to_read()
    with pytest.raises(ValueError, match=BOTH):
        tarry.ones(2)[on_gpu([0], tarry.int64)]


def test_elements_are_read_in_every_way():
    x = on_gpu([1, 0])
    assert [(each.device, each.item()) for each in x] == [("cuda", 1), ("cuda", 0)]
    assert (float(x[0]), int(x[0]), bool(x[1]), f"{x[0]:.1f}") == (1, 1, False, "1.0")
    assert "ab"[on_gpu(1, tarry.int64)] == "b"
    assert x.tobytes() == np.float32([1, 0]).tobytes()
    assert (str(x), repr(x)) == ("[1. 0.]", "Array([1., 0.], dtype=float32, device='cuda')")


def test_numpy_gets_copies():
    x = on_gpu(TABLE)
    np.testing.assert_array_equal(np.asarray(x.T), TABLE.T, strict=True)
    np.testing.assert_array_equal(np.sqrt(x), np.sqrt(TABLE), strict=True)
    np.testing.assert_array_equal(np.concatenate([x, TABLE]), np.tile(TABLE, (2, 1)))
    with pytest.raises(ValueError, match="on cuda"):
        np.asarray(x, copy=False)
    with pytest.raises(TypeError):
        memoryview(x)


def test_copies_and_pickles_stay_on_the_device():
    x = on_gpu([1, 2])
    copies = [copy.copy(x), x.copy(), pickle.loads(pickle.dumps(x))]
    whole, part = copy.deepcopy([x, x[1:]])
    x[0] = part[0] = 5
    assert list(map(held, [*copies, whole])) == [[1, 2], [1, 2], [1, 2], [1, 5]]


@needs_stand_in
def test_an_await_lasts_until_the_gpu_is_done():
    async def main():
        with holding(UPLOADS):
            waiting = asyncio.ensure_future(on_gpu([1, 2]))
            await tarry.ones(1)
            assert not waiting.done()
        return await waiting

    assert held(asyncio.run(main())) == [1, 2]


def test_a_pushed_function_gets_copies_that_overlap_as_its_arrays_do():
    def work(host, other, first, last):
        first += other
        last += host

    x = on_gpu([1, 2, 3])
    tarry.push(work, [tarry.full(2, 100.0), on_gpu([10, 20])], [x[:2], x[1:]])
    assert held(x) == [11, 122, 103]


def test_a_pushed_function_can_enqueue_its_own_work():
    def enqueue():
        to, source = tarry.task_address(y[1:]), tarry.task_address(x)
        call("cuMemcpyDtoDAsync_v2", to, source, x.nbytes, tarry.task_stream())

    with holding(UPLOADS):
        x, y = on_gpu([1, 2]), tarry.zeros(3, dtype=tarry.float32, device="cuda")
        tarry.push(enqueue, [x], [y])
        x[...] = 0
    assert held(y) == [0, 1, 2]


def test_cuda_is_loaded_on_request_and_refused_after_a_fork():
    result = run("""
        import os, tarry
        from engine import driver

        (tarry.ones(2) + 1).to_device("cpu").wait_to_read()
        print("libtarry-cuda" in open("/proc/self/maps").read())
        x = driver.on_gpu([1, 2])
        shared = x.__dlpack__()
        print(x.tolist(), flush=True)
        if os.fork() == 0:
            del shared
            try:
                driver.on_gpu([1, 2])
            except RuntimeError as error:
                print("before a fork" in str(error))
        else:
            print(os.wait()[1])
    """)
    assert result.stdout == "False\n[1.0, 2.0]\nTrue\n0\n"


def test_complex_arrays_work_there(tmp_path):
    values = TABLE + 1j * TABLE[::-1]
    z = tarry.asarray(values, device="cuda")
    z.imag[0] = 2
    z[1, 1] = 5j
    values.imag[0], values[1, 1] = 2, 5j
    tarry.save(tmp_path / "z.npy", z.T)
    loaded = tarry.load(tmp_path / "z.npy", device="cuda")
    for result in z @ loaded * 2j, pickle.loads(pickle.dumps(z)) @ tarry.from_dlpack(loaded) * 2j:
        assert (result.device, result.tolist()) == ("cuda", (values @ values.T * 2j).tolist())
    gradient = tarry.grad(lambda w: tarry.sum(w.real * w.imag))(z)
    assert (gradient.device, gradient.tolist()) == ("cuda", (1j * values.conj()).tolist())
