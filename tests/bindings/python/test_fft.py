"""The fft extension against NumPy."""

import numpy as np
import pytest
import tarry
from hypothesis import given
from hypothesis import strategies as st

ALONG_ONE = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
ALONG_SEVERAL = ["fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2"]
NORMS = ["backward", "ortho", "forward"]
DTYPES = ["bool", "int16", "uint64", "float16", "float32", "float64", "complex64", "complex128"]


def takes_complex(name):
    return not name.startswith(("rfft", "ihfft"))


def sample(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    kind = np.dtype(dtype).kind
    if kind == "c":
        return (real + 1j * imaginary).astype(dtype)
    return (real if kind == "f" else abs(3 * real) // 1).astype(dtype)


def sample_for(name, shape, real="float64", seed=0):
    return sample(shape, np.result_type(real, 1j) if takes_complex(name) else real, seed)


def check(name, x, tarry_x=None, **keywords):
    """The error is within a few roundings, relative to the whole result."""
    expected = getattr(np.fft, name)(x.astype(np.result_type(x, np.float64)), **keywords)
    operand = tarry.asarray(x) if tarry_x is None else tarry_x
    actual = np.asarray(getattr(tarry.fft, name)(operand, **keywords))
    real = np.float32 if x.dtype in ("float16", "float32", "complex64") else np.float64
    assert actual.dtype == (np.result_type(real, 1j) if expected.dtype.kind == "c" else real)
    assert actual.shape == expected.shape
    error = np.sqrt(np.sum(abs(actual - expected) ** 2))
    assert error <= 6 * np.finfo(real).eps * np.sqrt(np.sum(abs(expected) ** 2) + 1), keywords


@pytest.mark.parametrize("real", ["float32", "float64"])
@pytest.mark.parametrize("name", ALONG_ONE)
def test_every_kind_of_length(name, real):
    longer = [127, 131, 254, 262, 512, 513, 635, 1000, 1024, 1026, 2048, 2062, 5005, 49152]
    for n in [*range(1, 70), *longer]:
        check(name, sample_for(name, (3, n), real, n), n=n)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("n", [1 << 18, 3**11, 100003, 2 * 70001])
def test_long_float32_transforms_stay_accurate(name, n):
    check(name, sample_for(name, (n,), "float32"), n=n)


def draw_operand(draw, name, shape):
    """A NumPy array and a Tarry one, with any order of axes and any steps."""
    dtype = draw(st.sampled_from(DTYPES if takes_complex(name) else DTYPES[:-2]))
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2])) for _ in shape]
    whole = sample([shape[axis] * abs(steps[axis]) for axis in order], dtype)
    back, key = tuple(map(order.index, range(len(shape)))), tuple(np.s_[::step] for step in steps)
    return whole.transpose(back)[key], tarry.permute_dims(tarry.asarray(whole), back)[key]


@pytest.mark.parametrize("name", ALONG_ONE)
@given(data=st.data())
def test_any_axis_layout_dtype_and_padding(name, data):
    lengths = st.integers(2, 40) | st.integers(500, 1400)
    shape = data.draw(st.lists(st.sampled_from([1, 2, 5, 19]), max_size=2))
    axis = data.draw(st.integers(0, len(shape)))
    shape.insert(axis, data.draw(lengths))
    n, norm = data.draw(st.none() | lengths), data.draw(st.sampled_from(NORMS))
    check(name, *draw_operand(data.draw, name, shape), n=n, axis=axis - len(shape), norm=norm)


@pytest.mark.parametrize("name", ALONG_SEVERAL)
@given(data=st.data())
def test_several_axes(name, data):
    shape = data.draw(st.lists(st.integers(2, 9), min_size=2, max_size=4))
    keywords = {"norm": data.draw(st.sampled_from(NORMS))}
    if data.draw(st.booleans()):
        axes = data.draw(st.lists(st.integers(-len(shape), -1), min_size=1, unique=True))
        s = [data.draw(st.sampled_from([-1, 1, 4, 11])) for _ in axes]
        keywords |= {"axes": axes, "s": data.draw(st.sampled_from([s, None]))}
    check(name, *draw_operand(data.draw, name, shape), **keywords)


def test_lengths_without_axes_are_for_the_last_ones():
    x = tarry.asarray(sample((2, 3, 4), "float64"))
    assert tarry.fft.fftn(x, s=(5, 6)).shape == (2, 5, 6)
    assert tarry.fft.rfftn(x, s=(6,)).shape == (2, 3, 4)
    np.testing.assert_array_equal(tarry.fft.fftn(x, axes=()), np.asarray(x) + 0j, strict=True)


def test_empty_arrays():
    assert tarry.fft.rfft(tarry.zeros((0, 8))).shape == (0, 5)
    np.testing.assert_array_equal(tarry.fft.fft(tarry.zeros((2, 0)), n=3), np.zeros((2, 3)))


@pytest.mark.parametrize("n", [8, 9, 1200, 625, 262, 263])
def test_the_ends_of_half_a_spectrum_are_real(n):
    ends = [0, -1] if n % 2 == 0 else [0]
    half = np.array(tarry.fft.rfft(sample((n,), "float64")))
    assert not half.imag[ends].any()
    expected = np.asarray(tarry.fft.irfft(half, n=n))
    half.imag[ends] = np.nan
    np.testing.assert_array_equal(tarry.fft.irfft(half, n=n), expected)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("n", [30, 45, 263, 1000, 1125, 2600, 20000])
