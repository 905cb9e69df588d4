"""The gradients of tarry.linalg, against differences, and where differences would not do."""

import numpy
import pytest
import tarry
from numpy.testing import assert_allclose
from tarry import linalg

TALL, WIDE, SQUARE = (2, 5, 3), (3, 5), (2, 3, 3)


def sample(shape, dtype="float64", seed=0):
    real, imaginary = numpy.random.default_rng(seed).standard_normal((2, *shape))
    return tarry.asarray(real + 1j * imaginary if "complex" in dtype else real, dtype=dtype)


def adjoint(x):
    return tarry.conj(x).mT


def inner(a, b):
    return tarry.real(tarry.sum(tarry.conj(a) * b))


def joined(results):
    return tarry.concat(list(results), axis=None)


def positive(x):
    return x @ adjoint(x) + tarry.eye(x.shape[-1])


def projectors(vectors):
    """What neither a vector's sign nor its phase changes."""
    return vectors[..., None, :] * tarry.conj(vectors[..., None, :, :])


def eigen(pair):
    return joined([pair[0], projectors(pair[1])])


def singular(x, is_full):
    u, s, vh = linalg.svd(x, full_matrices=is_full)
    k = s.shape[-1]
    return joined([s, u[..., :, None, :k] * vh[..., None, :k, :].mT])


def complete(x):
    q, r = linalg.qr(x, mode="complete")
    return joined([q[..., : x.shape[-1]], r])


CASES = {
    "cholesky": (SQUARE, lambda x: linalg.cholesky(positive(x))),
    "upper cholesky": (SQUARE, lambda x: linalg.cholesky(positive(x), upper=True)),
    "det": (SQUARE, linalg.det),
    "slogdet": (SQUARE, lambda x: joined(linalg.slogdet(x))),
    "inv": (SQUARE, linalg.inv),
    "solve": (SQUARE, lambda x: joined([linalg.solve(x, x[0, 0] ** 2), linalg.solve(x[0], x.mT)])),
    "triangular": (SQUARE, lambda x: linalg.solve_triangular(x, x[0, 1])),
    "unit": (SQUARE, lambda x: linalg.solve_triangular(x, x[1], lower=True, unit_diagonal=True)),
    "eigh": (SQUARE, lambda x: eigen(linalg.eigh(x + adjoint(x)))),
    "eigvalsh": (SQUARE, lambda x: linalg.eigvalsh(x + adjoint(x))),
    "eig": (SQUARE, lambda x: eigen(linalg.eig(x))),
    "eigvals": (SQUARE, linalg.eigvals),
    "power": (SQUARE, lambda x: linalg.matrix_power(x, 3) + linalg.matrix_power(x, -2)),
    "products": (SQUARE, lambda x: linalg.cross(x, x[0].mT) * linalg.trace(x)[0]),
    "vector norms": (TALL, lambda x: sum(linalg.norm(x, p, 1) for p in (1, 2, 3, -numpy.inf))),
    "matrix norms": (TALL, lambda x: sum(linalg.matrix_norm(x, ord=p) for p in ("nuc", -2, 1))),
}
for name, shape in {"tall": TALL, "wide": WIDE, "square": SQUARE}.items():
    CASES |= {
        f"{name} qr": (shape, lambda x: joined(linalg.qr(x))),
        f"{name} complete qr": (shape, complete),
        f"{name} svd": (shape, lambda x: singular(x, False)),
        f"{name} full svd": (shape, lambda x: singular(x, True)),
        f"{name} U": (shape, lambda x: projectors(linalg.svd(x, full_matrices=False).U)),
        f"{name} svdvals": (shape, linalg.svdvals),
        f"{name} pinv": (shape, linalg.pinv),
        f"{name} truncated pinv": (shape, lambda x: linalg.pinv(x, rtol=0.55)),
        f"{name} lstsq": (shape, lambda x: joined(linalg.lstsq(x, x[..., :2] ** 2))),
    }


def assert_differentiates(f, x):
    """The first and the second order, in both modes, along a random direction."""
    way = sample(x.shape, x.dtype.name, 1)
    value, tangent = tarry.jvp(f, (x,), (way,))
    weights = sample(value.shape, value.dtype.name, 2)

    def assert_is_slope(found, function):
        slope = numpy.asarray(function(x + 1e-6 * way) - function(x - 1e-6 * way)) / 2e-6
        assert_allclose(found, slope, rtol=0, atol=1e-5 * (1 + abs(slope).max()))

    def loss(x):
        y = f(x)
        return inner(y + y * y, weights)

    gradient = tarry.grad(loss)
    assert_is_slope(tangent, f)
    assert_is_slope(inner(gradient(x), way), loss)
    assert_is_slope(tarry.jvp(gradient, (x,), (way,))[1], gradient)
    assert_is_slope(tarry.grad(lambda x: inner(gradient(x), way))(x), gradient)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", CASES)
def test_derivatives_match_differences(name, dtype):
    shape, f = CASES[name]
    assert_differentiates(f, sample(shape, dtype))


@pytest.mark.parametrize("name", CASES)
def test_narrow_floats_and_empty_batches(name):
    shape, f = CASES[name]
    gradient = tarry.grad(lambda x: tarry.sum(tarry.abs(f(x))))
    x = sample(shape, "float32")
    expected = numpy.asarray(gradient(x.astype(tarry.float64)))
    assert gradient(x).dtype == tarry.float32
    assert_allclose(gradient(x), expected, atol=1e-3 * abs(expected).max())
    assert gradient(x.astype(tarry.float16)).dtype == tarry.float16
    if name not in ("solve", "triangular", "unit", "products"):
        assert gradient(tarry.zeros((0, *shape))).shape == (0, *shape)


