"""The package's public names, which are permanent."""

import ast
import pickle
import re
from pathlib import Path

import pytest
import tarry
from test_standard import NAMES as STANDARD

OPS = {row[0] for row in tarry._core.table() if not row[0].startswith(("fft_", "linalg_"))}
CLASSES = {"Array", "AxisError", "CancelledError", "DType", "Generator", "Graph", "ValueType"}
CLASSES |= {"Explanation", "Quantized", "Tiles"}
ENGINE = {"cancel_all", "configure", "dump", "info", "push", "reset_peak", "stats", "trace", "trim"}
ENGINE |= {"device_stats", "devices", "explain", "task_address", "task_stream"}
OTHERS = {"bfloat16", "float16", "partition", "priority", "recover", "wait_all"}
GRADIENTS = {"checkpoint", "custom_vjp", "grad", "hessian", "jvp", "value_and_grad", "vjp"}
TREES = {"leaves", "tree_map"}
FILES = {"load", "load_metadata", "load_onnx", "save"}
MANUAL = (Path(__file__).parents[3] / "docs" / "numpy.md").read_text()
NUMPYS = set(re.findall(r"`(\w+)`", MANUAL.split("| Job | Functions |")[1].split("\n\n")[0]))


def public(holder):
    return {name for name in dir(holder) if not name.startswith("_")}


def test_the_package_shows_only_its_own_names():
    assert public(tarry) == set(tarry.__all__)
    own = CLASSES | ENGINE | OTHERS | TREES | FILES | GRADIENTS
    assert public(tarry) - OPS - STANDARD == own | NUMPYS
    assert public(tarry) >= OPS


def test_objects_show_only_their_own_names():
    assert public(tarry.int8) == {"dtype", "itemsize", "kind", "name"}
    assert public(tarry.Generator(0)) == {"seed", "state"}
    assert public(tarry.Graph) == {"inputs", "outputs", "run", "weights"}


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


# A model's pickle names the functions that it holds, such as its activation, by their modules.
STORED_NAMES = {
    "_convert": "asarray from_dlpack",
    "_dtypes": "can_cast finfo iinfo isdtype result_type",
    "_engine": "cancel_all configure dump info push reset_peak stats trace trim wait_all",
    "_grad": "grad value_and_grad",
    "_graph": "load_onnx",
    "_ops": "add tanh",
    "_standard": "__array_namespace_info__ astype clip nonzero pad tensordot",
    "_trees": "clone load load_metadata save",
}


def stored_global(module, name):
    return pickle.loads(f"\x80\x04ctarry.{module}\n{name}\n.".encode("latin-1"))


def test_stored_pickles_of_functions_and_results_still_open():
    for module, names in STORED_NAMES.items():
        for name in names.split():
            assert stored_global(module, name) is getattr(tarry, name)
    assert stored_global("_array", "Array.sum") is tarry.Array.sum
    assert stored_global("_dtypes", "FloatInfo") is type(tarry.finfo(tarry.float32))
    assert stored_global("_dtypes", "IntegerInfo") is type(tarry.iinfo(tarry.int8))
    assert stored_global("_standard", "NamespaceInfo") is type(tarry.__array_namespace_info__())


def test_the_stub_declares_exactly_the_members_of_an_array():
    stub = ast.parse(Path(tarry.__file__).with_name("_core.pyi").read_text())
    [array] = (each for each in stub.body if getattr(each, "name", None) == "Array")
    declared = {each.name for each in array.body if isinstance(each, ast.FunctionDef)}
    private = {"__doc__", "__module__", "_is_element"}
    assert declared == vars(tarry.Array).keys() - private
