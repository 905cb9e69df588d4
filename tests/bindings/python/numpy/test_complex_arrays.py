"""Complex numbers in layout, indexing, products, reductions and sorting, against NumPy."""

import itertools

import numpy as np
import pytest
import tarry as ta

COMPLEX = [np.complex64, np.complex128]
each_complex = pytest.mark.parametrize("dtype", COMPLEX)


def whole(shape, dtype, seed=0, limit=4):
    """Small whole parts, whose sums and products are exact in any order."""
    parts = np.random.default_rng(seed).integers(-limit, limit + 1, (2, *shape))
    if np.dtype(dtype).kind != "c":
        return np.asarray(parts[0]).astype(dtype)
    return np.asarray(parts[0] + 1j * parts[1]).astype(dtype)


def noisy(shape, dtype, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1]).astype(dtype)


def same(got, expected):
    np.testing.assert_array_equal(np.asarray(got), expected, strict=True)


def close(got, expected):
    got = np.asarray(got)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    unit = 200 * np.finfo(got.dtype).eps
    np.testing.assert_allclose(got, expected, rtol=unit, atol=unit)


def layouts(x):
    """The same values as rows, as columns, and backwards with gaps."""
    yield ta.asarray(x)
    if x.ndim > 1:
        yield ta.asarray(x.mT.copy()).mT
    yield ta.asarray(np.repeat(x[..., ::-1], 2, axis=-1))[..., ::-2]


MOVES = [
    lambda xp, x: xp.reshape(x.mT, (4, -1)),
    lambda xp, x: xp.permute_dims(x, (-1, 0, -2))[::-1, 1],
    lambda xp, x: xp.flip(xp.moveaxis(x, 0, 2), axis=1),
    lambda xp, x: xp.squeeze(xp.expand_dims(x, (0, -1)), 0),
    lambda xp, x: xp.concat([x, xp.ones((2, 1, 4), dtype=xp.float64)], axis=1),
    lambda xp, x: xp.stack(xp.unstack(x, axis=1), axis=-1),
    lambda xp, x: xp.roll(x, (1, -2), axis=(1, 2)),
    lambda xp, x: xp.repeat(x, 3, axis=2),
    lambda xp, x: xp.repeat(x, xp.asarray([2, 0, 1]), axis=1),
    lambda xp, x: xp.tile(x, (2, 1, 3)),
    lambda xp, x: xp.pad(x, 2, constant_values=1 - 2j),
    lambda xp, x: xp.pad(x, 5, "reflect"),
    lambda xp, x: xp.tril(x) - xp.triu(x, k=1),
    lambda xp, x: xp.diagonal(x, 1, 1, 2),
    lambda xp, x: xp.eye(3, 4, k=1, dtype=x.dtype),
    lambda xp, x: xp.broadcast_arrays(x[:, :1], x)[0],
    lambda xp, x: xp.meshgrid(x[0, 0], x[1, :, 0])[1],
    lambda xp, x: xp.take(x, xp.asarray([3, -1, 0] * 9), axis=2),
    lambda xp, x: xp.take_along_axis(x, xp.argsort(xp.real(x), stable=True), axis=-1),
    lambda xp, x: x[xp.asarray([1, 0, 1]), xp.asarray([2, 2, 0])],
    lambda xp, x: x[xp.real(x) > 0],
    lambda xp, x: xp.stack(xp.nonzero(x * (xp.real(x) == 0))),
    lambda xp, x: xp.diff(x, n=2, prepend=x[..., :1]),
]


@each_complex
@pytest.mark.parametrize("move", MOVES)
def test_elements_move_as_in_numpy(move, dtype):
    x = whole((2, 3, 4), dtype)
    for each in layouts(x):
        same(move(ta, each), move(np, x))


@each_complex
@pytest.mark.parametrize(("shape", "count"), [((7,), 500), ((50_000,), 300), ((40, 3), 5)])
def test_scatters_write_and_add_both_parts(shape, count, dtype):
    x, values = whole(shape, dtype), whole((count, *shape[1:]), dtype, 1)
    indices = np.random.default_rng(2).integers(-len(x), len(x), count)
    added, written = x.copy(), x.copy()
    np.add.at(added, indices, values)
    written[indices] = values
    written[x.real > 2] = 1j
    for each in layouts(x):
        same(ta.scatter_add([each, indices, values]), added)
        each[ta.asarray(indices)] = ta.asarray(values)
        each[ta.asarray(x.real > 2)] = 1j
        same(each, written)


