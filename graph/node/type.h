/* A type is what an array has to be in order to stand for a value: a dtype and a shape, either of
 * which may be open. */
#ifndef TARRY_GRAPH_NODE_TYPE_H
#define TARRY_GRAPH_NODE_TYPE_H

#include <tarry/graph.h>

typedef struct {
    tarry_dtype dtype; /* or TARRY_NO_DTYPE */
    size_t ndim;       /* or TARRY_ANY_NDIM */
    const int64_t *shape;
    const char *const *labels; /* NULL, or for each dimension NULL or a name such as "batch" */
} tarry__type;

/* Borrows from the array. */
tarry__type tarry__type_of(const tarry_array *array);

/* Fails for a type that no array could have. `name` is that of the value. */
tarry_error *tarry__type_validate(const tarry__type *type, const char *name);

/* A copy in one block, which the caller frees. NULL when out of memory. */
tarry__type *tarry__type_copy(const tarry__type *type);

/* Fails unless the array suits the type. `name` is that of the value. */
tarry_error *tarry__type_check(const tarry__type *type, const tarry_array *array, const char *name);

/* A type for messages, such as "float32 (batch, 3, ?)". A very long one is cut short. */
typedef struct {
    char text[200];
} tarry__type_text;
tarry__type_text tarry__format_type(const tarry__type *type);

#endif
