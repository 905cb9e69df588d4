/* Small codes packed into words along an axis. A group of codes is the digits of one number, and
 * the numbers' bits follow each other. The work is done on rows of 64-bit words, so that a number
 * lies in at most two. The blocks of GGUF have kernels of their own. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "graph/onnx/ops/evaluate.h"
#include "graph/onnx/proto/type.h"
#include "ndarray/kernels/base/scheme.h"

typedef struct {
    int64_t axis, radix, group_size;
    int64_t width;     /* of a group, in bits */
    tarry_dtype dtype; /* of the words that Pack gives */
} packing;

/* The sizes of one row. */
typedef struct {
    int64_t groups, words, long_words;
} row_sizes;

static tarry_error *measure(const packing *how, int64_t codes, tarry_dtype word, row_sizes *row) {
    if (codes > INT64_MAX / 128)
        return tarry__errorf(TARRY_ERR_LIMIT, "%" PRId64 " codes are too many", codes);
    int64_t groups = (codes + how->group_size - 1) / how->group_size, bits = groups * how->width;
    int64_t word_bits = 8 * (int64_t)tarry__dtype_size(word);
    *row = (row_sizes){groups, (bits + word_bits - 1) / word_bits, bits / 64 + 2};
    return NULL;
}

static tarry_array *natural(tarry__eval *eval, int64_t number) {
    tarry_value value = tarry__int_value(number);
    return tarry_scope_value(eval->scope, &value, TARRY_U64);
}

static tarry_array *naturals(tarry__eval *eval, int64_t count) {
    return tarry_op_astype(eval->scope, tarry__eval_count(eval, count, 0), TARRY_U64);
}

/* For each group: the two words that it lies in, and its distance from the start of each. */
typedef struct {
    tarry_array *words[2], *shifts[2];
} places;

static places place_groups(tarry__eval *eval, const packing *how, int64_t groups) {
    tarry_scope *scope = eval->scope;
    tarry_array *bit = tarry_op_multiply(scope, naturals(eval, groups), natural(eval, how->width));
    tarry_array *word = tarry_op_bitwise_right_shift(scope, bit, natural(eval, 6));
    tarry_array *shift = tarry_op_bitwise_and(scope, bit, natural(eval, 63));
    return (places){{word, tarry_op_add(scope, word, natural(eval, 1))},
                    {shift, tarry_op_subtract(scope, natural(eval, 64), shift)}};
}

static tarry_array *digit_weights(tarry__eval *eval, const packing *how) {
    return tarry_op_pow(eval->scope, natural(eval, how->radix), naturals(eval, how->group_size));
}

/* The first input as a matrix whose rows run along the axis, and end in zeros up to a length. */
static tarry_array *as_rows(tarry__eval *eval, size_t axis, int64_t length) {
    tarry_array *x = eval->inputs[0];
    int64_t from = (int64_t)axis, last = -1;
    int64_t shape[] = {tarry__axes_size(x, 0, axis) * tarry__axes_size(x, axis + 1, x->ndim),
                       x->shape[axis]};
    tarry_array *rows = tarry_op_moveaxis(eval->scope, x, &from, 1, &last, 1);
    rows = tarry_op_reshape(eval->scope, rows, shape, 2, TARRY_NONE);
    return tarry_op_pad(eval->scope, rows, (int64_t[]){0, 0, 0, length - shape[1]}, 4, 0, 0);
}

/* The inverse of that. */
static tarry_error *give_rows(tarry__eval *eval, tarry_array *rows, size_t axis, int64_t length) {
    const tarry_array *x = eval->inputs[0];
    int64_t shape[TARRY_MAX_NDIM] = {0}, to = (int64_t)axis, last = -1;
    for (size_t i = 0; i < x->ndim; i++)
        shape[i] = i + 1 == x->ndim ? length : x->shape[i + (i >= axis)];
    rows = tarry_op_slice(eval->scope, rows, 1, 0, length, 1);
    rows = tarry_op_reshape(eval->scope, rows, shape, x->ndim, TARRY_NONE);
    return tarry__eval_give(eval, tarry_op_moveaxis(eval->scope, rows, &last, 1, &to, 1));
}

