"""The types of a model's values are found at load, and held to ONNX's constraints."""

import re
from collections import defaultdict

import ml_dtypes
import numpy as np
import pytest
import tarry
from onnx import AttributeProto, TensorProto, defs, helper, parser

NUMBERS = {name.lower(): number for name, number in TensorProto.DataType.items()}
OUR_NAMES = {"float": "float32", "double": "float64"}
SAMPLES = {
    AttributeProto.INT: 1,
    AttributeProto.FLOAT: 1.0,
    AttributeProto.STRING: "",
    AttributeProto.INTS: [1],
    AttributeProto.FLOATS: [1.0],
}
# These pass on values of any kind and type.
WITH_RULES = "Identity|If|Loop|Optional.*|Scan|SequenceMap"


@pytest.fixture
def load(tmp_path):
    def load(model):
        if isinstance(model, str):
            model = parser.parse_model(f'<ir_version: 13, opset_import: ["": 25]> g {model}')
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        return tarry.load_onnx(tmp_path / "model.onnx")

    return load


def versions_by_op():
    versions = defaultdict(list)
    for schema in defs.get_all_schemas_with_history():
        if not schema.domain and not re.fullmatch(WITH_RULES, schema.name):
            versions[schema.name].append(schema)
    return [sorted(each, key=lambda schema: schema.since_version) for each in versions.values()]


def allowed(parameter):
    """ONNX's names of the element types."""
    return {re.search(r"\((\w+)\)", each)[1] for each in parameter.types} - {"string"}


def type_for(parameter, element):
    tensor = helper.make_tensor_type_proto(NUMBERS[element], None)
    is_sequence = next(iter(parameter.types)).startswith("seq")
    return helper.make_sequence_type_proto(tensor) if is_sequence else tensor


