"""Indexing and assignment, against NumPy."""

import operator

import numpy as np
import pytest
import tarry
from hypothesis import given, settings
from hypothesis import strategies as st
from twins import WRITABLE, Twin, broadcastable, compare, indices, shapes, side, twins

many = settings(max_examples=10 * settings().max_examples)
BOOL = [np.dtype(bool)]


@st.composite
def in_any_form(draw, strategy):
    twin = draw(strategy)
    is_empty_mask = twin.dtype in BOOL and twin.theirs.size == 0  # as a list it would be no mask
    lists = [] if is_empty_mask else [twin.theirs.tolist()]
    return draw(st.sampled_from([twin, twin, twin.theirs, *lists]))


@st.composite
def keys(draw, shape, advanced):
    """Mostly valid ones. Index arrays broadcast together, though masks may not."""
    common = draw(shapes(0, 2).filter(lambda shape: 19 not in shape))
    kinds = ["slice", "integer", "new", "ellipsis", "end"]
    kinds = ["array", "array", "array", "mask", *kinds] if advanced else kinds
    key, axis = [], 0
    while axis < len(shape) and (kind := draw(st.sampled_from(kinds))) != "end":
        length, taken = shape[axis], 1
        if kind == "new":
            item, taken = None, 0
        elif kind == "ellipsis":
            item, taken = ..., draw(st.integers(0, len(shape) - axis))
            kinds = [each for each in kinds if each not in ("ellipsis", "end")]
        elif kind == "mask":
            taken = draw(st.integers(0, min(2, len(shape) - axis)))
            item = draw(in_any_form(twins(shape[axis : axis + taken], BOOL)))
        elif kind == "slice" or length == 0:
            item = draw(st.slices(length + 2))
        elif kind == "integer":
            item = draw(st.sampled_from([int, np.int8]))(draw(st.integers(-length, length - 1)))
        else:
            item = draw(in_any_form(indices(draw(broadcastable(common)), length)))
        key.append(item)
        axis += taken
    return key[0] if len(key) == 1 and draw(st.booleans()) else tuple(key)


def assigned(x, key, value):
    x[key] = value
    return x


@pytest.mark.parametrize("advanced", [False, True])
@many
@given(data=st.data(), x=twins())
def test_getting_agrees(advanced, data, x):
    compare(operator.getitem, operator.getitem, (x, data.draw(keys(x.shape, advanced))))


@pytest.mark.parametrize("advanced", [False, True])
@many
@given(data=st.data(), x=twins(layouts=WRITABLE))
def test_assignment_agrees(advanced, data, x):
    key = data.draw(keys(x.shape, advanced))
    try:
        selected = np.arange(x.theirs.size).reshape(x.shape)[side("theirs", key)]
    except IndexError:
        selected = np.zeros(())
    # NumPy does not say which of repeated indices wins.
    shape = selected.shape if np.unique(selected).size == selected.size else ()
    value = data.draw(
        twins(broadcastable(shape), [x.dtype, *BOOL]) | st.sampled_from([True, 3, 2.5])
    )
    compare(assigned, assigned, (x, key, value))
    x.check()


BAD_KEYS = [
    2,
    -3,
    2**70,
    (0, 0, 0),
    (..., ...),
    (..., [0], ...),
    1.0,
    "a",
    [0.5],
    [2],
    ([0, 1], [0, 1, 2]),
    ([0], [0], [0]),
    [True],
    np.ones((2, 2), bool),
    np.ones((2, 3, 1), bool),
    slice(None, None, 0),
    slice(0.5),
]


@pytest.mark.parametrize("key", BAD_KEYS, ids=repr)
def test_a_bad_key_is_refused_at_once(key):
    x = tarry.zeros((2, 3))
    kind = (
        {"0.5": TypeError, "None": ValueError}[str(key.stop)] if type(key) is slice else IndexError
    )
    with pytest.raises(kind):
        x[key]
    with pytest.raises(kind):
        x[key] = 1
    assert not tarry.any(x)


@pytest.mark.parametrize("key", [0, [0, 1], np.array([True, True]), (..., [0, 1, 2])], ids=repr)
@pytest.mark.parametrize("value", [[1, 2], np.int8([[[1, 2, 3]]]), 300, [[1] * 3] * 3], ids=repr)
def test_values_must_fit(key, value):
    compare(assigned, assigned, (Twin.of(np.zeros((2, 3), np.int8)), key, value))