PRODUCT_SHAPES = [
    ((5,), (5,)),
    ((5000,), (5000,)),
    ((33, 70), (70,)),
    ((70,), (70, 33)),
    ((3, 300), (300, 900)),
    ((900, 30), (30, 3)),
    ((400, 20), (20, 801)),
    ((20, 100), (100, 20)),
    ((9, 1), (1, 11)),
    ((4, 0), (0, 3)),
    ((3001, 3, 4), (3001, 4, 2)),
    ((5001, 1, 3), (5001, 3, 1)),
    ((7, 1, 20, 30), (9, 30, 25)),
    ((2000, 4, 4), (4, 4)),
    ((4, 4), (2000, 4, 1)),
]


@pytest.mark.parametrize(("left", "right"), PRODUCT_SHAPES)
@pytest.mark.parametrize("dtypes", ["FF", "DD", "FD", "fF", "Dd", "Fq", "eF"])
def test_matmul_takes_any_shapes_strides_and_real_partners(left, right, dtypes):
    a, b = whole(left, dtypes[0]), whole(right, dtypes[1], 1)
    expected = np.asarray(a @ b)
    for x, y in itertools.product(layouts(a), layouts(b)):
        same(x @ y, expected)


def test_matmul_writes_a_destination_that_it_reads():
    a = whole((40, 40), np.complex128)
    x, out = ta.asarray(a), ta.ones((40, 40), dtype=ta.complex128)
    ta.matmul(x, x, out=out)
    x @= x
    same(x, a @ a)
    same(out, a @ a)


@pytest.mark.parametrize(
    "shapes", [((6,), (6,)), ((4, 6), (6,)), ((6,), (4, 6)), ((3, 1, 6), (2, 6))]
)
@pytest.mark.parametrize("dtypes", ["DD", "Ff", "dF"])
def test_vecdot_conjugates_its_first_operand_and_tensordot_neither(shapes, dtypes):
    a, b = whole(shapes[0], dtypes[0]), whole(shapes[1], dtypes[1], 1)
    x, y = ta.asarray(a), ta.asarray(b)
    same(ta.vecdot(x, y), np.vecdot(a, b))
    same(ta.tensordot(x, y, axes=(-1, -1)), np.tensordot(a, b, (-1, -1)))


@each_complex
@pytest.mark.parametrize(
    "name", ["sum", "mean", "prod", "var", "std", "all", "any", "count_nonzero"]
)
def test_reductions_agree_along_any_axes(name, dtype):
    x = noisy((3, 1, 5, 4), dtype)
    x[0, 0, 1], x[1, 0, 2], x[2, 0, 3] = 0, 1j, 1
    for axis in [None, (), 0, 1, -1, (0, 3), (2, 3), (0, 2)]:
        expected = np.asarray(getattr(np, name)(x, axis=axis, keepdims=True))
        for each in layouts(x):
            got = getattr(ta, name)(each, axis=axis, keepdims=True)
            (close if expected.dtype.kind in "fc" else same)(got, expected)


@each_complex
def test_reductions_of_nothing(dtype):
    x = ta.asarray(np.zeros((2, 0), dtype))
    same(ta.sum(x, axis=1), np.zeros(2, dtype))
    same(ta.prod(x, axis=1), np.ones(2, dtype))
    assert np.isnan(np.asarray(ta.mean(x, axis=1)).view(np.finfo(dtype).dtype)).all()
    assert np.isnan(np.asarray(ta.std(x, axis=1))).all()


def test_std_does_not_overflow_on_the_way():
    x = noisy((100,), np.complex64)
    close(ta.std(ta.asarray(x * np.float32(2.0**100))) * 2.0**-100, np.asarray(np.std(x)))


