"""Names, signatures, promotion and errors, against array-api-strict.

Each departure here is also in docs/array-api.md.
"""

import inspect
import itertools
import warnings
from operator import attrgetter
from pathlib import Path

import array_api_strict as strict
import numpy as np
import pytest
import tarry
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.array_api import make_strategies_namespace
from test_elementwise import ARITY

VERSION = "2025.12"
strict.set_array_api_strict_flags(api_version=VERSION)

EXTENSIONS = {"fft", "linalg"}
NAMES = {
    name
    for name in strict.__all__
    if "strict" not in name.lower() and name not in ("Device", "__version__")
} | EXTENSIONS
FUNCTIONS = sorted(name for name in NAMES if inspect.isfunction(getattr(strict, name)))
EXTENDED = sorted(f"{each}.{name}" for each in EXTENSIONS for name in getattr(strict, each).__all__)
DTYPES = list(tarry.__array_namespace_info__().dtypes())

# Both must refuse these, and with the same kind of error. x is a 2 by 3 float64, and i is [0, 1].
REFUSED = [
    "x + xp.ones(2)",
    "x & x",
    "~x",
    "i.__iadd__(x[:, 0])",
    "x[0, :].__iadd__(x)",
    "xp.astype(i, xp.int8) + 300",
    "xp.asarray(300, dtype=xp.int8)",
    "xp.asarray([[1], [2, 3]])",
    "xp.asarray([1], copy=False)",
    "xp.asarray(x, dtype=xp.float32, copy=False)",
    "xp.zeros(-1)",
    "xp.zeros(2.5)",
    "xp.zeros(2, device='gpu')",
    "xp.linspace(0, 1, -1)",
    "x[2, 0]",
    "x[0, 0, 0]",
    "x[..., ...]",
    "x[0.5, 0]",
    "x[xp.ones(3, dtype=xp.bool)]",
    "int(x)",
    "float(x)",
    "x[0, 0].__index__()",
    "float(x[0, 0] * 1j)",
    "x * 1j < x",
    "iter(x[0, 0])",
    "i.mT",
    "x @ x",
    "x[0, 0] @ x",
    "x.to_device('gpu')",
    "x.__array_namespace__(api_version='2020.10')",
    "xp.vecdot(x, x[:, :1])",
    "xp.linalg.inv(x)",
    "xp.linalg.cross(x.T, x.T)",
    "xp.fft.rfft(x * 1j)",
    "xp.fft.rfft(x, n=0)",
    "xp.fft.rfft(x, norm='other')",
    "xp.tensordot(x, x, axes=1)",
    "xp.reshape(x, (4,))",
    "xp.reshape(x, (-1, -1))",
    "xp.broadcast_to(x, (3,))",
    "xp.broadcast_arrays(x, i)",
    "xp.broadcast_shapes((2, 3), (2,))",
    "xp.concat([x, x.T])",
    "xp.stack([x, x.T])",
    "xp.expand_dims(x, axis=3)",
    "xp.expand_dims(x, axis=(0, 0))",
    "xp.squeeze(x, axis=0)",
    "xp.permute_dims(x, (0, 0))",
    "xp.moveaxis(x, 0, 2)",
    "xp.flip(x, axis=2)",
    "xp.repeat(x, -1)",
    "xp.repeat(i, x[:, 0])",
    "xp.tril(i)",
    "xp.sum(x, axis=2)",
    "xp.sum(x, axis=(0, 0))",
    "xp.max(x[:0, :])",
    "xp.argmin(x[:0, :])",
    "xp.cumulative_sum(x)",
    "xp.diff(x, n=-1)",
    "xp.nonzero(x[0, 0])",
    "xp.take(x, i)",
    "xp.take(x, x[0, :], axis=0)",
    "xp.searchsorted(x, x)",
    "xp.searchsorted(i, i, side='middle')",
    "xp.meshgrid(i, indexing='yx')",
    "xp.finfo(xp.int8)",
    "xp.iinfo(xp.float32)",
    "xp.isdtype(xp.int8, 'whole')",
    "xp.result_type()",
    "xp.result_type(1)",
]

# Both refuse these too. The standard names our kind of error for the first, and none for the rest.
REFUSED_OTHERWISE = {
    "xp.reshape(x.T, (6,), copy=False)": ValueError,
    "xp.asarray(2**64)": OverflowError,
    "bool(x)": ValueError,
}

