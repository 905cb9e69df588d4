/* Matrix products. */
#include <math.h>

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

static tarry__graph_value *factor(tarry__lowering *self, size_t input, const char *flag) {
    static const int64_t swapped[] = {1, 0};
    tarry__graph_value *matrix = self->node.inputs[input];
    if (!tarry__onnx_attribute_int(self, flag, 0))
        return matrix;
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

#define GEMM "alpha:float beta:float transA:int transB:int "

const tarry__onnx_op tarry__onnx_product_ops[] = {
    {"Gemm", 1, "xx?", 1, GEMM "broadcast:int", lower_gemm, .table_op = "matmul"},
    {"Gemm", 7, "xx?", 1, GEMM, lower_gemm, .table_op = "matmul"},
    {"MatMul", 1, "xx", 1, "", .table_op = "matmul"},
    {0}};
