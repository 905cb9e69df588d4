/* A value's life and its type. */
#include "graph/node/value.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/error.h"

tarry__graph_value *tarry__graph_value_create(const char *name, uint32_t id, bool is_hidden) {
    const size_t size = strlen(name) + 1;
    tarry__graph_value *value = malloc(sizeof *value + size);
    if (value) {
        *value = (tarry__graph_value){.id = id, .is_hidden = is_hidden};
        memcpy(value->name, name, size);
    }
    return value;
}

void tarry__graph_value_free(tarry__graph_value *value) {
    tarry_array_release(value->weight);
    free((void *)value->type);
    free(value);
}

tarry_error *tarry__graph_value_declare(tarry__graph_value *value, const tarry__type *type) {
    tarry_error *error = tarry__type_validate(type, value->name);
    if (error || value->type)
        return error;
    value->type = tarry__type_copy(type);
    return value->type ? NULL : tarry__no_memory();
}

tarry__type tarry__graph_value_type(const tarry__graph_value *value) {
    if (value->type)
        return *value->type;
    return value->weight ? tarry__type_of(value->weight)
                         : (tarry__type){.dtype = TARRY_NO_DTYPE, .ndim = TARRY_ANY_NDIM};
}
