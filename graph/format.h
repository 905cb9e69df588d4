/* Graphs as text. */
#ifndef TARRY_GRAPH_FORMAT_H
#define TARRY_GRAPH_FORMAT_H

#include <stdio.h>

#include "graph/graph.h"

/* A graph, and after it all the bodies within it. Each is there once, however many nodes have it.
 */
typedef struct {
    tarry__growable graphs; /* of const tarry_graph * */
    json_t *numbers;        /* each graph's place in that list, by its address */
} tarry__family;

static inline const tarry_graph *tarry__family_member(const tarry__family *family, size_t number) {
    return ((const tarry_graph **)family->graphs.items)[number];
}

static inline const tarry__graph_node *tarry__node_at(const tarry_graph *graph, size_t index) {
    return ((tarry__graph_node **)graph->nodes.items)[index];
}

/* SIZE_MAX for a graph that is not there. */
size_t tarry__family_number(const tarry__family *family, const tarry_graph *graph);

/* The length of the character that starts here, or 0 if this byte has to be written as a number: it
 * starts a control character, or is not UTF-8. */
size_t tarry__printable_length(const char *text);

/* These write the family in one style each, and give false when out of memory. */
bool tarry__summarise(FILE *stream, const tarry__family *family);
bool tarry__draw(FILE *stream, const tarry__family *family);

#endif
