/* The copies and casts around a layer's kernel. */
#include "ndarray/ops/layers/work.h"

#include "ndarray/kernels/map/copy.h"

tarry_error *tarry__open_result(tarry__call *call, tarry_dtype dtype, tarry__view *work) {
    *work = call->outputs[0];
    return dtype == work->dtype ? NULL : tarry__call_temporary(call, call->outputs, dtype, work);
}

void tarry__close_result(const tarry__call *call, const tarry__view *work) {
    if (work->dtype != call->outputs->dtype)
        tarry__copy(call->team, call->outputs, work);
}

tarry_error *tarry__open_filtering(tarry__call *call, tarry__filtering *filtering,
                                   tarry__view *work, size_t first) {
    tarry__view dense[TARRY__LAYER_BIAS + 1] = {0};
    tarry_error *error = tarry__open_result(call, filtering->dtype, work);
    for (size_t i = first; i < call->input_count && !error; i++)
        if (tarry__is_given(&call->inputs[i]))
            error = tarry__call_dense(call, &call->inputs[i], filtering->dtype, &dense[i]);
    filtering->to = work->data;
    filtering->from = dense[TARRY__LAYER_X].data;
    filtering->weights = dense[TARRY__LAYER_WEIGHT].data;
    filtering->bias = dense[TARRY__LAYER_BIAS].data;
    return error;
}
