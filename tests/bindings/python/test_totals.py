"""Long totals do not drift, and what fits does not overflow on the way."""

import math
from functools import partial

import numpy as np
import pytest
import tarry

NARROW = [tarry.float16, tarry.bfloat16, tarry.float32]
WIDE_RANGED = [tarry.bfloat16, tarry.float32, tarry.float64]
FLOATS = [*NARROW, tarry.float64]


def exact(x):
    return np.asarray(x.astype(tarry.float64))


def unit(dtype):
    return float(tarry.finfo(dtype).eps) / 2


def large(dtype):
    """A power of two whose double overflows."""
    return 2.0 ** (math.frexp(tarry.finfo(dtype).max)[1] - 1)


def assert_near(got, expected, units):
    """Within so many roundings of the dtype."""
    np.testing.assert_allclose(exact(got), expected, rtol=units * unit(got.dtype), equal_nan=False)


def tenths(shape, dtype):
    """Equal terms, whose roundings do not cancel, and their exact value."""
    x = tarry.full(shape, 0.1, dtype=dtype)
    return x, float(x.reshape(-1)[0])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(300_000,), (100_000, 3), (50, 2100)])
def test_running_sums_are_rounded_once(dtype, shape):
    x, term = tenths(shape, dtype)
    expected = np.broadcast_to(np.arange(1, shape[0] + 1) * term, shape[::-1]).T
    assert_near(tarry.cumulative_sum(x, axis=0), expected, 2)


@pytest.mark.parametrize("dtype", FLOATS)
def test_running_totals_come_back_into_range(dtype):
    big = large(dtype)
    sums = tarry.cumulative_sum(tarry.asarray([big, big, -big, -big, 1, -math.inf, 1], dtype=dtype))
    assert sums.tolist() == [big, math.inf, big, 0, 1, -math.inf, -math.inf]
    factors = tarry.asarray([big] * 40 + [1 / big] * 80 + [big] * 40 + [3], dtype=dtype)
    products = tarry.cumulative_prod(factors).tolist()
    assert [products[i] for i in (39, 79, 119, 160)] == [math.inf, 1, 0, 3]
    assert float(tarry.prod(factors)) == float(tarry.prod(tarry.sort(factors))) == 3
    assert float(tarry.prod(tarry.asarray([big] * 40 + [0], dtype=dtype))) == 0


@pytest.mark.parametrize("gap", [1, 2, 4, 8, 64])
def test_a_subnormal_partial_product_loses_no_digits(gap):
    x = np.ones(4 * gap)
    x[::gap] = 1.1e-160, 1.3e-160, 1e150, 1e150
    for factors in x, x[::-1], np.stack([x, x], axis=1):
        assert_near(tarry.prod(tarry.asarray(factors), axis=0), 1.43e-20, 8)


def assert_scales(op, a, b, dtype):
    """Small integers sum exactly, so scaling `a` to the edge of the range scales the result."""
    scale = large(dtype) / 2
    with np.errstate(over="ignore"):
        expected = exact(op(tarry.asarray(a * 1.0), tarry.asarray(b * 1.0))) * scale
    expected = exact(tarry.asarray(expected).astype(dtype))
    assert np.isfinite(expected).any()
    got = op(tarry.asarray(a * scale).astype(dtype), tarry.asarray(b).astype(dtype))
    np.testing.assert_array_equal(exact(got), expected)


@pytest.mark.parametrize("dtype", WIDE_RANGED)
@pytest.mark.parametrize("sizes", [(2, 9, 3), (8, 40, 50), (70, 300, 70), (3, 5000, 40)])
def test_matrix_products_do_not_overflow_on_the_way(dtype, sizes):
    random = np.random.default_rng(0)
    a, b = random.integers(-2, 3, sizes[:2]), random.integers(-2, 3, sizes[1:])
    assert_scales(tarry.matmul, a, b, dtype)


