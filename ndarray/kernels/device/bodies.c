/* Each follows its loop in micro/map. A text without `return` is an expression. */
#include "ndarray/kernels/device/bodies.h"

#include <string.h>

#include "ndarray/kernels/device/source.h"

#define LARGER "x != x || x > y ? x : y"

static const char float_remainder[] = "const $T rest = fmod$F(x, y);\n"
                                      "    if (rest == 0) return copysign$F(($T)0, y);\n"
                                      "    return (rest < 0) != (y < 0) ? rest + y : rest;";

static const char float_floor_divide[] =
    "if (y == 0 || !(fabs$F(x) < $H) || !(fabs$F(y) < $H)) return x / y;\n"
    "    const double rest = fmod$F(x, y);\n"
    "    const double ratio = (x - rest) / y - (rest != 0 && (rest < 0) != (y < 0) ? 1 : 0);\n"
    "    if (ratio == 0) return copysign$F(($T)0, x / y);\n"
    "    const double whole = floor(ratio);\n"
    "    return ($T)(ratio - whole > 0.5 ? whole + 1 : whole);";

static const char float_pow[] =
    "if (y == 2) return x * x;\n"
    "    if (y == 1) return x;\n"
    "    if (y == -1) return 1 / x;\n"
    "    if (y == 3) {\n"
    "        const $T square = x * x, limit = ($T)($B == 64 ? 0x1p684 : 0x1p86);\n"
    "        return fma$F(square, x, square < limit ? fma$F(x, x, -square) * x : 0);\n"
    "    }\n"
    "    if (fabs$F(y) != 0.5f) return pow$F(x, y);\n"
    "    const $T root = sqrt$F(x == $L ? $H : x == 0 ? 0 : x);\n"
    "    if (y > 0) return root;\n"
    "    const $T rough = 1 / root, high = x * rough, low = fma$F(x, rough, -high);\n"
    "    const $T miss = fma$F(-low, rough, fma$F(-high, rough, ($T)1));\n"
    "    return miss != miss ? rough : fma$F(0.5f * rough, miss, rough);";

static const char half_nextafter[] =
    "if (x != x) return x;\n"
    "    if (y != y || x == y) return y;\n"
    "    if (x == 0) return load_$D((u16)(y < 0 ? 0x8001 : 1));\n"
    "    return load_$D((u16)(store_$D(x) + ((x < y) == (x > 0) ? 1 : -1)));";

static const char gelu[] = "const $T size = fabs$F(x) < 40 ? fabs$F(x) : 0;\n"
                           "    const $T tail = 0.5f * erfc$F(size * ($T)0.7071067811865476);\n"
                           "    return copysign$F(fma$F(-size, tail, x < 0 ? 0 : x), x);";

static const char gelu_tanh[] =
    "const $T v = x < -100 ? -100 : x;\n"
    "    const $T slope = fma$F(v * v, ($T)-0.07135481627260025, ($T)-1.5957691216057308);\n"
    "    return v / (1 + exp$F(v * slope));";

