"""Back-pressure and the memory limit hold for whole programs, with any number of workers."""

import pytest
from gates import run


def test_the_peak_of_a_backward_pass_does_not_grow_with_the_tape():
    run("""
        import tarry

        tarry.configure(workers=4)

        def loss(table):
            return sum((table[t] * table).sum() for t in range(100))

        slopes = tarry.grad(loss)(tarry.ones((8000, 256), dtype=tarry.float32))
        assert float(slopes[0, 0]) == 8100
        assert tarry.stats()["peak_bytes"] < 330 << 20
    """)


@pytest.mark.parametrize("workers", [1, 2, 4])
@pytest.mark.parametrize(
    "later",
    ["tarry.ones(n)", "tarry.asarray(numpy.ones(n))", "tarry.grad(tarry.sum)(tarry.zeros(n))"],
)
def test_a_later_array_leaves_the_memory_that_an_earlier_op_needs(workers, later):
    run(f"""
        import numpy
        import tarry
        from gates import Gate, once_blocked

        tarry.configure(workers={workers}, memory_limit=3 << 20)
        n = 1 << 18
        slow = tarry.ones(())
        with Gate(writes=[slow]) as gate:
            first = (tarry.broadcast_to(slow, (n,)) * 2).max()
            with once_blocked(gate.open):
                second = {later}
        assert (float(first), float(second[0])) == (2, 1)
    """)
