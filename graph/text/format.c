/* The public call that gives a graph as text. */
#include <stdlib.h>

#include "engine/base/text.h"
#include "graph/text/drawing.h"
#include "graph/text/summary.h"

tarry_error *tarry_graph_to_text(tarry_graph *graph, tarry_graph_style style, char **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    if (style != TARRY_GRAPH_SUMMARY && style != TARRY_GRAPH_DOT)
        return tarry__invalid("%s: %d is not a style", __func__, (int)style);
    tarry_error *error = tarry__graph_lock(graph, false, __func__);
    if (error)
        return error;
    tarry__graph_family family;
    size_t size = 0;
    FILE *stream = tarry__graph_family_gather(&family, graph) ? open_memstream(out, &size) : NULL;
    bool done = stream && (style == TARRY_GRAPH_DOT ? tarry__graph_draw
                                                    : tarry__graph_summarise)(stream, &family);
    tarry__mutex_unlock(&graph->mutex);
    tarry__graph_family_free(&family);
    if (stream && (error = tarry__text_close(stream, out)))
        return error;
    if (done)
        return NULL;
    free(*out);
    *out = NULL;
    return tarry__no_memory();
}
