"""Sharing memory with NumPy, and with PyTorch where it is installed."""

import ctypes
import gc
import threading
import weakref

import numpy as np
import onnx.parser
import pytest
import tarry
from gates import PATIENCE, Gate, forget_failures, once_blocked, run

DTYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "float16", "float32", "float64"]


@pytest.mark.parametrize(
    "dtype", [*DTYPES, "uint16", "uint32", "uint64", "complex64", "complex128"]
)
def test_views_cross_both_ways_without_a_copy(dtype):
    base = np.arange(24).astype(dtype).reshape(4, 6)
    for view in base, base.T, base[::-1, 1::2], base[1, 2, ...]:
        back = np.from_dlpack(tarry.from_dlpack(view))
        np.testing.assert_array_equal(back, view, strict=True)
        assert np.shares_memory(back, base)


def test_an_export_sees_writes_and_outlives_its_array():
    x = tarry.zeros(3)
    shared, copied = np.from_dlpack(x), np.asarray(x)
    x += 2
    shared[0] = 5
    assert x.tolist() == [5, 2, 2]
    del x
    assert (shared.tolist(), copied.tolist()) == ([5, 2, 2], [0, 0, 0])


def test_copies_and_clones_do_not_follow_the_foreign_memory():
    source = np.ones(3)
    shared = tarry.from_dlpack(source)
    others = tarry.asarray(source), tarry.from_dlpack(source, copy=True), tarry.clone(shared)
    source[:] = 2
    assert shared.tolist() == [2, 2, 2]
    assert [each.tolist() for each in others] == [[1, 1, 1]] * 3


def test_read_only_memory_stays_so():
    source = np.ones(3)
    source.flags.writeable = False
    x = tarry.from_dlpack(source)
    with pytest.raises(ValueError):
        x += 1
    assert not np.from_dlpack(x).flags.writeable


def test_an_import_lives_until_queued_work_is_done_with_it():
    source, x, freed = np.ones(3), tarry.ones(3), threading.Event()
    weakref.finalize(source, freed.set)
    with Gate(writes=[x]):
        y = x + tarry.from_dlpack(source, asynchronous=True)
        del source
        gc.collect()
        assert not freed.is_set()
    assert y.tolist() == [2, 2, 2]
    assert freed.wait(PATIENCE)


def test_a_refused_import_is_not_kept():
    source = np.ones((1,) * 33)
    reference = weakref.ref(source)
    with pytest.raises(BufferError):
        tarry.from_dlpack(source)
    del source
    assert reference() is None


def imported():
    memory = np.arange(4.0)
    return memory, tarry.from_dlpack(memory)


def exported():
    x = tarry.arange(4.0)
    return np.from_dlpack(x[::-1])[::-1], x


def pushed(x, zeros):
    tarry.push(lambda source, target: np.copyto(target, source), reads=[x], writes=[zeros])
    return zeros


def differentiated(x, zeros):
    return tarry.grad(lambda w: tarry.sum(w * x))(zeros)


READERS = {
    "an op": lambda x, zeros: x + zeros,
    "a view": lambda x, zeros: (x[::-1] + zeros)[::-1],
    "a product": lambda x, zeros: (tarry.eye(4) + zeros) @ x,
    "a list": lambda x, zeros: tarry.asarray([x, zeros]).sum(0),
    "a pushed function": pushed,
    "a gradient": differentiated,
}


@pytest.mark.parametrize("share", [imported, exported])
@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_memory_can_be_refilled_once_a_call_has_returned(share, read):
    (memory, x), zeros = share(), tarry.zeros(4)
    with Gate(writes=[zeros]) as gate, once_blocked(gate.open):
        result = read(x, zeros)
        memory[:] = -1
    assert result.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("share", [imported, exported])
def test_a_write_has_landed_when_its_call_returns(share):
    (memory, x), ones = share(), tarry.ones(2)
    with Gate(writes=[ones]) as gate, once_blocked(gate.open):
        x[::2] += ones
        assert memory.tolist() == [1, 1, 3, 3]


