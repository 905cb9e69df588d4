"""What each op should give, in NumPy, where NumPy has no function that agrees with it."""

import itertools
import math

import numpy as np
from twins import BFLOAT16


def in_float64(function, integers=np.float16):
    """Rounds once. Integers give the narrowest float that holds them, from `integers` up."""

    def reference(x, *rest, **keywords):
        dtype = x.dtype if x.dtype.kind not in "biu" else np.result_type(x, integers)
        return np.asarray(function(x.astype(np.float64), *rest, **keywords)).astype(dtype)

    return reference


def with_bfloat16(function):
    """bfloat16 computes in float32."""

    def reference(*arrays, **keywords):
        if not any(getattr(x, "dtype", None) == BFLOAT16 for x in arrays):
            return function(*arrays, **keywords)
        wide = [x.astype("f4") if getattr(x, "dtype", None) == BFLOAT16 else x for x in arrays]
        result = np.asarray(function(*wide, **keywords))
        return result.astype(BFLOAT16) if result.dtype == np.float32 else result

    return reference


def with_whole_numbers(function):
    """A Python number that would overflow the float array beside it is not rounded first."""

    def reference(*operands):
        dtype = next(x.dtype for x in operands if hasattr(x, "dtype"))
        numbers = [x for x in operands if type(x) in (int, float) and math.isfinite(x)]
        if dtype.kind != "f" or all(np.isfinite(dtype.type(x)) for x in numbers):
            return function(*operands)
        result = function(*(np.asarray(x, np.float64) for x in operands))
        return result.astype(dtype) if result.dtype.kind == "f" else result

    return reference


def add_at(x, key, values):
    """Floats are rounded only once."""
    total = x.astype(np.longdouble if x.dtype.kind == "f" else x.dtype)
    np.add.at(total, key, values)
    x[...] = total


def floor_divide(x1, x2):
    result = np.floor_divide(x1, x2)
    if result.dtype.kind != "f":
        return result
    x1, x2 = np.asarray(x1, result.dtype), np.asarray(x2, result.dtype)
    return np.where(np.isinf(x1) | np.isinf(x2), x1 / x2, result)


def integer_power(x1, x2):
    dtype = np.power(x1, x2 ^ x2).dtype
    x1, x2 = np.asarray(x1, dtype), np.asarray(x2, dtype)
    result = np.power(x1, np.where(x2 < 0, x2 & 1, x2))
    return np.where((x2 < 0) & (x1 != 1) & (x1 != -1), 0, result).astype(dtype)


def pow(x1, x2):
    dtype = np.result_type(x1, x2)
    if dtype.kind != "f":
        return integer_power(x1, x2)
    # With one exponent for all, NumPy takes short cuts that differ at special values.
    return np.power(*(x.astype(dtype) for x in np.broadcast_arrays(np.asarray(x1, dtype), x2)))


def nextafter(x1, x2):
    """Between zeros the standard gives x2, which NumPy does not in 16 bits."""
    result = np.nextafter(x1, x2)
    return np.where(x1 == x2, x2.astype(result.dtype), result)


def reciprocal(x):
    return np.reciprocal(x) if x.dtype.kind == "f" else np.where(x == 0, 0, np.reciprocal(x))


def clip(x, low, high):
    if x.dtype.kind in "iu" and low.dtype.kind in "biu" and high.dtype.kind in "biu":
        limits = np.iinfo(x.dtype)
        low, high = (
            np.array(np.clip(each.astype(object), limits.min, limits.max), x.dtype)
            for each in (low, high)
        )
    result = np.minimum(np.maximum(x, low), high)
    same_kind = x.dtype.kind != "b" and (x.dtype.kind == "f") == (result.dtype.kind == "f")
    return result.astype(x.dtype) if same_kind else result


def join_parts(real, imag):
    part = np.result_type(real, imag)
    result = np.empty(np.broadcast(real, imag).shape, np.result_type(part, 1j))
    result.real, result.imag = real, imag
    return result


def unchanged_unless_float(function):
    return lambda x: function(x) if x.dtype.kind == "f" else x


def gated(gate):
    return in_float64(lambda x: np.where(x == -np.inf, -0.0, x * gate(x)))


def sigmoid(x):
    return np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x)))


erf = np.vectorize(math.erf, otypes=[float])
erfc = np.vectorize(math.erfc, otypes=[float])

