/* Checking, copying and spelling types. */
#include "graph/node/type.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/core/array.h"

static size_t axis_count(const tarry__type *type) {
    return type->ndim == TARRY_ANY_NDIM ? 0 : type->ndim;
}

tarry_error *tarry__type_validate(const tarry__type *type, const char *name) {
    if (type->dtype != TARRY_NO_DTYPE && !tarry__is_dtype(type->dtype))
        return tarry__invalid("'%s': %d is not a dtype", name, (int)type->dtype);
    if (axis_count(type) > TARRY_MAX_NDIM)
        return tarry__errorf(TARRY_ERR_LIMIT, "'%s' has %zu dimensions, more than the limit of %d",
                             name, type->ndim, TARRY_MAX_NDIM);
    if (axis_count(type) > 0 && !type->shape)
        return tarry__invalid("the shape of '%s' is NULL", name);
    for (size_t axis = 0; axis < axis_count(type); axis++) {
        if (type->shape[axis] < -1)
            return tarry__invalid("dimension %zu of '%s' is %" PRId64 ", which is below -1", axis,
                                  name, type->shape[axis]);
    }
    return NULL;
}

tarry__type *tarry__type_copy(const tarry__type *type) {
    size_t ndim = axis_count(type);
    size_t size = sizeof *type + ndim * (sizeof(int64_t) + sizeof(char *));
    for (size_t axis = 0; type->labels && axis < ndim; axis++)
        size += type->labels[axis] ? strlen(type->labels[axis]) + 1 : 0;
    tarry__type *copy = malloc(size);
    if (!copy)
        return NULL;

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
    return copy;
}

tarry__type tarry__type_of(const tarry_array *array) {
    return (tarry__type){array->dtype, array->ndim, array->shape, NULL};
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