@pytest.mark.parametrize("dtype", WIDE_RANGED)
@pytest.mark.parametrize(
    "groups, shape",
    [
        (1, (3, 4, 3, 3)),
        (1, (70, 8, 1, 1)),
        (2, (26, 130, 3, 3)),
        (5, (5, 1, 3, 3)),
        (3, (6, 1, 2, 4)),
        (1, (3, 2, 7, 7)),
    ],
)
def test_convolutions_do_not_overflow_on_the_way(dtype, groups, shape):
    random = np.random.default_rng(0)
    x, weight = random.integers(-2, 3, (2, groups * shape[1], 5, 6)), random.integers(-2, 3, shape)
    assert_scales(lambda a, b: tarry.conv(a, b, padding=1, groups=groups), x, weight, dtype)

    def pull_back(seed, *operands):
        convolve = partial(tarry.conv, padding=1, stride=(1, 2), groups=groups)
        return tarry.vjp(convolve, *(each.astype(seed.dtype) for each in operands))[1](seed)

    zeros = tarry.zeros(x.shape), tarry.zeros(shape)
    result = tarry.conv(*zeros, padding=1, stride=(1, 2), groups=groups)
    seed = random.integers(-2, 3, result.shape)
    assert_scales(lambda a, b: pull_back(a, zeros[0], b)[0], seed, weight, dtype)
    assert_scales(lambda a, b: pull_back(a, b, zeros[1])[1], seed, x, dtype)


@pytest.mark.parametrize("dtype", WIDE_RANGED)
def test_overlapping_windows_do_not_overflow_beside_operands_that_are_not_finite(dtype):
    big = large(dtype)
    x = tarry.asarray([[[big, big, -big]], [[1, math.nan, 1]], [[1, math.inf, 1]]], dtype=dtype)
    got = tarry.conv_transpose(x, tarry.ones((1, 1, 9), dtype=dtype))
    np.testing.assert_array_equal(exact(got[:, 0, 4]), [big, math.nan, math.inf])
    np.testing.assert_array_equal(exact(got[:, 0, 0]), [big, 1, 1])


def test_an_infinite_term_outweighs_terms_that_overflow():
    a = tarry.asarray([[-3e38, -3e38, math.inf], [3e38, 3e38, math.nan]], dtype=tarry.float32)
    np.testing.assert_array_equal(
        exact(a @ tarry.ones((3, 2), dtype=tarry.float32)), [[math.inf] * 2, [math.nan] * 2]
    )


def test_the_gradient_of_a_product_does_not_overflow_on_the_way():
    x = tarry.asarray([2.0**100, 2.0**100, 2.0**-100, 2.0**-100], dtype=tarry.float32)
    assert tarry.grad(tarry.prod)(x).tolist() == (1 / x).tolist()


def test_higher_differences_are_rounded_once():
    x = tarry.asarray([-40_000, 40_000, 60_000], dtype=tarry.float16)
    assert tarry.diff(x, n=2).tolist() == [-60_000]


def test_one_odd_element_at_the_end_gives_a_spread():
    x = tarry.full(1025, 2.0**23, dtype=tarry.float32)
    x[-1] += 1
    assert_near(tarry.std(x), 32 / 1025, 2)


def test_long_products_do_not_drift():
    x = tarry.full(200_000, 1 + 2**-17, dtype=tarry.float32)
    assert_near(tarry.prod(x), (1 + 2**-17) ** 200_000, 2)
    assert_near(tarry.cumulative_prod(x)[-1], (1 + 2**-17) ** 200_000, 2)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("rows", [3, 100_000])
def test_scatter_add_rounds_once(dtype, rows):
    values, term = tenths((20_001, 2), dtype)
    indices = tarry.asarray([0, rows - 1] * 10_000 + [1])
    x = tarry.ones((2, rows), dtype=dtype).T
    tarry.scatter_add([x, indices, values], out=x)
    expected = np.ones((rows, 2))
    expected[[0, -1, 1]] += np.array([[10_000], [10_000], [1]]) * term
    assert_near(x, expected, 2)
    big = large(dtype)
    terms = tarry.asarray([big, big, -big], dtype=dtype)
    assert tarry.scatter_add([tarry.zeros(1, dtype=dtype), [0, 0, 0], terms]).tolist() == [big]


