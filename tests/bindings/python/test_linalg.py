"""tarry.linalg against NumPy."""

import math
import pickle

import numpy
import pytest
import tarry
from tarry import linalg

DTYPES = ["float32", "float64", "complex64", "complex128"]
SQUARES = [(1, 1), (5, 5), (2, 3, 4, 4), (40, 40), (0, 0), (0, 3, 3), (2, 0, 0)]
OBLONGS = [(7, 3), (3, 7), (2, 40, 2), (2, 2, 40), (3, 0), (2, 0, 3)]


def sample(shape, dtype="float64", seed=0):
    real, imaginary = numpy.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def adjoint(x):
    return x.conj().mT


def tame(x):
    """Positive definite, with a condition number near 1."""
    n = x.shape[-1]
    return x @ adjoint(x) / max(1, 4 * n) + numpy.eye(n, dtype=x.dtype)


def assert_close(actual, expected):
    actual, expected = numpy.asarray(actual), numpy.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    epsilon = numpy.finfo(actual.dtype).eps if actual.dtype.kind in "fc" else 0
    size = numpy.abs(expected[numpy.isfinite(expected)]).max(initial=0)
    numpy.testing.assert_allclose(actual, expected, rtol=0, atol=1000 * epsilon * size)


def assert_like_numpy(name, *arrays, **options):
    given = [tarry.asarray(x) if isinstance(x, numpy.ndarray) else x for x in arrays]
    actual = getattr(linalg, name)(*given, **options)
    expected = getattr(numpy.linalg, name)(*arrays, **options)
    if not isinstance(expected, tuple):
        return assert_close(actual, expected)
    assert actual._fields == expected._fields
    for pair in zip(actual, expected, strict=True):
        assert_close(*pair)


def assert_orthonormal(columns):
    product = adjoint(columns) @ columns
    identity = numpy.eye(product.shape[-1], dtype=product.dtype)
    assert_close(product, numpy.broadcast_to(identity, product.shape))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SQUARES)
def test_square_matrices(shape, dtype):
    x = tame(sample(shape, dtype)) + sample(shape, dtype, 1) / 100
    for name in ("cholesky", "det", "slogdet", "inv", "eigvalsh", "trace", "diagonal"):
        assert_like_numpy(name, x)
    assert_like_numpy("cholesky", x, upper=True)
    for name in ("slogdet", "inv"):  # with swaps
        assert_like_numpy(name, x[..., ::-1, :])
    for n in (0, 1, 2, 5, -3):
        assert_like_numpy("matrix_power", x, n)
    for sides in (shape[-1:], (*shape[:-1], 2), (3, 1, 1, shape[-1], 1), (shape[-1], 0)):
        b = sample(sides, dtype)
        assert_like_numpy("solve", x, b)
        assert_close(linalg.solve_triangular(x, b), numpy.linalg.solve(numpy.triu(x), b))
        unit = numpy.tril(x, -1) + numpy.eye(shape[-1], dtype=dtype)
        found = linalg.solve_triangular(x, b, lower=True, unit_diagonal=True)
        assert_close(found, numpy.linalg.solve(unit, b))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SQUARES)
def test_eigenvectors(shape, dtype):
    x = sample(shape, dtype)
    values, vectors = map(numpy.asarray, linalg.eig(x))
    assert values.dtype == vectors.dtype == numpy.result_type(dtype, "complex64")
    assert_close(vectors * values[..., None, :], x @ vectors)
    assert_close(numpy.linalg.norm(vectors, axis=-2), numpy.ones_like(values.real))
    assert_close(numpy.sort(numpy.abs(numpy.asarray(linalg.eigvals(x)))), numpy.sort(abs(values)))

    x = x + adjoint(x)
    values, vectors = map(
        numpy.asarray, linalg.eigh(numpy.where(numpy.tri(shape[-1]), x, math.nan))
    )
    assert_close(values, numpy.linalg.eigvalsh(x))
    assert_close(vectors * values[..., None, :], x @ vectors)
    assert_orthonormal(vectors)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(5, 5), (0, 0), (0, 3, 2), (36, 30), *OBLONGS])
def test_matrices_of_any_shape(shape, dtype):
    x, k = sample(shape, dtype), min(shape[-2:])
    assert_like_numpy("qr", x)
    assert_like_numpy("qr", x, mode="complete")
    assert_like_numpy("svdvals", x)
    assert_like_numpy("pinv", x, rtol=None)
    for is_full in (False, True):
        u, s, vh = map(numpy.asarray, linalg.svd(x, full_matrices=is_full))
        assert (u.shape[-1], vh.shape[-2]) == (shape[-2:] if is_full else (k, k))
        assert_close(u[..., :k] * s[..., None, :] @ vh[..., :k, :], x)
        assert_orthonormal(u)
        assert_orthonormal(adjoint(vh))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(9, 3), (3, 9), (4, 4), (0, 2), (2, 0), (90, 40)])