def test_clones_saves_and_graph_runs_have_the_values_of_their_call(tmp_path):
    model = '<ir_version: 9, opset_import: ["": 18]> g (double[n] x) => (double[n] y, double[n] z)'
    onnx.save(onnx.parser.parse_model(model + "{ y = Neg(x) z = Identity(x) }"), tmp_path / "m")
    graph, memory = tarry.load_onnx(tmp_path / "m"), np.empty(1 << 18)
    x, results = tarry.from_dlpack(memory), []
    for value in range(8):
        memory[:] = value
        results.append((tarry.clone(x), tarry.clone({"x": x})["x"], *graph.run({"x": x}).values()))
        tarry.save(tmp_path / f"{value}.npy", x[-2:])
    for value, arrays in enumerate(results):
        assert [np.unique(each).tolist() for each in arrays] == [
            [value],
            [value],
            [-value],
            [value],
        ]
        assert np.load(tmp_path / f"{value}.npy").tolist() == [value] * 2


def test_two_imports_of_one_buffer_act_as_two_views():
    memory, ones = np.zeros(1 << 14), tarry.ones(1 << 14)
    first, second = tarry.from_dlpack(memory), tarry.from_dlpack(memory[::-1])
    with Gate(writes=[ones]) as gate, once_blocked(gate.open):
        first += tarry.cumulative_sum(ones)
        first += second
    assert np.unique(memory).tolist() == [len(memory) + 1]


def test_a_write_that_fails_raises_at_its_call():
    (memory, x), spoiled = imported(), tarry.ones(4)
    tarry.push(lambda: 1 / 0, writes=[spoiled])
    with pytest.raises(ZeroDivisionError):
        x += spoiled
    assert memory.tolist() == [0, 1, 2, 3]
    forget_failures()


@pytest.mark.parametrize(
    "use", [tarry.negative, tarry.clone, lambda x: x.__iadd__(1), lambda x: tarry.push(print, [x])]
)
def test_a_task_is_refused_work_that_it_could_not_wait_for(use):
    (memory, x), done = imported(), tarry.zeros(1)
    tarry.push(lambda: use(x), writes=[done])
    with pytest.raises(RuntimeError, match="DLPack"):
        done.wait_to_read()
    tarry.wait_all()
    assert memory.tolist() == [0, 1, 2, 3]


def test_ctrl_c_ends_the_wait_of_an_op():
    result = run("""
        import os, signal, numpy, tarry
        from gates import Gate, once_blocked

        signal.signal(signal.SIGINT, signal.default_int_handler)
        x, held = tarry.from_dlpack(numpy.ones(2)), tarry.ones(2)
        with Gate(writes=[held]), once_blocked(lambda: os.kill(os.getpid(), signal.SIGINT)):
            try:
                x += held
            except KeyboardInterrupt:
                print("interrupted")
        print(x.tolist())
    """)
    assert result.stdout == "interrupted\n[2.0, 2.0]\n"


def test_ops_stay_queued_on_request_and_once_the_sharing_has_ended():
    memory, ones = np.zeros(2), tarry.ones(2)
    arrays = tarry.from_dlpack(memory, asynchronous=True), tarry.zeros(2), tarry.zeros(2)
    view = np.from_dlpack(arrays[1].export_asynchronously())
    np.from_dlpack(arrays[2])
    with Gate(writes=[ones]):
        for x in arrays:
            x += ones
        assert memory.tolist() == view.tolist() == [0, 0]
    tarry.wait_all()
    assert memory.tolist() == view.tolist() == arrays[2].tolist() == [1, 1]


def flags_of(capsule):
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )(capsule, b"dltensor_versioned")
    return ctypes.c_uint64.from_address(pointer + 24).value


def outcome(call):
    try:
        return call()
    except BufferError:
        return BufferError


