"""Files, against NumPy and the safetensors library."""

import json
import os
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy
import tarry

DATA = os.environ.get("TARRY_TEST_DATA") or Path(__file__).resolve().parents[6] / "shared/data"
SAMPLES = Path(DATA) / "arrays"
DTYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
DTYPES += ["float16", "float32", "float64", "complex64"]
FLOAT8 = {"F8_E4M3": ml_dtypes.float8_e4m3fn, "F8_E5M2": ml_dtypes.float8_e5m2}
SAFETENSORS_DTYPES = {"BOOL": bool, "BF16": ml_dtypes.bfloat16, **FLOAT8} | {
    name[0].upper() + str(np.dtype(name).itemsize * 8): name for name in DTYPES[1:]
}

each_format = pytest.mark.parametrize(
    "name", ["x.npz", "x.safetensors", "x.safetensors.index.json"]
)
each_mode = pytest.mark.parametrize("mmap", [False, True])


def read_by_others(path):
    """The file's arrays by name."""
    if path.suffix == ".npy":
        return {"": np.load(path)}
    if path.suffix == ".npz":
        with np.load(path) as archive:
            return {name: archive[name] for name in archive.files}
    if path.suffix == ".json":
        shards = set(json.loads(path.read_text())["weight_map"].values())
        return dict(pair for each in shards for pair in read_by_others(path.parent / each).items())
    return {
        name: np.frombuffer(entry["data"], SAFETENSORS_DTYPES[entry["dtype"]]).reshape(
            entry["shape"]
        )
        for name, entry in safetensors.deserialize(path.read_bytes())
    }


def contents(arrays):
    """Bytes, so that NaNs and the signs of zeros count."""
    named = arrays if isinstance(arrays, dict) else {"": arrays}
    arrays = {name: np.asarray(x) for name, x in named.items()}
    return {
        name: (x.dtype.name, x.shape, x.astype(x.dtype.newbyteorder("=")).tobytes())
        for name, x in arrays.items()
    }


def assorted():
    base = np.arange(12).reshape(3, 4)
    shapes = {
        "a.scalar": np.array(1.5),
        "a.empty": np.zeros((2, 0)),
        "ü/x": np.array([-0.0, np.nan]),
    }
    return shapes | {f"layer.{name}": base.astype(name) for name in DTYPES}


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="there are no sample files")
@each_mode
def test_sample_files_read_as_others_read_them(mmap):
    suffixes = ".npy", ".npz", ".safetensors", ".json"
    paths = [path for path in SAMPLES.rglob("*") if path.suffix in suffixes]
    assert paths
    for path in paths:
        if path.name == "ragged-array.npy":  # a pickle
            with pytest.raises(ValueError, match="ragged"):
                tarry.load(path, mmap=mmap)
            continue
        expected, names = read_by_others(path), None
        if any(x.dtype in FLOAT8.values() for x in expected.values()):
            with pytest.raises(ValueError, match=r"F8_.* not supported"):
                dict(tarry.load(path, mmap=mmap))
            expected = names = {k: x for k, x in expected.items() if x.dtype not in FLOAT8.values()}
        assert contents(tarry.load(path, mmap=mmap, names=names)) == contents(expected), path


@each_mode
def test_what_others_write_loads(tmp_path, mmap):
    np.save(tmp_path / "a.npy", np.arange(6, dtype=">i4").reshape(2, 3).T)
    np.savez(tmp_path / "b.npz", **assorted())
    np.savez_compressed(tmp_path / "c.npz", **assorted())
    brain = {"brain": np.array([1, 2.5], ml_dtypes.bfloat16)}
    safetensors.numpy.save_file(assorted() | brain, tmp_path / "d.safetensors")
    for path in tmp_path.iterdir():
        assert contents(tarry.load(path, mmap)) == contents(read_by_others(path)), path


def test_a_loaded_file_can_be_rewritten_in_place(tmp_path):
    path, values = tmp_path / "x.npz", np.arange(1 << 20, dtype="i4")
    np.savez(path, a=values, b=-values)
    np.savez(path, **tarry.load(path), c=values[:2])
    assert contents(read_by_others(path)) == contents({"a": values, "b": -values, "c": values[:2]})


