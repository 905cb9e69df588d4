/* Python numbers as inputs of an op. In an elementwise op a number takes the dtype of the arrays,
 * as a value to store it takes that of its target, and elsewhere it has its own. */
#include "numbers.h"

#include <math.h>

#include "base/gil.h"
#include "base/values.h"

/* Whether a real number would become 0 or infinite in a dtype, though it is neither. */
static bool is_lost_in(double number, tarry_dtype dtype) {
    static const struct {
        double zero, infinity;
    } limits[] = {[TARRY_F16] = {0x1p-25, 65520},
                  [TARRY_BF16] = {0x1p-134, 0x1.ffp127},
                  [TARRY_F32] = {0x1p-150, 0x1.ffffffp127}};
    const double size = fabs(number);
    return size != 0 && isfinite(size) &&
           (size <= limits[dtype].zero || size >= limits[dtype].infinity);
}

/* The narrow float that would lose a part of a number beside arrays of `like`, if there is one. */
static tarry_dtype find_losing_dtype(const tarry_value *value, tarry_dtype like) {
    if (like < TARRY_F16 || like == TARRY_F64 || like == TARRY_C128)
        return TARRY_NO_DTYPE;
    const bool is_complex = value->kind == TARRY_VALUE_COMPLEX;
    const tarry_dtype part = is_complex || like == TARRY_C64 ? TARRY_F32 : like;
    const double real = is_complex || value->kind == TARRY_VALUE_FLOAT ? value->real
                        : value->kind == TARRY_VALUE_UINT              ? 0x1p63
                                                                       : (double)value->integer;
    return is_lost_in(real, part) || is_lost_in(imaginary_part(value), part) ? part
                                                                             : TARRY_NO_DTYPE;
}

static bool holds_values(const op_inputs *self, size_t index) {
    return tarry_table_role(self->op, index, self->count) == TARRY_ROLE_VALUES;
}

static bool is_mask(const op_inputs *self, size_t index) {
    return tarry_table_role(self->op, index, self->count) == TARRY_ROLE_MASK;
}

static bool has_uint64(const op_inputs *self) {
    for (size_t i = 0; i < self->count; i++) {
        int overflow = 0;
        if (is_mask(self, i))
            continue;
        if (PyLong_Check(self->objects[i]))
            PyLong_AsLongLongAndOverflow(self->objects[i], &overflow);
        if (overflow > 0 || (self->arrays[i] && tarry_array_dtype(self->arrays[i]) == TARRY_U64))
            return true;
    }
    return false;
}

/* Whether a map would rather have a number as float64 than lose it. */
static bool widens(const op_inputs *self, size_t index) {
    return (self->op->flags & (TARRY_OP_ELEMENTWISE | TARRY_OP_PICKS)) == TARRY_OP_ELEMENTWISE &&
           tarry_table_dtypes(self->op, index, self->count) >> TARRY_F64 & 1;
}

/* Numbers that are values take the dtype `like`, unless that is bool. */
static bool convert_as(op_inputs *self, tarry_scope *scope, tarry_dtype like) {
    for (size_t i = 0; i < self->count; i++) {
        tarry_value value;
        if (!is_number(self->objects[i]))
            continue;
        tarry_dtype dtype = holds_values(self, i) ? like : TARRY_BOOL;
        if (!read_number(self->objects[i], dtype >= TARRY_F16, &value))
            return false;
        /* An int64 would turn the uint64 beside it into float64. */
        if (dtype == TARRY_BOOL && value.kind == TARRY_VALUE_INT && value.integer >= 0 &&
            has_uint64(self))
            dtype = TARRY_U64;
        const tarry_dtype losing = find_losing_dtype(&value, dtype);
        if (losing != TARRY_NO_DTYPE && widens(self, i)) {
            self->rounding = losing;
            dtype = TARRY_F64;
        }
        MAY_BLOCK(self->arrays[i] = tarry_scope_value(scope, &value, dtype));
        if (!self->arrays[i])
            return false;
    }
    return true;
}

bool convert_numbers(op_inputs *self, tarry_scope *scope) {
    if (!(self->op->flags & TARRY_OP_ELEMENTWISE)) {
        bool stores = self->arrays[0] && self->op->flags & TARRY_OP_UPDATES;
        return convert_as(self, scope, stores ? tarry_array_dtype(self->arrays[0]) : TARRY_BOOL);
    }
    tarry_dtype like = TARRY_BOOL;
    for (size_t i = 0; i < self->count; i++) {
        if (self->arrays[i] && holds_values(self, i))
            like = tarry_dtype_promote(like, tarry_array_dtype(self->arrays[i]));
    }
    if (convert_as(self, scope, like))
        return true;
    /* As in NumPy, some take an integer that the array's dtype cannot hold. */
    if (PyErr_Occurred() || !(self->op->flags & TARRY_OP_BY_VALUE))
        return false;
    tarry_error_release(tarry_scope_reset(scope));
    for (size_t i = 0; i < self->count; i++)
        self->arrays[i] = is_number(self->objects[i]) ? NULL : self->arrays[i];
    return convert_as(self, scope, TARRY_BOOL);
}
