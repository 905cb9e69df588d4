"""Files that the gguf package writes, against the values that it reads."""

import json

import gguf
import numpy as np
import pytest
import tarry
from gguf import GGMLQuantizationType as Type

SCHEMES = "q8_0 q4_0 q4_1 q5_0 q5_1 q2_k q3_k q4_k q5_k q6_k iq4_nl iq4_xs mxfp4"


def write(path, fill):
    writer = gguf.GGUFWriter(path, "test")
    fill(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def random_rows(kind, rows, columns):
    size, count = gguf.GGML_QUANT_SIZES[kind]
    return np.random.default_rng(1).integers(0, 256, (rows, columns // size * count), np.uint8)


@pytest.mark.parametrize("scheme", SCHEMES.split())
@pytest.mark.parametrize("mmap", [False, True])
def test_any_bytes_mean_what_they_do_to_gguf(tmp_path, scheme, mmap):
    kind = Type[scheme.upper()]
    data = random_rows(kind, 40, 1280)
    path = write(tmp_path / "m.gguf", lambda writer: writer.add_tensor("a.w", data, raw_dtype=kind))
    w = tarry.load(path, mmap)["a.w"]
    assert (w.scheme, w.shape, w.nbytes) == (scheme, (40, 1280), data.size)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(w.dequantize(), gguf.dequantize(data, kind))


def test_plain_tensors_keep_their_dtypes_and_shapes(tmp_path):
    x = np.arange(24).reshape(2, 3, 4)
    names = "float16", "float32", "float64", "int8", "int16", "int32", "int64"

    def fill(writer):
        writer.add_custom_alignment(64)
        for name in names:
            writer.add_tensor(name, x.astype(name))
        writer.add_tensor(
            "bfloat16", gguf.quantize(x.astype("float32"), Type.BF16), raw_dtype=Type.BF16
        )

    loaded = tarry.load(write(tmp_path / "m.gguf", fill))
    assert list(loaded) == [*names, "bfloat16"]
    assert all((w.dtype.name, w.tolist()) == (name, x.tolist()) for name, w in loaded.items())


def test_metadata_is_text_or_json(tmp_path):
    values = {
        "u": 2**64 - 1,
        "i": -5,
        "f": 0.1,
        "b": True,
        "list": ['é"\n', "\0", ""],
        "nest": [[1], [2, 3]],
    }

    def fill(writer):
        for key, add in zip(
            values, ("uint64", "int8", "float32", "bool", "array", "array"), strict=True
        ):
            getattr(writer, f"add_{add}")(key, values[key])
        writer.add_string("text", 'a "b"\0é')

    metadata = tarry.load_metadata(write(tmp_path / "m.gguf", fill))
    assert (metadata.pop("general.architecture"), metadata.pop("text")) == ("test", 'a "b"\0é')
    assert {key: json.loads(text) for key, text in metadata.items()} == values


def test_a_type_that_tarry_lacks_spoils_only_its_entry(tmp_path):
    def fill(writer):
        writer.add_tensor("odd", random_rows(Type.IQ1_S, 1, 256), raw_dtype=Type.IQ1_S)
        writer.add_tensor(
            "w", gguf.quantize(np.ones((2, 32), "float32"), Type.Q4_0), raw_dtype=Type.Q4_0
        )

    loaded = tarry.load(write(tmp_path / "m.gguf", fill))
    with pytest.raises(ValueError, match="IQ1_S"):
        loaded["odd"]
    del loaded["odd"]
    tarry.save(tmp_path / "m.safetensors", loaded)
    assert tarry.load(tmp_path / "m.safetensors")["w"][1].tolist() == [1] * 32


def test_a_file_fills_a_model(tmp_path):
    data = gguf.quantize(np.full((2, 32), 127, "float32"), Type.Q8_0)
    path = write(
        tmp_path / "m.gguf", lambda writer: writer.add_tensor("blk.0.w", data, raw_dtype=Type.Q8_0)
    )
    w = tarry.Quantized(tarry.zeros((2, 1, 34), dtype="uint8"), "q8_0")
    tarry.load(path, into={"blk": [{"w": w}]})
    assert w[0].tolist() == [127] * 32
