"""Arrays that exist twice, in NumPy and in Tarry, with strategies that draw them.

Hypothesis draws dtypes, shapes and layouts. Elements come from a drawn seed, which is much quicker.
"""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest
import tarry
from hypothesis import strategies as st

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(f"f{size}") for size in (4, 8, 2)]
NUMPY_DTYPES = [*FLOATS, *INTEGERS, np.dtype(bool)]
DTYPES = [*NUMPY_DTYPES, BFLOAT16]
LAYOUTS = ["dense", "strided", "reversed", "transposed", "broadcast"]
WRITABLE = LAYOUTS[:-1]


@dataclass
class Twin:
    theirs: np.ndarray
    ours: tarry.Array

    @classmethod
    def of(cls, values):
        return cls(np.array(values), tarry.asarray(values))

    @property
    def shape(self):
        return self.theirs.shape

    @property
    def ndim(self):
        return self.theirs.ndim

    @property
    def dtype(self):
        return self.theirs.dtype

    def map(self, function):
        """The function takes a namespace and an array."""
        return Twin(function(np, self.theirs), function(tarry, self.ours))

    def check(self):
        assert_same(self.ours, self.theirs)


def side(name, value):
    """Replaces the twins in nested arguments by their "ours" or their "theirs"."""
    if isinstance(value, dict):
        return {key: side(name, each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(side(name, each) for each in value)
    return getattr(value, name) if isinstance(value, Twin) else value


def is_float(dtype):
    return dtype.kind == "f" or dtype == BFLOAT16


def special_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, info.bits - 1, info.bits, info.max - 1, info.max]
        return np.array(values + [-1, -2, -7, info.min + 1, info.min] * (info.min < 0), dtype)
    info = ml_dtypes.finfo(dtype)
    limits = [float(each) for each in (info.smallest_subnormal, info.tiny, info.eps, info.max)]
    values = np.array([0, 0.5, 1, 1.5, 2, 2.5, 3, 20, 100, *limits, np.inf, np.nan])
    return np.concatenate([values, -values]).astype(dtype)


def elements(rng, dtype, shape, special):
    """Small numbers, with special values among them if asked."""
    if is_float(dtype):
        values = rng.normal(0, 2, shape).astype(dtype)
    else:
        values = rng.integers(-5 * (dtype.kind == "i"), 2 if dtype.kind == "b" else 9, shape)
    values = np.array(values, dtype)
    if special:
        chosen = rng.random(shape) < 0.25
        values[chosen] = rng.choice(special_values(dtype), np.count_nonzero(chosen))
    return values


def laid_out(values, layout):
    """A view with these values, though "broadcast" repeats the first along the first axis."""
    if layout == "dense" or values.ndim == 0:
        return Twin.of(values)
    if layout == "strided":
        base = np.ones([2 * length + 1 for length in values.shape], values.dtype)
        key = (slice(1, None, 2),) * values.ndim
        base[key] = values
        return Twin.of(base).map(lambda xp, x: x[key])
    if layout == "reversed":
        return Twin.of(np.flip(values).copy()).map(lambda xp, x: xp.flip(x))
    if layout == "transposed":
        return Twin.of(values.T.copy()).map(lambda xp, x: x.T)
    return Twin.of(values[:1]).map(lambda xp, x: xp.broadcast_to(x, values.shape))


seeds = st.integers(0, 2**32).map(np.random.default_rng)


def shapes(min_ndim=0, max_ndim=4, empty=True):
    lengths = st.sampled_from([2, 3, 1, 4, 5, 2, 3, 19] + [0] * empty)
    lists = st.lists(lengths, min_size=min_ndim, max_size=max_ndim)
    return lists.map(tuple).filter(lambda shape: shape.count(19) < 3)


@st.composite
def twins(draw, shape=None, dtypes=DTYPES, special=True, layouts=LAYOUTS):
    shape = shape if isinstance(shape, tuple) else draw(shapes() if shape is None else shape)
    values = elements(draw(seeds), draw(st.sampled_from(dtypes)), shape, special)
    return laid_out(values, draw(st.sampled_from(layouts)))


@st.composite
def broadcastable(draw, shape):
    """A shape that broadcasts to the given one."""
    kept = shape[draw(st.sampled_from([0, *range(len(shape) + 1)])) :]
    return tuple(draw(st.sampled_from([length, length, 1])) for length in kept)


@st.composite
def indices(draw, shape, length):
    """Valid indices into an axis of that length, in any integer dtype."""
    dtype = draw(st.sampled_from(INTEGERS[:-1]))
    values = draw(seeds).integers(-length * (dtype.kind == "i"), length, shape)
    return laid_out(np.array(values, dtype), draw(st.sampled_from(LAYOUTS)))


def partners(dtype):
    """NumPy does not promote bfloat16 as we do, so here it meets only itself."""
    return [dtype] if dtype == BFLOAT16 else [dtype, *NUMPY_DTYPES]


def assert_same(ours, theirs, ulps=0, scale=0, signed_zeros=True):
    """Floats may be off by `ulps` of the larger of their own size and `scale`."""
    if isinstance(theirs, (tuple, list)):
        assert len(ours) == len(theirs)
        for own, their in zip(ours, theirs, strict=True):
            assert_same(own, their, ulps, scale, signed_zeros)
        return
    assert isinstance(ours, tarry.Array)
    got, wanted = np.asarray(ours), np.asarray(theirs)
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    if got.tobytes() == wanted.tobytes():
        return
    if not is_float(got.dtype):
        np.testing.assert_array_equal(got, wanted)
        return
    info = ml_dtypes.finfo(got.dtype)
    with np.errstate(all="ignore"):
        got, wanted = got.astype(np.float64), wanted.astype(np.float64)
        unit = float(info.eps) * np.maximum(np.maximum(abs(wanted), scale), float(info.tiny))
        close = np.isfinite(wanted) & (abs(got - wanted) <= ulps * unit)
    good = (got == wanted) | close | (np.isnan(got) & np.isnan(wanted))
    if signed_zeros:
        good &= (got != 0) | (wanted != 0) | (np.signbit(got) == np.signbit(wanted))
    assert good.all(), f"got {got[~good]}, not {wanted[~good]}, at {np.argwhere(~good).tolist()}"


def compare(ours, theirs, arguments, keywords=None, **tolerance):
    """Calls both functions. They must agree, or raise the same kind of error."""
    keywords = keywords or {}
    try:
        with np.errstate(all="ignore"):
            wanted = theirs(*side("theirs", arguments), **side("theirs", keywords))
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        kinds = (TypeError, ValueError, IndexError, OverflowError)
        with pytest.raises(tuple(kind for kind in kinds if isinstance(error, kind))):
            ours(*side("ours", arguments), **side("ours", keywords))
        return
    assert_same(ours(*side("ours", arguments), **side("ours", keywords)), wanted, **tolerance)