static const char *const of_floats[TARRY__FN_COUNT] = {
    [TARRY__FN_ADD] = "x + y",
    [TARRY__FN_SUBTRACT] = "x - y",
    [TARRY__FN_MULTIPLY] = "x * y",
    [TARRY__FN_DIVIDE] = "x / y",
    [TARRY__FN_FLOOR_DIVIDE] = float_floor_divide,
    [TARRY__FN_REMAINDER] = float_remainder,
    [TARRY__FN_FMOD] = "fmod$F(x, y)",
    [TARRY__FN_POW] = float_pow,
    [TARRY__FN_NEGATIVE] = "-x",
    [TARRY__FN_ABS] = "fabs$F(x)",
    [TARRY__FN_SIGN] = "x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x",
    [TARRY__FN_SQUARE] = "x * x",
    [TARRY__FN_RECIPROCAL] = "1 / x",
    [TARRY__FN_MAXIMUM] = LARGER,
    [TARRY__FN_MINIMUM] = "x != x || x < y ? x : y",
    [TARRY__FN_CLIP] = ("const $T v = " LARGER ";\n    return v != v || v < z ? v : z;"),
    [TARRY__FN_FLOOR] = "floor$F(x)",
    [TARRY__FN_CEIL] = "ceil$F(x)",
    [TARRY__FN_TRUNC] = "trunc$F(x)",
    [TARRY__FN_ROUND] = "rint$F(x)",
    [TARRY__FN_COPYSIGN] = "copysign$F(x, y)",
    [TARRY__FN_NEXTAFTER] = "x == y ? y : nextafter$F(x, y)",
    [TARRY__FN_SIGNBIT] = "f$B_bits(x) >> ($B - 1)",
    [TARRY__FN_ISNAN] = "x != x",
    [TARRY__FN_ISINF] = "fabs$F(x) == $H",
    [TARRY__FN_ISFINITE] = "fabs$F(x) < $H",
    [TARRY__FN_SQRT] = "sqrt$F(x)",
    [TARRY__FN_HYPOT] = "hypot$F(x, y)",
    [TARRY__FN_EXP] = "exp$F(x)",
    [TARRY__FN_EXPM1] = "expm1$F(x)",
    [TARRY__FN_LOG] = "log$F(x)",
    [TARRY__FN_LOG1P] = "log1p$F(x)",
    [TARRY__FN_LOG2] = "log2$F(x)",
    [TARRY__FN_LOG10] = "log10$F(x)",
    [TARRY__FN_LOGADDEXP] = "(x > y ? x : y) + log1p$F(exp$F(x == y ? 0 : -fabs$F(x - y)))",
    [TARRY__FN_SIN] = "sin$F(x)",
    [TARRY__FN_COS] = "cos$F(x)",
    [TARRY__FN_TAN] = "tan$F(x)",
    [TARRY__FN_ASIN] = "asin$F(x)",
    [TARRY__FN_ACOS] = "acos$F(x)",
    [TARRY__FN_ATAN] = "atan$F(x)",
    [TARRY__FN_ATAN2] = "atan2$F(x, y)",
    [TARRY__FN_ANGLE] = "x != x ? x : f$B_bits(x) >> ($B - 1) ? 3.141592653589793 : 0",
    [TARRY__FN_SINH] = "sinh$F(x)",
    [TARRY__FN_COSH] = "cosh$F(x)",
    [TARRY__FN_TANH] = "tanh$F(x)",
    [TARRY__FN_ASINH] = "asinh$F(x)",
    [TARRY__FN_ACOSH] = "acosh$F(x)",
    [TARRY__FN_ATANH] = "atanh$F(x)",
    [TARRY__FN_RELU] = "x <= 0 ? 0 : x",
    [TARRY__FN_SIGMOID] = "const $T e = exp$F(-fabs$F(x));\n    return (x < 0 ? e : 1) / (1 + e);",
    [TARRY__FN_ERF] = "erf$F(x)",
    [TARRY__FN_GELU] = gelu,
    [TARRY__FN_GELU_TANH] = gelu_tanh,
    [TARRY__FN_SILU] = ("const $T e = exp$F(-fabs$F(x));\n"
                        "    return (x < 0 ? (x < -1000 ? -1000 : x) * e : x) / (1 + e);"),
    [TARRY__FN_EQUAL] = "x == y",
    [TARRY__FN_NOT_EQUAL] = "x != y",
    [TARRY__FN_LESS] = "x < y",
    [TARRY__FN_LESS_EQUAL] = "x <= y",
};

#define WHOLE_POWER                                                                                \
    "$U power = 1, base = ($U)x;\n"                                                                \
    "    for ($U rest = ($U)y; rest; rest >>= 1, base *= base) power *= rest & 1 ? base : 1;\n"    \
    "    return ($T)power;"

/* These also serve signed integers and bools, where those have none of their own. */
static const char *const of_unsigned[TARRY__FN_COUNT] = {
    [TARRY__FN_ADD] = "($U)x + ($U)y",
    [TARRY__FN_SUBTRACT] = "($U)x - ($U)y",
    [TARRY__FN_MULTIPLY] = "($U)x * ($U)y",
    [TARRY__FN_FLOOR_DIVIDE] = "y ? x / y : 0",
    [TARRY__FN_REMAINDER] = "y ? x % y : 0",
    [TARRY__FN_FMOD] = "y ? x % y : 0",
    [TARRY__FN_POW] = (WHOLE_POWER),
    [TARRY__FN_NEGATIVE] = "0 - ($U)x",
    [TARRY__FN_ABS] = "x",
    [TARRY__FN_SIGN] = "x != 0",
    [TARRY__FN_SQUARE] = "($U)x * ($U)x",
    [TARRY__FN_RECIPROCAL] = "x == 1",
    [TARRY__FN_MAXIMUM] = "x > y ? x : y",
    [TARRY__FN_MINIMUM] = "x < y ? x : y",
    [TARRY__FN_CLIP] = "const $T v = x > y ? x : y;\n    return v < z ? v : z;",
    [TARRY__FN_AND] = "x & y",
    [TARRY__FN_OR] = "x | y",
    [TARRY__FN_XOR] = "x ^ y",
    [TARRY__FN_INVERT] = "~x",
    [TARRY__FN_LEFT_SHIFT] = "($U)y < $B ? ($U)x << y : 0",
    [TARRY__FN_RIGHT_SHIFT] = "y < $B ? x >> y : 0",
    [TARRY__FN_FLOOR] = "x",
    [TARRY__FN_CEIL] = "x",
    [TARRY__FN_TRUNC] = "x",
    [TARRY__FN_ROUND] = "x",
    [TARRY__FN_RELU] = "x",
    [TARRY__FN_EQUAL] = "x == y",
    [TARRY__FN_NOT_EQUAL] = "x != y",
    [TARRY__FN_LESS] = "x < y",
    [TARRY__FN_LESS_EQUAL] = "x <= y",
};

