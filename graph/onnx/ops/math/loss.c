/* Losses over classes. */
#include <string.h>

#include "graph/onnx/ops/evaluate.h"

enum {
    MEAN,
    SUM,
    NONE
};

typedef struct {
    int reduction;
    bool ignores;
    int64_t ignored; /* a target */
} loss;

static tarry_error *check_shapes(tarry_array *const *inputs) {
    const tarry_array *x = inputs[0], *targets = inputs[1], *weights = inputs[2];
    if (x->ndim < 2 || targets->ndim != x->ndim - 1 || targets->shape[0] != x->shape[0] ||
        memcmp(targets->shape + 1, x->shape + 2, (x->ndim - 2U) * sizeof(int64_t)) != 0)
        return tarry__invalid("the targets %s do not suit shape %s", TARRY__SHAPE(targets),
                              TARRY__SHAPE(x));
    if (weights && (weights->ndim != 1 || weights->size != x->shape[1]))
        return tarry__invalid("the weights %s do not suit shape %s", TARRY__SHAPE(weights),
                              TARRY__SHAPE(x));
    return NULL;
}

static tarry_array *total(tarry_scope *scope, tarry_array *x) {
    return tarry_op_sum(scope, x, NULL, 0, TARRY_NO_DTYPE, false);
}

/* `logs` are the logarithms of the classes' probabilities. */
static tarry_error *give_loss(tarry__eval *eval, tarry_array *logs) {
    static const int64_t classes = 1;
    const loss *how = eval->node->data;
    tarry_scope *scope = eval->scope;
    tarry_array *targets = tarry__compose_cast(scope, eval->inputs[1], TARRY_I64);
    tarry_array *counts =
        how->ignores ? tarry_op_not_equal(scope, targets, tarry__eval_index(eval, how->ignored))
                     : tarry_op_ones_like(scope, targets, TARRY_BOOL);
    targets = tarry_op_where(scope, counts, targets, tarry__eval_index(eval, 0));
    tarry_array *picked = tarry_op_take_along_axis(
        scope, logs, tarry_op_expand_dims(scope, targets, classes), classes);
    picked = tarry__eval_widen(eval, tarry_op_squeeze(scope, picked, &classes, 1));

    tarry_array *zero = tarry__eval_real(eval, 0, picked);
    tarry_array *weights = eval->inputs[2] ? tarry_op_take(scope, eval->inputs[2], targets, 0)
                                           : tarry__eval_real(eval, 1, picked);
    weights = tarry_op_where(scope, counts, tarry__eval_widen(eval, weights), zero);
    tarry_array *losses = tarry_op_multiply(
        scope, tarry_op_where(scope, counts, tarry_op_negative(scope, picked), zero), weights);
    if (how->reduction != NONE)
        losses = total(scope, losses);
    if (how->reduction == MEAN)
        losses = tarry_op_divide(scope, losses, total(scope, weights));
    return tarry__eval_give_alike(eval, losses);
}

static tarry_error *negative_log_likelihood(tarry__eval *eval) {
    tarry_error *error = check_shapes(eval->inputs);
    return error ? error : give_loss(eval, eval->inputs[0]);
}

static tarry_error *softmax_cross_entropy(tarry__eval *eval) {
    tarry_array *scores = eval->inputs[0];
    tarry_error *error = check_shapes(eval->inputs);
    if (error)
        return error;
    tarry_array *logs = tarry_op_log_softmax(eval->scope, tarry__eval_widen(eval, scores), 1);
    if (eval->wanted[1])
        eval->outputs[1] = tarry__compose_cast(eval->scope, logs, scores->dtype);
    return give_loss(eval, logs);
}

static void lower_loss(tarry__lowering *self) {
    loss how = {tarry__onnx_attribute_choice(self, "reduction", "mean|sum|none"),
                tarry__onnx_attribute(self, "ignore_index") != NULL,
                tarry__onnx_attribute_int(self, "ignore_index", 0)};
    tarry__lowering_add(self,
                        (tarry__graph_node){.data = tarry__lowering_keep(self, &how, sizeof how)});
}

#define LOSS "ignore_index:int reduction:string"

const tarry__onnx_op tarry__onnx_loss_ops[] = {
    {"NegativeLogLikelihoodLoss", 12, "xx?", 1, LOSS, lower_loss, .fn = negative_log_likelihood},
    {"SoftmaxCrossEntropyLoss", 12, "xx?", 2, LOSS, lower_loss, .fn = softmax_cross_entropy},
    {0}};
