"""What ONNX's own cases miss of sequences, optionals and random ops; weights; and late failures."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnx.parser
import pytest
import tarry
from gates import forget_failures


def parse(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> g {text}')


@pytest.fixture
def load(tmp_path):
    def load(model, opset=18):
        onnx.save(parse(model, opset) if isinstance(model, str) else model, tmp_path / "m.onnx")
        return tarry.load_onnx(tmp_path / "m.onnx")

    forget_failures()
    return load


def lists(items):
    return [item.tolist() for item in items]


def test_edits_leave_the_sequence_that_they_started_from(load):
    rng = np.random.default_rng(0)
    expected, nodes = {"s0": [0]}, []
    for step in range(1, 300):
        source = f"s{max(0, step - rng.choice([1, 1, 1, 2, 5]))}"
        items = expected[f"s{step}"] = list(expected[source])
        erases = bool(items) and rng.random() < 0.4
        at = int(rng.choice([0, len(items) - erases, rng.integers(len(items) + 1 - erases)]))
        given = at - len(items) if at < len(items) and step % 2 else at
        nodes += [f"p{step} = Constant<value_int = {given}>()"]
        if erases:
            del items[at]
            nodes += [f"s{step} = SequenceErase({source}, p{step})"]
        else:
            items.insert(at, step)
            nodes += [f"x{step} = Constant<value_int = {step}>()"]
            nodes += [f"s{step} = SequenceInsert({source}, x{step}, p{step})"]
    graph = load(f"(seq(int64) s0) => (seq(int64) s299) {{ {' '.join(nodes)} }}")
    for names in (list(expected), list(expected)[::7], ["s299"], ["s299"]):
        results = graph.run({"s0": [0]}, names)
        assert {name: lists(results[name]) for name in names} == {n: expected[n] for n in names}
    assert lists(graph.run({"s150": expected["s150"]}, ["s150"])["s150"]) == expected["s150"]


def test_a_loop_appends_through_a_branch_and_runs_again(load):
    graph = load("""(int64 n, bool go) => (int64[?] y) {
        empty = SequenceEmpty<dtype = 7>()
        s = Loop(n, go, empty) <body = b (int64 i, bool c, seq(int64) p) => (bool d, seq(int64) q) {
            d = Identity(c)
            q = If(c) <then_branch = t () => (seq(int64) u) { u = SequenceInsert(p, i) },
                       else_branch = e () => (seq(int64) v) { v = Identity(p) }>
        }>
        y = ConcatFromSequence<axis = 0, new_axis = 1>(s)
    }""")
    for rounds in (3000, 2):
        assert graph.run({"n": rounds, "go": True})["y"].tolist() == list(range(rounds))
    with pytest.raises(ValueError, match="by ConcatFromSequence: the sequence is empty"):
        graph.run({"n": 0, "go": True})


@pytest.mark.parametrize(
    ("split", "parts"),
    [(2, [2, 4]), (9, []), ([0, 4, 1], [0, 4]), (0, None), ([2, 2], None), ([6, -1], None)],
)
def test_a_split_is_one_length_or_all_of_them(load, split, parts):
    graph = load(
        "(float[2, 5] x, int64[] n) => (seq(float) y) { y = SplitToSequence<axis = -1>(x, n) }"
    )
    x = np.arange(10, dtype=np.float32).reshape(2, 5)
    if parts is None:
        with pytest.raises(ValueError, match="split"):
            graph.run({"x": x, "n": split})
    else:
        assert lists(graph.run({"x": x, "n": split})["y"]) == lists(np.split(x, parts, axis=1))


@pytest.mark.parametrize(("split", "shape"), [(1, (3,)), (2, (2, 3)), ([1, 1], (1, 3))])
def test_a_split_of_one_may_drop_the_axis(load, split, shape):
    graph = load(
        "(float[2, 3] x, int64[] n) => (seq(float) y) { y = SplitToSequence<keepdims = 0>(x, n) }"
    )
    parts = graph.run({"x": np.ones((2, 3), np.float32), "n": split})["y"]
    assert {part.shape for part in parts} == {shape}


def test_writing_an_item_changes_nothing_else(load):
    graph = load("""(float[1] x) => (seq(float) y) <float[1] w = {2}> {
        y = SequenceConstruct(x, x, w)
    }""")
    x = tarry.ones(1, dtype=tarry.float32)
    items = graph.run({"x": x})["y"]
    items[0] += 4
    items[2] += 4
    assert lists([*items, x, graph.weights["w"]]) == [[5], [1], [6], [1], [2]]


def test_gradients_pass_through_items(load):
    graph = load("""(seq(float[2]) s, float[2] k) => (float[?] y) {
        t = SequenceMap(s, k) <body = b (float[2] a, float[2] b) => (float[2] c) { c = Mul(a, b) }>
        y = ConcatFromSequence<axis = 0>(t)
    }""")
    s = [tarry.asarray(item, dtype=tarry.float32) for item in ([1, 2], [3, 4])]
    slopes = tarry.grad(lambda feeds: tarry.sum(graph.run(feeds)["y"]))({"s": s, "k": s[0] * 5})
    assert (lists(slopes["s"]), slopes["k"].tolist()) == ([[5, 10], [5, 10]], [4, 6])


KINDS = """(seq(float) s, optional(float[1]) o, float[1] x, int64 i) => (optional(float[1]) same) {
    same = Identity(o)
    has = OptionalHasElement(o)
    content = OptionalGetElement(o)
    item = SequenceAt(s, i)
}"""


def test_an_optional_is_its_content_or_none(load):
    graph = load(KINDS)
    assert [(each.is_sequence, each.is_optional) for each in graph.inputs.values()][:3] == [
        (True, False),
        (False, True),
        (False, False),
    ]
    for feeds in ({}, {"o": None}):
        results = graph.run(feeds, ["same", "has"])
        assert results["same"] is None
        assert not results["has"]
    assert lists(graph.run({"o": [3]}, ["same", "has", "content"]).values()) == [[3], True, [3]]


@pytest.mark.parametrize(
    ("feeds", "name", "kind", "text"),
    [
        ({}, "content", ValueError, "'o' is absent"),
        ({"x": None}, "x", ValueError, "'x' must be a tensor, but is absent"),
        ({"s": np.ones(1, np.float32)}, "s", ValueError, "must be a sequence, but is a tensor"),
        ({"s": [1, np.ones(1)]}, "s", TypeError, "item 1: 's' must be float32"),
        ({"s": [1], "i": 1}, "item", IndexError, "position 1 is out of range"),
        ({"s": [1], "i": -2}, "item", IndexError, "position -2 is out of range"),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(load, feeds, name, kind, text):
    with pytest.raises(kind, match=text):
        load(KINDS).run(feeds, [name])


def test_a_loops_state_may_become_an_optional(load):
    graph = load("""(int64 n, float x, bool keeps) => (y) {
        y = Loop(n, "", x) <body = b (int64 i, bool c, float p) => (c, q) {
            m = Neg(p)
            q = If(keeps) <then_branch = t () => (u) { u = Optional(m) },
                           else_branch = e () => (v) { v = Optional<type = float>() }>
        }>
    }""")
    assert graph.run({"n": 3, "x": 2, "keeps": True})["y"] == -2
    assert graph.run({"n": 1, "x": 2, "keeps": False})["y"] is None
    with pytest.raises(ValueError, match="'p' must be a tensor, but is absent"):
        graph.run({"n": 2, "x": 2, "keeps": False})


@pytest.mark.parametrize("axes", [(0, 0), (1, -1), (-1, 1)])
@pytest.mark.parametrize("opset", [9, 11, 16, 21, 25])
def test_scan_takes_axes_and_directions_at_each_opset(load, opset, axes):
    graph = load(
        f"""(float[3] a, float[3, 3] x) => (float[3] z, float[3, 3] y) {{
        z, y = Scan(a, x) <num_scan_inputs = 1, scan_input_axes = [{axes[0]}],
            scan_input_directions = [1], scan_output_axes = [{axes[1]}],
            scan_output_directions = [1],
            body = b (float[3] p, float[3] v) => (float[3] q, float[3] w) {{
                q = Add(p, v)
                w = Identity(q)
            }}>
        }}""",
        opset,
    )
    x = np.arange(9, dtype=np.float32).reshape(3, 3)
    sums = np.moveaxis(x, axes[0], 0)[::-1].cumsum(0)[::-1]
    results = graph.run({"a": [0, 0, 0], "x": x})
    assert lists(results.values()) == lists([sums[0], np.moveaxis(sums, 0, axes[1])])


RANDOM = [
    ("float", "RandomNormal<shape = [4, 2000], mean = 3.0, scale = 2.0 SEED>()", 3, 2),
    ("double", "RandomNormalLike<dtype = 11 SEED>(x)", 0, 1),
    (
        "float16",
        "RandomUniform<shape = [8000], low = 1.0, high = 4.0, dtype = 10 SEED>()",
        2.5,
        0.866,
    ),
    ("float", "RandomUniformLike<low = -1.0 SEED>(x)", 0, 0.577),
    ("int32", "Bernoulli<dtype = 6 SEED>(x)", 0.25, 0.433),
    ("int32", "Multinomial<sample_size = 8000 SEED>(logits)", 0.75, 0.433),
    ("float", "Dropout<SEED>(x, half, yes)", 0.25, 0.25),
]


@pytest.mark.parametrize(("dtype", "node", "mean", "deviation"), RANDOM)
def test_random_ops_draw_anew_and_repeat_on_request(load, dtype, node, mean, deviation):
    def model(is_seeded):
        seed = "seed = 7" if "Dropout" in node else ", seed = 7.5"
        return load(f"""() => ({dtype}[] y)
            <int64[2] shape = {{4, 2000}}, float[1, 2] logits = {{0, 1.0986}},
             float half = {{0.5}}, bool yes = {{1}}> {{
            x = ConstantOfShape<value = float[1] {{0.25}}>(shape)
            y = {node.replace("SEED", seed if is_seeded else "").replace("<>", "")}
        }}""")

    def draws(graph, generator=None):
        return [np.asarray(graph.run({}, generator=generator)["y"]).tobytes() for _ in range(2)]

    free, seeded = model(False), model(True)
    y = np.asarray(free.run({}, generator=tarry.Generator(0))["y"])
    assert (y.size, y.dtype) == (8000, {"float": "float32"}.get(dtype, dtype))
    assert (y.mean(dtype=float), y.std(dtype=float)) == pytest.approx(
        (mean, deviation), abs=deviation / 20
    )
    assert len({*draws(free), *draws(model(False))}) == 4
    given = draws(free, tarry.Generator(1))
    assert given[0] != given[1]
    assert given == draws(seeded, tarry.Generator(1))
    with ThreadPoolExecutor(3) as pool:
        shared = {draw for pair in pool.map(draws, [seeded] * 3) for draw in pair}
    again = model(True)
    assert len(shared) == 6
    assert shared == {draw for _ in range(3) for draw in draws(again)}


def test_a_generator_must_be_one(load):
    with pytest.raises(TypeError, match="generator must be"):
        load(KINDS).run({}, generator=0)


def test_weights_can_be_updated_saved_and_loaded(load, tmp_path):
    model = parse("""(float[1, 16, 12, 12] x) => (float[?, ?] y) {
        one = Constant<value_float = 1.0>()
        c = Conv(x, filters)
        f = Flatten(c)
        t = Transpose(w)
        scaled = Mul(t, one)
        y = MatMul(f, scaled)
    }""")
    rng = np.random.default_rng(0)
    x, filters, w = (
        rng.standard_normal(s, np.float32) for s in [(1, 16, 12, 12), (16, 16, 3, 3), (64, 1600)]
    )
    model.graph.initializer.extend(
        map(onnx.numpy_helper.from_array, [filters, w], ["filters", "w"])
    )
    graph = load(model)
    assert list(graph.weights) == ["filters", "w"]
    for _ in range(3):
        before = np.asarray(graph.run({"x": x})["y"])
    slopes = tarry.grad(lambda weights: graph.run({"x": x, **weights})["y"].sum())(graph.weights)
    assert float((slopes["w"] * graph.weights["w"]).sum()) == pytest.approx(before.sum(), rel=1e-3)
    for weight in graph.weights.values():
        weight *= 2
    np.testing.assert_array_equal(graph.run({"x": x})["y"], 4 * before)
    tarry.save(tmp_path / "w.npz", graph.weights)
    fresh = load(model)
    np.testing.assert_array_equal(fresh.run({"x": x})["y"], before)
    tarry.load(tmp_path / "w.npz", into=fresh.weights)
    np.testing.assert_array_equal(fresh.run({"x": x})["y"], 4 * before)


@pytest.mark.parametrize("size", [1, 100_000])
def test_a_late_failure_names_the_node_after_the_graph_is_gone(load, size):
    model = parse(
        "(float[2] x, int64[?] i) => (float[?] z) { j = Abs(i) y = Gather(x, j) z = Neg(y) }"
    )
    model.graph.node[1].name = "lookup"
    z = load(model).run({"x": [1, 2], "i": np.full(size, 5)})["z"]
    with pytest.raises(IndexError, match=r"node 'lookup', computing 'y' by Gather: .*index 5"):
        z.tolist()
    forget_failures()


def test_an_error_cuts_a_long_name_between_characters(load):
    model = parse("(float[2] x) => (y) { y = Det(x) }")
    model.graph.node[0].name = "€" * 100
    with pytest.raises(ValueError, match=r"node '€{66}', computing 'y'"):
        load(model).run({"x": [1, 2]})


@pytest.mark.parametrize("number", [2, 2.0, 2 + 0j])
def test_numbers_take_a_complex_inputs_dtype(load, number):
    y = load("(complex64[1] x) => (complex64[1] y) { y = Identity(x) }").run({"x": [number]})["y"]
    assert (y.dtype, y.tolist()) == (tarry.complex64, [2])
