"""Complex arrays and numbers in files and in copies of trees."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
import safetensors.numpy
import tarry

each_mode = pytest.mark.parametrize("mmap", [False, True])
VALUES = np.array([[1 + 2j, complex(-0.0, np.inf), 0.1j], [complex(np.nan, -0.0), 3, -4e-20 - 5j]])


def assert_same_bits(x, expected):
    x = np.asarray(x)
    assert (x.dtype.name, x.shape) == (expected.dtype.name, expected.shape)
    assert x.tobytes() == expected.astype(x.dtype).tobytes()


@each_mode
@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16", ">c16"])
def test_numpy_files_go_both_ways(tmp_path, dtype, mmap):
    z = VALUES.astype(dtype)
    arrays = {"rows": z, "columns": np.asfortranarray(z), "lone": z[0, 0, ...], "none": z[:0]}
    arrays["long"] = (np.arange(150_000) * (1 - 2j)).astype(dtype)
    for name, expected in arrays.items():
        np.save(tmp_path / f"{name}.npy", expected)
        loaded = tarry.load(tmp_path / f"{name}.npy", mmap)
        assert_same_bits(loaded, expected)
        tarry.save(tmp_path / "back.npy", loaded)
        assert_same_bits(np.load(tmp_path / "back.npy"), expected)
    np.savez(tmp_path / "all.npz", **arrays)
    tarry.save(tmp_path / "back.npz", tarry.load(tmp_path / "all.npz", mmap))
    with np.load(tmp_path / "back.npz") as back:
        for name, expected in arrays.items():
            assert_same_bits(back[name], expected)


@pytest.mark.parametrize("dtype", ["<c8", "<c16"])
@pytest.mark.parametrize("start", [128, 132, 136])
def test_data_is_mapped_if_it_is_aligned_to_8_bytes(tmp_path, dtype, start):
    path, z = tmp_path / "z.npy", np.arange(1000, dtype=dtype) * 1j
    header = f"{{'descr':'{dtype}','fortran_order':False,'shape':(1000,)}}".ljust(start - 10)
    path.write_bytes(b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header.encode() + z.tobytes())
    loaded = tarry.load(path, mmap=True)
    assert loaded[::-1].copy().tolist() == z[::-1].tolist()
    with path.open("r+b") as file:
        file.seek(start)
        file.write(z[7].tobytes())
    assert complex(loaded[0]) == (0 if start % 8 else 7j)


@each_mode
def test_safetensors_takes_complex64(tmp_path, mmap):
    arrays = {"odd": np.ones(3, np.float32), "z": VALUES.astype(np.complex64)}
    safetensors.numpy.save_file(arrays, tmp_path / "a.safetensors")
    tarry.save(tmp_path / "b.safetensors", tarry.load(tmp_path / "a.safetensors", mmap))
    assert_same_bits(safetensors.numpy.load_file(tmp_path / "b.safetensors")["z"], arrays["z"])


@pytest.mark.parametrize("name", ["x.safetensors", "x.safetensors.index.json"])
def test_safetensors_refuses_complex128_before_it_writes(tmp_path, name):
    with pytest.raises(ValueError, match=r"'b.0' is complex128.*npz"):
        tarry.save(tmp_path / name, {"a": tarry.ones(1), "b": [tarry.asarray(VALUES)]})
    assert not list(tmp_path.iterdir())


@dataclasses.dataclass
class Filter:
    taps: tarry.Array
    turned: tarry.Array
    real: tarry.Array
    settings: list


def make_filter(values, settings):
    taps = tarry.asarray(values)
    return Filter(taps, taps.T, taps.real, settings)


@pytest.mark.parametrize(
    "name, dtype", [("x.npz", "c16"), ("x.safetensors", "c8"), ("x.json", "c8")]
)
def test_a_tree_keeps_its_complex_arrays_and_numbers(tmp_path, name, dtype):
    values = VALUES.astype(dtype)
    settings = [0.1 - 2j, complex(np.nan, -0.0), np.complex64(1j), np.complex128(2j), {3j}]
    tarry.save(tmp_path / name, make_filter(values, settings))
    loaded = tarry.load(tmp_path / name)
    assert repr(loaded["settings"]) == repr(settings)
    assert_same_bits(loaded["turned"], values.T)
    loaded["taps"][0, 1] = 7 + 1j
    assert complex(loaded["turned"][1, 0]) == 7 + 1j
    assert_same_bits(loaded["real"], values.real)

    model = make_filter(np.zeros_like(values), [0j, 0.0, np.complex64(), 0j, set()])
    tarry.load(tmp_path / name, into=model)
    assert_same_bits(model.taps, values)
    assert repr(model.settings) == repr(settings)


@pytest.mark.parametrize("duplicate", [tarry.clone, copy.deepcopy])
def test_a_copy_keeps_a_real_view_on_its_complex_array(duplicate):
    z = tarry.asarray([1 + 2j, 3 + 4j])
    imag, twin = duplicate([z.imag, z])
    imag += 1
    assert (twin.tolist(), z.tolist()) == ([1 + 3j, 3 + 5j], [1 + 2j, 3 + 4j])


def test_the_parts_are_leaves_only_without_their_array():
    z = tarry.asarray(VALUES)
    assert len(tarry.leaves([z.real, z.imag])) == 2
    with pytest.raises(ValueError, match="share some of their elements"):
        tarry.leaves([z, z.imag])


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_a_pickle_keeps_the_bits(dtype):
    values = VALUES.astype(dtype)
    assert_same_bits(pickle.loads(pickle.dumps(tarry.asarray(values).T)), values.T)