def one_node(schema, types, outputs=1):
    """A model of the op with all its inputs. Those that `types` lacks are left open."""
    inputs = [f"x{i}" for i in range(len(schema.inputs))]
    results = [f"y{i}" for i in range(outputs)]
    required = {key: SAMPLES[each.type] for key, each in schema.attributes.items() if each.required}
    graph = helper.make_graph(
        [helper.make_node(schema.name, inputs, results, **required)],
        "g",
        [
            helper.make_value_info(name, types[i])
            if i in types
            else helper.make_empty_tensor_value_info(name)
            for i, name in enumerate(inputs)
        ],
        list(map(helper.make_empty_tensor_value_info, results)),
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", schema.since_version)])


@pytest.fixture
def refusal(load):
    def refusal(*node):
        try:
            load(one_node(*node))
        except ValueError as error:
            return str(error)
        return ""

    return refusal


@pytest.fixture
def supported(refusal):
    found = [each for each in versions_by_op() if "unsupported ops" not in refusal(each[-1], {})]
    assert len(found) > 140
    return found


def test_each_input_takes_what_any_version_of_its_op_allows(supported, refusal):
    optional = helper.make_optional_type_proto(helper.make_tensor_type_proto(1, None))

    def taken(schema, index):
        message = refusal(schema, {index: optional})
        found = re.search(rf"input {index} .* but must be (a sequence of )?(.*)", message)
        return found and (bool(found[1]), set(re.split(", | or ", found[2])))

    def wanted(parameter):
        names = {OUR_NAMES.get(name, name) for name in allowed(parameter)}
        return next(iter(parameter.types)).startswith("seq"), names

    for versions in supported:
        newest = versions[-1]
        for i, parameter in enumerate(newest.inputs):
            is_sequence, ours = taken(newest, i)
            ever = [wanted(each.inputs[i])[1] for each in versions if i < len(each.inputs)]
            assert is_sequence == wanted(parameter)[0], (newest.name, i)
            assert ever[-1] <= ours <= set().union(*ever), (newest.name, i)
        for schema in versions[:-1]:
            for i, parameter in enumerate(schema.inputs):
                if ours := taken(schema, i):
                    assert wanted(parameter)[1] <= ours[1], (schema.name, schema.since_version, i)


def test_inputs_must_be_alike_just_where_they_share_a_variable(supported, refusal):
    for schema in (versions[-1] for versions in supported):
        for j, second in enumerate(schema.inputs):
            for i, first in enumerate(schema.inputs[:j]):
                one, other = min(allowed(first)), max(allowed(second))
                types = {i: type_for(first, one), j: type_for(second, other)}
                is_shared = first.type_str == second.type_str or (schema.name, j) == (
                    "SequenceInsert",
                    1,
                )
                is_refused = "must have the element type of" in refusal(schema, types)
                assert is_refused == (is_shared and one != other), (schema.name, i, j)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            "(float x, int64 n) => (y) { [sum] y = Add(x, n) }",
            r"node 'sum' \(Add\): input 1 \('n'\) is int64, .* of input 0 \('x'\), float32",
        ),
        (
            "(int8 x) => (y) { a = Abs(x) y = Sqrt(a) }",
            r"node 1 \(Sqrt\): input 0 \('a'\) is int8, but must be float32",
        ),
        ("(float x) => (y) { a = Cast<to = 17>(x) y = Abs(a) }", "is float8e4m3fn, but must be"),
        ("(float x) => (y) { y = Cast<to = 14>(x) }", "would be complex64"),
        ("(float x) => (y) { y = Cast<to = 8>(x) }", "type string is not supported"),
        ("(seq(float) x) => (y) { y = Abs(x) }", "is a sequence of float32"),
        ("(float w) => (w) <int8 w = {1}> {}", "declared as float32, but its initializer is int8"),
        ("(float x) => (y) { y = Add(x, z) z = Abs(y) }", "cycle"),
        (
            """(bool c, float x) => (y) { y = If(c) <
                then_branch = a () => (z) { z = Abs(x) },
                else_branch = b () => (z) { z = Not(c) }> }""",
            "output 0 is float32 in one branch, but bool in the other",
        ),
        (
            """(int64 n, float x) => (y) { y = Loop(n, "", x) <
                body = b (i, go, s) => (go, t) { t = Cast<to = 11>(s) }> }""",
            "output 1 of the body is float64, but the state that it replaces is float32",
        ),
        (
            """(int64 n, float x) => (y) { y = Loop(n, "", x) <
                body = b (i, go, s) => (go, t) { t = Add(s, i) }> }""",
            r"node 0 \(Loop\): node 0 \(Add\): input 1 \('i'\) is int64",
        ),
        (
            """(float[2] x) => (y) { y = Scan(x) <num_scan_inputs = 1,
                body = b (double item) => (item) {}> }""",
            "input 'item': it is declared as float64, but is given float32",
        ),
    ],
)
def test_wrong_types_are_refused_at_load(load, model, message):
    with pytest.raises(ValueError, match=message):
        load(model)


def test_types_pass_through_captures_with_nodes_in_any_order(load):
    graph = load("""(bool c, float[2] x) => (y) {
        y = Cast<to = 11>(chosen)
        chosen = If(c) <then_branch = a () => (z) { z = Identity(y) y = Identity(bits) },
                        else_branch = b () => (bits) {}>
        bits = Cast<to = 19>(x)
    }""")
    assert graph.outputs["y"].dtype is tarry.float64
    for condition in (True, False):
        assert graph.run({"c": condition, "x": [1.3, -100]})["y"].tolist() == [1.25, -96]


def test_a_feed_in_place_of_a_node_is_held_to_its_inferred_type(load):
    graph = load("(float x) => (int8 a, y) { a = Abs(x) b = Cast<to = 17>(a) y = Cast<to = 1>(b) }")
    assert graph.outputs["a"].dtype is tarry.float32
    for name, wanted in [("a", "float32"), ("b", "uint8")]:
        with pytest.raises((TypeError, ValueError), match=f"'{name}' must be {wanted}"):
            graph.run({name: np.int8(1)}, ["y"])
    for feed in (np.uint8(0x38), ml_dtypes.float8_e4m3fn(1)):
        assert graph.run({"b": feed}, ["y"])["y"].tolist() == 1
