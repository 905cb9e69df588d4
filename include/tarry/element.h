/* Single elements, for a binding whose users index in loops. Reading or writing one that is ready
 * takes far less than an op on a view of it, and has the same outcome. */
#ifndef TARRY_ELEMENT_H
#define TARRY_ELEMENT_H

#include <tarry/op.h>

/* A copy of an element, which needs no release. It is never complex. */
typedef struct {
    tarry_dtype dtype;
    uint32_t flags; /* for the library. They are 0 in an element that the caller fills in. */
    uint64_t bits;  /* the element's are the low ones, and the others are 0 */
} tarry_element;

/* These two take an index for each axis, where a negative one counts from the end. They never wait,
 * and give false with nothing done unless all is simple: the arguments are valid, the array is real
 * and has memory, no work or mark is in the way, and no recorder follows it. Then use `index` and
 * other ops, which also tell what is wrong. Neither is part of any checkpoint.
 *
 * The value is stored as by `full`. */
TARRY_API bool tarry_element_try_read(tarry_array *array, const int64_t *position,
                                      tarry_element *out);
TARRY_API bool tarry_element_try_write(tarry_array *array, const int64_t *position,
                                       const tarry_value *value);

/* The element as a number of its own kind. NULL gives none. */
TARRY_API tarry_value tarry_element_value(const tarry_element *element);

/* Makes the 0-d array that `copy` would have made when the element was read. It never blocks. */
TARRY_API tarry_error *tarry_element_to_array(tarry_engine *engine, const tarry_element *element,
                                              tarry_array **out);

#endif
