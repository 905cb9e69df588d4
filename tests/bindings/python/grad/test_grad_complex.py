"""Derivatives through complex numbers. The gradient of x + iy is dL/dx + i dL/dy."""

import functools

import numpy as np
import pytest
import tarry
from numpy.testing import assert_allclose

Z = np.array([1 + 2j, -0.5 + 0.25j, 3 - 1j])
SEED = np.array([2 - 1j, 1j, 0.5 + 3j])


def energy(z):
    return tarry.sum(abs(z) ** 2)


def pull(f, z, given):
    return tarry.vjp(f, tarry.asarray(z))[1](given)[0]


def push(f, z, given):
    return tarry.jvp(f, (tarry.asarray(z),), (given,))[1]


@pytest.mark.parametrize("dtype", [tarry.complex64, tarry.complex128])
def test_a_gradient_points_uphill_and_has_the_dtype_of_its_argument(dtype):
    model = {"z": tarry.asarray(Z, dtype=dtype), "x": tarry.asarray(Z.real, dtype=tarry.float16)}
    value, found = tarry.value_and_grad(lambda m: energy(m["z"] + 1j * m["x"]))(model)
    total = Z + 1j * Z.real
    assert_allclose(value, np.sum(abs(total) ** 2), rtol=1e-6)
    assert (found["z"].dtype, found["x"].dtype) == (dtype, tarry.float16)
    assert_allclose(found["z"], 2 * total, rtol=1e-6)
    assert_allclose(found["x"], 2 * total.imag, rtol=1e-3)
    assert complex(tarry.grad(lambda z: 3 * tarry.real(z) + tarry.imag(z))(1j)) == 3 + 1j


def test_a_pullback_conjugates_the_slope_and_a_tangent_does_not():
    assert_allclose(pull(tarry.sin, Z, SEED), SEED * np.cos(Z).conj())
    assert_allclose(push(tarry.sin, Z, SEED), SEED * np.cos(Z))
    assert_allclose(pull(tarry.sin, Z, np.ones(3)), np.cos(Z).conj())
    assert_allclose(push(tarry.sin, Z, np.ones(3)), np.cos(Z))
    assert push(lambda z: (z, 2j), Z, SEED)[1] == 0


def test_what_needs_a_real_number_refuses_a_complex_one():
    with pytest.raises(TypeError, match="complex128 is not a real loss"):
        tarry.grad(lambda x: x * 1j)(1.0)
    with pytest.raises(TypeError, match="the seed: it is complex, but must be of float64"):
        pull(abs, Z, SEED)
    with pytest.raises(TypeError, match="tangent of argument 0: it is complex"):
        push(tarry.sin, Z.real, SEED)
    with pytest.raises(TypeError, match="hessian: argument 0 is complex"):
        tarry.hessian(energy)(tarry.asarray(Z))


def test_second_derivatives_pass_through_complex_numbers():
    x = tarry.asarray(Z.real)
    wave = np.exp(1j * Z.real)
    assert_allclose(tarry.hessian(lambda x: tarry.sum(tarry.exp(1j * x)))(x), np.diag(-wave))
    real = tarry.hessian(lambda x: tarry.sum(tarry.imag(tarry.exp(1j * x))))(x)
    assert_allclose(real, np.diag(-wave.imag))
    quartic = tarry.grad(lambda z: tarry.sum(abs(z) ** 4))
    wanted = 8 * abs(Z) ** 2 * SEED + 4 * Z * Z * SEED.conj()
    assert_allclose(push(quartic, Z, SEED), wanted)
    assert_allclose(pull(quartic, Z, SEED), wanted)


def test_a_checkpoint_repeats_writes_of_real_and_complex_numbers():
    def f(z):
        w = tarry.exp(z)
        w[0] = abs(w[1])
        w[1:] *= tarry.conj(z[:2])
        return tarry.imag(tarry.sum(w * z))

    z, step = tarry.asarray(Z), 1e-6
    found = tarry.grad(tarry.checkpoint(f))(z)
    for unit in [*np.eye(3), *1j * np.eye(3)]:
        slope = float(f(z + step * unit) - f(z - step * unit)) / (2 * step)
        assert_allclose(np.vdot(unit, np.asarray(found)).real, slope, rtol=1e-6)


def test_a_custom_gradient_serves_both_modes_and_a_real_argument_keeps_its_real_part():
    @tarry.custom_vjp
    def wave(x):
        return tarry.asarray(np.exp(1j * np.asarray(x)))

    wave.defvjp(lambda x: (wave(x), wave(x)), lambda y, seed: (seed * tarry.conj(1j * y),))
    for z, tangent in (Z, SEED), (Z.real, SEED.real):
        for find, given in (pull, SEED), (push, tangent):
            found, wanted = find(wave, z, given), find(lambda x: tarry.exp(1j * x), z, given)
            assert found.dtype == wanted.dtype
            assert_allclose(found, wanted)


