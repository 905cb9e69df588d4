/* Running a body, as part of the evaluation of its node. */
#ifndef TARRY_GRAPH_CONTROL_BODY_H
#define TARRY_GRAPH_CONTROL_BODY_H

#include "graph/core/graph.h"

/* A body that is ready to be run. Its lists are in the evaluation's scratch memory. */
typedef struct {
    tarry__graph_run *run;
    tarry_graph *graph;
    tarry__graph_plan *plan;
    tarry_array *const *captures;
    size_t input_count, output_count;
    tarry_array **inputs;  /* references for the next run, or NULL */
    tarry_array **outputs; /* references from the last run, or NULL; the caller may take them */
    const bool *wanted;    /* for each output */
    tarry_array **results; /* the wanted outputs alone */
} tarry__body;

/* Plans the node's body of that index. Whether it fails or not, tarry__body_close follows. */
tarry_error *tarry__body_open(tarry__body *body, tarry__eval *eval, size_t index,
                              const bool *wanted);

/* Takes the inputs and sets the wanted outputs. The caller has taken those of the last run. */
tarry_error *tarry__body_run(tarry__body *body);

void tarry__body_close(tarry__body *body);

/* Makes the reference one of the evaluation's outputs. It lasts until the evaluation ends. */
void tarry__eval_adopt(tarry__eval *eval, size_t index, tarry_array **reference);

#endif