@pytest.mark.parametrize("factor", [1, 1 + 2j])
def test_det_has_derivatives_at_singular_matrices(factor):
    nearly = [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]]
    exactly = [[1, 2, 3], [2, 4, 6], [1, 0, 1]]
    others = [numpy.ones((3, 3)), numpy.zeros((3, 3)), numpy.eye(3, k=1), numpy.eye(3)]
    assert_differentiates(
        linalg.det, tarry.asarray(numpy.array([nearly, exactly, *others]) * factor)
    )


def test_det_has_a_gradient_where_it_leaves_the_range():
    for size in (1e-200, 1e200):
        x = tarry.eye(2) * size
        assert_allclose(tarry.grad(linalg.det)(x), x)


def test_a_single_real_vector_that_completes_a_basis_has_derivatives():
    assert_differentiates(lambda x: linalg.qr(x, mode="complete").Q, sample((4, 3)))
    assert_differentiates(lambda x: projectors(linalg.svd(x).Vh.mT), sample((2, 3)))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_ties_do_no_harm_if_only_the_values_are_used(dtype):
    x, way = tarry.eye(3, dtype=dtype) * 2, positive(sample((3, 3), dtype))
    for values in (
        linalg.eigvalsh,
        linalg.eigvals,
        linalg.svdvals,
        lambda x: linalg.eigh(x)[0],
        lambda x: linalg.eig(x)[0],
        lambda x: linalg.svd(x)[1],
    ):

        def loss(x, values=values):
            return inner(values(x), values(x))

        assert_allclose(tarry.grad(loss)(x), 2 * x, atol=1e-12)
        assert_allclose(tarry.jvp(loss, (x,), (way,))[1], inner(2 * x, way))
    assert_differentiates(linalg.pinv, x)


def test_the_gradient_of_a_hermitian_input_is_hermitian():
    x = positive(sample((3, 3), "complex128"))
    for f in (linalg.cholesky, lambda x: projectors(linalg.eigh(x)[1])):
        gradient = tarry.grad(lambda x, f=f: inner(f(x), sample((3, 3), "complex128")))(x)
        assert_allclose(gradient, adjoint(gradient))


def test_a_norm_of_zeros_has_a_gradient_of_zeros():
    for order in (1, 2, 3):
        assert tarry.grad(linalg.norm)(tarry.zeros(2), order).tolist() == [0, 0]


def logarithm(x):
    values, vectors = linalg.eigh(x)
    return vectors * tarry.log(values) @ vectors.mT


def turned(values):
    q = linalg.qr(sample((len(values),) * 2)).Q
    return q * tarry.asarray(values) @ q.mT


@pytest.mark.parametrize(
    ("f", "make"),
    [
        (logarithm, lambda: tarry.eye(3)),
        (logarithm, lambda: turned([3.0, 3, 1])),
        (
            lambda x: tarry.grad(lambda x: tarry.sum(linalg.eigvalsh(x) ** 2))(x),
            lambda: tarry.eye(3),
        ),
        (lambda x: linalg.svd(x).U, lambda: tarry.eye(3)),
        (lambda x: linalg.svd(x).U, lambda: sample((5, 2))),
        (lambda x: linalg.qr(x, mode="complete").Q, lambda: sample((5, 2))),
        (lambda x: linalg.svd(x).U, lambda: sample((3, 3), "complex128")),
        (lambda x: linalg.eigh(x)[1], lambda: sample((3, 3), "complex128")),
        (lambda x: linalg.eig(x)[1], lambda: sample((3, 3), "complex128")),
        (linalg.eigvals, lambda: tarry.asarray([[1.0, 1], [0, 1]])),
    ],
)
def test_a_gradient_that_does_not_exist_is_not_finite(f, make):
    assert not tarry.any(tarry.isfinite(tarry.grad(lambda x: tarry.real(f(x)).sum())(make())))


@pytest.mark.parametrize("f", [lambda x: linalg.slogdet(x)[1], lambda x: linalg.qr(x).Q.sum()])
def test_a_gradient_that_needs_an_inverse_is_refused_without_one(f):
    with pytest.raises(linalg.LinAlgError, match="singular"):
        tarry.grad(f)(tarry.zeros((2, 2))).wait_to_read()


@pytest.mark.parametrize("decompose", [linalg.eigh, linalg.eig, lambda x: linalg.svd(x)[1::-1]])
def test_values_that_are_zero_but_for_rounding_spoil_only_a_loss_that_uses_their_vectors(decompose):
    factor, weights = sample((6, 2), "float64"), positive(sample((6, 6), "float64"))
    x = tarry.asarray(factor @ factor.T)
    x = x / linalg.trace(x)

    def loss(x, function):
        values, vectors = decompose(x)
        return tarry.real(((vectors * function(values)) @ linalg.inv(vectors) * weights).sum())

    def largest(x):
        values, vectors = decompose(x)
        return (abs(vectors[:, tarry.argmax(abs(values))]) ** 4).sum()

    assert tarry.all(tarry.isnan(tarry.grad(loss)(x, tarry.exp)))
    assert tarry.all(tarry.isfinite(tarry.grad(largest)(x)))
