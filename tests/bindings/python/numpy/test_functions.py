"""NumPy's functions under their names in Tarry, and the methods of its arrays, against NumPy."""

import numpy as np
import pytest
import tarry
from expressions import ARRAYS, check, check_each, check_refused, evaluate, lines

ANY_DTYPE = """
xp.array(a), xp.array(a, ndmin=4), xp.array(a, 'complex128'), xp.array([a, a], copy=True)
xp.ascontiguousarray(a.T), xp.diag(a[:1]), xp.diag(a.ravel(), -1), xp.diag(a.ravel(), k=2)
xp.shape(a), xp.ndim(a), xp.size(a), xp.size(a, -1), xp.iscomplexobj(a)
xp.atleast_1d(a), xp.atleast_2d(a.ravel()), xp.atleast_2d(a, 1), xp.atleast_1d(1.5, a)
xp.ravel(a), xp.ravel(a, 'F'), a.T.ravel('K'), a.T.ravel('A'), a.T.flatten(), a.flatten('F')
xp.transpose(a), xp.transpose(a, (-1, 0)), xp.swapaxes(a, 0, -1), a.swapaxes(1, 1)
xp.flipud(a), xp.fliplr(a), a[None, :, None].squeeze(), a[None].squeeze(0)
a.reshape(2, -1, order='F'), a.reshape((-1,), order='C'), a.T.reshape(-1, 2, order='A')
xp.concatenate([a, x]), xp.concatenate((a, a), 1), xp.concatenate([a, [1]], axis=None)
xp.vstack([a, v]), xp.hstack([a, a]), xp.dstack([a, a]), xp.column_stack([a.T, v])
xp.append(a, 1), xp.append(a, [[1, 2, 3, 4]], axis=0)
xp.split(a, 2, 1), xp.split(a, [1, -1, 9], axis=-1), xp.array_split(a, 5), xp.hsplit(a, [3])
xp.array_split(a, 3, 1), xp.vsplit(a, [1]), xp.delete(a, [0, -1], 1), xp.delete(a, slice(1, 3))
xp.dot(a, v), a.dot(a.T), xp.dot(a, 2), xp.inner(a, x), xp.vdot(a, a), xp.outer(a, k)
xp.kron(a, q), xp.kron(k, a)
a.sum(), a.sum(1), a.sum(0, None, None, True), a.prod(1), a.mean(), a.mean((0, 1), keepdims=True)
a.var(), a.std(1), a.var(0, ddof=1), a.std(axis=-1, ddof=1, keepdims=True)
a.sum(where=v > 0), a.sum(1, initial=3), a.prod(0, initial=2, where=[True, False, True, True])
a.mean(1, where=v > 0), a.var(1, where=v > 0, ddof=1), a.std(where=v > 0, keepdims=True)
a.all(), a.any(0), a.all(1, where=v > 0), a.any(1, keepdims=True, where=False)
a.cumsum(), a.cumsum(1), xp.cumsum(a, 0), a.cumprod(1), xp.cumprod(a[:1])
xp.nansum(a), xp.nansum(a, 1), xp.nanmean(a, 0), xp.nanmean(a, axis=1, keepdims=True)
xp.nanvar(a, 1), xp.nanstd(a, 0, ddof=1), xp.nanstd(n, 1, ddof=3)
a.nonzero(), xp.argwhere(a), xp.flatnonzero(a), a.diagonal(1), a.trace(), a.trace(-1)
a.repeat(2), a.repeat(k, axis=1), a.take(k, 1), a.take([[5, -9]], 1, mode='wrap')
a.take([-3, 9], axis=1, mode='clip'), a.take([], axis=1), a.take(1, 1)
a.real, a.imag, a.copy(), a.astype('complex128', casting='safe'), a.fill(1)
xp.isclose(a, a), xp.isclose(a, 1, 0.5, 1), xp.isclose(a, a, equal_nan=True), xp.isclose(2, a, 0, 2)
xp.allclose(a, a), xp.allclose(a, a + 1), xp.array_equal(a, a), xp.array_equal(a, a.T)
xp.array_equal(a, a, equal_nan=True), xp.nan_to_num(a), xp.nan_to_num(a, True, 1, 2, neginf=-3)
xp.rint(a), xp.absolute(a), xp.true_divide(a, 2)
"""