@pytest.mark.parametrize(
    "make",
    [
        lambda rows: tarry.asarray(rows.tolist()),
        lambda rows: tarry.asarray(list(rows)),
        lambda rows: tarry.asarray(rows.astype(float), dtype=tarry.int32),
        lambda rows: tarry.asarray(rows.T).T.reshape(-1).reshape(rows.shape),
        lambda rows: tarry.from_dlpack(rows, copy=True),
        lambda rows: tarry.clone(tarry.asarray(rows)),
    ],
)
def test_a_bad_index_from_the_host_fails_the_call_and_spoils_nothing(make):
    tokens = make(np.arange(2000).reshape(500, 4) % 4)
    table = tarry.arange(3)
    with pytest.raises(IndexError, match="index 3 "):
        table[tokens]
    with pytest.raises(IndexError, match="index 3 "):
        table[tokens[:, 1:]] = 7
    assert table[tokens[:, :-1]].tolist() == [[0, 1, 2]] * 500


@pytest.mark.parametrize("suffix", ["npy", "npz", "safetensors"])
def test_a_bad_index_from_a_file_fails_the_call(tmp_path, suffix):
    path, ids = tmp_path / f"ids.{suffix}", tarry.asarray([[0, 3], [2, 1]])
    tarry.save(path, ids if suffix == "npy" else {"ids": ids})
    ids = tarry.load(path) if suffix == "npy" else tarry.load(path)["ids"]
    with pytest.raises(IndexError, match="index 3 "):
        tarry.arange(3)[ids]
    assert tarry.arange(3)[ids[:, 0]].tolist() == [0, 2]


def test_a_computed_index_is_checked_when_the_op_runs():
    result = tarry.arange(3)[tarry.asarray([2]) + 1]
    with pytest.raises(IndexError, match="3"):
        result.tolist()


def test_a_slice_is_a_view_and_an_element_is_a_copy():
    x = tarry.arange(3)
    view, element, scalar_view = x[1:], x[1], x[1, ...]
    x[1] = 9
    assert (view.tolist(), int(element), int(scalar_view)) == ([9, 2], 1, 9)


def test_iteration_gives_the_rows():
    x = tarry.asarray([[1, 2], [3, 4]])
    assert [row.tolist() for row in x] == [[1, 2], [3, 4]]
    assert 4 in x
    assert 5 not in x
    with pytest.raises(TypeError):
        iter(x[0, 0])


def test_a_large_copy_of_host_indices_is_whole_and_checked_at_the_call():
    given = np.arange(3_000_001, dtype=np.int32)
    indices = tarry.asarray(given)[::-1].astype(tarry.int64)
    np.testing.assert_array_equal(indices, given[::-1])
    with pytest.raises(IndexError, match="3000000"):
        tarry.take(tarry.zeros(3_000_000, dtype=tarry.int8), indices)


@pytest.mark.parametrize("share", [0, 1e-5, 0.5, 1])
def test_a_mask_of_many_pieces_selects_as_numpy_does(share):
    rng = np.random.default_rng(5)
    x = rng.standard_normal((3001, 11, 7)).T
    mask = rng.random(x.shape) < share
    ours, our_mask = tarry.asarray(x.T).T, tarry.asarray(mask)
    assert np.array_equal(np.asarray(ours[our_mask]), x[mask])
    assert np.array_equal([np.asarray(axis) for axis in tarry.nonzero(our_mask)], mask.nonzero())


def test_the_first_bad_index_of_many_pieces_is_named():
    indices = tarry.zeros(300_000, dtype=tarry.int64)
    indices[100_000], indices[250_000] = 7, 9
    with pytest.raises(IndexError, match="index 7 "):
        tarry.take(tarry.ones(3), indices + 0).wait_to_read()


def ready(values, dtype=None):
    x = tarry.asarray(values, dtype=dtype)
    x.wait_to_write()
    return x


def outcome(function, *arguments):
    try:
        result = function(*arguments)
    except Exception as error:
        return type(error), str(error)
    result = arguments[0] if result is None else result
    return result.dtype, result.shape, result.tobytes(), result._is_element


ODD_KEYS = [
    *[0, -2, 2, -3, 2**63, -(2**63), True, 1.0, "a", np.int8(1), np.True_, (), ...],
    *[(1, 2), (1, 3), (0, 0, 0), (..., ...), (1, ..., 2), (1, 2, None), (None,) * 31],
    *[slice(None, -(2**70)), slice(2**70, None, -1), slice(0, 1, 0), slice(0.5)],
    *[np.array([1, 2]), np.array([0.0]), np.array([True, False]), np.array([True] * 3)],
    *[(np.array([1]),) * 2, (np.array([1]),) * 3, (np.array([0, 1]), np.array([0, 1, 2]))],
    *[(each, np.array([2, 0])) for each in (..., slice(None), slice(1), slice(0.5))],
    *[(..., np.array([3])), (..., np.array([1]), slice(None)), (slice(None), np.array([0.0]))],
]


