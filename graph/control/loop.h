/* Loop and Scan: nodes whose body runs in rounds, carries states from each to the next, and gives
 * items. */
#ifndef TARRY_GRAPH_CONTROL_LOOP_H
#define TARRY_GRAPH_CONTROL_LOOP_H

#include "graph/core/graph.h"

/* As in the public header; see attach.h for `links` and for locks. With `starts_true`, a condition
 * that is left out counts as true, so the body can end the loop. */
tarry_error *tarry__graph_add_loop(tarry_graph *graph, const tarry__graph_node *links,
                                   tarry_graph *body, bool starts_true);
tarry_error *tarry__graph_add_scan(tarry_graph *graph, const tarry__graph_node *links,
                                   tarry_graph *body, size_t sequence_count);

#endif
