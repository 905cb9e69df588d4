/* Finding and making a graph's values by name. The caller holds the graph's mutex, or has a graph
 * that nobody else has seen. */
#ifndef TARRY_GRAPH_CORE_NAMES_H
#define TARRY_GRAPH_CORE_NAMES_H

#include "graph/core/graph.h"

/* Gives NULL if the graph has never heard the name. */
tarry__graph_value *tarry__graph_find(const tarry_graph *graph, const char *name);

/* Finds the value, or makes one that is not defined yet. */
tarry_error *tarry__graph_mention(tarry_graph *graph, const char *name, tarry__graph_value **out);

/* Makes a value between the nodes that one foreign op becomes. Messages call it `name`. */
tarry_error *tarry__graph_hide(tarry_graph *graph, const char *name, tarry__graph_value **out);

#endif
