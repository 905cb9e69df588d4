/* The copies and casts around a layer's kernel. */
#include "ndarray/ops/layers/work.h"

#include "ndarray/kernels/map/copy.h"

enum {
    /* A filter with one channel loads an element for each tap, and may take them one at a time. */
    LONE_TAP_WORK = 16
};

double tarry__filtering_work(const tarry__filtering *filtering) {
    if (filtering->groups == 0)
        return 0;
    const int64_t depth = filtering->channels / filtering->groups;
    double work = (double)filtering->batch * (double)filtering->filters *
                  (double)(depth == 1 ? LONE_TAP_WORK : depth);
    for (size_t i = 0; i < TARRY__WINDOW_AXES; i++)
        work *= (double)filtering->window.axes[i].output * (double)filtering->window.axes[i].taps;
    return work;
}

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
    if (work->data == call->outputs->data)
        filtering->epilogue = call->epilogue;
    filtering->from = dense[TARRY__LAYER_X].data;
    filtering->weights = dense[TARRY__LAYER_WEIGHT].data;
    filtering->bias = dense[TARRY__LAYER_BIAS].data;
    return error;
}
