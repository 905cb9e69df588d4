"""Signed integers beside uint64, numbers that a dtype cannot hold, and parameters with no use."""

import bisect
import itertools
import math

import numpy as np
import pytest
import tarry

INTEGERS = [tarry.int8, tarry.uint8, tarry.int32, tarry.int64, tarry.uint64]
EDGES = [-(2**63), -300, -1, 0, 5, 300, 2**62 + 1, 2**62 + 2, 2**63 - 1, 2**63, 2**64 - 1]


def edges_of(dtype):
    limits = tarry.iinfo(dtype)
    return [each for each in EDGES if limits.min <= each <= limits.max]


def column(dtype, axes=0):
    return tarry.asarray(edges_of(dtype), dtype=dtype).reshape(-1, *[1] * axes)


@pytest.mark.parametrize("first, second", [*itertools.product(INTEGERS, repeat=2)])
@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_compares_integers_exactly(first, second, side):
    find = getattr(bisect, f"bisect_{side}")
    expected = [find(edges_of(first), key) for key in edges_of(second)]
    assert tarry.searchsorted(column(first), column(second), side=side).tolist() == expected
    assert [int(tarry.searchsorted(column(first), key, side=side)) for key in edges_of(second)] == (
        expected
    )


@pytest.mark.parametrize("dtype, low, high", [*itertools.product(INTEGERS, repeat=3)])
def test_clip_keeps_its_integer_dtype_and_never_wraps(dtype, low, high):
    limits = tarry.iinfo(dtype)
    got = tarry.clip(column(dtype, 2), column(low, 1), column(high))
    assert got.dtype == dtype
    assert got.flatten().tolist() == [
        min(max(min(max(x, least), most), limits.min), limits.max)
        for x, least, most in itertools.product(*map(edges_of, (dtype, low, high)))
    ]


def test_clip_takes_a_bound_that_is_computed_beside_it():
    x, bound = tarry.zeros(300_000, dtype=tarry.int8), tarry.full(300_000, 150)
    assert (tarry.clip(x, bound * 2) == 127).all()
    assert (tarry.clip(x, max=bound * -2) == -128).all()


def test_numbers_do_not_turn_uint64_into_floats():
    odd = 2**63 + 1
    assert tarry.where([True, False], odd, 1).tolist() == [odd, 1]
    assert tarry.asarray([np.uint64(odd), 1]).tolist() == [odd, 1]
    assert tarry.diff(tarry.asarray([odd]), prepend=0).tolist() == [odd]
    assert tarry.repeat(tarry.asarray([odd]), 2).tolist() == [odd, odd]


@pytest.mark.parametrize("dtype", [tarry.float16, tarry.int8, tarry.uint64])
def test_the_dtype_of_a_condition_does_not_round_the_choices(dtype):
    got = tarry.where(tarry.asarray([1, 0], dtype=dtype), 70_001, 2)
    assert got.dtype == tarry.int64 and got.tolist() == [70_001, 2]


def test_a_number_to_store_has_to_fit():
    x = tarry.zeros(2, dtype=tarry.int8)
    for store in (
        lambda value: tarry.scatter([x, [0], value]),
        lambda value: tarry.scatter_add([x, [0], value]),
        lambda value: tarry.put_along_axis(x, [0], value),
        lambda value: tarry.masked_scatter(x, [True, False], value),
    ):
        assert store(100).tolist() == [100, 0]
        with pytest.raises(OverflowError, match="300 does not fit in int8"):
            store(300)


@pytest.mark.parametrize(
    "dtype, power", [(tarry.float16, 14), (tarry.bfloat16, 100), (tarry.float32, 100)]
)
def test_a_number_beyond_a_float_dtype_keeps_its_value(dtype, power):
    big = 2.0**power
    x = tarry.asarray([big], dtype=dtype)
    for got in x / big**2, x / 2 ** (2 * power), x * big**-2, big**-2 * x:
        assert got.dtype == dtype and got.tolist() == [1 / big]
    x /= big**2
    assert x.tolist() == [1 / big]
    ends = tarry.asarray([0, math.inf], dtype=dtype)
    assert (ends < big**-2).tolist() == [True, False]
    assert (ends > big**2).tolist() == [False, True]
    assert tarry.nextafter(ends, big**2)[0] > 0
    assert tarry.grad(lambda x: (x * big**2 / big).sum())(x).tolist() == [big]


def test_mean_takes_only_a_float_dtype():
    x = tarry.asarray([2, 0, 1, 2])
    assert x.mean(dtype=tarry.float32).dtype == tarry.float32
    for dtype in tarry.int64, tarry.bool:
        with pytest.raises(TypeError, match="float"):
            x.mean(dtype=dtype)


def test_pad_refuses_a_constant_that_it_would_not_use():
    with pytest.raises(ValueError, match="constant_values"):
        tarry.pad([1, 2], 1, "edge", constant_values=5)