def test_a_line_has_the_same_bits_wherever_it_lies(name, n):
    function = getattr(tarry.fft, name)
    x = sample_for(name, (21, n), "float32")
    x[[3, 5]] = np.nan
    rows = np.asarray(function(x, n=n))
    assert not np.isnan(np.delete(rows, [3, 5], axis=0)).any()
    np.testing.assert_array_equal(function(x[4], n=n), rows[4])
    np.testing.assert_array_equal(np.asarray(function(x.T.copy(), n=n, axis=0)).T, rows)


def test_a_transform_fuses_with_maps_and_keeps_its_bits():
    frames, window = (tarry.asarray(sample(shape, "float32")) for shape in [(3000, 200), (200,)])
    spectrum = tarry.fft.rfft(tarry.asarray(np.asarray(frames * window)))
    expected = np.asarray(abs(tarry.asarray(np.asarray(spectrum))))
    tarry.wait_all()
    with tarry.explain(show=False) as plan:
        actual = abs(tarry.fft.rfft(frames * window))
        actual.wait_to_read()
    np.testing.assert_array_equal(actual, expected)
    assert "3 ops on 3000 rows" in plan.text


@pytest.mark.parametrize("n", [16, 40000])
def test_the_result_may_replace_the_input(n):
    x = tarry.asarray(sample((n,), "complex128"))
    expected, other = np.array(tarry.fft.fft(x)), tarry.ones_like(x)
    np.testing.assert_array_equal(tarry.fft.fft(x, out=other), expected)
    np.testing.assert_array_equal(tarry.fft.fft(x, out=x), expected)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(name):
    ours, theirs = getattr(tarry.fft, name), getattr(np.fft, name)
    for n in (1, 2, 7, 10):
        np.testing.assert_array_equal(ours(n, d=0.3), theirs(n, d=0.3), strict=True)
    assert ours(4, dtype=tarry.float32, device="cpu").dtype == tarry.float32


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize("axes", [None, 1, (-1, 0)])
def test_shifts(name, axes):
    x = sample((3, 4, 5), "complex64")
    expected = getattr(np.fft, name)(x, axes=axes)
    np.testing.assert_array_equal(getattr(tarry.fft, name)(x, axes=axes), expected, strict=True)


@pytest.mark.parametrize(
    ("call", "kind", "part"),
    [
        (lambda x: tarry.fft.fft(x, n=0), ValueError, "cannot have 0 points"),
        (lambda x: tarry.fft.fft(x[:, :0]), ValueError, "no points"),
        (lambda x: tarry.fft.irfft(x[:, :1]), ValueError, "no points"),
        (lambda x: tarry.fft.fft(x, axis=2), tarry.AxisError, "axis 2"),
        (lambda x: tarry.fft.fft(x[0, 0]), tarry.AxisError, "axis -1"),
        (lambda x: tarry.fft.fft(x, norm="both"), ValueError, "ortho"),
        (lambda x: tarry.fft.rfft(x * 1j), TypeError, "complex128"),
        (lambda x: tarry.fft.fftn(x, s=(2, 2, 2)), ValueError, "one length for each"),
        (lambda x: tarry.fft.fftn(x, s=(2, 2), axes=(0,)), ValueError, "one length for each"),
        (lambda x: tarry.fft.fftn(x, s=(-2, 2)), ValueError, "cannot have -2 points"),
        (lambda x: tarry.fft.fftn(x, axes=(1, -1)), ValueError, "axis"),
        (lambda x: tarry.fft.rfftn(x, axes=()), ValueError, "needs an axis"),
        (lambda x: tarry.fft.fftfreq(0), ValueError, "cannot have 0 points"),
        (lambda x: tarry.fft.fftfreq(4, d=0), ValueError, "spacing"),
        (lambda x: tarry.fft.rfftfreq(4, dtype=tarry.int32), TypeError, "int32"),
    ],
)
def test_a_bad_call_names_its_fault(call, kind, part):
    with pytest.raises(kind, match=part):
        call(tarry.ones((2, 4)))


@pytest.mark.parametrize("name", ALONG_ONE)
@pytest.mark.parametrize(("n", "norm"), [(None, "backward"), (3, "ortho"), (12, "forward")])
def test_the_gradient_is_the_adjoint_and_the_tangent_is_the_transform(name, n, norm):
    def function(x):
        return getattr(tarry.fft, name)(x, n=n, axis=0, norm=norm)

    for x in sample((5, 2), "float64"), sample_for(name, (6, 2)):
        y, pull_back = tarry.vjp(function, tarry.asarray(x))
        seed, step = sample(y.shape, y.dtype.name, 1), sample(x.shape, x.dtype, 2)
        (gradient,) = pull_back(tarry.asarray(seed))
        _, tangent = tarry.jvp(function, (tarry.asarray(x),), (tarry.asarray(step),))
        expected = getattr(np.fft, name)(step, n=n, axis=0, norm=norm)
        assert gradient.dtype.name == x.dtype.name
        np.testing.assert_allclose(tangent, expected, atol=1e-13)
        assert np.vdot(np.asarray(gradient), step).real == pytest.approx(
            np.vdot(seed, expected).real
        )
