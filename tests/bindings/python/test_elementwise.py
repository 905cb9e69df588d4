"""Elementwise ops and Python's operators, against NumPy."""

import operator

import numpy as np
import pytest
import references
import tarry
from hypothesis import given
from hypothesis import strategies as st
from twins import (
    BFLOAT16,
    DTYPES,
    NUMPY_DTYPES,
    WRITABLE,
    Twin,
    assert_same,
    broadcastable,
    compare,
    partners,
    shapes,
    special_values,
    twins,
)

IS_ELEMENTWISE = 1
ARITY = {row[0]: len(row[2]) for row in tarry._core.table() if row[5] & IS_ELEMENTWISE}
ARITY = {name: count for name, count in ARITY.items() if name not in ("astype", "copy")}

# The bounds of docs/accuracy.md, with room for NumPy's own error. All others are exact.
ROUNDED = """exp expm1 log log1p log2 log10 pow hypot sin cos tan asin acos atan atan2 erf sinh cosh
tanh asinh acosh atanh sigmoid floor_divide"""
GATED = ("gelu", "gelu_tanh", "silu")
TOLERANCES = (
    {name: {"ulps": 6} for name in ROUNDED.split()}
    | {name: {"ulps": 6, "scale": 1, "signed_zeros": False} for name in GATED}
    | {name: {"signed_zeros": False} for name in ("maximum", "minimum", "clip", "relu", "sign")}
    | {"logaddexp": {"ulps": 4, "scale": 1}}
)

ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "pow",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}
OPERATORS = ARITHMETIC | {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}
UNARY_OPERATORS = {"neg": "negative", "pos": "positive", "abs": "abs", "invert": "bitwise_invert"}
NUMBERS = [True, 0, 3, -2, 300, 2**40, 2**63, 0.5, -0.0, 1e300, float("nan")]


def reference(name):
    function = references.ELEMENTWISE.get(name) or getattr(np, name)
    return function if name == "nextafter" else references.with_bfloat16(function)


def check(name, *operands, function=None):
    function = function or getattr(tarry, name)
    expected = references.with_whole_numbers(reference(name))
    compare(function, expected, operands, **TOLERANCES.get(name, {}))


@pytest.mark.parametrize("name", ARITY)
def test_special_values_agree_in_every_dtype(name):
    for dtype in DTYPES:
        for other in partners(dtype)[dtype != BFLOAT16 :] if ARITY[name] == 2 else [dtype]:
            values = [special_values(each) for each in (dtype, other, other)[: ARITY[name]]]
            check(name, *map(Twin.of, np.meshgrid(*values, sparse=True)))


@pytest.mark.parametrize("name", ARITY)
@given(data=st.data(), shape=shapes(), dtype=st.sampled_from(DTYPES))
def test_views_and_broadcasts_agree(name, data, shape, dtype):
    check(
        name, *(data.draw(twins(broadcastable(shape), partners(dtype))) for _ in range(ARITY[name]))
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nothing_overflows_early(dtype):
    below = np.logspace(np.log10(np.finfo(dtype).eps) + 4, 0, 50)
    exponents = np.log(np.finfo(dtype).max) - below.astype(dtype)
    for name in "exp", "expm1", "sinh", "cosh":
        check(name, Twin.of(exponents))
    check("pow", Twin.of(-np.exp(exponents / 3)), 3)


@pytest.mark.parametrize("symbol", OPERATORS)
def test_operators_take_python_numbers_on_either_side(symbol):
    function = getattr(operator, f"__{symbol}__")
    for dtype in NUMPY_DTYPES:
        x = Twin.of(special_values(dtype))
        check(OPERATORS[symbol], x, x, function=function)
        for number in NUMBERS:
            if dtype.kind != "b" or number != 2**63:  # which we take as a uint64, and NumPy refuses
                check(OPERATORS[symbol], x, number, function=function)
                check(OPERATORS[symbol], number, x, function=function)


@pytest.mark.parametrize("symbol", UNARY_OPERATORS)
def test_unary_operators_agree(symbol):
    for dtype in DTYPES:
        x = Twin.of(special_values(dtype))
        check(UNARY_OPERATORS[symbol], x, function=getattr(operator, symbol))


def stored(name):
    def function(out, *operands):
        np.copyto(out, reference(name)(*operands), casting="same_kind")
        return out

    return function


@pytest.mark.parametrize("symbol", ARITHMETIC)
@given(data=st.data(), x=twins(dtypes=NUMPY_DTYPES, layouts=WRITABLE))
def test_in_place_operators_write_through_views(symbol, data, x):
    other = data.draw(twins(broadcastable(x.shape), partners(x.dtype)) | st.sampled_from([1, 2.5]))
    name = ARITHMETIC[symbol]

    def in_place(x, other):
        assert getattr(operator, f"i{symbol}")(x, other) is x
        return x

    compare(in_place, lambda x, y: stored(name)(x, x, y), (x, other), **TOLERANCES.get(name, {}))


@pytest.mark.parametrize("name", ["add", "less", "negative", "floor", "bitwise_or", "where"])
@given(data=st.data(), out=twins(dtypes=NUMPY_DTYPES, layouts=WRITABLE))
def test_out_takes_a_result_that_broadcasts_and_casts_to_it(name, data, out):
    operand = twins(broadcastable(out.shape), partners(out.dtype))
    operands = [data.draw(operand) for _ in range(ARITY[name])]
    function = getattr(tarry, name)
    compare(lambda out, *rest: function(*rest, out=out), stored(name), (out, *operands))
    out.check()


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
def test_clip_takes_bounds_that_the_dtype_cannot_hold(dtype):
    x = Twin.of(special_values(np.dtype(dtype)))
    for bounds in (-1, 5), (2, 2**70), (-(2**70), None), (None, 300), (None, None):
        compare(tarry.clip, np.clip, (x, *bounds))


def test_numpy_operands_give_our_arrays():
    x = tarry.asarray([1, 2], dtype=tarry.int8)
    assert_same(np.float32(2) * x, np.float32([2, 4]))
    assert_same(x * np.float64(2), np.float64([2, 4]))
    assert_same(np.int16([5, 5]) - x, np.int16([4, 3]))
    assert_same(np.int16([1, 1]) < x, np.array([False, True]))
    assert_same(np.int8([3, 4]) @ x, np.int8(11))
    assert_same([1, 2] + x, np.int64([2, 4]))  # noqa: RUF005


def test_numpy_changes_its_own_array_in_place():
    total = alias = np.ones(2)
    total += tarry.asarray([1.0, 2.0])
    assert total is alias
    assert alias.tolist() == [2, 3]
    assert np.sqrt(tarry.asarray([4.0])).tolist() == [2]
    assert np.prod(tarry.asarray([2, 3])) == 6


def test_operators_leave_strangers_to_python():
    x = tarry.ones(2)
    assert (x == "text") is False
    for stranger in "text", None:
        with pytest.raises(TypeError):
            x + stranger


def test_a_broadcast_view_cannot_be_written():
    x = tarry.broadcast_to(tarry.ones(3), (2, 3))
    with pytest.raises(ValueError, match="add"):
        x += 1
