/* A family is a graph, and after it all the bodies within it. Each is there once, however many
 * nodes have it, so that it is written once. */
#ifndef TARRY_GRAPH_TEXT_FAMILY_H
#define TARRY_GRAPH_TEXT_FAMILY_H

#include "graph/core/graph.h"

typedef struct {
    tarry__growable graphs; /* of const tarry_graph * */
    json_t *numbers;        /* each graph's place in that list, by its address */
} tarry__graph_family;

/* Under the root's mutex. Gives false when out of memory. The caller frees it either way. */
bool tarry__graph_family_gather(tarry__graph_family *family, const tarry_graph *root);
void tarry__graph_family_free(tarry__graph_family *family);

static inline const tarry_graph *tarry__graph_family_member(const tarry__graph_family *family,
                                                            size_t number) {
    return ((const tarry_graph **)family->graphs.items)[number];
}

/* SIZE_MAX for a graph that is not there. */
size_t tarry__graph_family_number(const tarry__graph_family *family, const tarry_graph *graph);

#endif
