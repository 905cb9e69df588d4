"""NumPy's own functions, called on Tarry's arrays."""

import numpy as np
import pytest
import tarry
from expressions import check, check_refused, lines

BY_METHODS = """
np.sum(x), np.sum(x, 1, keepdims=True), np.sum(x, where=m), np.sum(i, 0, float, initial=2)
np.prod(x, axis=0), np.prod(i, where=m, initial=2), np.mean(x, 1, where=m), np.mean(z)
np.std(x), np.std(x, 0, ddof=1), np.var(x, axis=1, correction=1), np.var(y, dtype=float, where=m)
np.max(x), np.min(x, 0), np.amax(x, initial=9), np.amin(x, axis=1, where=m, initial=0)
np.all(m), np.any(x, 1, keepdims=True), np.all(m, 0, where=x > 0), np.any(m, where=np.False_)
np.argmax(x), np.argmin(x, 1, keepdims=True), np.argsort(x), np.argsort(x, None, kind='stable')
np.cumsum(x), np.cumsum(i, 1, float), np.cumprod(x, axis=0), np.round(x), np.around(x, 2)
np.clip(x, 0, 1), np.clip(x, None, v), np.clip(x, min=0), np.clip(i, a_min=-1, a_max=np.ones(4))
np.transpose(x), np.transpose(t, (1, 0, 2)), np.swapaxes(t, 0, 2), np.moveaxis(t, 0, -1)
np.reshape(x, (2, 6)), np.reshape(x, -1, order='F'), np.reshape(x, shape=(6, 2), copy=True)
np.squeeze(x[None]), np.squeeze(x[:1], axis=0), np.flip(x), np.flip(x, 1), np.rollaxis(t, 2)
np.take(x, k), np.take(x, [5], 1, mode='wrap'), np.repeat(x, 2), np.repeat(x, k, axis=1)
np.nonzero(m), np.searchsorted(xp.sort(v), x, side='right'), np.real(z), np.imag(z), np.unstack(x)
np.take_along_axis(x, x.argsort(1), 1), np.put_along_axis(x, k[None, :2] + [0, 1], 0, 1)
np.shape(x), np.ndim(x), np.size(x, 1), np.iscomplexobj(z), np.isrealobj(x), np.result_type(y, 1)
np.sum(x, 0, out=v) is v, np.clip(x, 0, 1, out=x) is x, np.cumsum(y, 1, None, y) is y
np.ones(2, like=x), np.array([1, 2], like=x), np.arange(3, like=x)
"""

ON_COPIES = """
np.exp(x), np.add(x, 1, dtype='f4'), np.maximum.accumulate(x), np.add.reduce(x, where=m)
np.concatenate([x, y]), np.block([[x, x], [y, y]]), np.stack((v, k), axis=1), np.vstack(t)
np.where(m, x, 0), np.select([m, ~m], [x, y]), np.choose(k, x), np.compress(m[0], v), np.where(m)
np.sort(x, axis=None), np.partition(v, 2), np.lexsort((v, k)), np.unique(k, return_counts=True)
np.median(x, 0), np.percentile(x, 30, method='lower'), np.nanmean(n, 0), np.ptp(x), np.cov(x)
np.dot(x, v), np.einsum('ij,j', x, v), np.linalg.solve(q, v[:2]), np.fft.rfft(x), np.trace(x)
np.ravel(x), np.tile(v, 2), np.roll(x, 1), np.pad(x, 1), np.rot90(x), np.split(x, 2, 1), np.diff(x)
np.histogram(x, 3), np.polyfit(v, k, 1), np.gradient(x), np.zeros_like(i), np.astype(x, int)
np.allclose(x, x), np.array_equal(x, y), np.array2string(k), np.apply_along_axis(np.sum, 0, x)
np.mean(i, dtype=int), np.max(z), np.var(x, mean=x.mean(keepdims=True)), np.sum(a=x)
np.sum(x, 0, out=np.zeros(4)), np.argmax(x, 0, np.zeros(4, int)), np.nan_to_num(n)
np.sum(np.ones((3, 4)), where=m), np.clip(np.ones(4), v, 3), np.take(np.arange(3), k)
np.resize(v, k[0]), np.take_along_axis(x, k, None)
"""

WRITES = """
np.add(x, 1, out=x) is x, np.exp(v, v) is v, np.multiply(np.ones(4), 2, out=y, where=m) is y
np.add.at(v, k, 1), np.add.reduce(x, out=y[0]).shape, np.divmod(x, 2, out=(t[0], t[1]))[1].shape
np.dot(x, v, t[0, :, 0].copy()).shape, np.concatenate([k[2:], k[:2]], 0, v) is v
np.median(x, 0, v) is v, np.einsum('ij->ij', x, out=t[1]).shape, np.nan_to_num(n, copy=False) is n
np.copyto(x, 1, where=m), np.copyto(dst=v, src=k), np.fill_diagonal(y, 0), np.put(k, [0], [7])
np.putmask(x, m, 5), np.place(y, m, [1, 2]), np.fill_diagonal(t[1].T, v[:3])
"""


@pytest.mark.parametrize("expression", lines(BY_METHODS))
def test_a_function_that_calls_a_method_gives_our_arrays(expression):
    check(expression)


@pytest.mark.parametrize("expression", lines(ON_COPIES))
def test_any_other_function_gives_numpys_arrays(expression):
    check(expression, (np.ndarray, np.generic))


@pytest.mark.parametrize("expression", lines(WRITES))
def test_what_numpy_writes_reaches_our_array(expression):
    check(expression)


@pytest.mark.parametrize(
    "expression",
    [
        "np.sum(x, axis=2)",
        "np.add(x, 0.5, out=i)",
        "np.copyto(xp.broadcast_to(v, (3, 4)), x)",
        "np.reshape(x, 5)",
    ],
)
def test_errors_are_numpys(expression):
    check_refused(expression)


@pytest.mark.parametrize("base", [object, np.ndarray])
def test_another_librarys_array_still_gets_its_turn(base):
    class Other(base):
        def __array_function__(self, function, types, arguments, keywords):
            return [type(each) for each in arguments[0]]

    other = Other() if base is object else np.ones(1).view(Other)
    assert np.concatenate([tarry.ones(1), other]) == [np.ndarray, Other]


@pytest.mark.parametrize(
    "use",
    [
        lambda v: np.concatenate([v[None], [1]]),
        lambda v: np.sum(v, dtype=np.longdouble),
        lambda v: np.sum(v, out=np.zeros(())),
        lambda v: np.add(1, 2, out=v),
        lambda v: np.copyto(tarry.ones(1), v),
        lambda v: np.clip(np.ones(2), v, 3),
        tarry.histogram,
    ],
)
def test_no_copy_is_made_of_an_array_that_is_being_differentiated(use):
    with pytest.raises(TypeError, match="stop_gradient"):
        tarry.grad(lambda v: (use(v * 1), v)[1])(2.0)