static tarry_error *pack(tarry__eval *eval) {
    const packing *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    size_t axis = 0;
    row_sizes row = {0};
    tarry_error *error = tarry__resolve_axis(how->axis, eval->inputs[0]->ndim, &axis);
    if (!error)
        error = measure(how, eval->inputs[0]->shape[axis], how->dtype, &row);
    tarry_array *codes = error ? NULL : as_rows(eval, axis, row.groups * how->group_size);
    if (!codes)
        return error;
    int64_t count = codes->shape[0], last = -1;
    codes = tarry_op_reshape(scope, codes, (int64_t[]){count, row.groups, how->group_size}, 3,
                             TARRY_NONE);
    tarry_array *numbers =
        tarry_op_sum(scope, tarry_op_multiply(scope, codes, digit_weights(eval, how)), &last, 1,
                     TARRY_U64, false);
    places at = place_groups(eval, how, row.groups);
    tarry_array *words = tarry_op_zeros(scope, (int64_t[]){count, row.long_words}, 2, TARRY_U64);
    for (size_t i = 0; i < 2; i++) {
        tarry_array *part = (i == 0 ? tarry_op_bitwise_left_shift
                                    : tarry_op_bitwise_right_shift)(scope, numbers, at.shifts[i]);
        words = tarry_op_scatter_add(
            scope, (tarry_array *[]){words, tarry__eval_count(eval, count, 1), at.words[i], part},
            4);
    }
    return give_rows(eval, tarry_op_view(scope, words, how->dtype), axis, row.words);
}

static tarry_array *read_groups(tarry__eval *eval, tarry_array *words, int64_t groups) {
    const packing *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    places at = place_groups(eval, how, groups);
    tarry_array *low = tarry_op_take(scope, words, at.words[0], 1);
    tarry_array *high = tarry_op_take(scope, words, at.words[1], 1);
    tarry_array *both =
        tarry_op_bitwise_or(scope, tarry_op_bitwise_right_shift(scope, low, at.shifts[0]),
                            tarry_op_bitwise_left_shift(scope, high, at.shifts[1]));
    return tarry_op_bitwise_and(scope, both, natural(eval, INT64_MAX >> (63 - how->width)));
}

static tarry_error *unpack(tarry__eval *eval) {
    const packing *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    const tarry_array *x = eval->inputs[0];
    size_t axis = 0;
    int64_t count = 0;
    row_sizes row = {0};
    tarry_error *error = tarry__resolve_axis(how->axis, x->ndim, &axis);
    if (!error)
        error = tarry__eval_length(eval, 1, "count", 0, &count);
    if (!error)
        error = measure(how, count, x->dtype, &row);
    if (error)
        return error;
    if (row.words != x->shape[axis])
        return tarry__invalid("%" PRId64 " codes take %" PRId64 " words, but there are %" PRId64,
                              count, row.words, x->shape[axis]);
    tarry_array *words =
        as_rows(eval, axis, row.long_words * 8 / (int64_t)tarry__dtype_size(x->dtype));
    tarry_array *codes = read_groups(eval, tarry_op_view(scope, words, TARRY_U64), row.groups);
    if (!codes)
        return NULL;
    int64_t shape[] = {codes->shape[0], row.groups * how->group_size};
    if (how->group_size > 1) {
        codes = tarry_op_floor_divide(scope, tarry_op_expand_dims(scope, codes, -1),
                                      digit_weights(eval, how));
        codes = tarry_op_remainder(scope, codes, natural(eval, how->radix));
    }
    codes = tarry_op_reshape(scope, tarry_op_astype(scope, codes, TARRY_U8), shape, 2, TARRY_NONE);
    return give_rows(eval, codes, axis, count);
}

static tarry_error *read_groups_form(const tarry__lowering *self, packing *how) {
    const Onnx__AttributeProto *bits = tarry__onnx_attribute(self, "bits");
    const Onnx__AttributeProto *radix = tarry__onnx_attribute(self, "radix");
    const Onnx__AttributeProto *size = tarry__onnx_attribute(self, "group_size");
    if (bits ? radix || size : !radix || !size)
        return tarry__invalid("takes either bits, or radix and group_size");
    if (bits && (bits->i < 1 || bits->i > 8))
        return tarry__invalid("bits is %" PRId64 ", not from 1 to 8", bits->i);
    how->radix = bits ? INT64_C(1) << bits->i : radix->i;
    how->group_size = bits ? 1 : size->i;
    bool fits = how->radix >= 2 && how->radix <= 256 && how->group_size >= 1;
    int64_t numbers = 1;
    for (int64_t i = 0; fits && i < how->group_size; i++)
        fits = !__builtin_mul_overflow(numbers, how->radix, &numbers);
    if (!fits)
        return tarry__invalid("radix %" PRId64 " or group_size %" PRId64 " is out of range",
                              how->radix, how->group_size);
    how->width = 64 - __builtin_clzll((uint64_t)numbers - 1);
    return NULL;
}

