/* Rounding floats to steps of a scale from a zero point, and going back. */
#include <inttypes.h>

#include "graph/onnx/ops/narrow.h"

enum {
    MOST_KEPT_ELEMENTS = 4096 /* of a weight whose floats a plan keeps */
};

typedef struct {
    int64_t axis, block_size;
    int type, scale_type; /* ONNX's, the first of the quantised side */
    tarry_dtype dtype;    /* of the floats' arithmetic, or none for the scale's */
    bool saturates;
} grid;

/* The operands, in shapes that broadcast. */
typedef struct {
    tarry_array *x, *scale, *zero;
} operands;

static bool has_blocks(const grid *self, const tarry_array *x, const tarry_array *scale,
                       size_t axis) {
    bool suits = scale->ndim == x->ndim;
    for (size_t i = 0; suits && i < x->ndim; i++)
        suits = scale->shape[i] == (i != axis || x->shape[i] == 0
                                        ? x->shape[i]
                                        : (x->shape[i] - 1) / self->block_size + 1);
    return suits;
}

/* Whole blocks get an axis of their own. Otherwise the numbers are repeated. */
static void fit_blocks(tarry__eval *eval, operands *all, size_t axis, int64_t block_size) {
    tarry_scope *scope = eval->scope;
    const tarry_array *x = all->x;
    if (x->size > 0 && x->shape[axis] % block_size == 0 && x->ndim < TARRY_MAX_NDIM) {
        int64_t shape[TARRY_MAX_NDIM];
        for (size_t i = 0; i <= x->ndim; i++)
            shape[i] = i == axis + 1 ? block_size : all->scale->shape[i - (i > axis)];
        all->x = tarry_op_reshape(scope, all->x, shape, x->ndim + 1U, TARRY_NONE);
        all->scale = tarry_op_expand_dims(scope, all->scale, (int64_t)axis + 1);
        all->zero = all->zero ? tarry_op_expand_dims(scope, all->zero, (int64_t)axis + 1) : NULL;
        return;
    }
    const tarry_value size = tarry__int_value(block_size);
    tarry_array *blocks = tarry__eval_count(eval, x->shape[axis], 0);
    blocks = tarry_op_floor_divide(scope, blocks, tarry_scope_value(scope, &size, TARRY_I64));
    all->scale = tarry_op_take(scope, all->scale, blocks, (int64_t)axis);
    all->zero = all->zero ? tarry_op_take(scope, all->zero, blocks, (int64_t)axis) : NULL;
}

static tarry_error *fit(tarry__eval *eval, operands *all) {
    const grid *self = eval->node->data;
    const tarry_array *x = eval->inputs[0], *scale = eval->inputs[1], *zero = eval->inputs[2];
    *all = (operands){eval->inputs[0], eval->inputs[1], eval->inputs[2]};
    if (zero && !TARRY__SAME_SHAPE(zero, scale) && (zero->size != 1 || scale->size != 1))
        return tarry__invalid("the scale has shape %s, but the zero point %s", TARRY__SHAPE(scale),
                              TARRY__SHAPE(zero));
    int64_t shape[TARRY_MAX_NDIM] = {0};
    size_t ndim = 0;
    if (scale->size != 1) {
        if (self->axis < -(int64_t)x->ndim || self->axis >= (int64_t)x->ndim)
            return tarry__invalid("shape %s has no axis %" PRId64, TARRY__SHAPE(x), self->axis);
        const size_t axis = (size_t)(self->axis < 0 ? self->axis + (int64_t)x->ndim : self->axis);
        if (self->block_size ? !has_blocks(self, x, scale, axis)
                             : scale->ndim != 1 || scale->size != x->shape[axis])
            return tarry__invalid("a scale of shape %s does not suit axis %zu of shape %s, with "
                                  "block_size %" PRId64,
                                  TARRY__SHAPE(scale), axis, TARRY__SHAPE(x), self->block_size);
        if (self->block_size) {
            fit_blocks(eval, all, axis, self->block_size);
            return NULL;
        }
        for (; ndim < x->ndim - axis; ndim++)
            shape[ndim] = ndim == 0 ? scale->size : 1;
    }
    all->scale = tarry_op_reshape(eval->scope, all->scale, shape, ndim, TARRY_NONE);
    all->zero = zero ? tarry_op_reshape(eval->scope, all->zero, shape, ndim, TARRY_NONE) : NULL;
    return NULL;
}

static tarry_error *give_in_shape(tarry__eval *eval, tarry_array *result) {
    const tarry_array *x = eval->inputs[0];
    if (result && result->ndim != x->ndim)
        result = tarry_op_reshape(eval->scope, result, x->shape, x->ndim, TARRY_NONE);
    return tarry__eval_give(eval, result);
}

static tarry_array *decode(tarry__eval *eval, tarry_array *x, int type, tarry_dtype dtype) {
    return tarry__compose_cast(eval->scope, tarry__eval_decode(eval, x, type), dtype);
}

