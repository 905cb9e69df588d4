"""A failed or cancelled step does not destroy a model."""

import types

import pytest
import tarry
from gates import Gate, forget_failures


@pytest.fixture
def model():
    forget_failures()
    yield {"table": tarry.ones((4, 2)), "layers": [tarry.full(2, 3.0)], "rate": 0.5}
    tarry.wait_all()


def step(model, ids):
    slopes = tarry.grad(lambda m: (m["table"][ids] @ m["layers"][0]).sum())(model)
    model["table"] -= slopes["table"]
    model["layers"][0] -= slopes["layers"][0]


def test_a_step_on_a_computed_bad_index_is_loud_and_can_be_recovered(model, tmp_path):
    step(model, tarry.asarray([1, 2]) * 4)
    for use in model["table"].tolist, lambda: tarry.save(tmp_path / "model.npz", model):
        with pytest.raises(IndexError, match=r"tarry\.recover\(tree\)"):
            use()
    assert tarry.recover(model) is model
    step(model, tarry.asarray([0]))
    assert model["table"].tolist() == [[-2, -2], [1, 1], [1, 1], [1, 1]]
    assert model["layers"][0].tolist() == [2, 2]
    forget_failures()


def test_a_cancelled_step_can_be_recovered(model):
    ids = tarry.asarray([0])
    with Gate(writes=[ids]):
        step(model, ids)
        tarry.cancel_all()
    with pytest.raises(tarry.CancelledError, match=r"tarry\.recover"):
        model["table"].tolist()
    assert tarry.recover(model)["table"].tolist() == [[1, 1]] * 4


def test_the_exception_of_a_task_names_recover_in_a_note(model):
    batch = tarry.zeros(2)
    tarry.push(lambda: 1 / 0, writes=[batch])
    model["table"] += batch
    with pytest.raises(ZeroDivisionError, match=r"tarry\.recover"):
        model["table"].wait_to_read()
    assert tarry.recover(model)["table"].tolist() == [[1, 1]] * 4


def test_an_array_with_no_good_value_is_refused_and_the_others_come_back(model):
    bad = model["table"][tarry.asarray([2]) * 4]
    model["table"] += bad
    with pytest.raises(IndexError, match=r"\[0\]\.row, of shape \(1, 2\), has no good value"):
        tarry.recover([types.SimpleNamespace(row=bad), model])
    assert model["table"].tolist() == [[1, 1]] * 4
    with pytest.raises(IndexError):
        bad.tolist()
