"""Other libraries' arrays keep their meaning here or are refused, and ours keep theirs there."""

import collections

import numpy as np
import pytest
import tarry
from matplotlib.figure import Figure


class Quantity(np.ndarray):
    unit = "km"


def assign(value):
    tarry.zeros(2)[...] = value


USES = {
    "asarray": tarry.asarray,
    "a cast": lambda value: tarry.asarray(value, dtype=tarry.float32),
    "an operator": lambda value: tarry.ones(2) + value,
    "a function": tarry.sum,
    "an assignment": assign,
    "a list": lambda value: tarry.asarray([[value]]),
    "a list of operands": lambda value: tarry.stack([value, value]),
    "a number": lambda value: tarry.full(2, value),
    "a file": lambda value: tarry.save("a.npy", value),
    "a tree": lambda value: tarry.save("a.npz", {"a": [value]}),
    "from_dlpack": tarry.from_dlpack,
    "sharing": lambda value: tarry.asarray(value, copy=False),
}
LADEN = {
    "a mask": (np.ma.masked_array([1.0, -9999.0], [False, True]), "masked"),
    "a masked element": (np.ma.masked, "masked"),
    "a unit": (np.ones(2).view(Quantity), "km"),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("value, cause", LADEN.values(), ids=LADEN)
def test_what_would_lose_its_meaning_is_refused(use, value, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TypeError, match=cause):
        use(value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "use", [tarry.asarray, USES["a number"], lambda x: tarry.linspace(0, x, 2)]
)
@pytest.mark.parametrize("scalar", [np.timedelta64(5, "ns"), np.datetime64("2020"), np.bytes_("a")])
def test_a_scalar_of_another_kind_is_not_taken_for_a_number(use, scalar):
    with pytest.raises(TypeError, match="no dtype"):
        use(scalar)


def test_a_masked_index_is_refused():
    with pytest.raises(IndexError):
        tarry.ones(2)[np.ma.masked_array([0, 1], [False, True])]


def test_a_masked_array_that_hides_nothing_is_plain():
    assert tarry.asarray(np.ma.masked_array([1, 2], [False, False])).tolist() == [1, 2]


def test_a_masked_array_on_the_left_keeps_its_mask():
    assert (np.ma.masked_array([1, 2], [False, True]) + tarry.ones(2)).tolist() == [2, None]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_product_with_a_numpy_matrix_is_never_elementwise():
    matrix, x = np.matrix([[1, 2], [3, 4]]), tarry.ones((2, 2))
    assert (x * matrix).tolist() == [[4, 6], [4, 6]]
    with pytest.raises(TypeError):
        matrix * x


def test_pytorchs_lazy_negation_is_not_dropped():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="resolve_neg"):
        tarry.asarray(torch.tensor([1j]).conj().imag)


def test_pytorchs_lazy_conjugate_is_not_dropped():
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="resolve_conj"):
        tarry.asarray(torch.tensor([1j]).conj())


def test_numpy_gets_copies():
    x = tarry.arange(6).reshape(3, 2)
    x.to_numpy()[0] = 9
    np.testing.assert_array_equal(x.to_numpy(), np.arange(6).reshape(3, 2), strict=True)
    assert np.transpose(x).tolist() == [[0, 2, 4], [1, 3, 5]]


def test_matplotlib_draws_the_columns_of_a_matrix():
    axes = Figure().subplots()
    x = tarry.arange(24.0).reshape(6, 4)
    assert len(axes.boxplot(x)["boxes"]) == len(axes.hist(x)[0]) == 4


def test_elements_hash_as_numbers_and_other_arrays_by_identity():
    labels = tarry.asarray([2, 0, 2])
    assert collections.Counter(labels) == {2: 2, 0: 1}
    assert labels[0] in {2}
    assert len({labels, labels.copy(), labels.max(), labels.max()}) == 4
