/* The settings of a recurrent node, and its steps out of plain ops, for the unusual ones that
 * `recurrence` does not have. */
#ifndef TARRY_GRAPH_ONNX_OPS_LAYERS_CELLS_H
#define TARRY_GRAPH_ONNX_OPS_LAYERS_CELLS_H

#include "graph/onnx/ops/evaluate.h"
#include "ndarray/kernels/layers/recurrence.h"

typedef struct {
    int function;
    double alpha, beta;
} tarry__activation;

typedef struct {
    tarry__cell_kind cell;
    bool is_usual; /* `recurrence` has these activations, with no clip and no coupled gates */
    bool couples_gates;
    double clip; /* or infinity */
    tarry__activation activations[3];
} tarry__onnx_cell;

/* Reads the attributes for each of the directions. A plain RNN is given as TARRY__CELL_TANH. */
void tarry__onnx_cells_read(tarry__lowering *self, tarry__cell_kind kind, tarry__onnx_cell *cells,
                            size_t count);

/* The arguments of `recurrence`, with a batch axis and a state, and an LSTM's peepholes or NULL. */
typedef struct {
    tarry_array *x, *weight, *bias, *state, *mask, *peepholes;
    bool is_reversed;
} tarry__onnx_sweep;

/* Gives what `recurrence` would. */
tarry_array *tarry__onnx_cell_run(tarry__eval *eval, const tarry__onnx_cell *cell,
                                  const tarry__onnx_sweep *sweep);

#endif
