/* The public call that gives a graph as text, and what its styles share. */
#include "graph/format.h"

#include <stdlib.h>

#include "engine/base/text.h"

enum {
    MAX_BODIES = 2
};

typedef struct {
    char text[sizeof "0x" + 2 * sizeof(void *)];
} address;

static address address_of(const tarry_graph *graph) {
    address result;
    (void)snprintf(result.text, sizeof result.text, "%p", (const void *)graph);
    return result;
}

size_t tarry__family_number(const tarry__family *family, const tarry_graph *graph) {
    const json_t *number = json_object_get(family->numbers, address_of(graph).text);
    return number ? (size_t)json_integer_value(number) : SIZE_MAX;
}

static bool adopt(tarry__family *family, const tarry_graph *graph) {
    if (!graph || tarry__family_number(family, graph) != SIZE_MAX)
        return true;
    const tarry_graph **place = tarry__growable_extend(&family->graphs, sizeof(tarry_graph *), 1);
    if (!place)
        return false;
    *place = graph;
    return json_object_set_new_nocheck(family->numbers, address_of(graph).text,
                                       json_integer((json_int_t)family->graphs.count - 1)) == 0;
}

static bool gather(tarry__family *family, const tarry_graph *root) {
    bool done = (family->numbers = json_object()) && adopt(family, root);
    for (size_t number = 0; done && number < family->graphs.count; number++) {
        const tarry_graph *graph = tarry__family_member(family, number);
        for (size_t i = 0; done && i < graph->nodes.count * MAX_BODIES; i++)
            done = adopt(family, tarry__node_at(graph, i / MAX_BODIES)->bodies[i % MAX_BODIES]);
    }
    return done;
}

size_t tarry__printable_length(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    size_t length = tarry__character_length(at);
    bool is_control = at[0] < ' ' || at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0);
    bool is_barred_in_xml = length == 3 && at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe;
    return is_control || is_barred_in_xml ? 0 : length;
}

tarry_error *tarry_graph_to_text(tarry_graph *graph, tarry_graph_style style, char **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = NULL;
    if (style != TARRY_GRAPH_SUMMARY && style != TARRY_GRAPH_DOT)
        return tarry__invalid("%s: %d is not a style", __func__, (int)style);
    tarry_error *error = tarry__graph_lock(graph, false, __func__);
    if (error)
        return error;
    tarry__family family = {0};
    size_t size = 0;
    FILE *stream = gather(&family, graph) ? open_memstream(out, &size) : NULL;
    bool done =
        stream && (style == TARRY_GRAPH_DOT ? tarry__draw : tarry__summarise)(stream, &family);
    pthread_mutex_unlock(&graph->mutex);
    free(family.graphs.items);
    json_decref(family.numbers);
    if (stream && (error = tarry__text_close(stream, out)))
        return error;
    if (done)
        return NULL;
    free(*out);
    *out = NULL;
    return tarry__no_memory();
}
