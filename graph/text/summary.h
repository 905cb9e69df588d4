/* A graph's summary: its inputs and outputs, the size of its weights, and a count of each op. */
#ifndef TARRY_GRAPH_TEXT_SUMMARY_H
#define TARRY_GRAPH_TEXT_SUMMARY_H

#include <stdio.h>

#include "graph/text/family.h"

/* Gives false when out of memory. */
bool tarry__graph_summarise(FILE *stream, const tarry__graph_family *family);

#endif
