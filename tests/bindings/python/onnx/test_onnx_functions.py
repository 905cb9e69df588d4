"""A model's own functions are inlined at load."""

import numpy as np
import pytest
from onnx import helper, numpy_helper, parser

X = np.float32([[-1, 2], [3, -4]])


def model_of(graph, *functions):
    """A function may come with its opset and its overload."""
    text = f'<ir_version: 10, opset_import: ["": 21, "my": 1]> g {graph}'
    for each in functions:
        function, opset, overload = (each, 21, "") if isinstance(each, str) else each
        text += f'<domain: "my", overload: "{overload}", opset_import: ["": {opset}, "my": 1]>'
        text += function
    return parser.parse_model(text)


@pytest.fixture
def run(load):
    def run(*parts):
        return [each.tolist() for each in load(model_of(*parts)).run({"x": X}).values()]

    return run


def test_an_attribute_comes_from_the_call_or_a_default_or_is_left_out(run):
    results = run(
        """(float[2, 2] x) => (a, b, c, d) {
            a = my.Outer<slope = 2.0>(x) b = my.Outer(x) c = my.Inner(x) d = my.Bare(x) }""",
        "Outer <slope> (x) => (y) { y = my.Inner<alpha: float = @slope>(x) }",
        "Inner <alpha: float = 0.5> (x) => (y) { y = LeakyRelu<alpha: float = @alpha>(x) }",
        "Bare <alpha> (x) => (y) { y = LeakyRelu<alpha: float = @alpha>(x) }",
    )
    assert [each[0][0] for each in results] == pytest.approx([-2, -0.5, -0.5, -0.01])


def test_an_overload_chooses_among_functions_with_opsets_of_their_own(run):
    function = "F (x) => (y) { y = Softmax<axis = 0>(x) }"
    functions = (function, 11, "old"), (function, 13, "")
    old, new = run("(float[2, 2] x) => (a, b) { a = my.F:old(x) b = my.F(x) }", *functions)
    assert (np.sum(old), np.sum(new)) == pytest.approx((1, 2))
    with pytest.raises(ValueError, match=r"unsupported ops: my\.F:other"):
        run("(float[2, 2] x) => (a) { a = my.F:other(x) }", *functions)


def test_ends_may_be_left_out_repeated_or_passed_through(run):
    clipped, same, again = run(
        """(float[2, 2] x) => (a, b, c) <float top = {1}> {
            a, b, c = my.F(x, "", top) "", d = my.F(x) }""",
        "F (v, low, high) => (y, v, y) { y = Clip(v, low, high) }",
    )
    assert clipped == again == np.minimum(X, 1).tolist()
    assert same == X.tolist()


def test_a_body_in_a_function_captures_and_hides_its_values(run):
    [y] = run(
        "(float[2, 2] x) => (y) { t = my.F<rounds = 2>(x, x) y = my.F<rounds = 1>(t, x) }",
        """F <rounds> (a, b) => (y) {
            n = Constant<value_int: int = @rounds>()
            y = Loop(n, "", a) <body = g (i, go, a) => (go, t) <float two = {2}> {
                u = Mul(a, two) t = my.Plus(u, b) }>
        }""",
        "Plus (a, b) => (t) { t = Add(a, b) }",
    )
    assert y == (15 * X).tolist()


def test_a_graph_that_a_call_passes_sees_the_values_of_the_caller(run):
    [y] = run(
        "(float[2, 2] x) => (y) { t = Neg(x) y = my.F<branch = g () => (z) { z = Add(t, t) }>(x) }",
        """F <branch> (t) => (y) {
            yes = Constant<value = bool {1}>()
            y = If(yes) <then_branch: graph = @branch, else_branch = g () => (t) {}>
        }""",
    )
    assert y == (-2 * X).tolist()


def test_the_values_of_a_call_never_meet_those_of_the_model(run):
    results = run(
        '(float[2, 2] x) => (y, "#1:F/t") { y = my.F(x) "#1:F/t" = Neg(x) }',
        "F (x) => (y) { t = Abs(x) y = Add(t, t) }",
    )
    assert results == [(2 * abs(X)).tolist(), (-X).tolist()]


def chain(depth, calls):
    return [
        f"F{i} (x) => (y) {{ {calls.format(i + 1) if i < depth else 'y = Neg(x)'} }}"
        for i in range(depth + 1)
    ]


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        (["F0 (x) => (y) { y = my.G(x) }", "G (x) => (y) { y = my.F0(x) }"], "calls itself"),
        (chain(64, "y = my.F{0}(x)"), "deeper than the limit of 64"),
        (chain(60, "t = my.F{0}(x) y = my.F{0}(t)"), "limit of 250000 nodes"),
        (chain(0, "") * 2, "more than one function"),
        (["F0 () => (y) { y = Constant<value_int = 1>() }"], "has 1 inputs"),
        (
            ["F0 (x) => (y) { y = Not(x) }"],
            r"node 0 \(F0\): node 0 \(Not\): input 0 \('x'\) is float32",
        ),
        (["F0 (v) => (y) { y = Neg(x) }"], "nothing defines"),
        ([("F0 (x) => (y) { y = Neg(x) }", 30, "")], "version_converter"),
    ],
)
def test_a_bad_call_is_refused(run, functions, message):
    with pytest.raises(ValueError, match=message):
        run("(float[2, 2] x) => (y) { y = my.F0(x) }", *functions)


def test_the_constants_of_calls_are_their_own(load):
    model = model_of("() => (a, b) { a = my.F() b = my.F() }", "F () => (y) {}")
    table = np.arange(5000, dtype=np.float32)
    constant = helper.make_node("Constant", [], ["y"], value=numpy_helper.from_array(table))
    model.functions[0].node.append(constant)
    for result in load(model).run({}).values():
        np.testing.assert_array_equal(np.asarray(result), table)
