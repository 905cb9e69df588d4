/* The loop over time of an RNN, an LSTM or a GRU. */
#include "ndarray/ops/layers/recurrence.h"

#include <inttypes.h>

#include "ndarray/core/weights.h"
#include "ndarray/ops/layers/work.h"

static tarry__cell_kind cell_of(const tarry__call *call) {
    return (tarry__cell_kind)call->attrs[TARRY__RECURRENCE_CELL].integer;
}

/* The axes of the result, or of x, that an optional input has. */
static tarry_error *check_broadcast(const tarry__call *call, size_t index, const int64_t *shape,
                                    size_t ndim) {
    const tarry__view *input = &call->inputs[index];
    if (!tarry__is_given(input) || tarry__broadcasts_to(shape, ndim, input->shape, input->ndim))
        return NULL;
    return tarry__invalid("%s %s does not broadcast to shape %s", call->op->inputs[index].name,
                          TARRY__SHAPE(input), tarry__format_shape(shape, ndim).text);
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs, *weight = &call->inputs[TARRY__RECURRENCE_WEIGHT];
    const int64_t gates = tarry__cell_gates(cell_of(call));
    if (x->ndim < 2 || weight->ndim != 2 || weight->shape[0] != x->shape[x->ndim - 1] ||
        weight->shape[0] % gates != 0 || weight->shape[0] / gates != weight->shape[1])
        return tarry__invalid("x %s and weight %s are not (steps, ..., %" PRId64
                              " * units) and (%" PRId64 " * units, units)",
                              TARRY__SHAPE(x), TARRY__SHAPE(weight), gates, gates);
    tarry__layout_set(result, tarry__layer_dtype(call), x->shape, x->ndim);
    result->shape[x->ndim - 1] = weight->shape[1] * tarry__cell_states(cell_of(call));
    tarry_error *error = check_broadcast(call, TARRY__RECURRENCE_BIAS, weight->shape, 1);
    if (!error)
        error = check_broadcast(call, TARRY__RECURRENCE_STATE, result->shape + 1, x->ndim - 1);
    return error ? error : check_broadcast(call, TARRY__RECURRENCE_MASK, x->shape, x->ndim - 1);
}

/* A step of one row is as slow as one of several. */
static double work(const tarry__call *call) {
    return 4 * (double)tarry__view_size(call->inputs) *
           (double)call->inputs[TARRY__RECURRENCE_WEIGHT].shape[1];
}

/* Gives the data of an input that is dense in that shape, or NULL for none. */
static tarry_error *spread(tarry__call *call, const tarry__view *input, const int64_t *shape,
                           size_t ndim, tarry_dtype dtype, const void **data) {
    tarry__view dense = {0};
    const tarry__view like = {.shape = shape, .ndim = ndim};
    tarry_error *error =
        tarry__is_given(input) ? tarry__call_broadcast(call, input, &like, dtype, &dense) : NULL;
    *data = dense.data;
    return error;
}

static tarry_error *gather_inputs(tarry__call *call, tarry__recurrence *job) {
    static const double zero;
    const tarry__view *x = call->inputs, *state = &x[TARRY__RECURRENCE_STATE];
    const tarry__view zeros = {.data = (void *)&zero, .dtype = TARRY_F64};
    const size_t last = x->ndim - 1;
    const void *mask = NULL;
    tarry_error *error = spread(call, x, x->shape, x->ndim, job->dtype, &job->inputs);
    if (!error)
        error =
            spread(call, &x[TARRY__RECURRENCE_BIAS], x->shape + last, 1, job->dtype, &job->bias);
    if (!error)
        error = spread(call, tarry__is_given(state) ? state : &zeros, call->outputs->shape + 1,
                       last, job->dtype, &job->initial);
    if (!error)
        error = spread(call, &x[TARRY__RECURRENCE_MASK], x->shape, last, TARRY_BOOL, &mask);
    job->mask = mask;
    return error;
}

static tarry_error *run(tarry__call *call) {
    const tarry__view *x = call->inputs, *weight = &x[TARRY__RECURRENCE_WEIGHT];
    tarry__recurrence job = {
        .cell = cell_of(call),
        .dtype = tarry__compute_dtype(call->outputs->dtype),
        .steps = x->shape[0],
        .batch = tarry__shape_size(x->shape + 1, x->ndim - 2),
        .units = weight->shape[1],
        .is_reversed = call->attrs[TARRY__RECURRENCE_REVERSE].integer,
        .weights = {weight->data, weight->strides[0], weight->strides[1], weight->dtype}};
    tarry__view states;
    tarry_error *error = tarry__open_result(call, job.dtype, &states);
    if (!error)
        error = gather_inputs(call, &job);
    if (error)
        return error;
    tarry__weights weights;
    job.states = states.data;
    job.keeper = tarry__weights_open(&weights, call, TARRY__RECURRENCE_WEIGHT);
    const bool done = tarry__recur(call->team, &job);
    tarry__weights_close(&weights);
    if (!done)
        return tarry__no_memory();
    tarry__close_result(call, &states);
    return NULL;
}

TARRY__OP(recurrence, OTHER,
          "x: floats, weight: floats, /, bias: floats = none, state: floats = none, mask: mask = "
          "none, *, cell: tanh|relu|lstm|gru|gru_reset_first = tanh, reverse: bool = false",
          "The state of a recurrent layer after each step along the first axis. x holds the "
          "inputs' share of each gate, to which hidden @ weight.T + bias is added. An LSTM's gates "
          "are input, output, forget and cell, and its state is the hidden values and then the "
          "cells. A GRU's are update, reset and new, and its reset scales that sum, or with "
          "gru_reset_first the hidden values. The state starts as zeros by default, and stays "
          "where the mask, of shape (steps, ...), is false.") = {
    .infer = infer, .run = run, .work = work, .flags = TARRY__HEAVY};
