"""Loading and running ONNX models."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnx.parser
import pytest
import tarry
from gates import Gate, forget_failures, once_blocked, run

LAYER = """
    (float[batch, 2] x, int32[?] unused) => (float[batch, 2] y) <float[2, 2] w = {1, 2, 3, -4}> {
        product = MatMul(x, w)
        y = Relu(product)
    }"""
POWER = """
    (int64 rounds, float[1] x) => (float[1] y) {
        y = Loop(rounds, "", x) <body = step (int64 i, bool c, float[1] p) => (bool d, float[1] q) {
            d = Identity(c)
            q = Mul(p, x)
        }>
    }"""
FOREVER = 2**62


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / "model.onnx"
        onnx.save(
            onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {text}'), path
        )
        return path

    forget_failures()
    return write


@pytest.fixture
def layer(write):
    return tarry.load_onnx(write(LAYER))


def lists(arrays):
    return {name: array.tolist() for name, array in arrays.items()}


def test_inputs_and_outputs_are_described(layer):
    assert list(layer.inputs.items()) == [
        ("x", (tarry.float32, ("batch", 2))),
        ("unused", (tarry.int32, (None,))),
    ]
    assert layer.outputs == {"y": tarry.ValueType(dtype=tarry.float32, shape=("batch", 2))}


@pytest.mark.parametrize("fast_math", [False, True])
@pytest.mark.parametrize(
    "convert", [tarry.asarray, np.asfortranarray, memoryview, np.ndarray.tolist]
)
def test_a_feed_is_whatever_asarray_takes(write, convert, fast_math):
    graph = tarry.load_onnx(write(LAYER), fast_math=fast_math)
    results = graph.run({"x": convert(np.array([[1, 1], [2, 0]], np.float32))})
    assert lists(results) == {"y": [[4, 0], [2, 4]]}
    assert results["y"].dtype == tarry.float32


def test_any_value_can_be_requested_or_fed(layer):
    results = layer.run({"x": [[1, 1]]}, iter(["y", "product", "y"]))
    assert list(lists(results).items()) == [("y", [[4, 0]]), ("product", [[4, -2]])]
    assert lists(layer.run({"product": [-1, 1]})) == {"y": [0, 1]}
    assert layer.run({}, []) == {}


@pytest.mark.parametrize(
    ("feeds", "outputs", "kind", "text"),
    [
        ({}, None, ValueError, "'x'"),
        ({"z": 1}, None, ValueError, "no value 'z'"),
        ({}, ["z"], ValueError, "no value 'z'"),
        ({"x": [1, 2]}, None, ValueError, r"'x' must be float32 \(batch, 2\)"),
        ({"x": np.ones((1, 2))}, None, TypeError, "'x' must be float32.*float64"),
        ({"unused": [1.5]}, [], TypeError, "'unused' must be int32"),
        ({"unused": [2**40]}, [], OverflowError, "feed 'unused'"),
        ({"x": object()}, None, TypeError, "feed 'x'"),
        ({"x\0": 1}, None, ValueError, "NUL"),
        ({0: 1}, None, TypeError, "must be a str"),
        ([1], None, TypeError, "dict"),
        ({}, "y", TypeError, "list of names"),
    ],
)
def test_a_bad_run_names_its_cause(layer, feeds, outputs, kind, text):
    with pytest.raises(kind, match=text):
        layer.run(feeds, outputs)


def test_a_bad_model_names_its_cause(write, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        tarry.load_onnx(tmp_path / "absent.onnx")
    path = write(LAYER.replace("MatMul", "Conjure").replace("Relu", "Vanish"))
    with pytest.raises(ValueError, match=r"Conjure.*Vanish"):
        tarry.load_onnx(path)
    path.write_bytes(path.read_bytes()[:30])
    with pytest.raises(ValueError, match=r"model\.onnx"):
        tarry.load_onnx(path)


def test_a_bad_index_among_the_feeds_is_raised_by_the_run(write):
    text = "(float[2] x, int32 i) => (float y) { j = Cast <to = 7> (i)  y = Gather(x, j) }"
    x = tarry.ones(2, dtype=tarry.float32)
    with Gate(writes=[x]), pytest.raises(IndexError, match="index 5 "):
        tarry.load_onnx(write(text)).run({"x": x, "i": 5})


def test_a_failure_on_the_data_is_raised_by_the_wait(write):
    graph = tarry.load_onnx(write("(float[2] x, int64 i) => (float y) { y = Gather(x, i) }"))
    x = tarry.ones(2, dtype=tarry.float32)
    with Gate(writes=[x]):
        y = graph.run({"x": x, "i": tarry.asarray(4) + 1})["y"]
    with pytest.raises(IndexError, match="5"):
        float(y)


def test_a_name_that_is_not_utf8_comes_back(write):
    path = write("(float in_) => (float out_) { out_ = Neg(in_) }")
    path.write_bytes(path.read_bytes().replace(b"in_", b"in\xff").replace(b"out_", b"out\xfe"))
    graph = tarry.load_onnx(path)
    assert lists(graph.run(dict.fromkeys(graph.inputs, 1))) == {"out\udcfe": -1}


def test_numpy_reads_back_the_names_that_exporters_write(tmp_path):
    names = ["/layer1/Conv_output_0", "onnx::Add_5", "a=b", "../a"]
    tarry.save(tmp_path / "out.npz", {name: tarry.asarray(len(name)) for name in names})
    with np.load(tmp_path / "out.npz") as file:
        assert lists(file) == {name: len(name) for name in names}


def test_results_outlive_the_graph_and_all_memory_returns(write):
    tarry.wait_all()
    before = tarry.stats()["live_bytes"]
    results = tarry.load_onnx(write(LAYER)).run({"x": np.ones((5000, 2), np.float32)}, ["y", "w"])
    assert results["w"].tolist() == [[1, 2], [3, -4]] and float(results["y"].sum()) == 20000
    del results
    tarry.wait_all()
    assert tarry.stats()["live_bytes"] <= before


def test_threads_share_a_graph(write):
    graph = tarry.load_onnx(write(POWER))
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda n: graph.run({"rounds": n, "x": [2]})["y"].tolist(), range(100))
        assert list(found) == [[2.0 ** (n + 1)] for n in range(100)]


def test_a_run_is_differentiable_in_inputs_and_fed_weights(layer):
    feeds = {"x": [[1, 1]], "w": [[1, 2], [3, -4]]}
    feeds = {name: tarry.asarray(value, dtype=tarry.float32) for name, value in feeds.items()}
    gradients = tarry.grad(lambda feeds: layer.run(feeds)["y"].sum())(feeds)
    assert lists(gradients) == {"x": [[1, 3]], "w": [[1, 0], [1, 0]]}


def test_a_loop_is_differentiable(write):
    graph = tarry.load_onnx(write(POWER))
    cube = tarry.grad(lambda x: graph.run({"rounds": 2, "x": x})["y"].sum())
    assert cube(tarry.asarray([5], dtype=tarry.float32)).tolist() == [75]


def test_a_run_that_needs_data_releases_the_gil(write):
    graph, rounds = tarry.load_onnx(write(POWER)), tarry.asarray(2)
    x = tarry.asarray([3], dtype=tarry.float32)
    with Gate(writes=[rounds]) as gate, once_blocked(gate.open):
        y = graph.run({"rounds": rounds, "x": x})["y"]
        assert gate.opened.is_set()
    assert y.tolist() == [27]


def test_ctrl_c_ends_an_endless_loop(write):
    graph = tarry.load_onnx(write(POWER))
    feeds = {"rounds": tarry.asarray(FOREVER), "x": tarry.ones(1, dtype=tarry.float32)}
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with (
            pytest.raises(KeyboardInterrupt),
            once_blocked(lambda: os.kill(os.getpid(), signal.SIGINT)),
        ):
            graph.run(feeds)
    finally:
        signal.signal(signal.SIGINT, former)
    assert graph.run({"rounds": 1, "x": [3]})["y"].tolist() == [9]


def test_fork_and_exit_are_safe_while_a_thread_is_in_a_loop(write):
    result = run(f"""
        import contextlib, os, sys, threading, tarry

        path = {str(write(POWER))!r}
        graph = tarry.load_onnx(path)
        feeds = dict(rounds=tarry.asarray({FOREVER}), x=tarry.ones(1, dtype=tarry.float32))

        def loop():
            with contextlib.suppress(RuntimeError):
                graph.run(feeds)

        sys.setswitchinterval(600)  # so this thread goes on only once the other is in the run
        threading.Thread(target=loop, daemon=True).start()
        if os.fork() == 0:
            try:
                graph.run(dict(rounds=1, x=[3]))
            except RuntimeError as error:
                print("fork" in str(error))
            graph = tarry.load_onnx(path)
            print(float(graph.run(dict(rounds=1, x=[3]))["y"][0]))
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert result.stdout.split() == ["True", "9.0", "7"]


@pytest.mark.parametrize("mmap", [False, True])
def test_external_data_is_mapped_only_on_request(tmp_path, mmap):
    model = onnx.parser.parse_model('<opset_import: ["": 18]> g () => (float[2] w) {}')
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([1, 2]), "w"))
    path = tmp_path / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="data", size_threshold=0)
    graph = tarry.load_onnx(path, mmap=mmap)
    with open("/proc/self/maps") as maps:
        assert (str(tmp_path / "data") in maps.read()) == mmap
    assert graph.run({})["w"].tolist() == [1, 2]
