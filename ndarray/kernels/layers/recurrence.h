/* The steps of a recurrent layer, whose inputs have already been multiplied by their weights. */
#ifndef TARRY_KERNELS_LAYERS_RECURRENCE_H
#define TARRY_KERNELS_LAYERS_RECURRENCE_H

#include "ndarray/kernels/base/keeper.h"
#include "ndarray/kernels/map/tiling.h"

typedef enum {
    TARRY__CELL_TANH,
    TARRY__CELL_RELU,
    TARRY__CELL_LSTM,
    TARRY__CELL_GRU,
    TARRY__CELL_GRU_RESET_FIRST
} tarry__cell_kind;

static inline int64_t tarry__cell_gates(tarry__cell_kind cell) {
    return cell < TARRY__CELL_LSTM ? 1 : cell == TARRY__CELL_LSTM ? 4 : 3;
}

/* How many values a unit has in the state. */
static inline int64_t tarry__cell_states(tarry__cell_kind cell) {
    return cell == TARRY__CELL_LSTM ? 2 : 1;
}

/* No count is 0. All but the weights are dense, and of the dtype. */
typedef struct {
    tarry__cell_kind cell;
    tarry_dtype dtype; /* float32 or float64 */
    int64_t steps, batch, units;
    bool is_reversed;
    void *states;                /* after each step */
    const void *initial;         /* the state before the first */
    const void *inputs;          /* to the gates, for each step */
    const void *bias;            /* or NULL */
    const bool *mask;            /* or NULL: for each step, which of the batch take it */
    tarry__patch weights;        /* a row for each unit of each gate */
    const tarry__keeper *keeper; /* for them, or NULL */
} tarry__recurrence;

/* Gives false when out of memory. */
bool tarry__recur(const tarry__team *team, const tarry__recurrence *job);

#endif
