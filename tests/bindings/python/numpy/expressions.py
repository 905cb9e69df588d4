"""Evaluates one line of NumPy code twice: on NumPy's arrays, and on Tarry's."""

import math
import warnings

import numpy as np
import pytest
import tarry

rng = np.random.default_rng(0)
ARRAYS = {
    "x": rng.normal(0, 3, (3, 4)),
    "y": rng.normal(0, 3, (3, 4)).astype("f4"),
    "h": rng.normal(0, 3, (3, 4)).astype("f2"),
    "i": rng.integers(-40, 40, (3, 4)).astype("i1"),
    "u": rng.integers(0, 4, (3, 4)).astype("u2"),
    "m": np.array([[1, 0, 1, 1], [0, 0, 1, 0], [1, 1, 1, 0]], bool),
    "z": rng.normal(0, 3, (3, 4, 2)).view(complex)[..., 0].copy(),
    "n": np.array([[1, np.nan, np.inf, -2], [np.nan] * 4, [0.5, 3, -np.inf, 3]]),
    "e": np.zeros((0, 4)),
    "t": rng.normal(0, 3, (2, 3, 4)),
    "v": np.array([2.5, -1, 0, 4]),
    "k": np.array([2, 0, 2, 1]),
    "s": np.array(2.5),
    "q": np.array([[4.0, 1], [1, 3]]),
}
ERRORS = (TypeError, ValueError, IndexError, OverflowError, ZeroDivisionError)


def lines(text):
    return [line for line in map(str.strip, text.splitlines()) if line]


def evaluate(expression, xp, **others):
    """Gives the result, and the arrays afterwards. `a` is another name for one of them."""
    names = compile(expression, "<test>", "eval").co_names
    arrays = {name: xp.asarray(ARRAYS[name].copy()) for name in names if name in ARRAYS}
    arrays |= {name: xp.asarray(ARRAYS[source].copy()) for name, source in others.items()}
    with warnings.catch_warnings(action="ignore"):
        return eval(expression, {"np": np, "xp": xp, "math": math, **arrays}), arrays


def assert_alike(ours, theirs, kind, eps=0):
    """Each of NumPy's arrays and scalars must be matched by one of that kind."""
    if isinstance(theirs, dict):
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(theirs, (tuple, list)):
        assert (isinstance(ours, list), len(ours)) == (isinstance(theirs, list), len(theirs))
        for own, their in zip(ours, theirs, strict=True):
            assert_alike(own, their, kind, eps)
    elif not isinstance(theirs, (np.ndarray, np.generic)):
        assert (type(ours), ours) == (type(theirs), theirs)
    else:
        assert isinstance(ours, kind)
        if theirs.dtype.kind in "fc":
            slack = 16 * max(np.finfo(theirs.dtype).eps, eps)
            np.testing.assert_allclose(np.asarray(ours), theirs, slack, slack, strict=True)
        else:
            np.testing.assert_array_equal(np.asarray(ours), theirs, strict=True)


def check(expression, kind=tarry.Array, **others):
    wanted, after = evaluate(expression, np, **others)
    found, changed = evaluate(expression, tarry, **others)
    assert_alike(found, wanted, kind, 2**-23 if "y" in others.values() else 0)
    assert_alike(changed, after, tarry.Array)


def check_each(expression, sources):
    """With each of those arrays as `a`. Where NumPy refuses one, so must Tarry."""
    for source in sources:
        try:
            evaluate(expression, np, a=source)
        except ERRORS:
            assert source != sources[0]
            with pytest.raises(ERRORS):
                evaluate(expression, tarry, a=source)
            continue
        try:
            check(expression, a=source)
        except Exception as error:
            error.add_note(f"a is {source}")
            raise


def check_refused(expression):
    with pytest.raises(ERRORS) as theirs:
        evaluate(expression, np)
    with pytest.raises(tuple(kind for kind in ERRORS if isinstance(theirs.value, kind))):
        evaluate(expression, tarry)