@each_complex
@pytest.mark.parametrize("shape", [(300_001,), (3, 70_000), (60_000, 3), (500, 301)])
def test_a_fused_sum_has_the_bits_of_a_lone_one(shape, dtype):
    a = noisy(shape, dtype)
    x = ta.asarray(a)
    doubled = ta.asarray(a + a)
    for axis in [None, 0, -1]:
        alone = np.asarray(ta.sum(doubled, axis=axis))
        same(ta.sum(x + x, axis=axis), alone)
        np.testing.assert_allclose(alone, (a + a).sum(axis, np.complex128), atol=2e-3)


@each_complex
@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
@pytest.mark.parametrize("initial", [False, True])
def test_running_totals_agree_along_any_axis(name, initial, dtype):
    x = np.exp(1j * noisy((3, 5, 131), dtype).real)
    for axis in range(3):
        expected = getattr(np, name)(x.astype(complex), axis=axis, include_initial=initial)
        for each in layouts(x):
            got = getattr(ta, name)(each, axis=axis, include_initial=initial)
            close(got, expected.astype(dtype))


@pytest.mark.parametrize("name", ["sum", "prod", "cumulative_sum", "cumulative_prod"])
def test_a_dtype_may_add_imaginary_parts_but_not_drop_them(name):
    for given, wanted in itertools.product([np.int8, np.float32, *COMPLEX], COMPLEX):
        x = whole((6,), given, 3)
        same(getattr(ta, name)(ta.asarray(x), dtype=wanted), getattr(np, name)(x, dtype=wanted))
    with pytest.raises(TypeError, match="dtype must be complex for x of complex128, not float64"):
        getattr(ta, name)(ta.asarray([1j]), dtype=ta.float64)


def test_real_results_go_into_complex_destinations():
    x, out = noisy((4, 5), np.complex64), ta.ones(4, dtype=ta.complex128)
    close(ta.var(ta.asarray(x), axis=1, out=out), x.astype(complex).var(axis=1) + 0j)
    close(ta.sum(ta.asarray(x.real), axis=1, out=out), x.real.sum(axis=1, dtype=complex))


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin", "softmax", "logsumexp"])
def test_ops_of_real_numbers_refuse_complex_ones(name):
    with pytest.raises(TypeError, match="not complex128"):
        getattr(ta, name)(ta.asarray([1j]))


def test_a_real_array_refuses_complex_values():
    with pytest.raises(TypeError, match="complex128 do not fit an array of dtype float64"):
        ta.scatter([ta.zeros(3), ta.asarray([0]), ta.asarray([1j])])


def with_specials(shape, dtype, seed=0):
    parts = [np.nan, -np.inf, -1.5, -0.0, 0.0, 1.0, 2.0, np.inf]
    chosen = np.random.default_rng(seed).choice(parts, (*shape, 2))
    return chosen.astype(np.finfo(dtype).dtype).view(dtype)[..., 0]


@each_complex
def test_sorting_is_lexicographic_and_stable(dtype):
    x = with_specials((3, 200, 4), dtype)
    for axis, each in itertools.product(range(3), layouts(x)):
        order = np.argsort(x, axis=axis, stable=True)
        same(ta.argsort(each, axis=axis), order)
        same(ta.argsort(each, axis=axis, descending=True), np.argsort(-x, axis=axis, stable=True))
        expected = np.take_along_axis(x, order, axis)
        assert np.asarray(ta.sort(each, axis=axis)).tobytes() == expected.tobytes()


@each_complex
def test_searches_follow_that_order(dtype):
    known, wanted = np.sort(with_specials((40,), dtype)), with_specials((10, 30), dtype, 1)
    x, y = ta.asarray(known), ta.asarray(wanted)
    for side in ["left", "right"]:
        same(ta.searchsorted(x, y, side=side), np.searchsorted(known, wanted, side))
    same(ta.isin(y, x[::-1]), (wanted[..., None] == known).any(-1))
    same(ta.isin(ta.real(y), x, invert=True), (wanted.real[..., None] != known).all(-1))


@each_complex
def test_unique_tells_both_parts_apart(dtype):
    x = whole((30, 4), dtype, limit=2)
    for got, expected in zip(ta.unique_all(ta.asarray(x)), np.unique_all(x), strict=True):
        same(got, expected)
