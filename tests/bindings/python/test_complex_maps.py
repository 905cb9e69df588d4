"""Elementwise ops, creation and printing of complex numbers, against NumPy."""

import numpy as np
import pytest
import tarry

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each_dtype = pytest.mark.parametrize("dtype", ["complex64", "complex128"])

INF, NAN = float("inf"), float("nan")
AS_IN_NUMPY = """abs angle sqrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh
acosh atanh round isnan isinf isfinite conj real imag negative positive logical_not"""
BINARY = "add subtract multiply divide pow equal not_equal logical_and logical_or logical_xor"
ORDERING = "less less_equal greater greater_equal maximum minimum clip floor_divide remainder"


def apply(name, *operands):
    return np.asarray(getattr(tarry, name)(*map(tarry.asarray, operands)))


def grid(parts, dtype):
    return np.array([complex(x, y) for x in parts for y in parts], dtype)


def drawn(shape, dtype):
    real, imag = np.random.default_rng(sum(shape)).normal(size=(2, *shape))
    return (real + 1j * imag).astype(dtype)


def assert_parts_agree(actual, expected, signed=True):
    assert actual.dtype == expected.dtype
    for part in np.real, np.imag:
        ours, theirs = part(actual) * 1.0, part(expected) * 1.0
        np.testing.assert_allclose(ours, theirs, rtol=16 * np.finfo(ours.dtype).eps)
        zeros = (theirs == 0) & signed
        np.testing.assert_array_equal(np.signbit(ours[zeros]), np.signbit(theirs[zeros]))


@each_dtype
@pytest.mark.parametrize("name", AS_IN_NUMPY.split())
def test_special_values_and_both_sides_of_branch_cuts_agree(name, dtype):
    z = grid([0.0, -0.0, 0.5, -0.5, 1, -1, 3, -3, INF, -INF, NAN], dtype)
    # Beside a NaN the standard leaves signs open, and it has its own for the zero of tanh.
    signed = ~np.isnan(z) & (np.isfinite(z) | (name not in ("tan", "tanh")))
    assert_parts_agree(apply(name, z), getattr(np, name)(z), signed)


@each_dtype
@pytest.mark.parametrize(
    ("name", "z", "expected"),
    [
        ("expm1", complex(-0.0, 0), 0j),
        ("expm1", complex(INF, 0), complex(INF, 0)),
        ("expm1", complex(-INF, 1), complex(-1, 0)),
        ("expm1", complex(NAN, 0), complex(NAN, 0)),
        ("expm1", complex(1, INF), complex(NAN, NAN)),
        ("expm1", 1e-20 + 1e-20j, 1e-20 + 1e-20j),
        ("expm1", 1e-10j, -5e-21 + 1e-10j),
        ("log1p", complex(-1, 0), complex(-INF, 0)),
        ("log1p", complex(-2, -0.0), complex(0, -np.pi)),
        ("log1p", complex(NAN, INF), complex(INF, NAN)),
        ("log1p", 1e-20 - 1e-20j, 1e-20 - 1e-20j),
        ("log1p", 1e-10j, 5e-21 + 1e-10j),
        ("log", 1 + 1e-10j, 5e-21 + 1e-10j),
        ("tanh", complex(INF, 2), complex(1, 0)),
        ("sign", complex(-0.0, 0), 0j),
        ("sign", complex(INF, NAN), complex(NAN, NAN)),
        ("sign", complex(1, -INF), complex(0, -1)),
        ("reciprocal", 0j, complex(INF, NAN)),
        ("reciprocal", complex(INF, 0), 0j),
    ],
)
def test_values_that_numpy_loses_follow_the_standard(name, z, expected, dtype):
    assert_parts_agree(apply(name, np.array([z], dtype)), np.array([expected], dtype))


@each_dtype
def test_nothing_overflows_or_underflows_on_the_way(dtype):
    info = np.finfo(dtype)
    sizes = np.array([2.0 ** (info.maxexp - 3), info.smallest_subnormal], info.dtype)
    z = np.array(3 + 4j, dtype) * sizes
    assert apply("abs", z).tolist() == (5 * sizes).tolist()
    assert_parts_agree(apply("sign", z), np.full(2, 0.6 + 0.8j, dtype))
    assert_parts_agree(apply("divide", z, z.conj()), np.full(2, -0.28 + 0.96j, dtype))


