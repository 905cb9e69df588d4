"""`with tarry.priority(n)`. A gate keeps the one worker busy while the work is queued."""

import pytest
import tarry
from gates import run

PRELUDE = """
import asyncio, threading, numpy, tarry

tarry.configure(workers=1)
x = tarry.ones(1 << 16, dtype=tarry.float32)
x.wait_to_read()
order = []
reached, opened = threading.Event(), threading.Event()
tarry.push(lambda: (reached.set(), opened.wait()))
reached.wait()

def note(label, *arrays):
    tarry.push(lambda: order.append(label), reads=arrays, priority=100)

def finish(*expected):
    tarry.push(lambda: order.append("middle"), priority=1)
    opened.set()
    tarry.wait_all()
    assert order == list(expected), order
"""

WORK = {
    "an op": "y = tarry.exp(x)",
    "operators": "y = x * 2 + 1",
    "a composed op": "y = tarry.diff(x, n=2)",
    "a copy": "y = x.copy(); y[:] = tarry.exp(x)",
    "a clone": "y = tarry.clone([tarry.exp(x)])[0]",
    "a write": "y = tarry.exp(x); y[...] = numpy.zeros(y.shape, 'float32')",
    "a gradient": "y = tarry.grad(lambda v: tarry.sum(tarry.sin(v)))(x)",
    "a load": "y = tarry.load(path, defer=True)",
    "a pushed function": "y = tarry.zeros(1); tarry.push(lambda: None, writes=[y])",
}


@pytest.mark.parametrize("work", WORK)
def test_what_a_block_queues_overtakes_other_work(work, tmp_path):
    run(
        PRELUDE
        + f"""
path = {str(tmp_path / "x.npy")!r}
numpy.save(path, numpy.ones(1 << 16))
note("before", tarry.cos(x))
with tarry.priority(2):
    {WORK[work]}
note("inside", y)
note("after", tarry.tan(x))
tarry.push(lambda: order.append("middle"), priority=1)
opened.set()
tarry.wait_all()
assert order[:2] == ["inside", "middle"] and len(order) == 4, order
"""
    )


def test_blocks_nest_and_a_push_may_have_its_own_priority():
    run(
        PRELUDE
        + """
with tarry.priority(2):
    tarry.push(lambda: order.append("own"), priority=0)
    with tarry.priority(-1):
        note("inner", tarry.exp(x))
    note("outer", tarry.exp(x))
finish("outer", "middle", "own", "inner")
"""
    )


def test_other_threads_and_coroutines_keep_their_priority():
    run(
        PRELUDE
        + """
async def urgent():
    with tarry.priority(2):
        await asyncio.sleep(0)
        thread = threading.Thread(target=lambda: note("calm", tarry.exp(x)))
        thread.start()
        thread.join()
        note("urgent", tarry.exp(x))

async def calm():
    note("calm", tarry.exp(x))

async def main():
    await asyncio.gather(urgent(), calm())

asyncio.run(main())
finish("urgent", "middle", "calm", "calm")
"""
    )


@pytest.mark.parametrize(
    ("bad", "error"), [(1.5, TypeError), (None, TypeError), (2**31, OverflowError)]
)
def test_a_priority_is_an_integer_of_32_bits(bad, error):
    with pytest.raises(error), tarry.priority(bad):
        pass
