"""The ops that are not elementwise, against NumPy. A case draws one call and compares it."""

import math
from functools import partial

import numpy as np
import pytest
import references
import tarry
from hypothesis import given
from hypothesis import strategies as st
from references import changed, in_float64, with_bfloat16
from test_elementwise import ARITY
from twins import (
    BFLOAT16,
    DTYPES,
    FLOATS,
    INTEGERS,
    LAYOUTS,
    NUMPY_DTYPES,
    WRITABLE,
    Twin,
    broadcastable,
    compare,
    indices,
    laid_out,
    partners,
    shapes,
    special_values,
    twins,
)

CASES = {}
BOOL = [np.dtype(bool)]
ALL_FLOATS = [*FLOATS, BFLOAT16]
one_of = st.sampled_from
flags = st.booleans()


def case(names):
    return lambda function: CASES.update(dict.fromkeys(names.split(), function))


def run(name, *arguments, reference=None, tolerance=None, **keywords):
    reference = reference or getattr(np, name)
    compare(getattr(tarry, name), reference, arguments, keywords, **tolerance or {})


def axis_of(ndim):
    return st.integers(-ndim, ndim - 1) if ndim else st.nothing()


def axes_of(ndim):
    several = st.lists(axis_of(ndim), unique_by=lambda axis: axis % ndim, max_size=ndim)
    return st.none() | axis_of(ndim) | several.map(tuple)


def summing(scale):
    return {"ulps": 16, "scale": scale, "signed_zeros": False}


@case("zeros ones empty full zeros_like ones_like empty_like full_like")
def constants(name, draw):
    first = draw(twins() if "like" in name else shapes() | st.integers(-1, 5))
    fill = [draw(one_of([True, 0, 7, 2.5]))] if "full" in name else []
    reference = getattr(np, name.replace("empty", "zeros"))
    run(name, first, *fill, dtype=draw(one_of([None, *DTYPES])), reference=reference)


@case("arange")
def arange(name, draw):
    numbers = st.integers(-40, 40) | st.integers(-160, 160).map(lambda n: n / 4)
    ends = draw(st.lists(numbers, min_size=1, max_size=3).filter(lambda ends: ends[2:] != [0]))
    run(name, *ends, dtype=draw(one_of([None, "int16", "float32"])))


@case("linspace")
def linspace(name, draw):
    ends = draw(st.floats(-100, 100)), draw(st.floats(-100, 100))
    options = {"dtype": draw(one_of([None, *FLOATS])), "endpoint": draw(flags)}
    run(name, *ends, draw(st.integers(-1, 30)), tolerance=summing(10), **options)


@case("eye")
def eye(name, draw):
    rows, columns = draw(st.integers(0, 5)), draw(st.none() | st.integers(0, 5))
    run(name, rows, columns, k=draw(st.integers(-6, 6)), dtype=draw(one_of(DTYPES)))


@case("tril triu")
def triangles(name, draw):
    run(name, draw(twins(shapes(2))), k=draw(st.integers(-6, 6)))


@case("copy clone stop_gradient")
def copies(name, draw):
    run(name, draw(twins()), reference=np.copy)


@case("shape_of")
def shape_as_array(name, draw):
    run(name, draw(twins()), reference=lambda x: np.array(x.shape, np.int64))


@case("astype")
def astype(name, draw):
    x = draw(twins())
    for dtype in DTYPES:
        run(name, x, dtype, reference=references.astype)


@case("max min all any count_nonzero")
def exact_reductions(name, draw):
    x = draw(twins())
    options = {"axis": draw(axes_of(x.ndim)), "keepdims": draw(flags)}
    reference = with_bfloat16(getattr(np, name))
    run(name, x, reference=reference, tolerance={"signed_zeros": False}, **options)


@case("argmax argmin")
def positions(name, draw):
    x = draw(twins())
    options = {"axis": draw(st.none() | axis_of(x.ndim)), "keepdims": draw(flags)}
    run(name, x, reference=with_bfloat16(getattr(np, name)), **options)


def accumulated(draw, name, shape):
    """Integers may wrap. Floats meet infinities and NaN, but do not overflow on the way."""
    x = draw(twins(shape, [*INTEGERS, *BOOL]) | twins(shape, ALL_FLOATS, special=False))
    if x.dtype not in ALL_FLOATS:
        return x, getattr(np, name)
    if "prod" in name:
        x = Twin.of(np.exp(x.theirs.astype(float) / 64).astype(x.dtype))
    if x.theirs.size and draw(flags):
        values = np.array(x.theirs, order="C")
        values.flat[draw(st.integers(0, values.size - 1))] = draw(one_of([np.nan, np.inf, -np.inf]))
        x = Twin.of(values)
    return x, in_float64(getattr(np, name))


