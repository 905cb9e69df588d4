/* Moving between (batch, tokens, heads * features) and (batch, heads, tokens, features). */
#ifndef TARRY_GRAPH_ONNX_OPS_LAYERS_HEADS_H
#define TARRY_GRAPH_ONNX_OPS_LAYERS_HEADS_H

#include <inttypes.h>

#include "graph/onnx/ops/evaluate.h"
#include "ndarray/ops/scope.h"

/* Leaves an error in the scope if `x`, which is not NULL, has no such shape. */
static inline tarry_array *tarry__split_heads(tarry_scope *scope, tarry_array *x, int64_t heads,
                                              const char *what) {
    if (x->ndim != 3 || heads < 1 || x->shape[2] % heads != 0) {
        tarry__scope_check(scope, tarry__invalid("%s %s is not (batch, tokens, %" PRId64
                                                 " heads * features)",
                                                 what, TARRY__SHAPE(x), heads));
        return NULL;
    }
    const int64_t shape[] = {x->shape[0], x->shape[1], heads, x->shape[2] / heads};
    return tarry_op_permute_dims(scope, tarry_op_reshape(scope, x, shape, 4, TARRY_NONE),
                                 (int64_t[]){0, 2, 1, 3}, 4);
}

static inline tarry_array *tarry__join_heads(tarry_scope *scope, tarry_array *x) {
    if (!x)
        return NULL;
    const int64_t shape[] = {x->shape[0], x->shape[2], x->shape[1] * x->shape[3]};
    return tarry_op_reshape(scope, tarry_op_permute_dims(scope, x, (int64_t[]){0, 2, 1, 3}, 4),
                            shape, 3, TARRY_NONE);
}

/* Repeats each head of x, so that there are that many. */
static inline tarry_array *tarry__repeat_heads(tarry_scope *scope, tarry_array *x, int64_t heads) {
    if (!x || x->shape[1] == heads)
        return x;
    int64_t shape[] = {x->shape[0], x->shape[1], heads / x->shape[1], x->shape[2], x->shape[3]};
    tarry_array *spread = tarry_op_broadcast_to(scope, tarry_op_expand_dims(scope, x, 2), shape, 5);
    return tarry_op_reshape(scope, spread, (int64_t[]){shape[0], heads, shape[3], shape[4]}, 4,
                            TARRY_NONE);
}

#endif
