/* A graph in Graphviz's DOT. Each op is a box, and each body a cluster that its node points to. */
#ifndef TARRY_GRAPH_TEXT_DRAWING_H
#define TARRY_GRAPH_TEXT_DRAWING_H

#include <stdio.h>

#include "graph/text/family.h"

/* Gives false when out of memory. */
bool tarry__graph_draw(FILE *stream, const tarry__graph_family *family);

#endif
