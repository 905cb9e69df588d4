/* Matrix products. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graph/onnx/ops/evaluate.h"

static bool is_whole(double number) {
    return number == trunc(number) && fabs(number) < 0x1p63;
}

static bool is_plain(const double *weights) {
    return weights[0] == 1 && weights[1] == 1;
}

/* A whole weight keeps integers exact. */
static tarry_array *weigh(tarry__eval *eval, tarry_array *x, double weight) {
    if (!x || weight == 1)
        return x;
    if (tarry__is_float(x) || !is_whole(weight))
        return tarry__eval_scale(eval, x, weight);
    tarry_array *whole = tarry_scope_scalar(eval->scope, weight, TARRY_I64);
    return tarry_op_multiply(eval->scope, x, tarry__compose_cast(eval->scope, whole, x->dtype));
}

/* Integers may wrap on the way to a result that fits, unless a fraction of them is taken. Floats
 * that are to be scaled need a wider range than their own. */
static tarry_dtype working_dtype(tarry_dtype dtype, const double *weights) {
    if (tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT)
        return dtype == TARRY_F16 || is_plain(weights) ? tarry__compute_dtype(dtype) : TARRY_F64;
    if (is_whole(weights[0]) && is_whole(weights[1]))
        return dtype;
    return tarry__dtype_size(dtype) < sizeof(int64_t) ? TARRY_I64 : TARRY_F64;
}

/* Rounds once, after alpha and C. */
static tarry_error *multiply_and_add(tarry__eval *eval) {
    const double *weights = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *a = eval->inputs[0], *b = eval->inputs[1], *c = eval->inputs[2];
    tarry_dtype dtype = tarry_dtype_promote(a->dtype, b->dtype);
    if (c)
        dtype = tarry_dtype_promote(dtype, c->dtype);
    tarry_dtype wide = working_dtype(dtype, weights);
    tarry_array *product = tarry_op_matmul(scope, tarry__compose_cast(scope, a, wide),
                                           tarry__compose_cast(scope, b, wide));
    tarry_array *sum = weigh(eval, product, weights[0]);
    if (c)
        sum =
            tarry_op_add(scope, sum, weigh(eval, tarry__compose_cast(scope, c, wide), weights[1]));
    return tarry__eval_give(eval, tarry__compose_cast(scope, sum, dtype));
}

static tarry_error *transpose_unless_vector(tarry__eval *eval) {
    tarry_array *x = eval->inputs[0];
    return tarry__eval_give(eval, x->ndim == 1 ? x : tarry_op_matrix_transpose(eval->scope, x));
}

static tarry__graph_value *factor(tarry__lowering *self, size_t input, const char *flag) {
    static const int64_t swapped[] = {1, 0};
    tarry__graph_value *matrix = self->node.inputs[input];
    if (!tarry__onnx_attribute_int(self, flag, 0))
        return matrix;
    if (input == 0 && self->node.opset >= 29)
        return tarry__lowering_compute(
            self, (tarry__graph_node){TARRY__INPUTS(matrix), .fn = transpose_unless_vector});
    return tarry__lowering_compute(
        self, (tarry__graph_node){TARRY__INPUTS(matrix), .op = tarry_table_find("permute_dims"),
                                  TARRY__ATTRS(tarry__list_value(swapped, 2))});
}

static void lower_gemm(tarry__lowering *self) {
    double weights[] = {tarry__onnx_attribute_float(self, "alpha", 1),
                        tarry__onnx_attribute_float(self, "beta", 1)};
    tarry__graph_value *a = factor(self, 0, "transA"), *b = factor(self, 1, "transB");
    tarry__graph_value *c = weights[1] == 0 ? NULL : self->node.inputs[2];
    if (!c)
        weights[1] = 1;
    if (is_plain(weights) && !c) {
        tarry__lowering_add(self, (tarry__graph_node){TARRY__INPUTS(a, b)});
    } else {
        tarry__lowering_add(
            self, (tarry__graph_node){TARRY__INPUTS(a, b, c), .fn = multiply_and_add,
                                      .data = tarry__lowering_keep(self, weights, sizeof weights)});
    }
}

static tarry_error *einsum(tarry__eval *eval) {
    return tarry__eval_give_alike(eval, tarry_op_einsum(eval->scope, eval->inputs,
                                                        eval->node->input_count, eval->node->data));
}

static void lower_einsum(tarry__lowering *self) {
    const ProtobufCBinaryData *given = &tarry__onnx_attribute(self, "equation")->s;
    char *equation = strndup(given->len > 0 ? (const char *)given->data : "", given->len);
    if (!equation)
        tarry__lowering_check(self, tarry__no_memory());
    else if (strlen(equation) != given->len)
        tarry__lowering_check(self, tarry__invalid("the equation has a NUL"));
    tarry__lowering_add(self, (tarry__graph_node){.data = equation});
}

