"""The package's public names, which are permanent."""

import pickle

import pytest
import tarry
from test_standard import NAMES as STANDARD

OPS = {row[0] for row in tarry._core.table()}
CLASSES = {"Array", "AxisError", "CancelledError", "DType", "Generator", "Graph", "ValueType"}
ENGINE = {"cancel_all", "configure", "dump", "info", "push", "reset_peak", "stats", "trace", "trim"}
OTHERS = {"bfloat16", "float16", "recover", "wait_all"}
GRADIENTS = {"checkpoint", "custom_vjp", "grad", "hessian", "jvp", "value_and_grad", "vjp"}
TREES = {"leaves", "tree_map"}
FILES = {"load", "load_metadata", "load_onnx", "save"}


def public(holder):
    return {name for name in dir(holder) if not name.startswith("_")}


def test_the_package_shows_only_its_own_names():
    assert public(tarry) == set(tarry.__all__)
    assert public(tarry) - OPS - STANDARD == CLASSES | ENGINE | OTHERS | TREES | FILES | GRADIENTS
    assert public(tarry) >= OPS


def test_objects_show_only_their_own_names():
    assert public(tarry.int8) == {"dtype", "itemsize", "kind", "name"}
    assert public(tarry.Generator(0)) == {"seed", "state"}
    assert public(tarry.Graph) == {"inputs", "outputs", "run"}


@pytest.mark.parametrize("name", sorted(CLASSES))
def test_a_class_goes_by_its_public_name(name):
    assert repr(getattr(tarry, name)) == f"<class 'tarry.{name}'>"


@pytest.mark.parametrize(
    "value", [tarry.bool, tarry.bfloat16, tarry.ValueType(tarry.int8, (1,)), tarry.AxisError("x")]
)
def test_a_pickle_names_no_private_module(value):
    data = pickle.dumps(value)
    assert b"tarry._" not in data
    assert repr(pickle.loads(data)) == repr(value)


def test_a_stored_pickle_of_an_array_still_opens():
    stored = b"ctarry._convert\nfrom_bytes\n(C\x04\x01\x00\xfe\xff(I2\ntctarry\nint16\ntR."
    x = pickle.loads(stored)
    assert (x.dtype, x.tolist()) == (tarry.int16, [1, -2])
