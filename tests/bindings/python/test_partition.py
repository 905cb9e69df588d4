"""Partitions: indexing the tiles, and their order against the whole array."""

import numpy
import pytest
import tarry
from gates import PATIENCE, Gate


def test_tiles_are_views_in_a_grid_that_is_shorter_at_the_edges():
    x = tarry.reshape(tarry.arange(15), (3, 5))
    tiles = tarry.partition(x, (2, 3))
    assert (tiles.shape, len(tiles), repr(tiles)) == ((2, 2), 4, "<tarry.Tiles of shape (2, 2)>")
    assert [tile.shape for tile in tiles] == [(2, 3), (2, 2), (1, 3), (1, 2)]
    assert tiles[-1, 1].tolist() == [[13, 14]]
    tiles[0, 1] = 0
    tiles[1, 0] *= -1
    assert x.tolist() == [[0, 1, 2, 0, 0], [5, 6, 7, 0, 0], [-10, -11, -12, 13, 14]]


def test_tiles_of_complex_numbers_take_ops_and_views_of_their_parts():
    z = tarry.asarray([1 + 2j, 3 + 4j, 5 + 6j])
    first, last = tarry.partition(z, 2)
    first *= 1j
    last.imag[...] = 0
    assert z.tolist() == [-2 + 1j, -4 + 3j, 5]


def test_one_number_serves_for_each_axis():
    assert tarry.partition(tarry.zeros((4, 5, 0)), 2).shape == (2, 3, 0)
    assert tarry.partition(tarry.arange(5), 2)[2].tolist() == [4]
    assert tarry.partition(tarry.asarray(7), ())[()].item() == 7


def test_mistakes_are_named():
    x = tarry.zeros((4, 4))
    tiles = tarry.partition(x, 2)
    for place in (2, 0), (0, -3), 0, (0, 0, 0):
        with pytest.raises(IndexError, match=r"tiles of shape \(2, 2\)"):
            tiles[place]
    for shape, message in ((2,), "has 1 axes"), ((2, 0), "at least 1"), ((-1, 2), "at least 1"):
        with pytest.raises(ValueError, match=message):
            tarry.partition(x, shape)
    with pytest.raises(ValueError, match="broadcast"):
        tarry.partition(tarry.broadcast_to(x, (2, 4, 4)), 2)
    with pytest.raises(ValueError, match="a tile"):
        tarry.partition(tiles[0, 0], 1)
    with pytest.raises(TypeError, match="Array, not list"):
        tarry.partition([1, 2], 1)
    with pytest.raises(TypeError):
        tarry.partition(x, 1.5)


def test_work_on_one_tile_goes_on_while_another_is_held():
    x = tarry.zeros((2, 2))
    left, right = tarry.partition(x, (2, 1))
    with Gate(writes=[left]):
        left += 1
        right[1] = 5
        right.wait_to_read(PATIENCE)
        assert right.tolist() == numpy.asarray(right).tolist() == [[0], [5]]
        with pytest.raises(TimeoutError, match="gate"):
            x.wait_to_read(0)
    assert x.tolist() == [[1, 0], [1, 5]]


def test_an_exception_marks_its_tile_and_the_whole():
    def fail():
        raise KeyError("lost")

    x = tarry.ones(4)
    tiles = tarry.partition(x, 2)
    tarry.push(fail, writes=[tiles[0]])
    tiles[1] += 1
    assert tiles[1].tolist() == tarry.clone(tiles[1]).tolist() == [2, 2]
    with pytest.raises(KeyError, match="lost"):
        x.tolist()
    tiles[0] = 3
    assert x.tolist() == [3, 3, 2, 2]


def test_a_tiled_cholesky_of_pushed_functions_and_ops_matches_numpy():
    def factor(a):
        a[...] = numpy.linalg.cholesky(a)

    def solve(lower, b):
        b[...] = numpy.linalg.solve(lower, b.T).T

    root = numpy.random.default_rng(0).normal(size=(22, 22))
    matrix = root @ root.T + numpy.eye(22)
    x = tarry.asarray(matrix.tolist(), dtype=tarry.float64)
    a = tarry.partition(x, 5)
    for k in range(5):
        tarry.push(factor, writes=[a[k, k]])
        for i in range(k + 1, 5):
            tarry.push(solve, [a[k, k]], [a[i, k]])
            for j in range(k + 1, i + 1):
                a[i, j] -= a[i, k] @ a[j, k].T
    numpy.testing.assert_allclose(tarry.tril(x).tolist(), numpy.linalg.cholesky(matrix), atol=1e-12)


def test_gradients_follow_writes_through_tiles():
    def f(w):
        y = w * w
        first, second = tarry.partition(y, 2)
        first *= second
        second[...] = tarry.partition(w, 2)[0]
        return tarry.sum(y)

    w = tarry.asarray([1.0, 2, 3, 4])
    assert tarry.grad(f)(w).tolist() == [19, 65, 6, 32]
    assert tarry.jvp(f, (w,), (tarry.ones_like(w),))[1].item() == 122


def test_a_tile_can_be_differentiated_saved_and_cloned(tmp_path):
    tile = tarry.partition(tarry.reshape(tarry.arange(8.0), (2, 4)), 2)[0, 1]
    assert tarry.grad(lambda w: tarry.sum(w * w))(tile).tolist() == [[4, 6], [12, 14]]
    tarry.save(tmp_path / "tile.npy", tile)
    clone = tarry.clone(tile)
    tile += 1
    assert tarry.load(tmp_path / "tile.npy").tolist() == clone.tolist() == [[2, 3], [6, 7]]