# The standard leaves these open. array-api-strict refuses them, and we do as NumPy does.
ALLOWED = [
    "x[:, 0] + i",
    "i * 0.5",
    "xp.astype(i, xp.uint64) + i",
    "(i > 0) + (i > 0)",
    "xp.sin(i)",
    "i / 2",
    "xp.mean(i)",
    "xp.logical_not(x)",
    "xp.add(1, 2)",
    "xp.sum([1, 2])",
    "xp.imag(x)",
    "x[0]",
    "bool(x[:1, :1])",
    "x[:9, [0, 1]]",
    "xp.ones((1, 2, 3)).T",
    "xp.zeros(2, dtype='int8')",
]


def evaluate(expression, xp):
    return eval(expression, {"xp": xp, "x": xp.ones((2, 3)), "i": xp.arange(2)})


def name_of(dtype):
    return str(dtype).split(".")[-1]


def test_no_name_is_missing():
    assert {name for name in NAMES if not hasattr(tarry, name)} == set()
    assert tarry.__array_api_version__ == VERSION
    assert tarry.ones(1).__array_namespace__(api_version=VERSION) is tarry


def test_the_manual_lists_the_departures():
    manual = (Path(__file__).parents[3] / "docs" / "array-api.md").read_text()
    assert [each for each in (*REFUSED_OTHERWISE, *ALLOWED) if f"`{each}`" not in manual] == []


def assert_accepts_the_same_calls(ours, theirs):
    own = inspect.signature(ours).parameters
    wanted = inspect.signature(theirs).parameters
    for position, param in enumerate(wanted.values()):
        by_name = param.kind == param.KEYWORD_ONLY
        match = own[param.name] if by_name else list(own.values())[position]
        if param.kind == param.POSITIONAL_OR_KEYWORD:
            assert (match.name, match.kind) == (param.name, param.kind)
        assert match.kind in (param.kind, param.POSITIONAL_OR_KEYWORD)
        if param.default is None or isinstance(param.default, (int, float, str)):
            assert match.default == param.default
    assert all(extra.default is not extra.empty for extra in list(own.values())[len(wanted) :])


@pytest.mark.parametrize("name", FUNCTIONS + EXTENDED)
def test_a_function_has_the_standards_signature(name):
    assert_accepts_the_same_calls(*map(attrgetter(name), (tarry, strict)))


def test_an_array_has_the_standards_attributes_and_methods():
    ours, theirs = tarry.ones((1, 1)), strict.ones((1, 1))
    public = [name for name in vars(type(theirs)) if name[0] != "_" or name.endswith("__")]
    for name in public:
        if isinstance(getattr(type(theirs), name), property):
            assert hasattr(ours, name)
        elif inspect.ismethod(getattr(theirs, name)) and "buffer" not in name:
            assert_accepts_the_same_calls(getattr(ours, name), getattr(theirs, name))


def assert_same_dtype_where_defined(name, operands, **keywords):
    """An operand is a dtype's name or a Python number. Tells whether the standard has the case."""

    def result(xp):
        arrays = [
            xp.ones((1, 1), dtype=getattr(xp, each)) if isinstance(each, str) else each
            for each in operands
        ]
        made = getattr(xp, name)(*([arrays] if name in ("concat", "stack") else arrays), **keywords)
        return name_of(getattr(made, "dtype", made) if name != "result_type" else made)

    try:
        wanted = result(strict)
    except TypeError:
        return False
    assert result(tarry) == wanted, operands
    return True


BINARY = [name for name in FUNCTIONS if ARITY.get(name) == 2]
UNARY = [name for name in FUNCTIONS if ARITY.get(name) == 1]
REDUCTIONS = ["sum", "prod", "mean", "std", "var", "max", "min", "all", "any", "count_nonzero"]
ALONG_AN_AXIS = ["argmax", "argmin", "argsort", "sort", "cumulative_sum", "cumulative_prod", "diff"]


@pytest.mark.parametrize(
    "name", [*BINARY, "result_type", "matmul", "vecdot", "tensordot", "concat", "stack"]
)
def test_pairs_promote_as_in_the_standard(name):
    pairs = list(itertools.product(DTYPES, repeat=2))
    if name in BINARY or name == "result_type":
        takes_complex = assert_same_dtype_where_defined(name, ["complex64"] * 2)
        numbers = [True, 1, 1.0] + [1j] * takes_complex
        pairs += [*itertools.product(DTYPES, numbers), *itertools.product(numbers, DTYPES)]
    assert sum(assert_same_dtype_where_defined(name, pair) for pair in pairs) > 0