def test_no_load_keeps_a_descriptor(tmp_path):
    path = tmp_path / "x.npz"
    np.savez_compressed(path, x=np.ones(100), text=np.array("a"))
    kept = [tarry.load(path)]
    descriptors = len(os.listdir("/proc/self/fd"))
    kept += tarry.load(path), tarry.load(path, mmap=True), tarry.load_metadata(path)
    with pytest.raises(ValueError, match="text") as failure:
        tarry.load(path, names=["text"])
    kept.append(failure)
    assert len(os.listdir("/proc/self/fd")) == descriptors


def test_a_deferred_load_gives_the_values(tmp_path):
    values = np.arange(1 << 20, dtype="i4")
    np.save(tmp_path / "x.npy", values)
    os.utime(tmp_path / "x.npy", (0, 0))
    assert contents(tarry.load(tmp_path / "x.npy", defer=True)) == contents(values)


def add_member(path, name, value, method=zipfile.ZIP_STORED, tail=b""):
    with zipfile.ZipFile(path, "a", method) as archive, archive.open(name, "w") as member:
        if value is not None:
            np.save(member, value)
        member.write(tail)


@each_mode
def test_an_entry_that_cannot_be_loaded_fails_only_where_it_is_used(tmp_path, mmap):
    path, good = tmp_path / "x.npz", np.arange(3)
    odd = {
        "text": np.array(["a"]),
        "objects": np.array([{}]),
        "long": np.ones(1, np.clongdouble),
        "dates": np.zeros(1, "M8[s]"),
        "records": np.zeros(1, [("a'é", "f4", 2)]),
    }
    np.savez(path, good=good, **odd)
    add_member(path, "notes.txt", None, tail=b"some words")
    add_member(path, "later", None, tail=b"\x93NUMPY\x09\x00")
    add_member(path, "x/data.pkl", None)
    add_member(path, "bzip2", good, zipfile.ZIP_BZIP2)
    loaded = tarry.load(path, mmap)
    assert list(loaded) == ["good", *odd, "notes.txt", "later", "x/data.pkl", "bzip2"]
    assert loaded["good"].tolist() == [0, 1, 2]
    for use in dict, tarry.clone, lambda x: np.savez(path, **x), lambda x: tarry.save(path, x):
        with pytest.raises(ValueError, match="entry 'text'"):
            use(loaded)
    for name in list(loaded)[1:]:
        with pytest.raises(ValueError, match=f"entry '{name}'"):
            loaded[name]
        del loaded[name]
    tarry.save(path, tarry.clone(loaded))
    assert list(tarry.load(path)) == ["good"]


@each_mode
@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_odd_members_load_as_in_numpy(tmp_path, mmap):
    path = tmp_path / "x.npz"
    np.savez(path, **{"a": np.ones(1), "": np.ones(2), "__MACOSX/b": np.ones(3)})
    add_member(path, "a.npy", np.zeros(2))
    add_member(path, "padded.npy", np.arange(3), zipfile.ZIP_DEFLATED, tail=b"more")
    add_member(path, "bare", np.arange(4), tail=b"more")
    assert contents(tarry.load(path, mmap)) == contents(read_by_others(path))


def test_a_nul_in_a_name_or_in_metadata_is_kept(tmp_path):
    path, arrays = tmp_path / "x.safetensors", {"a\0b": np.ones(1), "a\x010b": np.zeros(1)}
    safetensors.numpy.save_file(arrays, path, {"\0": "x\0y"})
    assert contents(tarry.load(path)) == contents(arrays)
    assert list(tarry.load(path, names=["a\0b"])) == ["a\0b"]
    assert tarry.load_metadata(path) == {"\0": "x\0y"}


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_shared_array_of_which_another_program_changed_one_name_is_refused(tmp_path):
    x, paths = tarry.zeros(2, dtype=tarry.float64), [tmp_path / "x.npz", tmp_path / "x.safetensors"]
    for path in paths:
        tarry.save(path, [x, x])
    add_member(paths[0], "1.npy", np.ones(2))
    paths[1].write_bytes(paths[1].read_bytes()[:-1] + b"\x40")
    for path in paths:
        with pytest.raises(ValueError, match="shared array differ"):
            tarry.load(path)


@each_format
def test_a_flat_dict_gives_exactly_its_names(tmp_path, name):
    arrays = {key: tarry.asarray(x).T for key, x in assorted().items()}
    arrays["layer"] = arrays["layer.int8"][1:]
    tarry.save(tmp_path / name, arrays)
    assert contents(read_by_others(tmp_path / name)) == contents(arrays)
    assert contents(tarry.load(tmp_path / name)) == contents(arrays)
    assert not any(b"__tarry" in path.read_bytes() for path in tmp_path.iterdir())


