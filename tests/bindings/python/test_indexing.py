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