@pytest.mark.parametrize("sides", [(), (2,), (0,)])
def test_least_squares(shape, sides, dtype):
    a, b = sample(shape, dtype), sample((shape[0], *sides), dtype, 1)
    for rcond in (None, 0.7, -1):
        x, residuals, rank, values = numpy.linalg.lstsq(a, b, rcond)
        expected = x, residuals, numpy.int64(rank), values
        for pair in zip(linalg.lstsq(a, b, rcond), expected, strict=True):
            assert_close(*pair)


@pytest.mark.parametrize("shape", [(1, 3, 1), (2, 5, 2), (4, 5, 2)])
def test_least_squares_for_a_batch_and_one_vector(shape):
    a, b = sample(shape), sample(shape[1:2], "float64", 1)
    results = linalg.lstsq(a, b)
    for i in range(2):
        assert_close(results[i], numpy.stack([numpy.linalg.lstsq(each, b)[i] for each in a]))


def test_least_squares_read_an_rcond_of_zero_as_epsilon():
    result = linalg.lstsq([[1.0, 0.0], [0.0, 1e-30]], [1.0, 1.0], 0)
    assert (result.solution.tolist(), int(result.rank)) == ([1.0, 0.0], 1)


def test_large_matrices_which_get_the_librarys_threads():
    x = sample((2, 33000, 8), "complex64")
    assert_like_numpy("qr", x[:, ::-1])
    assert_like_numpy("svdvals", x.mT)
    assert_like_numpy("solve", tame(sample((200, 200))), sample((2, 200, 1200)))


def test_ranks_and_pseudo_inverses_take_a_tolerance_for_each_matrix():
    x = numpy.stack([numpy.diag([4.0, 1, 0.01, 0])] * 3)
    assert linalg.matrix_rank(x).tolist() == [3, 3, 3]
    assert linalg.matrix_rank(x, rtol=0.1).tolist() == [2, 2, 2]
    assert linalg.matrix_rank(tarry.zeros((2, 0, 3))).tolist() == [0, 0]
    for name in ("matrix_rank", "pinv"):
        assert_like_numpy(name, x, rtol=numpy.array([0, 0.1, 0.25]))