REAL = """
a.max(), a.min(0), xp.amax(a, (0, 1), keepdims=True), xp.amin(a, 1)
a.max(initial=1), a.min(0, initial=1), a.max(1, initial=0, where=v > 0)
a.min(where=False, initial=1)
a.argmax(), a.argmin(1), a.argmax(0, None, keepdims=True), a.argmin(keepdims=True)
a.argsort(kind='stable'), a.argsort(0, stable=True), a.argsort(None, 'stable')
a.sort()
a.T.sort(1, 'heapsort')
xp.nanmax(a), xp.nanmin(a, 1), xp.nanmax(a, axis=0, keepdims=True)
xp.median(a), xp.median(a, 0), xp.median(a, axis=(1, 0), keepdims=True), xp.median(a, -1)
xp.unique(a), xp.unique(a, True, True, True), xp.unique(a, return_counts=True, equal_nan=False)
a.clip(0, 2), a.clip(0.5), a.clip(max=k), a.clip(v, 3), a.clip([1, 1, 2, 2], None)
xp.fmax(a, v), xp.fmin(a, 1), xp.fmax(n[0], a), xp.fmin(a, n[1]), xp.isposinf(a), xp.isneginf(a)
xp.fabs(a), xp.exp2(a), xp.deg2rad(a), xp.degrees(a), xp.radians(a), xp.rad2deg(a)
xp.mod(a, 3), xp.power(a, k)
xp.arcsin(a), xp.arccos(a), xp.arctan(a), xp.arcsinh(a), xp.arccosh(a), xp.arctanh(a)
"""

NUMBERS = """
xp.average(a), xp.average(a, 1, v), xp.average(a, -1, k, True), xp.average(a, 1, returned=True)
a.round(), a.round(1), a.round(-1), xp.around(a, decimals=2)
a.conj(), a.conjugate(), xp.conjugate(a)
xp.cov(a), xp.cov(a, rowvar=False, bias=True), xp.cov(a[0], v, ddof=2), xp.cov(a[0])
xp.corrcoef(a), xp.corrcoef(a[0], v), xp.corrcoef(a, rowvar=False), xp.corrcoef(a[0])
"""

ORDERED = """
xp.quantile(a, 0.3), xp.quantile(a, [0, 0.5, 1], 1), xp.percentile(a, 75, 0, keepdims=True)
xp.percentile(a, [[10, 90]], axis=(0, 1)), xp.quantile(a, 0.25, axis=-1), xp.ptp(a), xp.ptp(a, 1)
divmod(a, 3), divmod(7.5, a), xp.divmod(a, k)
xp.histogram(a), xp.histogram(a, 3, (0, 3)), xp.histogram(a, [-1, 0, 0, 3], weights=x)
xp.histogram(a, bins=4, density=True), xp.histogram(a[:1, :1]), xp.interp(a, [-1, 0, 3], v[:3])
"""