def ours(key):
    if isinstance(key, tuple):
        return tuple(map(ours, key))
    return tarry.asarray(key) if isinstance(key, np.ndarray) else key


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "bfloat16", "float32"])
def test_the_c_half_does_what_the_python_half_defines(dtype):
    """Its errors too."""
    arrays = [np.ones(shape, "float32") for shape in [(), 3, 2, (1, 1, 3), (2, 3)]]
    values = [True, 3, -1, 256, 2**63, 2**70, 0.1, 1e300, float("nan"), *map(ours, arrays)]
    for key in map(ours, ODD_KEYS):
        x = ready([[0, 1, 2], [3, 4, 5]], dtype)
        assert outcome(operator.getitem, x, key) == outcome(tarry._indexing.get, x, key), key
        for value in values:
            direct = outcome(operator.setitem, x.copy(), key, value)
            assert direct == outcome(tarry._indexing.assign, x.copy(), key, value), (key, value)


def test_an_element_is_an_array_of_its_own_from_the_start():
    x = ready([1.5, 2.5])
    untouched, updated = x[0], x[1]
    x[0] = x[1] = 7.0
    assert (untouched.shape, untouched.size, untouched.dtype) == ((), 1, tarry.float64)
    assert untouched.is_allocated and untouched.strides == ()
    updated += 1
    assert (float(untouched), float(updated), x.tolist()) == (1.5, 3.5, [7, 7])
    assert tarry.clone({"a": x[0]})["a"].item() == 7


def test_an_element_as_an_index_is_checked_when_its_source_would_be():
    x, given = ready([1.0, 2.0]), ready([0, 5])
    computed = given + 0
    computed.wait_to_read()
    with pytest.raises(IndexError, match="index 5 is out of range"):
        x[given[1]]
    failed = x[computed[1]]
    with pytest.raises(IndexError, match="index 5 is out of range"):
        failed.wait_to_read()


def test_an_array_is_a_sequence():
    x = ready([[1, 2], [3, 4]])
    assert [[int(each) for each in row] for row in reversed(x)] == [[3, 4], [1, 2]]
    for function in len, iter:
        with pytest.raises(TypeError, match="0-d array has no length"):
            function(x[0, 0])
    with pytest.raises(TypeError, match="cannot be deleted"):
        del x[0]


@pytest.mark.parametrize("iterate", [iter, reversed])
def test_a_failure_is_not_taken_for_the_end_of_an_iteration(iterate):
    x = ready([1.0, 2.0])
    shared = np.from_dlpack(x)
    with pytest.raises(IndexError, match="index 5 is out of range"):
        x[...] = ready([3.0])[ready([5, 5]) + 0]
    with pytest.raises(IndexError, match="index 5 is out of range"):
        list(iterate(x))
    assert shared.tolist() == [1, 2]


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(), (0,), (300,), (2, 0, 3), (2, 3, 4)])
def test_lists_are_those_of_numpy(dtype, shape):
    bits = np.random.default_rng(0).integers(0, 2 if dtype == "?" else 256, 2400, np.uint8)
    theirs = bits.view(dtype)[: int(np.prod(shape))].reshape(shape)
    x = ready(theirs)
    assert repr((x.tolist(), x.T.tolist())) == repr((theirs.tolist(), theirs.T.tolist()))


@pytest.mark.parametrize("key", [np.s_[:, "i"], np.s_[..., "i"], np.s_["i", ::2], np.s_["m"]])
def test_many_indices_into_a_transposed_array_agree(key):
    random = np.random.default_rng(0)
    theirs = random.standard_normal((300, 300, 4)).T
    made = {"i": random.integers(-4, 4, 9), "m": random.random((4, 300)) < 0.5}
    key = tuple(
        made.get(each, each) if isinstance(each, str) else each for each in np.index_exp[key]
    )
    x = tarry.asarray(theirs.T).T
    np.testing.assert_array_equal(x[ours(key)], theirs[key])
    x[ours(key)] = theirs[key] = random.standard_normal(theirs[key].shape)
    np.testing.assert_array_equal(x, theirs)