static void lower_packing(tarry__lowering *self) {
    int64_t type =
        tarry__onnx_attribute_int(self, "output_type", ONNX__TENSOR_PROTO__DATA_TYPE__UINT8);
    packing how = {.axis = tarry__onnx_attribute_axis(self, -1),
                   .dtype = type == ONNX__TENSOR_PROTO__DATA_TYPE__UINT32 ? TARRY_U32 : TARRY_U8};
    if (how.dtype == TARRY_U8 && type != ONNX__TENSOR_PROTO__DATA_TYPE__UINT8)
        tarry__lowering_check(self, tarry__bad_dtype("output_type must be uint8 or uint32"));
    tarry__lowering_check(self, read_groups_form(self, &how));
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

typedef struct {
    tarry_scheme scheme;
    tarry__layout result;
} blocks;

static tarry_error *decode_blocks(tarry__eval *eval) {
    const blocks *how = eval->node->data;
    const tarry__scheme_facts *facts = &tarry__schemes[how->scheme];
    const tarry__layout *to = &how->result;
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0];
    int64_t shape[] = {tarry__shape_size(to->shape, to->ndim) / facts->group_size,
                       facts->group_bytes};
    if (x->ndim != 1 || x->size != shape[0] * shape[1])
        return tarry__invalid("the bytes %s do not hold shape %s in %s", TARRY__SHAPE(x),
                              TARRY__SHAPE(to), facts->name);
    x = tarry_op_reshape(scope, x, shape, 2, TARRY_NONE);
    x = tarry__compose_cast(scope, tarry_op_dequantize(scope, x, how->scheme, TARRY_F32),
                            to->dtype);
    return tarry__eval_give(eval, tarry_op_reshape(scope, x, to->shape, to->ndim, TARRY_NONE));
}

static tarry_error *read_blocks_form(const tarry__lowering *self, blocks *how) {
    const ProtobufCBinaryData *format = &tarry__onnx_attribute(self, "format")->s;
    const char *text = format->len > 0 ? (const char *)format->data : "";
    for (int scheme = TARRY_SCHEME_Q8_0; scheme < TARRY__SCHEME_COUNT; scheme++) {
        char name[32];
        size_t length = (size_t)snprintf(name, sizeof name, "gguf:%s", tarry__schemes[scheme].name);
        if (length == format->len && memcmp(name, text, length) == 0)
            how->scheme = (tarry_scheme)scheme;
    }
    if (how->scheme == TARRY_NO_SCHEME)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "the format \"%.*s\" is not supported",
                             format->len < 100 ? (int)format->len : 100, text);
    tarry_value shape = tarry__onnx_attribute_ints(self, "shape");
    size_t bytes = 0;
    tarry_error *error = tarry__check_shape(TARRY_F64, shape.list, shape.count, &bytes);
    if (error)
        return error;
    if (shape.count == 0 || shape.list[shape.count - 1] % tarry__schemes[how->scheme].group_size)
        return tarry__invalid("the rows of shape %s are not whole blocks",
                              tarry__format_shape(shape.list, shape.count).text);
    tarry__layout_set(&how->result, TARRY_F32, shape.list, shape.count);
    return tarry__onnx_dtype(tarry__onnx_attribute_int(self, "output_dtype", 1),
                             &how->result.dtype);
}

static void lower_blocks(tarry__lowering *self) {
    blocks how = {.scheme = TARRY_NO_SCHEME};
    tarry__lowering_check(self, read_blocks_form(self, &how));
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

#define PACKING "axis:int bits:int group_size:int radix:int"

const tarry__onnx_op tarry__onnx_packing_ops[] = {
    {"DequantizePacked", 29, "x", 1, "format:string! output_dtype:int shape:ints!", lower_blocks,
     .fn = decode_blocks},
    {"Pack", 29, "x", 1, PACKING " output_type:int", lower_packing, .fn = pack},
    {"Unpack", 29, "xx", 1, PACKING, lower_packing, .fn = unpack, .reads_settings = true},
    {0}};