@pytest.mark.parametrize("dtype", ["int16", *DTYPES])
def test_norms_and_products(dtype):
    x = sample((2, 3, 4), dtype) + 5
    for order in (None, 0, 1, 2, 3, 0.5, -1, math.inf, -math.inf):
        assert_like_numpy("norm", x, order, 1)
        assert_like_numpy("vector_norm", x, ord=order or 0, axis=(0, 2), keepdims=True)
    for order in (None, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        assert_like_numpy("matrix_norm", x, ord=order)
        assert_like_numpy("norm", x, order, (2, 0), True)
    assert_like_numpy("norm", x)
    assert_like_numpy("vector_norm", x, axis=())
    assert_like_numpy("cross", x, x[0, ::-1], axis=-2)
    assert_like_numpy("outer", x[0, 0], x[1, :, 1])
    assert_like_numpy("trace", x, offset=1)


def test_norms_of_nothing_and_of_zeros():
    for order in (1, 2, 3, math.inf):
        assert linalg.vector_norm(tarry.zeros((2, 0)), axis=1, ord=order).tolist() == [0, 0]
    assert linalg.vector_norm(tarry.asarray([0.0, 1]), ord=-2) == 0
    assert linalg.vector_norm(tarry.full(2, math.inf), ord=-2) == math.inf
    assert linalg.matrix_norm(tarry.zeros((0, 3)), ord=2) == 0


def test_other_dtypes_compute_as_wider_floats():
    x = numpy.array([[2, 1], [1, 3]])
    for name in ("inv", "det", "qr", "svdvals", "pinv"):
        assert_like_numpy(name, x)
        for half in (tarry.float16, tarry.bfloat16):
            results = (getattr(linalg, name)(tarry.asarray(x, dtype=d)) for d in (half, "float32"))
            narrow, wide = (each[0] if name == "qr" else each for each in results)
            assert narrow.dtype == half
            assert narrow.tolist() == wide.astype(half).tolist()
    assert_like_numpy("matrix_power", x, 9)
    assert_like_numpy("solve", x.astype("int8"), sample((2,), "complex64"))


def test_a_determinant_leaves_the_range_only_if_its_value_does():
    x = numpy.diag([1e300, 1e300, 1e-300, -1e-300])
    assert float(linalg.det(x)) == pytest.approx(-1)
    assert_like_numpy("slogdet", x[:2, :2])
    assert float(linalg.det(numpy.diag([2.0**-1040, 2.0**1000]))) == 2.0**-40
    assert [float(each) for each in linalg.slogdet(tarry.ones((3, 3)))] == [0, -math.inf]


def test_a_matrix_is_singular_if_the_usual_lu_says_so():
    x = numpy.random.default_rng(0).integers(-9, 9, (50, 3, 3))
    x[:, 2] = x[:, 0] + x[:, 1]
    assert (linalg.det(x) == 0).tolist() == (numpy.linalg.det(x) == 0).tolist()


def test_neither_strides_nor_the_batch_change_a_bit():
    x = tarry.asarray(sample((3, 40, 33, 33), "float32"))[::-1, ::3].mT
    for function in (linalg.inv, linalg.svdvals, lambda x: linalg.eigh(x)[1], linalg.eigvals):
        assert function(x)[1, 5].tolist() == function(x[1, 5].copy()).tolist()


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("inv", 0, "is singular"), ("cholesky", -1, "is not positive definite")]
    + [
        (name, value, "holds a NaN or an infinity")
        for name in ("eigvals", "eigvalsh", "svdvals")
        for value in (math.nan, math.inf)
    ],
)
def test_a_failure_names_the_first_matrix(name, value, cause):
    x = tarry.asarray(numpy.tile(numpy.eye(3), (40, 50, 1, 1)))
    x[17:, 31::5, 2, 2] = value
    result = getattr(linalg, name)(x)
    message = rf"'linalg_{name}' failed: the matrix at index \(17, 31\) of the batch {cause}"
    with pytest.raises(numpy.linalg.LinAlgError, match=message) as caught:
        result.wait_to_read()
    assert isinstance(caught.value, linalg.LinAlgError)
    assert type(pickle.loads(pickle.dumps(caught.value))) is linalg.LinAlgError


@pytest.mark.parametrize("dtype", DTYPES)
def test_extreme_numbers_neither_hang_nor_print(dtype, capfd):
    limits, random = numpy.finfo(dtype), numpy.random.default_rng(0)
    finite = [0, 1, -1, limits.max, -limits.max, limits.tiny, limits.smallest_subnormal]
    for n in (2, 5, 30):
        parts = (8, n, n * (2 if "complex" in dtype else 1))
        x = random.choice(finite, parts).astype(limits.dtype).view(dtype)
        assert not tarry.any(tarry.isnan(linalg.svdvals(x)))
        assert not tarry.any(tarry.isnan(linalg.eigvalsh(x)))
        x[:, 0, 0], x[::2, -1, 0] = math.nan, math.inf
        for result in (linalg.det(x), linalg.qr(x).R):
            assert not tarry.any(tarry.all(tarry.isfinite(result.reshape(8, -1)), axis=1))
        assert tarry.all(tarry.isnan(linalg.lstsq(sample((n, n), dtype), x[0]).solution))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: linalg.inv(x), linalg.LinAlgError, r"shape \(2, 3\) are not square"),
        (lambda x: linalg.svd(x[0]), linalg.LinAlgError, "fewer than 2 dimensions"),
        (lambda x: linalg.solve(x[:, :2], x[0]), ValueError, "right sides of shape"),
        (lambda x: linalg.qr(x, mode="raw"), ValueError, "reduced"),
        (lambda x: linalg.cross(x, x, axis=-2), ValueError, "3 elements"),
        (lambda x: linalg.outer(x, x), ValueError, "one dimension"),
        (lambda x: linalg.matrix_norm(x, ord=3), ValueError, "ord is 3"),
        (lambda x: linalg.norm(x[0], "nuc"), ValueError, "over 1 axes"),
        (lambda x: linalg.pinv(tarry.stack([x, x]), rtol=x[0]), ValueError, "rtol of shape"),
        (lambda x: linalg.det(tarry.broadcast_to(x[0, 0], (50000,) * 2)), ValueError, "2\\^31"),
        (lambda x: linalg.svd(tarry.broadcast_to(x[0], (50000, 3))), ValueError, "2\\^31"),
    ],
)
def test_bad_arguments_fail_the_call(call, error, message):
    with pytest.raises(error, match=message):
        call(tarry.ones((2, 3)))