def test_tied_tangents_must_agree_in_both_parts():
    z = tarry.asarray(Z)
    assert_allclose(tarry.jvp(sum, ([z, z[:]],), ([SEED, SEED],))[1], 2 * SEED)
    with pytest.raises(ValueError, match="tangents differ"):
        tarry.jvp(sum, ([z, z[:]],), ([SEED, SEED.conj()],))


def with_views(z):
    w = tarry.zeros_like(z)
    early = w.imag
    w.real = z.imag**2
    w += tarry.sin(z)
    w.imag[1:] *= z.real[[0, 0]]
    pairs = (w.view(z.real.dtype) ** 2).view(z.dtype)
    joined = tarry.concat([z.real[:1], pairs.view(z.real.dtype)])
    return pairs * early + joined[::3]


def with_ops(z):
    w = tarry.imag(z) ** 2 + tarry.sin(z)
    imag = tarry.imag(w) * tarry.concat([tarry.ones_like(tarry.real(z[:1])), tarry.real(z[[0, 0]])])
    real = tarry.real(w)
    picked = tarry.stack([tarry.real(z[0]), real[1] ** 2, imag[2] ** 2])
    return tarry.complex(real**2, imag**2) * imag + picked


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("wrap", [lambda f: f, tarry.checkpoint])
def test_reads_and_writes_through_views_of_parts_have_gradients_at_two_orders(dtype, wrap):
    def derivatives(f):
        for first in pull, push:
            yield first(f, Z.astype(dtype), SEED)
            for second in pull, push:
                yield second(functools.partial(first, f, given=SEED), Z.astype(dtype), SEED)

    for found, wanted in zip(derivatives(wrap(with_views)), derivatives(with_ops), strict=True):
        assert found.dtype == wanted.dtype
        assert_allclose(found, wanted, rtol=1000 * np.finfo(dtype).eps)


def test_an_array_is_tied_to_its_parts():
    z = tarry.asarray(Z)
    whole, imag = tarry.grad(lambda m: energy(m[0]) + tarry.sum(m[1]))([z, z.imag])
    assert_allclose(whole, 2 * Z + 1j)
    assert_allclose(imag, 2 * Z.imag + 1)


@pytest.mark.parametrize("find", [pull, push])
def test_a_view_that_no_gradient_can_pass_is_refused(find):
    with pytest.raises(TypeError, match="float32 shares its memory with a watched one of complex"):
        find(lambda z: z.view(tarry.float32)[::4], Z, np.ones(3))
    with pytest.raises(TypeError, match="no whole number of pairs"):
        find(lambda x: x[:2].view(tarry.complex128) * x, np.ones(3), np.ones(3))


@pytest.mark.parametrize("f", [tarry.sign, tarry.angle, tarry.imag])
def test_what_is_flat_for_real_numbers_gives_constants(f):
    x = tarry.asarray([-2.0, 3.0])
    assert_allclose(tarry.grad(lambda x: tarry.sum(x * np.asarray(f(x))))(x), f(x))


@pytest.mark.parametrize("f", [abs, tarry.angle, tarry.sign, tarry.std, lambda z: z**0])
def test_the_origin_has_the_slope_zero_at_two_orders(f):
    def loss(z):
        return tarry.sum(tarry.real(f(z) * (1 + 2j)))

    origin = np.zeros(3, complex)
    assert not tarry.any(push(f, origin, SEED))
    assert not tarry.any(tarry.grad(loss)(origin))
    assert not tarry.any(push(tarry.grad(loss), origin, SEED))
    assert not tarry.any(pull(tarry.grad(loss), origin, SEED))


@pytest.mark.parametrize("name", ["sqrt", "log", "log1p", "asin", "acos", "asinh", "acosh"])
def test_a_point_on_a_branch_cut_has_the_slope_of_its_side(name):
    def points(gap):
        pairs = [(length, side * gap) for length in (-2, -0.5, 2) for side in (1, -1)]
        return np.array([complex(*pair[::order]) for pair in pairs for order in (1, -1)])

    for find in pull, push:
        on, near = (find(getattr(tarry, name), points(gap), np.ones(12)) for gap in (0.0, 1e-12))
        assert_allclose(on, near, rtol=1e-9)


@pytest.mark.parametrize("f", [abs, tarry.angle, tarry.sign, tarry.asin, tarry.asinh, tarry.log])
def test_a_slope_is_right_where_the_square_of_its_point_overflows(f):
    z = Z * 1e25
    assert_allclose(pull(f, z.astype(np.complex64), np.ones(3)), pull(f, z, np.ones(3)), rtol=1e-5)


@pytest.mark.parametrize("size", [1, 4096])
def test_a_sum_of_many_complex64_terms_does_not_stall(size):
    def f(z):
        terms = [z[0] * (1 - 2j) for _ in range(1000)]
        return tarry.real(sum(terms) + z[0] * (2**25 - 2**26 * 1j))

    found = complex(tarry.grad(f)(tarry.zeros(size, dtype=tarry.complex64))[0])
    assert_allclose(found / (1 + 2j) - 2**25, 1000, atol=300)