@case("sum prod mean var std")
def rounded_reductions(name, draw):
    x, reference = accumulated(draw, name, shapes(empty=name in ("sum", "prod")))
    options = {"axis": draw(axes_of(x.ndim)), "keepdims": draw(flags)}
    if name in ("var", "std"):
        options["correction"] = draw(one_of([0, 0.5]))
    elif name != "mean" and x.dtype in INTEGERS:
        options["dtype"] = draw(one_of([None, *INTEGERS]))
    scale = float(abs(x.theirs.astype(float)).max(initial=1, where=np.isfinite(x.theirs)))
    run(name, x, reference=reference, tolerance=summing(scale * x.theirs.size**0.5), **options)


@case("cumulative_sum cumulative_prod")
def running_totals(name, draw):
    x, reference = accumulated(draw, name, shapes(1))
    options = {"axis": draw(st.none() | axis_of(x.ndim)), "include_initial": draw(flags)}
    run(name, x, reference=reference, tolerance=summing(4), **options)


@case("diff")
def diff(name, draw):
    x = draw(twins(shapes(1), NUMPY_DTYPES))
    axis = draw(axis_of(x.ndim))
    shape = list(x.shape)
    shape[axis] = 2
    sides = draw(st.sets(one_of(["prepend", "append"])))
    ends = {end: draw(twins(tuple(shape), [x.dtype])) for end in sorted(sides)}

    def reference(x, **keywords):
        wide = x.astype(np.float32) if x.dtype == np.float16 else x
        return np.diff(wide, **keywords).astype(x.dtype)

    run(name, x, axis=axis, n=draw(st.integers(1, 3)), reference=reference, **ends)


@case("softmax log_softmax")
def softmax(name, draw):
    x = draw(twins(shapes(1), special=False))
    finish = np.exp if name == "softmax" else np.positive
    reference = in_float64(lambda x, axis: finish(references.log_softmax(x, axis)), np.float64)
    run(name, x, axis=draw(axis_of(x.ndim)), reference=reference, tolerance=summing(1))


def factors(draw, first_shape, second_shape):
    first = draw(twins(first_shape, special=False))
    return first, draw(twins(second_shape, partners(first.dtype), special=False))


@case("matmul")
def matmul(name, draw):
    batch, (rows, inner, columns) = draw(shapes(0, 2)), draw(shapes(3, 3))
    first = draw(one_of([(*draw(broadcastable(batch)), rows, inner), (inner,)]))
    second = draw(one_of([(*draw(broadcastable(batch)), inner, columns), (inner,), (7, 2)]))
    operands = factors(draw, first, second)
    compare(lambda a, b: a @ b, with_bfloat16(np.matmul), operands, **summing(16))
    run(name, *operands, reference=with_bfloat16(np.matmul), tolerance=summing(16))


@case("vecdot")
def vecdot(name, draw):
    batch, rest = draw(shapes(0, 2)), draw(shapes(1, 2))
    operands = factors(draw, *((*draw(broadcastable(batch)), *rest) for _ in range(2)))
    reference = with_bfloat16(np.vecdot)
    run(name, *operands, axis=-len(rest), reference=reference, tolerance=summing(16))


@case("tensordot")
def tensordot(name, draw):
    left, inner, right = (draw(shapes(0, 2).filter(lambda s: 19 not in s)) for _ in range(3))
    order = draw(st.permutations(range(len(inner))))
    axes = draw(one_of([len(inner), ([i - len(inner) for i in order], order)]))
    operands = factors(draw, left + inner, inner + right)
    run(name, *operands, axes=axes, reference=with_bfloat16(np.tensordot), tolerance=summing(16))


@case("reshape")
def reshape(name, draw):
    x = draw(twins())
    shuffled = tuple(draw(st.permutations(x.shape)))
    run(name, x, draw(one_of([shuffled, (-1, *shuffled[1:]), (1, -1), (7,)])))


@case("permute_dims moveaxis")
def reorder(name, draw):
    x = draw(twins())
    first, second = (tuple(draw(st.permutations(range(-x.ndim, 0)))) for _ in range(2))
    count = draw(st.integers(0, x.ndim))
    run(name, x, *([first] if name == "permute_dims" else [first[:count], second[:count]]))


@case("matrix_transpose")
def matrix_transpose(name, draw):
    run(name, draw(twins()))


