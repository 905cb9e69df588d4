/* A narrow float has so few values that tables convert it: one lookup decodes it, and a search
 * among the points where the rounding changes, followed by a lookup, encodes it. */
#include "graph/onnx/ops/narrow.h"

#include <math.h>

#include "ndarray/core/write.h"
#include "ndarray/ops/scope.h"

enum {
    CODES = 256,
    MAX_RANGES = CODES + 2
};

/* The codes are those without a sign. */
typedef struct {
    int fraction_bits, bias;
    int largest;  /* the last code that is finite */
    int overflow; /* what a larger number becomes, unless it saturates */
    int nan;      /* 0 if there is none. Where it is the code of -0, there is no -0. */
    int sign;
} format;

static format format_of(int element) {
    switch (element) {
    case TARRY__ONNX_FLOAT8E4M3FN:
        return (format){3, 7, 0x7e, 0x7f, 0x7f, 0x80};
    case TARRY__ONNX_FLOAT8E4M3FNUZ:
        return (format){3, 8, 0x7f, 0x80, 0x80, 0x80};
    case TARRY__ONNX_FLOAT8E5M2:
        return (format){2, 15, 0x7b, 0x7c, 0x7e, 0x80};
    case TARRY__ONNX_FLOAT8E5M2FNUZ:
        return (format){2, 16, 0x7f, 0x80, 0x80, 0x80};
    case TARRY__ONNX_FLOAT4E2M1:
        return (format){1, 1, 0x07, 0x07, 0, 0x08};
    case TARRY__ONNX_FLOAT6E2M3:
        return (format){3, 1, 0x1f, 0x1f, 0, 0x20};
    case TARRY__ONNX_FLOAT6E3M2:
        return (format){2, 3, 0x1f, 0x1f, 0, 0x20};
    default:
        return (format){0, 127, 0xfe, 0xff, 0xff, 0};
    }
}

/* As if no code were special. The format that has only an exponent has no zero either. */
static double magnitude_of(const format *of, int code) {
    const int one = 1 << of->fraction_bits, exponent = code >> of->fraction_bits;
    if (exponent == 0 && of->sign)
        return ldexp(code, 1 - of->bias - of->fraction_bits);
    return ldexp(one + code % one, exponent - of->bias - of->fraction_bits);
}

static float value_of(const format *of, int byte) {
    const int code = of->sign ? byte & (of->sign - 1) : byte;
    double value = magnitude_of(of, code);
    if (code > of->largest || (of->nan && byte == of->nan))
        value = code == of->overflow && code != of->nan ? INFINITY : NAN;
    return (float)(byte & of->sign ? -value : value);
}

/* A vector that lies on the device of `x`. */
static tarry_array *table_beside(tarry_scope *scope, const tarry_array *x, tarry_dtype dtype,
                                 const void *elements, int64_t count) {
    tarry_array *table = NULL;
    {
        TARRY__ON_DEVICE(scope, TARRY_CPU);
        table = tarry__compose_zeros(scope, dtype, &count, 1);
    }
    if (!table || !tarry__scope_check(scope, tarry__array_initialise(table, elements)))
        return NULL;
    const tarry_device device = tarry_array_device(x);
    return device == TARRY_CPU ? table : tarry_op_to_device(scope, table, device);
}

tarry_array *tarry__eval_decode(tarry__eval *eval, tarry_array *x, int element) {
    if (!x || !tarry__onnx_is_narrow_float(element))
        return x;
    const format from = format_of(element);
    float values[CODES];
    for (int byte = 0; byte < CODES; byte++)
        values[byte] = value_of(&from, byte);
    return tarry_op_take(eval->scope, table_beside(eval->scope, x, TARRY_F32, values, CODES), x, 0);
}

static tarry_error *decode(tarry__eval *eval) {
    const int element = (int)tarry__eval_setting(eval);
    return tarry__eval_give(eval, tarry__eval_decode(eval, eval->inputs[0], element));
}

tarry__graph_value *tarry__lowering_decode(tarry__lowering *self, size_t input) {
    const int64_t element = tarry__lowering_type(self, input);
    if (!tarry__onnx_is_narrow_float((int)element))
        return self->node.inputs[input];
    return tarry__lowering_compute(
        self, (tarry__graph_node){TARRY__INPUTS(self->node.inputs[input]), .fn = decode,
                                  .data = tarry__lowering_keep(self, &element, sizeof element)});
}

