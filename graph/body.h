/* Bodies: attaching them to a node, and running them from its turn. */
#ifndef TARRY_GRAPH_BODY_H
#define TARRY_GRAPH_BODY_H

#include "graph/run.h"

/* A node with the inputs and outputs of `links`, and its kind if it has one. */
static inline tarry__graph_node tarry__control_node(const tarry__graph_node *links,
                                                    const char *kind, tarry__node_fn fn) {
    return (tarry__graph_node){.kind = links->kind ? links->kind : kind,
                               .inputs = links->inputs,
                               .input_count = links->input_count,
                               .outputs = links->outputs,
                               .output_count = links->output_count,
                               .fn = fn};
}

/* Those of its feeds that are not captures. */
static inline size_t tarry__body_input_count(const tarry_graph *body) {
    return body->roles[TARRY_GRAPH_INPUTS].count;
}

/* Seals the node's bodies, each of which must have that many inputs and outputs. Then it adds the
 * node, with what they capture as further inputs. The caller holds no mutex. */
tarry_error *tarry__graph_add_control(tarry_graph *graph, const tarry__graph_node *node,
                                      size_t body_count, size_t input_count, size_t output_count);

/* A body that is ready to be run. Its lists are in the turn's scratch memory. */
typedef struct {
    tarry__run *run;
    tarry_graph *graph;
    tarry__plan *plan;
    tarry_array *const *captures;
    size_t input_count, output_count;
    tarry_array **inputs;  /* references for the next run, or NULL */
    tarry_array **outputs; /* references from the last run, or NULL; the caller may take them */
    const bool *wanted;    /* for each output */
    tarry_array **results; /* the wanted outputs alone */
} tarry__body;

/* Plans the turn's body of that index. Whether it fails or not, tarry__body_close follows. */
tarry_error *tarry__body_open(tarry__body *body, tarry__turn *turn, size_t index,
                              const bool *wanted);

/* Takes the inputs and sets the wanted outputs. The caller has taken those of the last run. */
tarry_error *tarry__body_run(tarry__body *body);

void tarry__body_close(tarry__body *body);

/* Makes the reference one of the turn's outputs. It lasts until the turn ends. */
void tarry__turn_adopt(tarry__turn *turn, size_t index, tarry_array **reference);

#endif
