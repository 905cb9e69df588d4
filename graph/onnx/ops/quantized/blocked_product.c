/* MatMulNBits, of the domain com.microsoft. */
#include <inttypes.h>

#include "graph/onnx/ops/evaluate.h"
#include "ndarray/kernels/base/counts.h"
#include "ndarray/ops/product/affine.h"

enum {
    LEAST_BLOCK = 16,
    ROUNDING_LEVEL = 4 /* the accuracy_level that lets the left side have 8 bits */
};

typedef struct {
    int64_t depth, lines, bits, block_size, blocks;
    bool rounds;
} format;

/* Gives each field of the bytes a byte of its own, along a new last axis. */
static tarry_array *spread_fields(tarry__eval *eval, tarry_array *bytes, int64_t bits) {
    tarry_scope *scope = eval->scope;
    tarry_array *shifts = tarry_op_multiply(scope, tarry__eval_count(eval, 8 / bits, 0),
                                            tarry_scope_scalar(scope, (double)bits, TARRY_I64));
    shifts = tarry_op_astype(scope, shifts, TARRY_U8);
    bytes = tarry_op_bitwise_right_shift(scope, tarry_op_expand_dims(scope, bytes, -1), shifts);
    return tarry_op_bitwise_and(scope, bytes, tarry_scope_scalar(scope, (1 << bits) - 1, TARRY_U8));
}

static tarry_error *check_size(const char *name, const tarry_array *array, int64_t lines,
                               int64_t each) {
    return array->size == lines * each
               ? NULL
               : tarry__invalid("%s has shape %s, but the attributes call for %" PRId64
                                " by %" PRId64 " elements",
                                name, TARRY__SHAPE(array), lines, each);
}

/* Gives the scales or the zero points as float32, with one for each block. Only the latter can be
 * packed. */
static tarry_error *read_numbers(tarry__eval *eval) {
    const format *self = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *numbers = eval->inputs[0];
    const bool is_packed = numbers->dtype == TARRY_U8;
    const int64_t fields = is_packed ? 8 / self->bits : 1,
                  each = tarry__divide_up(self->blocks, fields);
    if (!is_packed && !tarry__is_float(numbers))
        return tarry__bad_dtype("scales and zero points cannot be %s",
                                tarry_dtype_name(numbers->dtype));
    tarry_error *error = check_size("scales or zero_points", numbers, self->lines, each);
    if (error)
        return error;
    if (is_packed)
        numbers = spread_fields(
            eval, tarry_op_reshape(scope, numbers, (int64_t[]){-1}, 1, TARRY_NONE), self->bits);
    numbers =
        tarry_op_reshape(scope, numbers, (int64_t[]){self->lines, each * fields}, 2, TARRY_NONE);
    numbers = tarry_op_slice(scope, numbers, 1, 0, self->blocks, 1);
    return tarry__eval_give(eval, tarry__compose_cast(scope, numbers, TARRY_F32));
}

/* By public ops, which have gradients and run on a GPU. */
static tarry_array *multiply_expanded(tarry__eval *eval, tarry_array *const operands[4]) {
    const format *self = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *zeros = operands[3] ? tarry_op_expand_dims(scope, operands[3], -1)
                                     : tarry_scope_scalar(scope, 1 << (self->bits - 1), TARRY_F32);
    tarry_array *weight =
        tarry_op_reshape(scope, spread_fields(eval, operands[1], self->bits),
                         (int64_t[]){self->lines, self->blocks, self->block_size}, 3, TARRY_NONE);
    weight = tarry_op_subtract(scope, tarry_op_astype(scope, weight, TARRY_F32), zeros);
    weight = tarry_op_multiply(scope, weight, tarry_op_expand_dims(scope, operands[2], -1));
    weight = tarry_op_reshape(scope, weight, (int64_t[]){self->lines, -1}, 2, TARRY_NONE);
    return tarry_op_matmul(scope, tarry__eval_widen(eval, operands[0]),
                           tarry_op_matrix_transpose(scope, weight));
}

