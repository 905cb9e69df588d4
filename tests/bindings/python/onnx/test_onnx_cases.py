"""Each node case that the onnx package generates passes, or is refused at load as unsupported."""

import re
import warnings

import ml_dtypes
import numpy as np
import onnx
import tarry
from onnx.backend.test.case import node

LEAST_PASSED = 2100
LEFT_OUT = [
    # Their outputs are those of NumPy's generator, which the specification does not ask for.
    "bernoulli|training_dropout(?!.*zero_ratio)",
    # Its divisor counts what a window overhangs, unlike in earlier releases and in ONNX Runtime.
    "dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    # They cast floats that are out of range, which is undefined. Earlier releases let those wrap.
    "cast(like)?_FLOAT(16)?_to_U?INT[24]",
]
ABSOLUTE_TOLERANCES = {
    # Their outputs hold rounding errors of NumPy's.
    "dft_inverse": 1e-6,
    "attention_4d_causal_fp16_expanded": 2**-10,
    # They take log(1 + e) for an e that is too small to change the sum.
    "small_log_probability_float16.*expanded": 2**-10,
    "(small_log_probability|small_loss)_float32": 1e-6,
    "(small_log_probability|small_loss)_float64": 1e-15,
}
NARROW_INTEGERS = {"int2": np.int8, "int4": np.int8, "uint2": np.uint8, "uint4": np.uint8}


def is_narrow_float(dtype):
    return dtype.itemsize == 1 and dtype.name.startswith("float")


def as_numpy(value):
    return np.asarray(
        onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
    )


def as_feed(value):
    if value is None:
        return None
    if isinstance(value, list):
        return list(map(as_feed, value))
    value = as_numpy(value)
    if is_narrow_float(value.dtype):
        return value.view(np.uint8)
    if value.dtype == ml_dtypes.bfloat16:
        return tarry.asarray(value.astype(np.float32), dtype=tarry.bfloat16)
    return value.astype(NARROW_INTEGERS.get(value.dtype.name, value.dtype))


def compare(actual, expected, case):
    if expected is None:
        assert actual is None
        return
    if isinstance(expected, list):
        assert isinstance(actual, list)
        for pair in zip(actual, expected, strict=True):
            compare(*pair, case)
        return
    expected = as_numpy(expected)
    like = tarry.asarray(as_feed(expected))
    assert (actual.dtype, actual.shape) == (like.dtype, like.shape)
    if is_narrow_float(expected.dtype):
        actual = np.asarray(actual).view(expected.dtype)
        np.testing.assert_array_equal(actual.astype(np.float32), expected.astype(np.float32))
    elif not tarry.isdtype(like.dtype, "real floating"):
        np.testing.assert_array_equal(np.asarray(actual), np.asarray(like))
    else:
        looser = (atol for key, atol in ABSOLUTE_TOLERANCES.items() if re.search(key, case.name))
        np.testing.assert_allclose(
            np.asarray(actual.astype(tarry.float64)),
            expected.astype(np.float64),
            rtol=max(case.rtol, 2**-6 if like.dtype is tarry.bfloat16 else 0),
            atol=next(looser, case.atol),
        )


def run(case, path):
    """Tells whether the model loads."""
    path.write_bytes(case.model.SerializeToString())
    try:
        graph = tarry.load_onnx(path)
    except ValueError as error:
        if "unsupported" in str(error) or "not supported" in str(error):
            return False
        raise
    inputs, outputs = (
        [each.name for each in end] for end in (case.model.graph.input, case.model.graph.output)
    )
    for given, expected in case.data_sets:
        results = graph.run(dict(zip(inputs, map(as_feed, given), strict=True)))
        for name, value in zip(outputs, expected, strict=True):
            compare(results[name], value, case)
            if isinstance(results[name], tarry.Array):
                assert graph.outputs[name].dtype is results[name].dtype
    return True


def generate():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = node.collect_testcases()
    return [case for case in cases if not re.search("|".join(LEFT_OUT), case.name)]


def test_no_case_is_wrong_and_enough_pass(tmp_path):
    cases, passed, wrong = generate(), 0, []
    for case in cases:
        try:
            passed += run(case, tmp_path / "model.onnx")
        except Exception as error:
            wrong.append(f"{case.name}: {' '.join(str(error).split())}")
    print(f"{passed} of {len(cases)} cases passed")
    assert not wrong, "\n".join(wrong)
    assert passed >= LEAST_PASSED