static const char *const of_signed[TARRY__FN_COUNT] = {
    [TARRY__FN_FLOOR_DIVIDE] = ("if (y == 0 || y == -1) return ($T)(($U)x * ($U)y);\n"
                                "    return ($T)(x / y - (x % y && (x < 0) != (y < 0) ? 1 : 0));"),
    [TARRY__FN_REMAINDER] = ("const $T rest = ($T)(y == 0 || y == -1 ? 0 : x % y);\n"
                             "    return ($T)(rest && (rest < 0) != (y < 0) ? rest + y : rest);"),
    [TARRY__FN_FMOD] = "y == 0 || y == -1 ? 0 : x % y",
    [TARRY__FN_POW] = ("if (y < 0) return ($T)(x != 1 && x != -1 ? 0 : y & 1 ? x : 1);\n"
                       "    " WHOLE_POWER),
    [TARRY__FN_ABS] = "x < 0 ? 0 - ($U)x : ($U)x",
    [TARRY__FN_SIGN] = "x > 0 ? 1 : x < 0 ? -1 : 0",
    [TARRY__FN_RECIPROCAL] = "x == 1 || x == -1 ? x : 0",
    [TARRY__FN_RIGHT_SHIFT] = "x >> (($U)y < $B ? y : $B - 1)",
    [TARRY__FN_RELU] = "x < 0 ? 0 : x",
};

static const char *const of_bools[TARRY__FN_COUNT] = {
    [TARRY__FN_ADD] = "x | y",
    [TARRY__FN_INVERT] = "!x",
};

/* Comparisons of an int64 with a uint64, and then of a uint64 with an int64. */
static const char *const of_mixed[TARRY__FN_COUNT][2] = {
    [TARRY__FN_EQUAL] = {"x >= 0 && (u64)x == y", "y >= 0 && x == (u64)y"},
    [TARRY__FN_NOT_EQUAL] = {"x < 0 || (u64)x != y", "y < 0 || x != (u64)y"},
    [TARRY__FN_LESS] = {"x < 0 || (u64)x < y", "y >= 0 && x < (u64)y"},
    [TARRY__FN_LESS_EQUAL] = {"x < 0 || (u64)x <= y", "y >= 0 && x <= (u64)y"},
};

static const char *find_text(tarry__function function, tarry_dtype first, tarry_dtype last) {
    const tarry__kind kind = tarry__dtype_kind(first);
    if (first != last)
        return of_mixed[function][first == TARRY_U64];
    if (function == TARRY__FN_NEXTAFTER && tarry__dtype_size(first) == 2)
        return half_nextafter;
    if (kind == TARRY__KIND_FLOAT)
        return of_floats[function];
    if (kind == TARRY__KIND_SIGNED && of_signed[function])
        return of_signed[function];
    if (kind == TARRY__KIND_BOOL && of_bools[function])
        return of_bools[function];
    return of_unsigned[function];
}

void tarry__body_write(FILE *source, tarry__function function, tarry_dtype first,
                       tarry_dtype last) {
    const char *text = find_text(function, first, last);
    const bool is_expression = !strstr(text, "return");
    fputs(is_expression ? "    return " : "    ", source);
    tarry__source_write_for(source, first, text);
    fputs(is_expression ? ";\n" : "\n", source);
}

bool tarry__body_is_long(tarry__function function) {
    return (function >= TARRY__FN_FLOOR_DIVIDE && function <= TARRY__FN_POW) ||
           (function >= TARRY__FN_HYPOT && function <= TARRY__FN_SILU &&
            function != TARRY__FN_RELU);
}