@pytest.mark.parametrize("copy", [None, False, True])
@pytest.mark.parametrize("shape", [(4,), (3, 4)])
def test_an_export_is_flagged_or_refused_as_numpys_is(copy, shape):
    def outcomes(xp):
        x = xp.ones(4) if shape == (4,) else xp.broadcast_to(xp.ones(4), shape)
        return (
            flags_of(x.__dlpack__(max_version=(2, 0), dl_device=(1, 0), copy=copy)),
            outcome(lambda: '"dltensor"' in repr(x.__dlpack__(copy=copy))),
            outcome(lambda: x.__dlpack__(max_version=(1, 0), dl_device=(2, 0), copy=copy)),
        )

    assert outcomes(tarry) == outcomes(np)


def test_an_import_copies_what_it_cannot_share_unless_told_not_to():
    unaligned = np.frombuffer(b"\0" + np.float32([1, 2]).tobytes(), np.float32, 2, 1)
    for copy in None, True:
        x = tarry.from_dlpack(unaligned, copy=copy)
        x += 1
        assert x.tolist() == [2, 3]
    with pytest.raises(BufferError, match="aligned"):
        tarry.from_dlpack(unaligned, copy=False)
    with pytest.raises(ValueError, match="copy is False"):
        tarry.asarray(unaligned, copy=False)
    with pytest.raises(BufferError):
        tarry.from_dlpack(np.ones(2, np.clongdouble))
    field = np.ones(2, "f8,i1")["f0"]
    assert tarry.from_dlpack(field, copy=True).tolist() == [1, 1]


@pytest.mark.parametrize("own", [False, True])
def test_complex128_that_is_aligned_only_for_its_parts_is_shared(own):
    floats = np.from_dlpack(tarry.arange(1002.0)) if own else np.arange(1002.0)
    memory = floats[1 - floats.ctypes.data // 8 % 2 :][:1000].view(complex)
    assert memory.ctypes.data % 16 == 8
    expected = (memory * memory[::-1]).tolist()
    z = tarry.from_dlpack(memory, copy=False)
    z *= z[::-1]
    assert memory.tolist() == expected


def test_complex64_that_is_aligned_only_for_its_parts_is_copied():
    memory = np.arange(5, dtype=np.float32)[1:].view(np.complex64)
    assert tarry.from_dlpack(memory).tolist() == [1 + 2j, 3 + 4j]
    with pytest.raises(BufferError, match="aligned"):
        tarry.from_dlpack(memory, copy=False)


def test_a_producer_is_asked_for_the_device():
    class Elsewhere:
        def __dlpack__(self, *, dl_device=None, copy=None, **others):
            if dl_device != (1, 0) or copy is False:
                raise BufferError("not on the CPU")
            return np.ones(2).__dlpack__(copy=True, **others)

    assert tarry.from_dlpack(Elsewhere(), device="cpu").tolist() == [1, 1]
    assert tarry.asarray(Elsewhere(), device="cpu").tolist() == [1, 1]
    for arguments in {}, {"copy": True}, {"device": "cpu", "copy": False}:
        with pytest.raises(BufferError, match="not on the CPU"):
            tarry.from_dlpack(Elsewhere(), **arguments)


def test_a_producer_from_before_version_1_is_understood():
    class Old:
        def __dlpack__(self, stream=None):
            return memory.__dlpack__()

    memory = np.zeros(2)
    tarry.from_dlpack(Old(), device="cpu", copy=False)[0] = 1
    tarry.from_dlpack(Old(), copy=True)[1] = 1
    assert memory.tolist() == [1, 0]


@pytest.mark.parametrize("dtype", [*DTYPES, "bfloat16"])
def test_pytorch_shares_both_ways(dtype):
    torch = pytest.importorskip("torch")
    x = tarry.zeros((2, 3), dtype=getattr(tarry, dtype))
    tensor = torch.from_dlpack(x.T)
    assert tensor.dtype is getattr(torch, dtype)
    tensor[2, 0] = 1
    assert x.tolist() == [[0, 0, 1], [0, 0, 0]]
    tensor = torch.zeros(3, dtype=tensor.dtype)
    x = tarry.from_dlpack(tensor)
    x[1] = True
    assert tensor.tolist() == [0, 1, 0]
