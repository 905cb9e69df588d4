/* The feeds of a run: checking them against their values, and putting them in the order of a plan.
 */
#ifndef TARRY_GRAPH_FEEDS_H
#define TARRY_GRAPH_FEEDS_H

#include "graph/core/graph.h"

/* The lists are in one block that starts with `values`, which the caller frees. */
typedef struct {
    tarry__graph_value **values; /* sorted, so that their order does not call for another plan */
    tarry_array **arrays;        /* borrowed from the caller, or handles that the scope owns */
    size_t count;
    tarry_device device;         /* as for an op: theirs, or the scope's if they are only numbers */
    bool is_on_gpu, is_recorded; /* any of them */
} tarry__feeds;

/* Under the graph's mutex: the value that a run means by a name, or an error. `use` is a verb. */
tarry_error *tarry__graph_look_up(const tarry_graph *graph, const char *name, const char *use,
                                  tarry__graph_value **out);

/* Under the graph's mutex. It adds the optional inputs that are not fed, and may leave an error in
 * the scope. */
tarry_error *tarry__feeds_find(tarry__feeds *self, tarry_scope *scope, const tarry_graph *graph,
                               const tarry_graph_data *given, size_t count);

#endif