/* `rows` are sorted by group, and those of each lie between two neighbouring bounds. */
static tarry_error *multiply_groups(tarry__eval *eval, tarry_array **rows, const int64_t *bounds) {
    tarry_scope *scope = eval->scope;
    tarry_array *weights = eval->inputs[1];
    tarry_array **parts =
        tarry__eval_scratch(eval, (size_t)weights->shape[0] * sizeof(tarry_array *));
    if (!parts)
        return tarry__no_memory();
    size_t count = 0;
    for (int64_t group = 0; group < weights->shape[0]; group++) {
        if (bounds[group] == bounds[group + 1])
            continue;
        tarry_array *matrix =
            tarry_op_index(scope, weights, (int64_t[]){TARRY_INDEX_INTEGER, group}, 2);
        parts[count++] = tarry_op_matmul(
            scope, tarry_op_slice(scope, *rows, 0, bounds[group], bounds[group + 1], 1),
            tarry__eval_setting(eval) ? tarry_op_matrix_transpose(scope, matrix) : matrix);
    }
    *rows = tarry_op_concat(scope, parts, count, 0);
    return NULL;
}

static tarry_error *check_groups(tarry_array *const *inputs, bool transposes) {
    const tarry_array *x = inputs[0], *weights = inputs[1], *groups = inputs[2], *bias = inputs[3];
    if (x->ndim != 2 || weights->ndim != 3 || groups->ndim != 2 ||
        x->shape[1] != weights->shape[1 + transposes] || groups->shape[0] != x->shape[0])
        return tarry__invalid(
            "the input %s, weights %s and group_indices %s do not suit each other", TARRY__SHAPE(x),
            TARRY__SHAPE(weights), TARRY__SHAPE(groups));
    if (bias && (bias->ndim != 2 || bias->shape[0] != weights->shape[0] ||
                 bias->shape[1] != weights->shape[2 - transposes]))
        return tarry__invalid("the bias %s does not suit the weights %s", TARRY__SHAPE(bias),
                              TARRY__SHAPE(weights));
    return NULL;
}

/* It waits to count the rows of each group, so that it reads only the weights that it needs, and
 * those once. The setting tells whether they are transposed. */
static tarry_error *grouped_product(tarry__eval *eval) {
    tarry_scope *scope = eval->scope;
    tarry_array *x = eval->inputs[0], *weights = eval->inputs[1], *groups = eval->inputs[2];
    bool transposes = tarry__eval_setting(eval);
    tarry_error *error = check_groups(eval->inputs, transposes);
    if (error)
        return error;
    int64_t shape[] = {groups->shape[0], groups->shape[1], weights->shape[2 - transposes]};
    if (groups->size == 0)
        return tarry__eval_give(eval, tarry_op_zeros(scope, shape, 3, x->dtype));
    tarry_array *flat = tarry_op_reshape(scope, groups, &groups->size, 1, TARRY_NONE);
    tarry_array *order = tarry_op_argsort(scope, flat, 0, false, true);
    tarry_array *firsts = tarry_op_searchsorted(
        scope, flat, tarry__eval_count(eval, weights->shape[0] + 1, 0), order, TARRY_NONE);
    const int64_t *bounds = NULL;
    size_t count = 0;
    if ((error = tarry__eval_integers(eval, firsts, "the list of groups", &bounds, &count)))
        return error;
    if (bounds[0] != 0 || bounds[count - 1] != groups->size)
        return tarry__invalid("an index is out of range for %" PRId64 " groups", weights->shape[0]);
    tarry_array *rows = tarry_op_take(
        scope, x, tarry_op_floor_divide(scope, order, tarry__eval_index(eval, shape[1])), 0);
    if ((error = multiply_groups(eval, &rows, bounds)))
        return error;
    rows = tarry_op_take(scope, rows, tarry_op_argsort(scope, order, 0, false, true), 0);
    if (eval->inputs[3])
        rows = tarry_op_add(scope, rows, tarry_op_take(scope, eval->inputs[3], flat, 0));
    return tarry__eval_give(eval, tarry_op_reshape(scope, rows, shape, 3, TARRY_NONE));
}

static void lower_grouped_product(tarry__lowering *self) {
    tarry__lowering_add_with(self, tarry__onnx_attribute_int(self, "transB", 0));
}

static tarry_error *determinant(tarry__eval *eval) {
    return tarry__eval_give_alike(
        eval, tarry_op_linalg_det(eval->scope, tarry__eval_widen(eval, eval->inputs[0])));
}

#define GEMM "alpha:float beta:float transA:int transB:int "

const tarry__onnx_op tarry__onnx_product_ops[] = {
    {"Det", 11, "x", 1, "", .fn = determinant},
    {"Einsum", 12, "x*", 1, "equation:string!", lower_einsum, .fn = einsum},
    {"Gemm", 1, "xx?", 1, GEMM "broadcast:int", lower_gemm, .table_op = "matmul"},
    {"Gemm", 7, "xx?", 1, GEMM, lower_gemm, .table_op = "matmul"},
    {"GroupedMatMul", 29, "xxx?", 1, "transB:int", lower_grouped_product, .fn = grouped_product},
    {"MatMul", 1, "xx", 1, "", .table_op = "matmul"},
    {0}};
