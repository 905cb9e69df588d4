/* Attribute values: making them for the typed wrappers, and checking a caller's against the table.
 */
#ifndef TARRY_OPS_ATTRS_H
#define TARRY_OPS_ATTRS_H

#include <string.h>

#include "ndarray/ops/op.h"

/* Fills `values`, one for each of the op's attributes, in the form that tarry__call promises. A
 * list may point into `given` or into the table. */
tarry_error *tarry__attrs_resolve(tarry_value *values, const tarry_op *op, const tarry_value *given,
                                  size_t given_count);

/* Stores a number as one element of that dtype, rounding as a cast does. An integer that does not
 * fit is a TARRY_ERR_LIMIT, and a complex number fits only a complex dtype or bool. */
tarry_error *tarry__store_value(void *element, tarry_dtype dtype, const tarry_value *value);

static inline tarry_value tarry__bool_value(bool flag) {
    return (tarry_value){.kind = TARRY_VALUE_BOOL, .integer = flag};
}

static inline tarry_value tarry__int_value(int64_t integer) {
    return (tarry_value){.kind = TARRY_VALUE_INT, .integer = integer};
}

static inline tarry_value tarry__float_value(double real) {
    return (tarry_value){.kind = TARRY_VALUE_FLOAT, .real = real};
}

static inline tarry_value tarry__complex_value(double real, double imaginary) {
    tarry_value value = {.kind = TARRY_VALUE_COMPLEX, .real = real};
    memcpy(&value.integer, &imaginary, sizeof imaginary);
    return value;
}

/* Of any kind of number. */
static inline double tarry__imaginary_part(const tarry_value *number) {
    double imaginary = 0;
    if (number->kind == TARRY_VALUE_COMPLEX)
        memcpy(&imaginary, &number->integer, sizeof imaginary);
    return imaginary;
}

/* A count that does not fit stays too large, and is refused with the others. */
static inline tarry_value tarry__list_value(const int64_t *list, size_t count) {
    return (tarry_value){.kind = TARRY_VALUE_LIST,
                         .count = count < UINT32_MAX ? (uint32_t)count : UINT32_MAX,
                         .list = list};
}

static inline tarry_value tarry__generator_value(tarry_generator *generator) {
    return (tarry_value){.kind = generator ? TARRY_VALUE_GENERATOR : TARRY_VALUE_NONE,
                         .generator = generator};
}

static inline tarry_value tarry__unless(bool absent, tarry_value value) {
    return absent ? (tarry_value){0} : value;
}

#endif