@each_format
def test_a_nested_dict_comes_back_nested_and_others_see_dotted_names(tmp_path, name):
    tarry.save(tmp_path / name, {"dense": {"w": tarry.arange(2)}, "b": np.ones(1)})
    assert set(read_by_others(tmp_path / name)) == {"dense.w", "b"}
    loaded = tarry.load(tmp_path / name)
    assert list(loaded) == ["dense", "b"] and loaded["dense"]["w"].tolist() == [0, 1]
    assert list(tarry.load(tmp_path / name, names=["dense.w"])) == ["dense.w"]


@each_format
def test_lists_settings_and_sharing_come_back(tmp_path, name):
    x, settings = tarry.ones(1), {"rate": 0.5, "näme": "a\n\x7f=b", "none": None, "empty": {}}
    tarry.save(tmp_path / name, {"layers": [x, x], "settings": settings})
    assert set(read_by_others(tmp_path / name)) == {"layers.0", "layers.1"}
    loaded = tarry.load(tmp_path / name)
    assert loaded["layers"][0] is loaded["layers"][1] and loaded["settings"] == settings


@each_format
@pytest.mark.parametrize("value", [{}, [], {"a": {}}, {"a": 1}])
def test_a_value_without_arrays_comes_back(tmp_path, name, value):
    tarry.save(tmp_path / name, value)
    assert tarry.load(tmp_path / name) == value
    assert read_by_others(tmp_path / name) == {}


@pytest.mark.parametrize(("length", "entries"), [(64_950, 1), (66_000, 2)])
def test_an_outline_too_long_for_the_zip_comment_is_an_entry(tmp_path, length, entries):
    tarry.save(tmp_path / "x.npz", {"x": tarry.ones(1), "notes": "n" * length}, compress=True)
    assert len(read_by_others(tmp_path / "x.npz")) == entries
    assert tarry.load(tmp_path / "x.npz")["notes"] == "n" * length


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.safetensors"])
def test_one_array_comes_back_as_one(tmp_path, name):
    tarry.save(tmp_path / name, tarry.arange(3))
    assert tarry.load(tmp_path / name).tolist() == [0, 1, 2]
    assert [x.tolist() for x in read_by_others(tmp_path / name).values()] == [[0, 1, 2]]


def test_metadata_is_the_callers_own(tmp_path):
    path = tmp_path / "x.safetensors"
    tarry.save(path, {"x": tarry.ones(1)}, metadata={"format": "pt"})
    with safetensors.safe_open(path, "numpy") as file:
        assert file.metadata() == {"format": "pt"}
    tarry.save(path, [tarry.ones(1)], metadata={"format": "pt"})
    assert tarry.load_metadata(path) == {"format": "pt"}


def test_writing_a_mapped_array_leaves_the_file_alone(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(3))
    x = tarry.load(tmp_path / "x.npy", mmap=True)
    x += 1
    assert x.tolist() == [1, 1, 1] and np.load(tmp_path / "x.npy").tolist() == [0, 0, 0]


def test_a_refused_save_says_why_and_writes_nothing(tmp_path):
    x, cycle = tarry.ones(1), []
    cycle.append(cycle)
    for name, value, kind, text in [
        ("x.npz", {"a": cycle}, ValueError, "cycle"),
        ("x.npz", {"a": {"b": object()}}, ValueError, "a.b"),
        ("x.npz", {1: x, "1": x}, ValueError, "the name '1'"),
        ("x.npz", {"__tarry_tree_v1__": x}, ValueError, "reserved"),
        ("x.npy", {"a": x}, ValueError, "one array"),
        ("x.txt", x, ValueError, "extension"),
    ]:
        with pytest.raises(kind, match=text):
            tarry.save(tmp_path / name, value)
    assert not list(tmp_path.iterdir())


def test_an_edited_copy_of_an_index_keeps_its_shards(tmp_path):
    index, best = tmp_path / "model.json", tmp_path / "best.json"
    tarry.save(index, {"w": tarry.full(1, 1)})
    best.write_text(json.dumps(json.loads(index.read_text()) | {"metadata": {"note": "best"}}))
    for value in 2, 3:
        tarry.save(index, {"w": tarry.full(1, value)})
    assert [tarry.load(each)["w"].item() for each in (best, index)] == [1, 3]
    assert len(list(tmp_path.glob("*.safetensors"))) == 2
