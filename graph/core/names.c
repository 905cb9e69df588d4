/* A graph's table of names. */
#include "graph/core/names.h"

enum {
    MAX_VALUES = 1 << 28
};

tarry__graph_value *tarry__graph_find(const tarry_graph *graph, const char *name) {
    const json_t *id = json_object_get(graph->ids, name);
    return id ? tarry__graph_values(&graph->values)[json_integer_value(id)] : NULL;
}

static tarry_error *create_value(tarry_graph *graph, const char *name, bool is_hidden,
                                 tarry__graph_value **out) {
    if (graph->values.count == MAX_VALUES)
        return tarry__errorf(TARRY_ERR_LIMIT, "'%s' is past the limit of %d values", name,
                             MAX_VALUES);
    tarry__graph_value *value =
        tarry__graph_value_create(name, (uint32_t)graph->values.count, is_hidden);
    if (!value)
        return tarry__no_memory();
    if (tarry__graph_values_add(&graph->values, value)) {
        if (is_hidden ||
            json_object_set_new_nocheck(graph->ids, name, json_integer(value->id)) == 0) {
            *out = value;
            return NULL;
        }
        graph->values.count--;
    }
    tarry__graph_value_free(value);
    return tarry__no_memory();
}

tarry_error *tarry__graph_mention(tarry_graph *graph, const char *name, tarry__graph_value **out) {
    if (!name || !*name)
        return tarry__invalid("a name is %s", name ? "empty" : "NULL");
    *out = tarry__graph_find(graph, name);
    return *out ? NULL : create_value(graph, name, false, out);
}

tarry_error *tarry__graph_hide(tarry_graph *graph, const char *name, tarry__graph_value **out) {
    return create_value(graph, name, true, out);
}