OTHERS = """
xp.identity(3), xp.identity(2, int), xp.logspace(0, 2, 5), xp.logspace(1, 3, 2, False, 2, 'float32')
x.astype('f4'), xp.zeros(1, dtype='<u2'), xp.array(k, 'c16'), xp.array(k, 'b1'), x.astype('f2')
xp.array([1, 2.5]), xp.array(3), xp.hstack([1, v, [2]]), xp.vstack([1, 2]), xp.dstack([v, v])
xp.concatenate(t), xp.vstack(t), xp.concatenate([x, i], dtype='float32'), xp.column_stack([v, k])
xp.dot(t, t.mT), xp.dot(v, t.mT), xp.dot(t, v), xp.inner(t, t), xp.inner(v, t), xp.inner(2, x)
xp.dot([1, 2], [3, 4]), xp.kron(2, v), xp.outer([1, 2], 3), xp.arctan2(x, v), xp.kron(s, s)
xp.invert(i), xp.left_shift(k, 2), xp.right_shift(i, k), xp.hsplit(v, 2), xp.split(v, k)
xp.delete(v, 1), xp.delete(v, v > 0), xp.delete(x, (0, 2), 0), xp.delete(v, [])
xp.median(t, (0, 2)), xp.quantile(t, [0.1, 0.7], (2, 0), keepdims=True), xp.quantile(n, 0.5, 1)
xp.average(t, (2, 0), t[:, 0].T ** 2), xp.average(i, weights=u), xp.median(s), xp.median([3, 1, 2])
xp.unique(u, axis=1), xp.unique(m.T[[0, 1, 0, 3]], True, True, True, 0), xp.unique(k, axis=0)
xp.unique(t > 0, return_inverse=True, axis=2), xp.unique(s), xp.argwhere(s), xp.argwhere(s * 0)
xp.bincount(k), xp.bincount(k, v), xp.bincount(k, minlength=6)
xp.bincount(k[:0]), xp.bincount(m[0])
xp.unravel_index(x.argmax(), x.shape), xp.unravel_index(k * 7, (2, 3, 4)), xp.histogram(e)
xp.interp(n, [0, 1, 3], [1, 5, 2], -7, 7), xp.interp(1.5, [1, 2], z[0, :2]), xp.interp(v, [0], [3])
s.sum(), s.cumsum(), s.ravel(), s.squeeze(), s.argsort(), s.repeat(2), s.clip(0, 1), s.std()
xp.sort(v).searchsorted(x), k.searchsorted(2, 'right', k.argsort())
x.sum(1, 'float32'), i.mean(dtype='float32'), y.var(dtype=float), i.cumsum(1, 'int8')
x.sum(0, out=v) is v, x.max(0, v, initial=1) is v, x.cumsum(1, out=x) is x, x.clip(0, 1, x) is x
x.mean(0, out=v, where=m) is v, xp.dot(q, q, q.copy()), x.round(1, x) is x, xp.median(x, 0, v) is v
xp.nan_to_num(n, copy=False) is n, xp.array(x, copy=None) is x, xp.ascontiguousarray(x) is x
x.ravel().fill(0), t[:, :, ::2].ravel().fill(0), y.flatten().fill(0), xp.array(v).fill(0)
xp.split(x, 2, 1)[1].fill(7), y.swapaxes(0, 1)[0].fill(s), i.fill(2.7), z.fill(1j), x.real is x
x.copy('F').strides, x.T.copy('C').strides, xp.array(x, order='F').strides, t.T.copy('K').strides
round(x[0, 0]), round(x[0, 0], 2), round(i[0, 0], -1), round(x.sum()), divmod(x[0, 0], 2)
math.trunc(x[0, 0]), math.floor(x[0, 1]), math.ceil(x[0, 1]), divmod(np.ones(4), v + 2)[1].tolist()
xp.broadcast_shapes(), xp.broadcast_shapes((2, 1), 3, ()), xp.broadcast_shapes((0,), (5, 1))
"""

REFUSED = """
xp.array([1], copy=False)
xp.array(x, copy=False, order='F')
xp.concatenate([x, v])
xp.concatenate([x], dtype=int)
xp.split(x, 2)
xp.array_split(x, 0)
xp.vsplit(v, 2)
xp.swapaxes(x, 0, 2)
xp.diag(t)
xp.dot(x, x)
xp.delete(v, 4)
xp.median(x, 2)
xp.median(x, (0, 0))
xp.quantile(x, 1.5)
xp.percentile(x, [math.nan])
xp.quantile(z, 0.5)
xp.average(x, 1, [1, 2])
xp.average(v, weights=[1, -1, 0, 0])
xp.bincount(k - 1)
xp.bincount(v)
xp.bincount(k, v[:2])
xp.histogram(n)
xp.histogram(x, [2, 1])
xp.histogram(x, 0)
xp.interp(x, v, v[:2])
xp.unravel_index(12, (3, 4))
xp.cov(t)
xp.broadcast_shapes((2,), (3,))
xp.broadcast_shapes((-1,))
x.max(where=m)
x.sum(where=t > 0)
x.sum(0, out=x, initial=1)
x.astype(int, casting='same_kind')
x.astype('float32', casting='safe')
x.astype(int, casting='some')
x.ravel('Z')
x.T.reshape(-1, copy=False)
x.fill([1, 2, 3, 4])
x.take(v)
x.take(k, mode='other')
x.sort(order='a')
x.squeeze(0)
x.imag.fill(1)
s.imag.fill(1)
divmod(x, 'a')
divmod(None, x)
math.trunc(v)
"""


