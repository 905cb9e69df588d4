"""Complex numbers on their way into arrays and out, where no imaginary part may be lost."""

import pickle

import numpy as np
import pytest
import tarry
from expressions import check, lines

AS_IN_NUMPY = """
xp.asarray(1j), xp.asarray([1, 2.5, 3j, True]), xp.asarray([[1], [2]], dtype='complex64')
xp.asarray([1j, 0], dtype=bool), xp.asarray(np.complex64(1j))
xp.asarray([z[0, 0], 2, np.float32(1)])
xp.asarray(np.array([1 + 2j, 3], '>c8')[::-1]) * 1, xp.asarray(memoryview(np.array([1j]))).tolist()
x + 1j, 1j * y, h - 1j, i * 2j, m + 1j, z / 2, z == 1j, y * np.complex128(1j), np.complex64(1j) * x
xp.full(2, 1 - 1j), xp.full(2, z[0, 0]), xp.full_like(z, np.complex64(2j)), xp.where(m, 1j, y)
xp.linspace(0, 1j, 3), xp.pad(z, 1, constant_values=1j)
z.tolist(), z.astype('complex64').tolist(), z[1, 2].item(), z.astype('complex64')[0, 0].item()
complex(z[0, 0]), complex(z.sum() * 0), bool(z[0, 0] * 0)
bool(xp.asarray([1j], dtype='complex64')[0])
z.__setitem__((0, 0), 1j), z.__setitem__(m, 2 - 1j), z.__setitem__((1, k), 3), z.__setitem__(2, v)
z.__setitem__((slice(None), [0]), [[1j], [2], [True]]), z.__imul__(1j), z.T.real, z[0, 0].imag
z.real.fill(1), z[::2].imag.__iadd__(v), setattr(z[1], 'imag', k), setattr(x, 'real', 0)
str(xp.result_type(y, 1j)), str(xp.result_type(i, 1j)), str(xp.result_type(i, u, 'complex64', 1.0))
xp.can_cast(y.dtype, 'complex64'), xp.can_cast(z.dtype, float), xp.finfo('complex64').bits
"""

LOSSES = """
float(z[0])
int(z[0])
float(z.astype('complex64')[0])
[1, 2][z[0]]
tarry.asarray([1j], dtype=float)
tarry.asarray(np.array([1j]), dtype=int)
tarry.asarray(np.array([1j], np.clongdouble))
tarry.full(2, 1j, dtype=float)
tarry.full_like(x, np.complex64(1j))
tarry.var(x, correction=np.complex128(1j))
tarry.normal(tarry.Generator(0), 2, mean=z[0])
x.astype(complex).astype(float)
x.__iadd__(1j)
x.fill(1j)
x.__setitem__(0, np.complex128(1j))
x.__setitem__(..., z)
x.__setitem__([0, 1], z)
x.__setitem__(x > 0, 1j)
x.sum(initial=1j)
z.sum(dtype=float)
z.mean(dtype=float)
tarry.put_along_axis(x, [0], 1j)
tarry.masked_scatter(x, x > 0, 1j)
np.zeros(1).__iadd__(z[0])
setattr(z, 'imag', 1j)
"""


@pytest.mark.parametrize("expression", lines(AS_IN_NUMPY))
def test_values_are_numpys(expression):
    check(expression)


@pytest.mark.parametrize("expression", lines(LOSSES))
def test_dropping_an_imaginary_part_is_refused(expression):
    x, z = tarry.ones(2), tarry.asarray([1 + 2j, 3j])
    with pytest.raises(TypeError):
        eval(expression, {"tarry": tarry, "np": np, "x": x, "z": z})
    assert x.tolist() == [1, 1]


def test_a_number_outside_single_precision_keeps_its_value():
    small = tarry.asarray([1e-30], dtype=tarry.float32)
    for product in small * 1e50j, (small * 1j) * 1e50:
        assert (product.dtype, product.item()) == (tarry.complex64, pytest.approx(1e20j))


def test_pickles_hashes_and_pushed_functions_keep_both_parts():
    z = tarry.asarray([1 + 2j, 3j], dtype=tarry.complex64)
    tarry.push(lambda whole, part: np.conjugate(whole, out=whole), writes=[z, z.imag])
    assert pickle.loads(pickle.dumps(z)).tolist() == [1 - 2j, -3j]
    assert z[1] in {-3j}


def test_setting_a_part_is_differentiated():
    def f(v):
        z = tarry.zeros(2, dtype=complex)
        z.real = 3 * v
        z.imag = [0, 4 * v]
        return abs(z).sum()

    assert tuple(map(float, tarry.value_and_grad(f)(2.0))) == (16, 8)


def written_part(v):
    z = v * (1 + 2j)
    z.real[...] = 0
    return abs(z)


def written_into_a_constant(v):
    z = tarry.zeros((), dtype=complex)
    z.imag[...] = v
    return abs(z)


def viewed_before(v):
    z = tarry.zeros((), dtype=complex)
    part = z.imag
    z[...] = v * 1j
    return part * 1


@pytest.mark.parametrize(
    ("f", "slope"), [(written_part, 2), (written_into_a_constant, 1), (viewed_before, 1)]
)
def test_a_part_never_loses_a_write_or_a_gradient(f, slope):
    assert float(tarry.grad(f)(2.0)) == slope
