/* Getting a graph's plan: from its cache, or else through all the stages. */
#ifndef TARRY_GRAPH_CORE_PLANNER_H
#define TARRY_GRAPH_CORE_PLANNER_H

#include "graph/core/graph.h"

/* Gives a reference to the plan for the key. The caller does not hold the graph's mutex. */
tarry_error *tarry__graph_plan_get(tarry_graph *graph, const tarry__graph_plan_key *key,
                                   tarry__graph_run *run, tarry__graph_plan **out);

#endif