static tarry_error *check_operands(const tarry__eval *eval) {
    const format *self = eval->node->data;
    const tarry_array *x = eval->inputs[0], *values = eval->inputs[1], *bias = eval->inputs[4];
    if (!tarry__is_float(x) || x->dtype == TARRY_F64 || values->dtype != TARRY_U8)
        return tarry__bad_dtype("A and B must be floats of up to 32 bits and uint8, not %s and %s",
                                tarry_dtype_name(x->dtype), tarry_dtype_name(values->dtype));
    if (x->ndim == 0 || x->shape[x->ndim - 1] != self->depth)
        return tarry__invalid("A has shape %s, but K is %" PRId64, TARRY__SHAPE(x), self->depth);
    if (bias && (bias->ndim != 1 || bias->size != self->lines))
        return tarry__invalid("bias has shape %s, but N is %" PRId64, TARRY__SHAPE(bias),
                              self->lines);
    for (size_t i = 2; i < 4; i++) {
        const tarry_array *numbers = eval->inputs[i];
        if (numbers && (numbers->ndim != 2 || numbers->shape[0] != self->lines ||
                        numbers->shape[1] != self->blocks))
            return tarry__invalid("shape %s is not one number a block", TARRY__SHAPE(numbers));
    }
    return check_size("B", values, self->lines, self->blocks * self->block_size / 8 * self->bits);
}

static tarry_error *multiply(tarry__eval *eval) {
    const format *self = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_error *error = check_operands(eval);
    if (error)
        return error;
    tarry_array *x = eval->inputs[0], *bias = eval->inputs[4];
    bool expands = x->size == 0 || tarry_array_device(x) != TARRY_CPU;
    for (size_t i = 0; i < 4; i++)
        expands |= tarry__eval_differentiates(eval, eval->inputs[i]);
    int64_t margins[2 * TARRY_MAX_NDIM] = {0};
    if ((margins[2 * x->ndim - 1] = self->blocks * self->block_size - self->depth))
        x = tarry_op_pad(scope, x, margins, 2 * (size_t)x->ndim, 0, 0);
    const int64_t shape[] = {self->lines, self->blocks, self->block_size / 8 * self->bits};
    tarry_array *const operands[] = {x,
                                     tarry_op_reshape(scope, eval->inputs[1], shape, 3, TARRY_NONE),
                                     eval->inputs[2], eval->inputs[3]};
    tarry_array *product =
        expands ? multiply_expanded(eval, operands)
                : tarry__compose_affine_product(scope, operands, self->bits, self->rounds);
    return tarry__eval_give_alike(eval, bias ? tarry_op_add(scope, product, bias) : product);
}

static tarry_error *check_format(const tarry__lowering *self, const format *given) {
    if (given->depth < 1 || given->depth > INT32_MAX || given->lines < 1 ||
        given->lines > INT32_MAX)
        return tarry__invalid("K and N must be from 1 to %d", INT32_MAX);
    if (given->block_size < LEAST_BLOCK || given->block_size > INT32_MAX ||
        given->block_size & (given->block_size - 1))
        return tarry__invalid("block_size is %" PRId64 ", and no power of two from %d",
                              given->block_size, LEAST_BLOCK);
    if (given->bits != 2 && given->bits != 4 && given->bits != 8)
        return tarry__errorf(TARRY_ERR_UNSUPPORTED,
                             "bits is %" PRId64 ", but only 2, 4 and 8 are supported", given->bits);
    if (self->node.inputs[4])
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "the input g_idx is not supported");
    if (tarry__onnx_attribute_int(self, "weight_prepacked", 0))
        return tarry__errorf(TARRY_ERR_UNSUPPORTED, "weight_prepacked is not supported");
    return NULL;
}

static void lower_product(tarry__lowering *self) {
    tarry__graph_value *const *in = self->node.inputs;
    format given = {.depth = tarry__onnx_attribute_int(self, "K", 0),
                    .lines = tarry__onnx_attribute_int(self, "N", 0),
                    .bits = tarry__onnx_attribute_int(self, "bits", 4),
                    .block_size = tarry__onnx_attribute_int(self, "block_size", 0),
                    .rounds =
                        tarry__onnx_attribute_int(self, "accuracy_level", 0) == ROUNDING_LEVEL};
    if (!tarry__lowering_check(self, check_format(self, &given)))
        return;
    given.blocks = tarry__divide_up(given.depth, given.block_size);
    tarry__graph_value *numbers[2] = {0};
    for (size_t i = 0; i < 2 && in[2 + i]; i++)
        numbers[i] = tarry__lowering_compute(
            self, (tarry__graph_node){TARRY__INPUTS(in[2 + i]), .fn = read_numbers,
                                      .data = tarry__lowering_keep(self, &given, sizeof given)});
    tarry__lowering_add(
        self, (tarry__graph_node){TARRY__INPUTS(in[0], in[1], numbers[0], numbers[1], in[5]),
                                  .fn = multiply,
                                  .data = tarry__lowering_keep(self, &given, sizeof given)});
}

const tarry__onnx_op tarry__onnx_microsoft_ops[] = {
    {"MatMulNBits", 1, "xxx???", 1,
     "K:int! N:int! accuracy_level:int bits:int block_size:int! weight_prepacked:int",
     .lower = lower_product, .domain = "com.microsoft"},
    {0}};
