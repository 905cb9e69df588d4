/* Finding and numbering the bodies within a graph. */
#include "graph/text/family.h"

#include <stdio.h>
#include <stdlib.h>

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

size_t tarry__graph_family_number(const tarry__graph_family *family, const tarry_graph *graph) {
    const json_t *number = json_object_get(family->numbers, address_of(graph).text);
    return number ? (size_t)json_integer_value(number) : SIZE_MAX;
}

static bool adopt(tarry__graph_family *family, const tarry_graph *graph) {
    if (!graph || tarry__graph_family_number(family, graph) != SIZE_MAX)
        return true;
    const tarry_graph **place = tarry__growable_extend(&family->graphs, sizeof(tarry_graph *), 1);
    if (!place)
        return false;
    *place = graph;
    return json_object_set_new_nocheck(family->numbers, address_of(graph).text,
                                       json_integer((json_int_t)family->graphs.count - 1)) == 0;
}

bool tarry__graph_family_gather(tarry__graph_family *family, const tarry_graph *root) {
    *family = (tarry__graph_family){.numbers = json_object()};
    bool done = family->numbers && adopt(family, root);
    for (size_t number = 0; done && number < family->graphs.count; number++) {
        const tarry_graph *graph = tarry__graph_family_member(family, number);
        for (size_t i = 0; done && i < graph->nodes.count * MAX_BODIES; i++)
            done =
                adopt(family, tarry__graph_node_at(graph, i / MAX_BODIES)->bodies[i % MAX_BODIES]);
    }
    return done;
}

void tarry__graph_family_free(tarry__graph_family *family) {
    free(family->graphs.items);
    json_decref(family->numbers);
}
