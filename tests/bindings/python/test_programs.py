"""Random programs of views, in-place writes, clones and deletions, against NumPy run serially.

Nothing waits between steps but a "read", so work on the larger arrays piles up in the queues.
"""

import operator

import numpy as np
import pytest
import tarry
from hypothesis import given, settings
from hypothesis import strategies as st
from twins import Twin, side

STEPS = {}


def step(function):
    STEPS[function.__name__] = function


def window(rng, x, shape):
    """A view of that shape from anywhere in x, running either way."""
    key = []
    for length, wanted in zip(x.shape, shape, strict=True):
        stride = rng.choice([1, 2]) if 2 * wanted <= length else 1
        start = rng.randint(0, length - wanted * stride)
        key.append(slice(start, start + wanted * stride, stride))
    axes = tuple(axis for axis in (0, 1) if rng.random() < 0.25)
    return x.map(lambda xp, x: xp.flip(x[*key], axis=axes))


def alike(rng, *arrays):
    """Views of one shape, which overlap if their arrays do."""
    shape = [min(lengths) for lengths in zip(*(x.shape for x in arrays), strict=True)]
    shape = [max(1, rng.choice([n, n, n, n - 1, n // 2])) for n in shape]
    return [window(rng, x, shape) for x in arrays]


def on_both(function, *arguments):
    function(np, *side("theirs", arguments))
    function(tarry, *side("ours", arguments))


@step
def view(rng, live, x, y):
    live.append(alike(rng, x)[0] if rng.random() < 0.7 else x.map(lambda xp, x: x.T))


@step
def clone(rng, live, x, y):
    live.append(Twin(x.theirs.copy(), tarry.clone(x.ours)))


@step
def zeros(rng, live, x, y):
    live.append(x.map(lambda xp, x: xp.zeros_like(x)))


@step
def compute(rng, live, x, y):
    x, y = alike(rng, x, y)
    live.append(Twin(*((a * 3 - b) * a + 1 for a, b in [(x.theirs, y.theirs), (x.ours, y.ours)])))


@step
def replace(rng, live, x, y):
    """The old array's last reference goes while the op that reads it may be queued."""
    live.append(live.pop(rng.randrange(len(live))).map(lambda xp, x: -x + 2))


@step
def delete(rng, live, x, y):
    if len(live) > 1:
        del live[rng.randrange(len(live))]


@step
def update(rng, live, x, y):
    change = rng.choice([operator.iadd, operator.isub, operator.ixor])
    on_both(lambda xp, x, y: change(x, y), *alike(rng, x, y))


@step
def write_out(rng, live, x, y):
    on_both(lambda xp, a, b, out: xp.add(a, b, out=out), *alike(rng, x, y, rng.choice(live)))


@step
def assign(rng, live, x, y):
    on_both(lambda xp, x, y: operator.setitem(x, ..., y), *alike(rng, x, y))


@step
def fill(rng, live, x, y):
    key = rng.choice([..., 0, (-1, -1), (slice(None), [0, -1])])
    on_both(lambda xp, x, value: operator.setitem(x, key, value), x, rng.randrange(100))


@step
def fill_masked(rng, live, x, y):
    on_both(lambda xp, x, y: operator.setitem(x, y % 3 == 0, 5), *alike(rng, x, y))


@step
def subtract_sums(rng, live, x, y):
    on_both(lambda xp, x: operator.isub(x, xp.sum(x, axis=0, dtype=x.dtype)), x)


@step
def read(rng, live, x, y):
    x.check()


@pytest.mark.parametrize("length", [5, 70, 300], ids=["in_the_call", "queued", "split"])
@settings(max_examples=2 * settings().max_examples)
@given(
    names=st.lists(st.sampled_from(sorted(STEPS)), min_size=20, max_size=60),
    rng=st.randoms(use_true_random=True),
)
def test_a_program_gives_what_running_it_serially_gives(length, names, rng):
    live = [Twin.of(np.arange(length**2, dtype=np.int32).reshape(length, length))]
    for name in names:
        STEPS[name](rng, live, rng.choice(live), rng.choice(live))
    for x in live:
        x.check()
