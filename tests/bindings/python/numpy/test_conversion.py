"""From Python's and NumPy's objects to arrays, and back to numbers, lists and text."""

import array
import collections
import copy
import ctypes
import operator
import pickle

import numpy as np
import pytest
import tarry
from hypothesis import given
from hypothesis import strategies as st
from twins import (
    DTYPES,
    INTEGERS,
    LAYOUTS,
    NUMPY_DTYPES,
    assert_same,
    compare,
    laid_out,
    special_values,
    twins,
)

OBJECTS = [
    True,
    -3,
    2**63,
    -0.0,
    300,
    [],
    [[], []],
    [True, 2],
    [1, 2.5],
    ((1, 2), [3, 4]),
    range(4),
    [range(2), (True, False)],
    [[1], [2, 3]],
    [1, [2]],
    np.float32(1.5),
    np.bool_(True),
    [np.int8(1), np.uint8(2)],
    [np.float32(1), 2.0],
    [np.arange(2), [3, 4]],
    [np.arange(2), np.arange(3)],
    collections.deque([1, 2]),
    array.array("h", [1, 2]),
    array.array("d"),
    bytearray(b"ab"),
    memoryview(b"abcdef")[::-2],
    memoryview(bytes(range(8))).cast("B", (2, 4)),
    (ctypes.c_int32.__ctype_be__ * 2)(1, 2),
]


@pytest.mark.parametrize("dtype", [None, "bool", "uint8", "int64", "float16", "float32"])
def test_asarray_agrees_on_python_objects(dtype):
    def native(obj, dtype):
        result = np.asarray(obj, dtype)
        return result.astype(result.dtype.newbyteorder("="))

    for obj in OBJECTS:
        compare(
            lambda obj=obj: tarry.asarray(obj, dtype=dtype), lambda obj=obj: native(obj, dtype), ()
        )


@pytest.mark.parametrize(
    "obj",
    [
        "12",
        None,
        [None],
        {1: 2},
        np.array(["a"]),
        np.zeros(1, "M8[s]"),
        np.array([None]),
    ],
    ids=repr,
)
def test_asarray_refuses_what_no_dtype_holds(obj):
    with pytest.raises(TypeError):
        tarry.asarray(obj)


def test_asarray_refuses_a_list_that_holds_itself():
    wide, mixed = [], [np.ones(1)]
    wide += [wide] * 10
    mixed.append(mixed)
    for endless in wide, mixed:
        with pytest.raises(ValueError, match="lists"):
            tarry.asarray(endless)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", "<>")
def test_asarray_takes_any_layout_and_byte_order(layout, order):
    for dtype in NUMPY_DTYPES:
        values = np.resize(special_values(dtype), (3, 4, 5))
        theirs = laid_out(values.astype(dtype.newbyteorder(order)), layout).theirs
        assert_same(tarry.asarray(theirs), theirs.astype(dtype))


def test_asarray_takes_unaligned_memory_and_any_true_byte():
    unaligned = np.frombuffer(bytes(range(17)), np.int64, offset=1)
    assert_same(tarry.asarray(unaligned), unaligned)
    flags = tarry.asarray(np.uint8([0, 1, 2, 255]).view(bool))
    assert (int(tarry.sum(flags)), (~flags).tolist()) == (3, [True, False, False, False])


def test_asarray_copies_unless_the_array_is_ours():
    theirs = np.ones(3)
    x = tarry.asarray(theirs)
    separate, exported = tarry.asarray(x, copy=True), np.asarray(x)
    theirs[0] = 5
    x[1] = 7
    assert tarry.asarray(x) is x
    assert (x.tolist(), separate.tolist(), exported.tolist()) == ([1, 7, 1], [1] * 3, [1] * 3)
    for obj, dtype in ([1.0], None), (x, tarry.int8):
        with pytest.raises(ValueError, match="copy is False"):
            tarry.asarray(obj, dtype=dtype, copy=False)


@given(x=twins())
def test_lists_copies_and_pickles_keep_the_values(x):
    assert repr(x.ours.tolist()) == repr(x.theirs.tolist())
    assert_same(tarry.asarray(x.theirs), x.theirs)
    for duplicate in copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)):
        assert_same(duplicate(x.ours), x.theirs)
    if x.theirs.size:
        assert_same(tarry.asarray(x.ours.tolist(), dtype=x.dtype), x.theirs)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_an_element_converts_as_its_python_number_does(dtype):
    def outcome(convert, value):
        try:
            return repr(convert(value))
        except (ValueError, OverflowError) as error:
            return type(error)

    values = special_values(dtype)
    for ours, number in zip(tarry.asarray(values), values.tolist(), strict=True):
        assert repr(ours.item()) == repr(number)
        for convert in [bool, int, float, complex] + [operator.index] * (dtype in INTEGERS):
            assert outcome(convert, ours) == outcome(convert, number)


@given(x=twins(dtypes=[*INTEGERS, np.dtype(bool)]))
def test_str_of_integers_is_numpys(x):
    assert str(x.ours).split() == str(x.theirs).split()


@given(x=twins(st.just((7,)), [np.dtype("f8")], special=False))
def test_str_of_floats_reads_back(x):
    shown = [float(word) for word in str(x.ours).strip("[]").split()]
    np.testing.assert_allclose(shown, x.theirs, rtol=1e-5, atol=1e-7)


def test_repr_adds_what_the_elements_do_not_show():
    assert repr(tarry.asarray(True)) == "Array(True, dtype=bool)"
    assert repr(tarry.eye(2, dtype="int8")) == "Array([[1, 0],\n       [0, 1]], dtype=int8)"
    assert repr(tarry.zeros((0, 3))) == "Array([], shape=(0, 3), dtype=float64)"
    assert repr(tarry.arange(2000)).endswith("1999], shape=(2000,), dtype=int64)")
    assert f"{tarry.asarray(0.25):.1%}" == "25.0%"