@pytest.mark.parametrize("expression", lines(ANY_DTYPE))
def test_any_dtype_gives_numpys_result(expression):
    check_each(expression, "xyiumnez")


@pytest.mark.parametrize("expression", lines(REAL))
def test_real_dtypes_give_numpys_result(expression):
    check_each(expression, "xyhiumne")


@pytest.mark.parametrize("expression", lines(NUMBERS))
def test_numbers_give_numpys_result(expression):
    check_each(expression, "xyhiunz")


@pytest.mark.parametrize("expression", lines(ORDERED))
def test_real_numbers_give_numpys_result(expression):
    check_each(expression, "xyiu")


@pytest.mark.parametrize("expression", lines(OTHERS))
def test_other_shapes_and_keywords_give_numpys_result(expression):
    check(expression)


@pytest.mark.parametrize("expression", lines(REFUSED))
def test_what_numpy_refuses_raises_the_same_kind_of_error(expression):
    check_refused(expression)


def test_round_takes_whole_arrays_and_large_integers_stay_exact():
    assert round(tarry.asarray([0.5, 1.26]), 1).tolist() == [0.5, 1.3]
    assert round(tarry.asarray([0.5, 1.5])).tolist() == [0, 2]
    assert evaluate("math.floor(k[0] ** 62 + 1), math.ceil(k[0] ** 62 + 1)", tarry)[0] == (
        (2**62 + 1,) * 2
    )


@pytest.mark.parametrize(
    ("dtype", "value", "decimals"),
    [("f2", 1000.5, 2), ("f4", 1e30, 10), ("f4", 1.5, 40), ("f8", 0.0, 400), ("c16", 1e300j, 10)],
)
def test_rounding_keeps_a_number_that_scaling_would_overflow(dtype, value, decimals):
    x = tarry.asarray([value], dtype=dtype)
    assert x.round(decimals).tolist() == x.tolist()


def test_the_tracer_refuses_a_matrix_at_once():
    with pytest.raises(TypeError, match=r"x\.trace\(\)"):
        tarry.trace(tarry.eye(2))


def test_half_precision_moments_under_a_mask_do_not_overflow():
    x = tarry.asarray(np.resize(np.float16([100, 500]), 100_000))
    assert (float(tarry.nanmean(x)), float(tarry.nanstd(x))) == (300, 200)


DIFFERENTIATED = """
a.std(1, ddof=1, where=m | (v > 0)) + a.max(1, initial=1, where=m) + a.prod(1, where=m)
xp.median(a, 0) * xp.quantile(a, 0.3, 0) + xp.nanmean(a + 0 * n[0], 0)[0]
xp.kron(xp.diag(a[0]), xp.vstack(xp.split(a, 2, 1)))
xp.corrcoef(a) + xp.average(a, 1, a * a)
xp.interp(a[0], [-9, 0, 9], a[:, 1]) + xp.bincount(k, a[1], 4)
xp.fmax(a, v).clip(a[0], 3).cumsum() + xp.delete(a, 1).dot(a.ravel()[1:])
np.std(a, axis=0) + np.sum(a, where=m, initial=a[0, 0]) + np.cumsum(np.clip(a, -1, 2))[:4]
(a * z).real * (a * z).imag
"""


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("expression", lines(DIFFERENTIATED))
def test_gradients_match_differences_in_numpy(expression):
    def total(a, xp):
        arrays = {name: xp.asarray(values) for name, values in ARRAYS.items()}
        return (eval(expression, {"np": np, "xp": xp, "a": a, **arrays}) ** 2).sum()

    x, step = ARRAYS["x"], 1e-6 * ARRAYS["t"][0]
    wanted = (total(x + step, np) - total(x - step, np)) / 2
    found = (tarry.grad(total)(tarry.asarray(x), tarry) * step).sum()
    assert float(found) == pytest.approx(wanted, rel=1e-5)
