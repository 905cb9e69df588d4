/* If: a node that runs one of two bodies. */
#ifndef TARRY_GRAPH_CONTROL_BRANCH_H
#define TARRY_GRAPH_CONTROL_BRANCH_H

#include "graph/core/graph.h"

/* As in the public header; see attach.h for `links` and for locks. */
tarry_error *tarry__graph_add_if(tarry_graph *graph, const tarry__graph_node *links,
                                 tarry_graph *then_body, tarry_graph *else_body);

#endif