/* Magnitudes in ranges that each become one code. NaN sorts after them all, and has the last. */
typedef struct {
    tarry_dtype dtype; /* of the magnitudes */
    int count;
    union {
        float singles[MAX_RANGES];
        double doubles[MAX_RANGES];
    } ends;
    uint8_t codes[2 * (MAX_RANGES + 1)]; /* then those of negative numbers */
} ranges;

static void add_range(ranges *all, int code, double end, bool includes_end) {
    if (all->dtype == TARRY_F32)
        all->ends.singles[all->count] = includes_end ? (float)end : nextafterf((float)end, 0);
    else
        all->ends.doubles[all->count] = includes_end ? end : nextafter(end, 0);
    all->codes[all->count++] = (uint8_t)code;
}

static void add_powers(ranges *all, const format *of, tarry__encoding to) {
    static const double ends[] = {
        [TARRY__ROUND_UP] = 1, [TARRY__ROUND_DOWN] = 2, [TARRY__ROUND_NEAREST] = 1.5};
    add_range(all, to.saturates ? 0 : of->nan, magnitude_of(of, 0), false);
    for (int code = 0; code < of->largest; code++)
        add_range(all, code, magnitude_of(of, code) * ends[to.round_mode],
                  to.round_mode == TARRY__ROUND_UP);
    add_range(all, of->largest, magnitude_of(of, of->largest), true);
}

static void find_ranges(ranges *all, tarry__encoding to) {
    const format of = format_of(to.element);
    if (!of.sign)
        add_powers(all, &of, to);
    for (int code = 0; of.sign && code <= of.largest; code++)
        add_range(all, code, (magnitude_of(&of, code) + magnitude_of(&of, code + 1)) / 2,
                  code % 2 == 0);
    add_range(all, to.saturates ? of.largest : of.overflow, INFINITY, true);
    all->codes[all->count] = (uint8_t)of.nan;
    for (int i = 0; i <= all->count; i++) {
        const bool has_sign = all->codes[i] != 0 || of.nan != of.sign;
        all->codes[all->count + 1 + i] = (uint8_t)(all->codes[i] | (has_sign ? of.sign : 0));
    }
    /* Without a NaN, ONNX's reference gives the zero of the other sign. */
    if (!of.nan) {
        all->codes[all->count] = (uint8_t)of.sign;
        all->codes[2 * all->count + 1] = 0;
    }
}

static tarry_array *encode_float(tarry_scope *scope, tarry_array *x, tarry__encoding to) {
    const bool is_wide = x->dtype != TARRY_F32 && tarry__dtype_size(x->dtype) >= sizeof(float);
    ranges all = {.dtype = is_wide ? TARRY_F64 : TARRY_F32};
    find_ranges(&all, to);
    tarry_array *ends = table_beside(scope, x, all.dtype, &all.ends, all.count);
    tarry_array *codes = table_beside(scope, x, TARRY_U8, all.codes, 2 * ((int64_t)all.count + 1));
    x = tarry__compose_cast(scope, x, all.dtype);
    tarry_array *range = tarry_op_searchsorted(scope, ends, tarry_op_abs(scope, x), NULL, 0);
    tarry_array *negatives = tarry_scope_scalar(scope, all.count + 1, TARRY_I64);
    range = tarry_op_where(scope, tarry_op_signbit(scope, x), tarry_op_add(scope, range, negatives),
                           range);
    return tarry_op_take(scope, codes, range, 0);
}

/* The shift to the right brings the sign along, if the dtype has one. */
static tarry_array *encode_integer(tarry_scope *scope, tarry_array *x, int element) {
    const tarry_dtype dtype = tarry__onnx_element_dtype(element);
    tarry_array *spare = tarry_scope_scalar(scope, 8 - tarry__onnx_element_bits(element), dtype);
    if (tarry__is_float(x))
        x = tarry__compose_cast(scope, x, TARRY_I32);
    x = tarry_op_bitwise_left_shift(scope, tarry__compose_cast(scope, x, dtype), spare);
    return tarry_op_bitwise_right_shift(scope, x, spare);
}

tarry_array *tarry__eval_encode(tarry__eval *eval, tarry_array *x, tarry__encoding to) {
    if (!x)
        return NULL;
    if (tarry__onnx_is_narrow_float(to.element))
        return encode_float(eval->scope, x, to);
    if (tarry__onnx_is_narrow_integer(to.element))
        return encode_integer(eval->scope, x, to.element);
    return tarry__compose_cast(eval->scope, x, tarry__onnx_element_dtype(to.element));
}