@pytest.mark.parametrize("dtype", WIDE_RANGED)
@pytest.mark.parametrize("rows", [2, 5000])
def test_scatter_add_starts_from_the_element(dtype, rows):
    big = large(dtype)
    x, terms = tarry.full(rows, big, dtype=dtype), tarry.asarray([-big, 1], dtype=dtype)
    assert tarry.scatter_add([x, [0, 0], terms]).tolist()[:2] == [1, big]


@pytest.mark.parametrize("size", [2, 4, 8])
def test_scatter_add_keeps_the_bits_of_other_elements(size):
    infinity = int(np.array(np.inf, f"f{size}").view(f"u{size}"))
    x = np.array([0, 1, infinity - 1, infinity, infinity + 1], f"u{size}").view(f"f{size}")
    got = tarry.scatter_add([x, [0] * 9, np.zeros(9, x.dtype)])
    assert got.tobytes() == x.tobytes()


def test_scatter_add_tells_scattered_repeats_apart():
    random = np.random.default_rng(1)
    indices = random.choice(random.integers(0, 50_000, 700), 1000)
    values = random.integers(-9, 9, (1000, 3)).astype(np.float32)
    expected = np.zeros((50_000, 3), np.float32)
    got = tarry.scatter_add([expected, indices, values])
    np.add.at(expected, indices, values)
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("rows", [5, 300, 6000])
@pytest.mark.parametrize("shape", [(), (3,), (19,)])
@pytest.mark.parametrize("step", [1, -2])
def test_scatter_add_changes_only_its_elements(dtype, rows, shape, step):
    random = np.random.default_rng(rows)
    indices = random.choice(random.integers(0, rows, 150), 200)
    values = random.integers(-3, 4, (200, *shape))
    expected = np.full((rows * abs(step), *shape), -0.0)
    x = tarry.asarray(expected, dtype=dtype)
    tarry.scatter_add([x[::step], indices, values], out=x[::step])
    np.add.at(expected[::step], indices, values)
    assert exact(x).tobytes() == expected.tobytes()


def test_running_sums_of_float64_keep_their_digits_at_the_ends_of_the_range():
    top = tarry.finfo(tarry.float64).max
    sums = tarry.cumulative_sum(tarry.asarray([-1.5 * 2.0**971, top, -top, 1.5 * 2.0**971]))
    assert sums[-1] == 0
    assert tarry.signbit(tarry.cumulative_sum(tarry.asarray([-0.0] * 3))).all()


@pytest.mark.parametrize("wide", [tarry.float32, tarry.float64])
def test_a_wider_destination_gets_the_whole_total(wide):
    x, out = tarry.asarray([60_000, 20_000, 1], dtype=tarry.float16), tarry.zeros(3, dtype=wide)
    for op in tarry.sum, tarry.prod, tarry.mean, tarry.var, tarry.std:
        assert float(op(x, out=out[0, ...])) == float(op(x.astype(wide)))
    assert tarry.cumulative_sum(x, out=out).tolist() == [60_000, 80_000, 80_001]
    assert tarry.cumulative_prod(x, out=out)[-1] == 1_200_000_000
    odd = tarry.full(3, 2049, dtype=tarry.float32)
    assert tarry.sum(odd, dtype=tarry.float16, out=out[0, ...]) == 6144
    assert tarry.cumulative_sum(odd, dtype=tarry.float16, out=out)[-1] == 6144


@pytest.mark.parametrize("dtype", [tarry.float32, tarry.float64])
@pytest.mark.parametrize("rows, columns", [(1, 1), (1, 3), (3, 1), (2, 2)])
def test_deep_products_do_not_drift(dtype, rows, columns):
    depth = 1_000_003
    a, term = tenths((rows, depth), dtype)
    assert_near(a @ tarry.ones((depth, columns), dtype=dtype), depth * term, 1024)