@each_dtype
def test_small_whole_powers_and_real_divisors_are_exact(dtype):
    z = grid([-3, -1, 0, 2], dtype)
    for n in range(6):
        assert (tarry.asarray(z) ** n).tolist() == [each**n for each in z.tolist()]
    z = drawn((100,), dtype)
    assert np.array_equal(
        np.asarray(tarry.asarray(z) / 3).view(z.real.dtype), z.view(z.real.dtype) / 3
    )


@each_dtype
def test_a_power_of_two_has_the_bits_of_a_square_however_it_runs(dtype):
    z = np.tile(grid([-0.0, 0.1, 1e30, 1e200, -INF, NAN, -NAN], dtype), 100)
    twos = np.where(np.arange(z.size) % 23, 2, 3).astype(dtype)
    expected = apply("square", z)
    assert apply("pow", z, twos[1]).tobytes() == expected.tobytes()
    assert apply("pow", z, twos)[twos == 2].tobytes() == expected[twos == 2].tobytes()
    assert_parts_agree(
        apply("pow", z[8:9].repeat(z.size), 2 + 1j), z[8:9].repeat(z.size) ** np.complex128(2 + 1j)
    )


@each_dtype
@pytest.mark.parametrize("name", BINARY.split())
def test_any_layouts_and_dtypes_combine(name, dtype):
    z = drawn((70, 70), dtype)
    ours = tarry.asarray(z)
    for other in z, z.real, z.imag.astype("float16"), (z.real * 2).astype("int32"), z.real > 0:
        for view in lambda x: x.T, lambda x: x[0], lambda x: x[::-1, :1], lambda x: x[3, 4, ...]:
            actual = np.asarray(getattr(tarry, name)(ours, view(tarry.asarray(other))))
            expected = getattr(np, name)(z, view(other))
            assert actual.dtype == expected.dtype
            np.testing.assert_allclose(actual, expected, rtol=1e-5)


@pytest.mark.parametrize("name", ORDERING.split())
def test_complex_numbers_have_no_order(name):
    with pytest.raises(TypeError, match="complex128"):
        apply(name, [1.0], [1j])


@each_dtype
def test_ranges_agree(dtype):
    ours = getattr(tarry, dtype)
    for endpoint in True, False:
        expected = np.linspace(1 - 2j, 3, 1000, endpoint=endpoint, dtype=dtype)
        actual = tarry.linspace(1 - 2j, 3, 1000, endpoint=endpoint, dtype=ours)
        np.testing.assert_allclose(np.asarray(actual), expected, rtol=4 * np.finfo(dtype).eps)
    assert tarry.linspace(0, 2j, 3).tolist() == [0, 1j, 2j]
    assert tarry.arange(3, dtype=ours).tolist() == [0, 1, 2]
    with pytest.raises(TypeError, match="complex dtype"):
        tarry.linspace(0, 1j, 3, dtype=tarry.float64)


@each_dtype
def test_the_parts_of_a_normal_draw_share_its_variance(dtype):
    z = np.asarray(
        tarry.normal(tarry.Generator(1), (100, 1000), mean=3, std=2, dtype=getattr(tarry, dtype))
    )
    assert z.dtype == dtype
    assert abs(z.mean() - 3) < 0.03
    np.testing.assert_allclose(np.cov(z.real.ravel(), z.imag.ravel()), 2 * np.eye(2), atol=0.05)


@each_dtype
def test_text_is_that_of_numpy(dtype):
    samples = [
        [1 + 2j, 3.5 - 40j],
        [1e-9 + 1j, 2 - 1e12j],
        [complex(NAN, -INF), 0.25j],
        2j,
        -1 + 0j,
    ]
    for values in [*samples, np.arange(2000).reshape(50, 40) // 8 * (1 - 0.5j)]:
        z = np.array(values, dtype)
        assert str(tarry.asarray(z)) == str(z)