@pytest.mark.parametrize("name", UNARY + REDUCTIONS + ALONG_AN_AXIS)
def test_one_array_gives_the_standards_dtype(name):
    keywords = {} if name in UNARY else {"axis": 0}
    assert sum(assert_same_dtype_where_defined(name, [each], **keywords) for each in DTYPES) > 0


@pytest.mark.parametrize("name", DTYPES)
def test_dtypes_are_described_as_in_the_standard(name):
    ours, theirs = getattr(tarry, name), getattr(strict, name)
    for kind in (
        "bool",
        "integral",
        "numeric",
        "real floating",
        "complex floating",
        ("signed integer", "bool"),
    ):
        assert tarry.isdtype(ours, kind) is strict.isdtype(theirs, kind)
    for other in DTYPES:
        if strict.can_cast(theirs, getattr(strict, other)):
            assert tarry.can_cast(ours, getattr(tarry, other))
        assert tarry.can_cast(ours, getattr(tarry, other)) is np.can_cast(name, other)
    if name != "bool":
        describe = "iinfo" if "int" in name else "finfo"
        own, wanted = getattr(tarry, describe)(ours), getattr(strict, describe)(theirs)
        assert vars(own) == vars(wanted) | {"dtype": getattr(tarry, name_of(wanted.dtype))}


def test_results_come_in_the_standards_containers():
    for call in "meshgrid(i, i)", "broadcast_arrays(i, i)", "unstack(x)", "nonzero(x)":
        assert type(evaluate(f"xp.{call}", tarry)) is type(evaluate(f"xp.{call}", strict))
    decompositions = [f"linalg.{name}" for name in ("eig", "eigh", "qr", "slogdet", "svd")]
    for name in "unique_all", "unique_counts", "unique_inverse", *decompositions:
        call = f"xp.{name}(xp.eye(2))"
        assert evaluate(call, tarry)._fields == evaluate(call, strict)._fields


def test_the_namespace_describes_itself():
    ours, theirs = tarry.__array_namespace_info__(), strict.__array_namespace_info__()
    assert ours.capabilities().keys() == theirs.capabilities().keys()
    assert ours.default_dtypes().keys() == theirs.default_dtypes().keys()
    assert type(ours.devices()) is type(theirs.devices())
    assert ours.default_device() == tarry.ones(1).device
    for kind in None, "numeric", "complex floating", ("bool", "unsigned integer"):
        assert ours.dtypes(kind=kind).keys() == theirs.dtypes(kind=kind).keys()


@pytest.mark.parametrize("expression", REFUSED)
def test_errors_are_of_the_same_kind(expression):
    kinds = (TypeError, ValueError, IndexError, OverflowError)
    with pytest.raises(kinds) as theirs:
        evaluate(expression, strict)
    with pytest.raises(kinds) as ours:
        evaluate(expression, tarry)
    assert all(isinstance(ours.value, kind) for kind in kinds if isinstance(theirs.value, kind))


@pytest.mark.parametrize("expression", REFUSED_OTHERWISE)
def test_the_listed_errors_are_of_another_kind(expression):
    with pytest.raises((TypeError, AttributeError)):
        evaluate(expression, strict)
    with pytest.raises(REFUSED_OTHERWISE[expression]):
        evaluate(expression, tarry)


@pytest.mark.parametrize("expression", ALLOWED)
def test_what_the_standard_leaves_open_is_as_in_numpy(expression):
    with pytest.raises((TypeError, ValueError, IndexError, AttributeError)):
        evaluate(expression, strict)
    np.testing.assert_allclose(
        np.asarray(evaluate(expression, tarry)), evaluate(expression, np), strict=True
    )


@given(data=st.data())
def test_hypothesis_draws_our_arrays(data):
    with warnings.catch_warnings(action="error"):
        xps = make_strategies_namespace(tarry)
    dtype = data.draw(xps.boolean_dtypes() | xps.numeric_dtypes())
    shape = data.draw(xps.array_shapes(min_dims=0, min_side=0))
    x = data.draw(xps.arrays(dtype, shape, unique=dtype != tarry.bool and data.draw(st.booleans())))
    assert (x.dtype, x.shape) == (dtype, shape)
    key = data.draw(xps.indices(shape, allow_newaxis=True))
    np.testing.assert_array_equal(np.asarray(x[key]), np.asarray(x)[key], strict=True)
