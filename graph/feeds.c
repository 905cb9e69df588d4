/* From the caller's names and data to a plan's feeds. */
#include "graph/feeds.h"

#include <stdlib.h>

#include "graph/core/names.h"
#include "graph/node/handle.h"
#include "ndarray/ops/scope.h"

typedef struct {
    tarry__graph_value *value;
    tarry_array *array;
} fed_value;

tarry_error *tarry__graph_look_up(const tarry_graph *graph, const char *name, const char *use,
                                  tarry__graph_value **out) {
    if (!name)
        return tarry__invalid("a name to %s is NULL", use);
    *out = tarry__graph_find(graph, name);
    if (*out && (tarry__is_defined(*out) || (*out)->is_used))
        return NULL;
    return tarry__invalid("the graph has no value '%s' to %s", name, use);
}

/* A value that is not declared takes any kind, and its users check that. */
static tarry_error *check_kind(const tarry__graph_value *value, uint32_t kind) {
    if (kind != TARRY_GRAPH_TENSOR && kind != TARRY_GRAPH_SEQUENCE && kind != TARRY_GRAPH_ABSENT)
        return tarry__invalid("%u is no kind for the feed '%s'", (unsigned)kind, value->name);
    const bool fits = kind == TARRY_GRAPH_ABSENT ? value->kind & TARRY_GRAPH_OPTIONAL
                                                 : kind == (value->kind & TARRY_GRAPH_SEQUENCE);
    if (fits || (!value->type && !value->weight))
        return NULL;
    return tarry__invalid("'%s' must be %s, but is %s", value->name, tarry__kind_text(value->kind),
                          tarry__kind_text(kind));
}

static tarry_error *take_tensor(tarry__feeds *self, const tarry_engine *engine,
                                const tarry__type *type, const tarry_array *array,
                                const char *name) {
    if (!array)
        return tarry__invalid("the array for '%s' is NULL", name);
    if (tarry__array_engine(array) != engine)
        return tarry__engine_mismatch(tarry__array_engine(array), name, "the array");
    if (array->variable->device && !self->is_on_gpu)
        self->device = tarry_array_device(array);
    else if (!self->is_on_gpu && !tarry__array_is_number(array))
        self->device = TARRY_CPU;
    self->is_on_gpu |= array->variable->device != 0;
    self->is_recorded |= tarry_array_is_recorded(array);
    return tarry__type_check(type, array, name);
}

static tarry_error *take_feed(tarry__feeds *self, tarry_scope *scope, const tarry_graph_data *feed,
                              fed_value *out) {
    tarry_error *error = check_kind(out->value, feed->kind);
    if (error)
        return error;
    tarry__type type = tarry__graph_value_type(out->value);
    if (out->value->takes_any_shape || feed->kind == TARRY_GRAPH_SEQUENCE)
        type.ndim = TARRY_ANY_NDIM;
    if (feed->kind == TARRY_GRAPH_TENSOR)
        return take_tensor(self, scope->engine, &type, out->array = feed->array, feed->name);
    if (feed->kind == TARRY_GRAPH_ABSENT) {
        out->array = tarry__handle_absent(scope);
        return NULL;
    }
    if (feed->count > 0 && !feed->items)
        return tarry__invalid("the items of '%s' are NULL", feed->name);
    for (size_t i = 0; i < feed->count; i++) {
        if ((error = take_tensor(self, scope->engine, &type, feed->items[i], feed->name)))
            return tarry__error_wrap(error, "item %zu", i);
        type.dtype = feed->items[i]->dtype;
    }
    out->array = tarry__sequence_create(scope, feed->items, feed->count);
    return NULL;
}

static int by_id(const void *a, const void *b) {
    uint32_t first = ((const fed_value *)a)->value->id, second = ((const fed_value *)b)->value->id;
    return (first > second) - (first < second);
}

/* Sorts the list, which has room for all the inputs, and gives its new length. */
static size_t add_absent(fed_value *fed, size_t count, tarry_scope *scope,
                         const tarry__growable *inputs) {
    qsort(fed, count, sizeof *fed, by_id);
    size_t total = count;
    for (size_t i = 0; i < inputs->count; i++) {
        const fed_value input = {.value = tarry__graph_values(inputs)[i]};
        if (input.value->kind & TARRY_GRAPH_OPTIONAL &&
            !bsearch(&input, fed, count, sizeof *fed, by_id))
            fed[total++] = (fed_value){input.value, tarry__handle_absent(scope)};
    }
    if (total > count)
        qsort(fed, total, sizeof *fed, by_id);
    return total;
}

tarry_error *tarry__feeds_find(tarry__feeds *self, tarry_scope *scope, const tarry_graph *graph,
                               const tarry_graph_data *given, size_t count) {
    const tarry__growable *inputs = &graph->roles[TARRY_GRAPH_INPUTS];
    const size_t room = count + inputs->count + 1;
    const size_t size = room * (2 * sizeof(void *) + sizeof(fed_value));
    *self = (tarry__feeds){.values = calloc(1, size), .device = scope->device};
    if (!self->values)
        return tarry__no_memory();
    self->arrays = (tarry_array **)(self->values + room);
    fed_value *fed = (fed_value *)(self->arrays + room);
    for (size_t i = 0; i < count; i++) {
        tarry_error *error = tarry__graph_look_up(graph, given[i].name, "feed", &fed[i].value);
        if (error || (error = take_feed(self, scope, &given[i], &fed[i])))
            return error;
    }
    self->count = add_absent(fed, count, scope, inputs);
    for (size_t i = 0; i < self->count; i++) {
        self->values[i] = fed[i].value;
        self->arrays[i] = fed[i].array;
        if (i > 0 && fed[i].value == fed[i - 1].value)
            return tarry__invalid("'%s' is fed twice", fed[i].value->name);
    }
    return NULL;
}