@case("expand_dims squeeze flip unstack")
def along_any_axis(name, draw):
    x = draw(twins(shapes(1)))
    run(name, x, axis=draw(st.integers(-x.ndim - 2, x.ndim + 1)))
    if name in ("squeeze", "flip"):
        run(name, x, axis=tuple(axis for axis, length in enumerate(x.shape) if length < 2))


@case("broadcast_to")
def broadcast_to(name, draw):
    shape = draw(shapes())
    run(name, draw(twins(broadcastable(shape) | shapes())), shape)


@case("broadcast_arrays")
def broadcast_arrays(name, draw):
    run(name, *draw(st.lists(twins(broadcastable(draw(shapes()))), max_size=3)))


@case("meshgrid")
def meshgrid(name, draw):
    vectors = draw(st.lists(twins(shapes(1, 1)), max_size=3))
    run(name, *vectors, indexing=draw(one_of(["xy", "ij"])))


@case("diagonal")
def diagonal(name, draw):
    x = draw(twins(shapes(2)))
    run(name, x, draw(st.integers(-5, 5)), draw(axis_of(x.ndim)), draw(axis_of(x.ndim)))


@case("slice index")
def slices(name, draw):
    x = draw(twins(shapes(1)))
    part = draw(st.slices(x.shape[-1]))
    if name == "index":  # which is what __getitem__ calls
        compare(*[lambda x: x[None, ..., part]] * 2, [x])
    else:
        run(name, x, -1, part.start, part.stop, part.step, reference=lambda x, *_: x[..., part])


@case("concat stack")
def joins(name, draw):
    first = draw(twins(shapes(1)))
    axis = draw(axis_of(first.ndim + (name == "stack")))
    arrays = [first]
    for length in draw(st.lists(st.integers(0, 3), max_size=2)):
        shape = list(first.shape)
        if name == "concat":
            shape[axis] = length
        arrays.append(draw(twins(tuple(shape), partners(first.dtype))))
    run(name, arrays, axis=draw(one_of([axis, None])) if name == "concat" else axis)


@case("tile")
def tile(name, draw):
    run(name, draw(twins(shapes(0, 3))), tuple(draw(st.lists(st.integers(0, 3), max_size=4))))


@case("repeat")
def repeat(name, draw):
    x = draw(twins(shapes(1, 3)))
    axis = draw(st.none() | axis_of(x.ndim))
    length = x.theirs.size if axis is None else x.shape[axis]
    counts = st.integers(-1, 3) | twins((length,), INTEGERS[4:7], special=False)
    run(name, x, draw(counts), axis=axis)


@case("roll")
def roll(name, draw):
    x = draw(twins(shapes(1)))
    axis, shift = draw(axes_of(x.ndim)), st.integers(-30, 30)
    shifts = st.tuples(*[shift] * len(axis)) if axis and isinstance(axis, tuple) else shift
    run(name, x, draw(shifts), axis=axis)


@case("pad")
def pad(name, draw):
    x = draw(twins(shapes(1, 3)))
    pair = st.tuples(st.integers(0, 7), st.integers(0, 7))
    widths = draw(st.integers(0, 3) | pair | st.tuples(*[pair] * x.ndim))
    run(name, x, widths, draw(one_of(["edge", "reflect", "wrap"])))
    run(name, x, widths, constant_values=1)


@case("sort argsort")
def sort(name, draw):
    x = draw(twins(shapes(1)))
    options = {"axis": draw(axis_of(x.ndim)), "descending": draw(flags)}
    run(name, x, reference=with_bfloat16(getattr(references, name)), **options)


@case("searchsorted")
def searchsorted(name, draw):
    x = draw(twins(shapes(1, 1), NUMPY_DTYPES))
    wanted, side = draw(twins(dtypes=[x.dtype])), draw(one_of(["left", "right"]))
    run(name, Twin.of(np.sort(x.theirs)), wanted, side=side)
    run(name, x, wanted, side=side, sorter=Twin.of(np.argsort(x.theirs)))


@case("isin")
def isin(name, draw):
    x = draw(twins(dtypes=NUMPY_DTYPES))
    run(name, x, draw(twins(dtypes=[x.dtype, np.dtype("i2")])), invert=draw(flags))


@case("unique_values unique_counts unique_inverse unique_all")
def unique(name, draw):
    def reference(x):
        values, first, inverse, counts = references.unique_all(x)
        parts = {"counts": [counts], "inverse": [inverse], "all": [first, inverse, counts]}
        return values if name == "unique_values" else (values, *parts[name.split("_")[1]])

    run(name, draw(twins(dtypes=NUMPY_DTYPES)), reference=reference)


