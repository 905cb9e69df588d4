/* A node that runs its body on each item of some sequences, and gives sequences of the results. The
 * first input is a sequence. Any other is one of the same length, or a tensor for all rounds. */
#ifndef TARRY_GRAPH_CONTROL_MAP_H
#define TARRY_GRAPH_CONTROL_MAP_H

#include "graph/core/graph.h"

/* There is at least one input, and none is left out. See attach.h for `links` and for locks. */
tarry_error *tarry__graph_add_map(tarry_graph *graph, const tarry__graph_node *links,
                                  tarry_graph *body);

#endif
