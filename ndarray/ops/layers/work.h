/* A layer's operands, as its kernel wants them: dense, and all in the dtype that it computes in. */
#ifndef TARRY_OPS_LAYERS_WORK_H
#define TARRY_OPS_LAYERS_WORK_H

#include "ndarray/kernels/conv/filtering.h"
#include "ndarray/ops/op.h"
#include "ndarray/ops/param.h"

/* The inputs of every layer that has them. */
enum {
    TARRY__LAYER_X,
    TARRY__LAYER_WEIGHT,
    TARRY__LAYER_BIAS
};

static inline tarry_dtype tarry__layer_dtype(const tarry__call *call) {
    return tarry__promoted_values(call->op, call->inputs, call->input_count);
}

/* For the rules' `work`. */
double tarry__filtering_work(const tarry__filtering *filtering);

/* Where to compute the result in that dtype. */
tarry_error *tarry__open_result(tarry__call *call, tarry_dtype dtype, tarry__view *work);

void tarry__close_result(const tarry__call *call, const tarry__view *work);

/* Opens the result, and points the filtering at it and at the inputs from the `first` on. */
tarry_error *tarry__open_filtering(tarry__call *call, tarry__filtering *filtering,
                                   tarry__view *work, size_t first);

#endif