ELEMENTWISE = {
    "angle": in_float64(np.angle),
    "clip": clip,
    "complex": join_parts,
    "conj": lambda x: x,
    "erf": in_float64(erf),
    "floor_divide": floor_divide,
    "gelu": gated(lambda x: erfc(-x / math.sqrt(2)) / 2),
    "gelu_tanh": gated(lambda x: sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))),
    "imag": np.zeros_like,
    "nextafter": nextafter,
    "silu": gated(sigmoid),
    "positive": lambda x: x,
    "pow": pow,
    "reciprocal": reciprocal,
    "relu": lambda x: np.maximum(x, np.int8(0) if x.dtype.kind == "b" else 0),
    "round": unchanged_unless_float(np.round),
    "sigmoid": in_float64(sigmoid),
}


def astype(x, dtype):
    if x.dtype.kind in "biu" or dtype.kind not in "iu":
        return x.astype(dtype)
    info = np.iinfo(dtype)
    limited = [0 if v != v else int(max(info.min, min(v, info.max))) for v in x.ravel().tolist()]
    return np.array(limited, dtype).reshape(x.shape)


def argsort(x, axis, descending):
    if descending:
        x = -x if x.dtype.kind == "f" else ~x
    return np.argsort(x, axis, stable=True)


def sort(x, axis, descending):
    return np.take_along_axis(x, argsort(x, axis, descending), axis)


def unique_all(x):
    return np.unique(x, True, True, True, equal_nan=False)


def log_softmax(x, axis):
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def changed(change):
    """Turns a function that changes its first argument into one that gives a changed copy."""

    def reference(x, *rest, **keywords):
        x = x.copy()
        change(x, *rest, **keywords)
        return x

    return reference


def batch_norm(x, *by_channel, epsilon):
    mean, variance, weight, bias = (v.reshape(-1, *[1] * (x.ndim - 2)) for v in by_channel)
    return (x - mean) / np.sqrt(variance + epsilon) * weight + bias


def layer_norm(x, weight, bias, axis, epsilon):
    axes = tuple(range(axis % x.ndim, x.ndim))
    spread = np.sqrt(x.var(axes, keepdims=True) + epsilon)
    return (x - x.mean(axes, keepdims=True)) / spread * weight + bias


def taps(x, size, stride, padding, dilation, fill, ceil_mode=False, overhang=None):
    """For each position in a window, what all the windows see there."""
    counts = []
    for length, taken in zip(x.shape[2:], size, strict=True):
        room = length + 2 * padding - dilation * (taken - 1) - 1
        count = (room + (stride - 1) * ceil_mode) // stride + 1
        counts.append(count - (ceil_mode and (count - 1) * stride >= length + padding))
    x = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * len(size), constant_values=fill)
    overhang = fill if overhang is None else overhang
    x = np.pad(x, [(0, 0)] * 2 + [(0, stride)] * len(size), constant_values=overhang)
    for tap in itertools.product(*map(range, size)):
        starts = [each * dilation for each in tap]
        key = [slice(a, a + n * stride, stride) for a, n in zip(starts, counts, strict=True)]
        yield tap, x[..., *key]


def conv(x, weight, bias, groups, **window):
    total = bias.astype(float).reshape(-1, *[1] * (x.ndim - 2))
    for tap, seen in taps(x, weight.shape[2:], fill=0, **window):
        parts = zip(np.split(seen, groups, 1), np.split(weight[..., *tap], groups), strict=True)
        products = [np.einsum("nc...,fc->nf...", a, b.astype(float)) for a, b in parts]
        total = total + np.concatenate(products, 1)
    return total


def conv_transpose(x, weight, bias, groups, stride, padding, dilation, output_padding):
    reaches = [(length - 1) * stride + 1 for length in x.shape[2:]]
    spans = [(taken - 1) * dilation + output_padding for taken in weight.shape[2:]]
    total = np.zeros((len(x), len(bias), *np.add(reaches, spans)))
    for tap in itertools.product(*map(range, weight.shape[2:])):
        parts = zip(np.split(x, groups, 1), np.split(weight[..., *tap], groups), strict=True)
        products = [np.einsum("nc...,cf->nf...", a, b.astype(float)) for a, b in parts]
        starts = [each * dilation for each in tap]
        key = [slice(a, a + n, stride) for a, n in zip(starts, reaches, strict=True)]
        total[..., *key] += np.concatenate(products, 1)
    cropped = total[..., *(slice(padding, length - padding) for length in total.shape[2:])]
    return cropped + bias.astype(float).reshape(-1, *[1] * (x.ndim - 2))


def max_pool(x, kernel_size, **window):
    return np.max([seen for _, seen in taps(x, kernel_size, fill=-np.inf, **window)], 0)


def avg_pool(x, kernel_size, count_include_pad, **window):
    total = sum(seen for _, seen in taps(x, kernel_size, fill=0, **window))
    ones = taps(np.ones_like(x), kernel_size, fill=count_include_pad, overhang=0, **window)
    return total / sum(seen for _, seen in ones)