/* A cast to one of our own dtypes saturates by itself. */
static tarry_array *encode(tarry__eval *eval, tarry_array *steps, tarry_array *zero) {
    const grid *self = eval->node->data;
    tarry_scope *scope = eval->scope;
    if (!tarry__onnx_is_narrow_float(self->type))
        steps = tarry_op_round(scope, steps);
    if (zero)
        steps = tarry_op_add(scope, steps, zero);
    if (tarry__onnx_is_narrow_integer(self->type)) {
        const double count = 1 << tarry__onnx_element_bits(self->type);
        const double low = tarry__onnx_element_dtype(self->type) == TARRY_I8 ? -count / 2 : 0;
        steps = tarry_op_clip(scope, steps, tarry__eval_real(eval, low, steps),
                              tarry__eval_real(eval, low + count - 1, steps));
    }
    if (tarry__onnx_is_narrow_float(self->type))
        return tarry__eval_encode(
            eval, steps, (tarry__encoding){.element = self->type, .saturates = self->saturates});
    if (self->type == TARRY__ONNX_UNKNOWN)
        return tarry_op_astype(scope, steps, eval->inputs[2]->dtype);
    return tarry_op_astype(scope, steps, tarry__onnx_element_dtype(self->type));
}

/* Scales that are powers of two compute in float32, and integers in float64. */
static tarry_dtype arithmetic_dtype(const tarry__eval *eval) {
    const grid *self = eval->node->data;
    const tarry_array *scale = eval->inputs[1];
    if (self->dtype != TARRY_NO_DTYPE)
        return self->dtype;
    return tarry__is_float(scale) ? scale->dtype : scale->dtype == TARRY_U8 ? TARRY_F32 : TARRY_F64;
}

static tarry_error *quantise(tarry__eval *eval) {
    const grid *self = eval->node->data;
    operands all;
    tarry_error *error = fit(eval, &all);
    if (error)
        return error;
    const tarry_dtype dtype = arithmetic_dtype(eval), wide = tarry__compute_dtype(dtype);
    tarry_array *scale = decode(eval, all.scale, self->scale_type, dtype);
    tarry_array *zero = all.zero ? decode(eval, all.zero, self->type, wide) : NULL;
    tarry_array *steps =
        tarry_op_divide(eval->scope, tarry__compose_cast(eval->scope, all.x, dtype), scale);
    return give_in_shape(eval, encode(eval, tarry__eval_widen(eval, steps), zero));
}

static tarry_error *dequantise(tarry__eval *eval) {
    const grid *self = eval->node->data;
    tarry_scope *scope = eval->scope;
    operands all;
    tarry_error *error = fit(eval, &all);
    if (error)
        return error;
    tarry_array *scale = decode(eval, all.scale, self->scale_type, TARRY_F32);
    tarry_array *zero = all.zero ? decode(eval, all.zero, self->type, TARRY_F32) : NULL;
    tarry_array *steps = decode(eval, all.x, self->type, TARRY_F32);
    steps = zero ? tarry_op_subtract(scope, steps, zero) : steps;
    return give_in_shape(eval, tarry__compose_cast(scope, tarry_op_multiply(scope, steps, scale),
                                                   arithmetic_dtype(eval)));
}

static grid read_grid(tarry__lowering *self, const char *dtype_name) {
    grid made = {.axis = tarry__onnx_attribute_axis(self, 1),
                 .block_size = tarry__onnx_attribute_int(self, "block_size", 0),
                 .scale_type = tarry__lowering_type(self, 1),
                 .dtype = TARRY_NO_DTYPE,
                 .saturates = tarry__onnx_attribute_int(self, "saturate", 1)};
    if (made.block_size < 0)
        tarry__lowering_check(self, tarry__invalid("block_size is %" PRId64, made.block_size));
    const int64_t type = tarry__onnx_attribute_int(self, dtype_name, 0);
    if (type == TARRY__ONNX_FLOAT || type == TARRY__ONNX_DOUBLE || type == TARRY__ONNX_FLOAT16 ||
        type == TARRY__ONNX_BFLOAT16)
        made.dtype = tarry__onnx_element_dtype((int)type);
    else if (type != TARRY__ONNX_UNKNOWN)
        tarry__lowering_check(self,
                              tarry__invalid("%s is %" PRId64 ", no float type of 16 bits or more",
                                             dtype_name, type));
    return made;
}

static void lower_quantise(tarry__lowering *self) {
    grid made = read_grid(self, "precision");
    const int64_t named = tarry__onnx_attribute_int(self, "output_dtype", 0);
    made.type =
        self->node.inputs[2] ? tarry__lowering_type(self, 2) : tarry__lowering_output_type(self, 0);
    if (named && named != made.type)
        tarry__lowering_check(self, tarry__invalid("output_dtype is %" PRId64
                                                   ", but the zero point's type is %d",
                                                   named, made.type));
    tarry__lowering_add(
        self, (tarry__graph_node){.data = tarry__lowering_keep(self, &made, sizeof made)});
}

/* The floats of a large weight are made anew in each run, so that the model stays small. */
static void lower_dequantise(tarry__lowering *self) {
    grid made = read_grid(self, "output_dtype");
    made.type = tarry__lowering_type(self, 0);
    const tarry_array *weight = self->node.inputs[0]->weight;
    const bool is_kept = weight && weight->size <= MOST_KEPT_ELEMENTS;
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &made, sizeof made),
                                            .flags = is_kept ? 0 : TARRY__GRAPH_NODE_VARIES});
}

const tarry__onnx_op tarry__onnx_linear_ops[] = {
    {"DequantizeLinear", 10, "xx?", 1, "axis:int block_size:int output_dtype:int", lower_dequantise,
     .fn = dequantise},
    {"DynamicQuantizeLinear", 11, "x", 3, "", .table_op = "dynamic_quantize"},
    {"QuantizeLinear", 10, "xx?", 1,
     "axis:int block_size:int output_dtype:int precision:int saturate:int", lower_quantise,
     .fn = quantise},
    {0}};