@pytest.mark.parametrize("depth", [4096, 4097, 9000])
def test_deep_products_take_every_term_once(depth):
    random = np.random.default_rng(depth)
    a, b = (random.integers(-4, 5, (2, size, depth)).astype(np.float32) for size in (3, 5))
    np.testing.assert_array_equal(tarry.asarray(a) @ tarry.asarray(b).mT, a @ b.swapaxes(1, 2))


@pytest.mark.parametrize("dtype", WIDE_RANGED)
def test_dot_products_do_not_overflow_on_the_way(dtype):
    big = large(dtype)
    x = tarry.asarray([[big, big, -big, 0], [1, 2, 3, 4], [big, big, 0, -math.inf]], dtype=dtype)
    y = tarry.asarray([4, 1, 4, 1], dtype=dtype)
    for got in x @ y, y @ x.T, tarry.vecdot(x, tarry.stack([y, y, y])):
        assert got.tolist() == [big, 22, -math.inf]


@pytest.mark.parametrize("filters, channels", [(1, 1), (3, 1), (12, 1), (1, 2)])
def test_long_filters_do_not_drift(filters, channels):
    x, term = tenths((1, channels, 300_001), tarry.float32)
    weight = tarry.ones((filters, channels, 300_000), dtype=tarry.float32)
    assert_near(tarry.conv(x, weight), channels * 300_000 * term, 1024)


@pytest.mark.parametrize("filters", [1, 5])
def test_the_gradient_of_a_filter_over_many_positions_does_not_drift(filters):
    x, term = tenths((2, 1, 3_000_000), tarry.float32)
    weight = tarry.ones((filters, 1, 1), dtype=tarry.float32)
    assert_near(tarry.grad(lambda w: tarry.conv(x, w).sum())(weight), 6_000_000 * term, 256)


@pytest.mark.parametrize("dtype", NARROW)
def test_large_windows_do_not_drift(dtype):
    x, term = tenths((1, 1, 500, 500), dtype)
    assert_near(tarry.avg_pool(x, 500), term, 2)