@case("nonzero")
def nonzero(name, draw):
    run(name, draw(twins()), reference=lambda x: np.nonzero(x != 0))


@case("take")
def take(name, draw):
    x = draw(twins(shapes(1, empty=False)))
    axis = draw(axis_of(x.ndim))
    run(name, x, draw(indices(draw(shapes(0, 2)), x.shape[axis])), axis=axis)


@case("take_along_axis put_along_axis")
def along_axis(name, draw):
    x = draw(twins(shapes(1, empty=False)))
    axis = draw(axis_of(x.ndim))
    shape = list(x.shape)
    shape[axis] = draw(st.integers(0, 4))
    index = draw(indices(tuple(shape), x.shape[axis]))
    if name == "take_along_axis":
        run(name, x, index, axis=axis)
    else:
        values = draw(twins(broadcastable(index.shape), [x.dtype]))
        put = changed(lambda x, i, v, axis: np.put_along_axis(x, i.copy(), v.copy(), axis))
        run(name, x, index, values, axis=axis, reference=put)


@case("gather scatter scatter_add")
def by_indices(name, draw):
    x, shape = draw(twins(shapes(1, 3, empty=False), NUMPY_DTYPES)), draw(shapes(0, 2))
    count = draw(st.integers(1, x.ndim))
    key = [draw(indices(shape, length)) for length in x.shape[:count]]
    if name == "gather":
        run(name, [x, *key], reference=lambda given: given[0][*given[1:]])
        return
    values = draw(twins(shape + x.shape[count:], [x.dtype]))
    change = changed(references.add_at if name == "scatter_add" else np.ndarray.__setitem__)

    def reference(given):
        return change(given[0], tuple(map(np.array, given[1:-1])), given[-1].copy())

    run(name, [x, *key, values], reference=reference)


@case("masked_select masked_scatter")
def by_mask(name, draw):
    x = draw(twins())
    mask = draw(twins(x.shape[: draw(st.integers(0, x.ndim))], BOOL))
    if name == "masked_select":
        run(name, x, mask, reference=np.ndarray.__getitem__)
    else:
        values = draw(twins(one_of([x.theirs[mask.theirs].shape, ()]), [x.dtype]))
        run(name, x, mask, values, reference=changed(np.ndarray.__setitem__))


@case("layer_norm")
def layer_norm(name, draw):
    x = draw(twins(shapes(1, empty=False), ALL_FLOATS, special=False))
    axis = draw(axis_of(x.ndim))
    scales = [draw(twins(broadcastable(x.shape[axis:]), [x.dtype], False)) for _ in range(2)]
    reference = in_float64(references.layer_norm)
    run(name, x, *scales, axis=axis, epsilon=0.1, reference=reference, tolerance=summing(8))


@case("batch_norm")
def batch_norm(name, draw):
    x = draw(twins(shapes(2, empty=False), ALL_FLOATS, special=False))
    mean, weight, bias = (draw(twins(x.shape[1:2], [x.dtype], False)) for _ in range(3))
    variance = laid_out(np.abs(weight.theirs), LAYOUTS[0])
    options = {"reference": in_float64(references.batch_norm), "tolerance": summing(100)}
    run(name, x, mean, variance, weight, bias, epsilon=0.1, **options)


@case("conv conv_transpose max_pool avg_pool")
def windows(name, draw):
    size = tuple(draw(st.lists(st.integers(2, 3), min_size=1, max_size=3)))
    groups, channels, filters = (draw(st.integers(1, 3)) for _ in range(3))
    shape = (2, groups * channels, *(draw(st.integers(5, 8)) for _ in size))
    x = draw(twins(shape, ALL_FLOATS, special=name == "max_pool"))
    window = {key: draw(st.integers(1, 2)) for key in ("stride", "dilation")}
    window["padding"] = draw(st.integers(0, 1))
    call = partial(run, name, x, reference=in_float64(getattr(references, name)), **window)
    if name == "conv":
        weight = draw(twins((groups * filters, channels, *size), [x.dtype], False))
        bias = draw(twins((groups * filters,), [x.dtype], False))
        call(weight, bias, groups=groups, tolerance=summing(16))
    elif name == "conv_transpose":
        weight = draw(twins((groups * channels, filters, *size), [x.dtype], False))
        bias = draw(twins((groups * filters,), [x.dtype], False))
        extra = draw(st.integers(0, max(window["stride"], window["dilation"]) - 1))
        call(weight, bias, groups=groups, output_padding=extra, tolerance=summing(16))
    elif name == "max_pool":
        call(size, ceil_mode=draw(flags), tolerance={"signed_zeros": False})
    else:
        call(size, ceil_mode=draw(flags), count_include_pad=draw(flags), tolerance=summing(1))


