/* Values: their names, and what may be fed to them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "graph/graph.h"
#include "ndarray/core/array.h"

enum {
    MAX_VALUES = 1 << 28
};

tarry__value *tarry__graph_find(const tarry_graph *graph, const char *name) {
    const json_t *id = json_object_get(graph->ids, name);
    return id ? tarry__values(&graph->values)[json_integer_value(id)] : NULL;
}

static tarry_error *create_value(tarry_graph *graph, const char *name, bool is_hidden,
                                 tarry__value **out) {
    if (graph->values.count == MAX_VALUES)
        return tarry__errorf(TARRY_ERR_LIMIT, "'%s' is past the limit of %d values", name,
                             MAX_VALUES);
    size_t size = strlen(name) + 1;
    tarry__value *value = malloc(sizeof *value + size);
    tarry__value **place =
        value ? tarry__growable_extend(&graph->values, sizeof(tarry__value *), 1) : NULL;
    if (place) {
        *value = (tarry__value){.id = (uint32_t)graph->values.count - 1, .is_hidden = is_hidden};
        memcpy(value->name, name, size);
        if (is_hidden ||
            json_object_set_new_nocheck(graph->ids, name, json_integer(value->id)) == 0) {
            *out = *place = value;
            return NULL;
        }
        graph->values.count--;
    }
    free(value);
    return tarry__no_memory();
}

tarry_error *tarry__graph_mention(tarry_graph *graph, const char *name, tarry__value **out) {
    if (!name || !*name)
        return tarry__invalid("a name is %s", name ? "empty" : "NULL");
    *out = tarry__graph_find(graph, name);
    return *out ? NULL : create_value(graph, name, false, out);
}

tarry_error *tarry__graph_hide(tarry_graph *graph, const char *name, tarry__value **out) {
    return create_value(graph, name, true, out);
}

static size_t axis_count(const tarry__type *type) {
    return type->ndim == TARRY_ANY_NDIM ? 0 : type->ndim;
}

static tarry_error *check_type(const tarry__value *value, const tarry__type *type) {
    if (type->dtype != TARRY_NO_DTYPE && !tarry__is_dtype(type->dtype))
        return tarry__invalid("'%s': %d is not a dtype", value->name, (int)type->dtype);
    if (axis_count(type) > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "'%s' has %zu dimensions, more than the limit of %d",
                             value->name, type->ndim, TARRY_MAX_NDIM);
    if (axis_count(type) > 0 && !type->shape)
        return tarry__invalid("the shape of '%s' is NULL", value->name);
    for (size_t axis = 0; axis < axis_count(type); axis++) {
        if (type->shape[axis] < -1)
            return tarry__invalid("dimension %zu of '%s' is %" PRId64 ", which is below -1", axis,
                                  value->name, type->shape[axis]);
    }
    return NULL;
}

tarry_error *tarry__value_declare(tarry__value *value, const tarry__type *type) {
    tarry_error *error = check_type(value, type);
    if (error || value->type)
        return error;
    size_t ndim = axis_count(type);
    size_t size = sizeof *type + ndim * (sizeof(int64_t) + sizeof(char *));
    for (size_t axis = 0; type->labels && axis < ndim; axis++)
        size += type->labels[axis] ? strlen(type->labels[axis]) + 1 : 0;
    tarry__type *copy = malloc(size);
    if (!copy)
        return tarry__no_memory();

    int64_t *shape = (int64_t *)(copy + 1);
    const char **labels = (const char **)(shape + ndim);
    char *text = (char *)(labels + ndim);
    for (size_t axis = 0; axis < ndim; axis++) {
        shape[axis] = type->shape[axis];
        labels[axis] = type->labels && type->labels[axis] ? text : NULL;
        if (labels[axis])
            text = stpcpy(text, type->labels[axis]) + 1;
    }
    *copy = (tarry__type){type->dtype, type->ndim, shape, labels};
    value->type = copy;
    return NULL;
}

tarry__type tarry__type_of(const tarry_array *array) {
    return (tarry__type){array->dtype, array->ndim, array->shape, NULL};
}

tarry__type tarry__value_type(const tarry__value *value) {
    if (value->type)
        return *value->type;
    return value->weight ? tarry__type_of(value->weight)
                         : (tarry__type){.dtype = TARRY_NO_DTYPE, .ndim = TARRY_ANY_NDIM};
}

tarry_error *tarry__type_check(const tarry__type *type, const tarry_array *array,
                               const char *name) {
    bool has_dtype = type->dtype == TARRY_NO_DTYPE || type->dtype == array->dtype;
    bool has_shape = type->ndim == TARRY_ANY_NDIM || type->ndim == array->ndim;
    for (size_t axis = 0; has_shape && axis < axis_count(type); axis++)
        has_shape = type->shape[axis] == -1 || type->shape[axis] == array->shape[axis];
    if (has_dtype && has_shape)
        return NULL;
    tarry__type given = tarry__type_of(array);
    tarry_error *error =
        tarry__invalid("'%s' must be %s, but is %s", name, tarry__format_type(type).text,
                       tarry__format_type(&given).text);
    return has_dtype ? error : tarry__about(TARRY_ABOUT_DTYPE, error);
}

tarry__type_text tarry__format_type(const tarry__type *type) {
    tarry__type_text result;
    const size_t room = sizeof result.text - sizeof "...)";
    char *end = stpcpy(result.text,
                       type->dtype == TARRY_NO_DTYPE ? "any dtype" : tarry_dtype_name(type->dtype));
    if (type->ndim == TARRY_ANY_NDIM)
        return result;
    end = stpcpy(end, " (");
    for (size_t axis = 0; axis < type->ndim; axis++) {
        char number[24] = "?";
        if (type->shape[axis] >= 0)
            (void)snprintf(number, sizeof number, "%" PRId64, type->shape[axis]);
        const char *text = type->labels && type->labels[axis] ? type->labels[axis] : number;
        if ((size_t)(end - result.text) + strlen(text) + sizeof ", " > room) {
            end = stpcpy(end, "...");
            break;
        }
        end = stpcpy(stpcpy(end, text), axis + 1 < type->ndim ? ", " : axis == 0 ? "," : "");
    }
    stpcpy(end, ")");
    return result;
}