@pytest.mark.parametrize("dtype", FLOATS)
def test_means_do_not_overflow_on_the_way(dtype):
    big = large(dtype)
    x = tarry.asarray([[big] * 6, [1, 2] * 3, [big] * 5 + [-math.inf]], dtype=dtype)
    expected = [big, 1.5, -math.inf]
    assert x.mean(1).tolist() == x.T.copy().mean(0).tolist() == expected
    assert tarry.avg_pool(x[None], 6).flatten().tolist() == expected
    assert float(tarry.full((600, 500), big, dtype=dtype)[::-1, 1:].mean()) == big
    assert float(tarry.asarray([big] * 99 + [-big] * 98, dtype=dtype).sum()) == big


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [16, 300_000])
def test_spreads_are_right_at_any_scale(dtype, length):
    big = large(dtype)
    scales = [big, big**0.75, 1, big**-0.75, 4 / big]
    signs = tarry.tile(tarry.asarray([-1, 1], dtype=dtype), length // 2)
    scales = tarry.asarray(scales, dtype=dtype)
    x = scales[:, None] * signs
    assert_near(tarry.std(x, axis=1), exact(scales), 50)
    assert_near(tarry.std(x.T.copy(), axis=0), exact(scales), 50)
    assert_near(tarry.layer_norm(x, epsilon=0), np.tile(exact(signs), (5, 1)), 50)
    root = 2.0 ** (math.frexp(big)[1] // 2 - 1)
    assert_near(tarry.var(signs * root), root * root, 50)


@pytest.mark.parametrize("dtype", [tarry.float32, tarry.float64])
def test_a_large_mean_does_not_show_in_a_spread(dtype):
    x = tarry.asarray([0, 1, 1] * 1000, dtype=dtype) + 0.5 / unit(dtype)
    assert_near(tarry.var(x), 2 / 9, 4)
    assert_near(tarry.grad(tarry.var)(x)[:3], np.array([-2, 1, 1]) / 4500, 8)
    for value in 0.1, 0.7 * large(dtype), 0:
        constant = tarry.full(1001, value, dtype=dtype)
        assert float(tarry.var(constant)) == float(tarry.std(constant)) == 0
        assert not tarry.layer_norm(constant, epsilon=1e-320).any()


@pytest.mark.parametrize("dtype", [tarry.float32, tarry.float64])
@pytest.mark.parametrize("power", [-0.75, 0.75, 1])
def test_gradients_of_spreads_follow_the_scale(dtype, power):
    scale = 2.0 ** round(math.log2(large(dtype)) * power)
    x = tarry.asarray([-1.75, 1.5, 1.75, 1, 0.5], dtype=dtype)
    weights = tarry.asarray([1e3, -2e3, 5e3, 0, 3e3], dtype=dtype)
    assert_near(tarry.grad(tarry.std)(x * scale), exact(tarry.grad(tarry.std)(x)), 50)
    slope = tarry.grad(lambda x: tarry.vecdot(tarry.layer_norm(x, epsilon=0), weights))
    assert_near(slope(x * scale), exact(slope(x)) / scale, 200)
    assert_near(tarry.grad(tarry.var)(x * scale), exact(tarry.grad(tarry.var)(x)) * scale, 50)


ROWS = np.zeros(5000, np.int64)
REPEATED_USES = {
    "index": lambda w: w[ROWS],
    "take": lambda w: tarry.take(w, ROWS, axis=0),
    "take_along_axis": lambda w: tarry.take_along_axis(w, ROWS[:, None], axis=0),
    "repeat": lambda w: tarry.repeat(w, [5000, 1], axis=0),
    "pad": lambda w: tarry.pad(w, ((4999, 0), (0, 0)), mode="edge"),
    "broadcast": lambda w: tarry.broadcast_to(w[0], (5000, 4)),
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("use", REPEATED_USES)
def test_the_gradient_of_a_repeated_row_is_whole(dtype, use):
    tenth, term = tenths((), dtype)
    slope = tarry.grad(lambda w: (REPEATED_USES[use](w) * tenth).sum())
    assert_near(slope(tarry.ones((2, 4), dtype=dtype))[0], 5000 * term, 50)


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("part", [..., slice(1, 2)])
def test_many_uses_add_up_on_the_tape(dtype, part):
    tenth, term = tenths((), dtype)

    def loss(w):
        return tarry.stack([w[part] * tenth for _ in range(3000)]).sum()

    gradient = tarry.grad(loss)(tarry.ones(2, dtype=dtype))
    assert gradient.dtype == dtype
    assert_near(gradient[1], 3000 * term, 50 if dtype is tarry.float32 else 1)


def test_a_gradient_does_not_stall_along_a_chain():
    def loss(w):
        y, total = w.copy(), 0
        for _ in range(512):
            y += 0
            total = total + y.sum()
        return total

    assert tarry.grad(loss)(tarry.ones(1, dtype=tarry.bfloat16)).tolist() == [512]


def test_float16_gradients_keep_their_range_between_ops():
    w = tarry.ones((), dtype=tarry.float16)
    slope = tarry.grad(lambda w: (w * tarry.ones(100_000, dtype=w.dtype)).mean() / 1024)
    assert float(slope(w)) == 1 / 1024
    assert float(tarry.grad(lambda w: w * 2**-10 * 2**10 * 2**10)(w)) == 1024
    assert_near(tarry.grad(lambda w: tarry.atan(w * 512))(w), 512 / (1 + 512**2), 1)


def test_the_gradient_of_many_overlapping_windows_does_not_drift():
    x = tarry.ones((1, 1, 10_000), dtype=tarry.float32)
    assert_near(tarry.grad(lambda x: tarry.avg_pool(x, 5000, stride=1).sum())(x)[0, 0, 5000], 1, 2)