@case("uniform normal integers permutation")
def random(name, draw):
    """The streams differ from NumPy's, so this compares the distributions."""
    count, seed = 4000, draw(st.integers(0, 2**64 - 1))
    rng = np.random.default_rng(seed)
    options, theirs = {
        "uniform": ({"low": -1, "high": 3}, rng.uniform(-1, 3, count)),
        "normal": ({"mean": 1, "std": 2}, rng.normal(1, 2, count)),
        "integers": ({"low": -3, "high": 4}, rng.integers(-3, 4, count)),
        "permutation": ({}, rng.permutation(count)),
    }[name]
    ours, again = (getattr(tarry, name)(tarry.Generator(seed), count, **options) for _ in range(2))
    assert ours.tobytes() == again.tobytes()
    samples = [np.sort(np.asarray(each)[: count // 2]) for each in (ours, theirs)]
    below = [np.searchsorted(each, theirs) for each in samples]
    # Kolmogorov and Smirnov's distance, which chance exceeds less than once in 10**10.
    assert abs(below[0] - below[1]).max() < 5 * math.sqrt(count // 2)


@pytest.mark.parametrize("name", CASES)
@given(data=st.data())
def test_op_agrees_with_numpy(name, data):
    CASES[name](name, data.draw)


def test_every_op_of_the_table_is_compared():
    in_language = """attention categorical cross_entropy dequantize logsumexp quantize
    quantized_matmul rms_norm rope rsqrt top_k view"""  # these have files of their own
    in_language += " dynamic_quantize integer_matmul"
    extensions = ("fft_", "linalg_")  # and so do these
    assert {row[0] for row in tarry._core.table() if not row[0].startswith(extensions)} == {
        *CASES,
        *ARITY,
        *in_language.split(),
        "einsum",
        "non_max_suppression",
        "recurrence",
        "resize",
        "to_device",
    }


def test_casts_of_special_values_agree():
    for source in DTYPES:
        for dtype in DTYPES:
            run("astype", Twin.of(special_values(source)), dtype, reference=references.astype)


def test_full_picks_a_dtype_that_holds_the_integer():
    run("full", 2, 2**63)


@pytest.mark.parametrize("k", [2**63 - 1, -(2**63), 2**100, -(2**100)])
def test_a_diagonal_may_be_any_distance_away(k):
    x, near = np.ones((2, 3)), max(-9, min(k, 9))
    assert tarry.eye(2, 3, k=k).tolist() == np.eye(2, 3, near).tolist()
    assert tarry.tril(x, k=k).tolist() == np.tril(x, near).tolist()
    assert tarry.triu(x, k=k).tolist() == np.triu(x, near).tolist()
    assert tarry.diagonal(x, k).shape == (0,)


@pytest.mark.parametrize("name", ["sum", "max", "cumulative_sum", "sort", "matmul"])
@given(x=twins((4, 4), [np.dtype("i8")], layouts=WRITABLE))
def test_out_may_overlap_the_input(name, x):
    def call(xp, x, **out):
        return xp.matmul(x, x, **out) if name == "matmul" else getattr(xp, name)(x, axis=0, **out)

    wanted = call(np, x.theirs)
    out = x.map(lambda xp, x: x.T if wanted.ndim == 2 else x[1])
    out.theirs[...] = wanted
    assert call(tarry, x.ours, out=out.ours) is out.ours
    x.check()


def test_a_long_sort_keeps_zeros_and_nans_in_their_order():
    x = np.random.default_rng(6).standard_normal(300_001).round().astype(np.float32)
    x[::1001] = np.copysign(np.nan, x[::1001])
    order = np.argsort(x, kind="stable")
    assert np.array_equal(np.asarray(tarry.argsort(tarry.asarray(x))), order)
    assert np.asarray(tarry.sort(tarry.asarray(x))).tobytes() == x[order].tobytes()


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float32"])
def test_a_product_of_many_slices_matches_numpy(dtype):
    rng = np.random.default_rng(7)
    a, b = ((rng.random(shape) < 0.004).astype(dtype) for shape in [(5, 70_001), (70_001, 9)])
    assert np.array_equal(np.asarray(tarry.asarray(a) @ tarry.asarray(b)), a @ b)
