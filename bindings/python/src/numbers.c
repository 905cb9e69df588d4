/* Python numbers as inputs of an op. In an elementwise op a number takes the dtype of the arrays,
 * as a value to store it takes that of its target, and elsewhere it has its own. */
#include "numbers.h"

#include <math.h>
#include <string.h>

#include "base/gil.h"
#include "base/values.h"

/* As in NumPy, these take an integer that the array's dtype cannot hold. */
#define TAKE_ANY_INTEGER " equal not_equal less less_equal greater greater_equal divide "

/* These pick among the floats of the dtype, so a number may as well be rounded first. */
#define PICK_FLOATS " where maximum minimum clip copysign nextafter "

/* These store their last input in their first. */
#define STORE " scatter scatter_add put_along_axis masked_scatter "

static bool is_among(const tarry_op *op, const char *names) {
    size_t length = strlen(op->name);
    for (const char *found = names; (found = strstr(found, op->name)); found++) {
        if (found[-1] == ' ' && found[length] == ' ')
            return true;
    }
    return false;
}

/* Whether a number would become 0 or infinite in a dtype, though it is neither. */
static bool is_lost_in(const tarry_value *value, tarry_dtype dtype) {
    static const struct {
        double zero, infinity;
    } limits[] = {[TARRY_F16] = {0x1p-25, 65520},
                  [TARRY_BF16] = {0x1p-134, 0x1.ffp127},
                  [TARRY_F32] = {0x1p-150, 0x1.ffffffp127}};
    if (dtype < TARRY_F16 || dtype > TARRY_F32)
        return false;
    double size = fabs(value->kind == TARRY_VALUE_FLOAT  ? value->real
                       : value->kind == TARRY_VALUE_UINT ? 0x1p63
                                                         : (double)value->integer);
    return size != 0 && isfinite(size) &&
           (size <= limits[dtype].zero || size >= limits[dtype].infinity);
}

/* The condition of `where` has no say in any dtype. */
static size_t count_conditions(const tarry_op *op) {
    return strcmp(op->name, "where") == 0;
}

static bool has_uint64(const op_inputs *self) {
    for (size_t i = count_conditions(self->op); i < self->count; i++) {
        int overflow = 0;
        if (PyLong_Check(self->objects[i]))
            PyLong_AsLongLongAndOverflow(self->objects[i], &overflow);
        if (overflow > 0 || (self->arrays[i] && tarry_array_dtype(self->arrays[i]) == TARRY_U64))
            return true;
    }
    return false;
}

/* Numbers from the input `first` on take the dtype `like`, unless that is bool. */
static bool convert_as(op_inputs *self, tarry_scope *scope, size_t first, tarry_dtype like) {
    for (size_t i = 0; i < self->count; i++) {
        tarry_dtype dtype = i < first ? TARRY_BOOL : like;
        tarry_value value;
        if (!is_number(self->objects[i]))
            continue;
        if (!read_number(self->objects[i], dtype >= TARRY_F16, &value))
            return false;
        /* An int64 would turn the uint64 beside it into float64. */
        if (dtype == TARRY_BOOL && value.kind == TARRY_VALUE_INT && value.integer >= 0 &&
            has_uint64(self))
            dtype = TARRY_U64;
        if (is_lost_in(&value, dtype) && (self->op->flags & TARRY_OP_ELEMENTWISE) &&
            !is_among(self->op, PICK_FLOATS)) {
            self->rounding = dtype;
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
        bool stores = self->arrays[0] && is_among(self->op, STORE);
        return convert_as(self, scope, self->count - 1,
                          stores ? tarry_array_dtype(self->arrays[0]) : TARRY_BOOL);
    }
    size_t first = count_conditions(self->op);
    tarry_dtype like = TARRY_BOOL;
    for (size_t i = first; i < self->count; i++) {
        if (self->arrays[i])
            like = tarry_dtype_promote(like, tarry_array_dtype(self->arrays[i]));
    }
    if (convert_as(self, scope, first, like))
        return true;
    if (PyErr_Occurred() || !is_among(self->op, TAKE_ANY_INTEGER))
        return false;
    tarry_error_release(tarry_scope_reset(scope));
    for (size_t i = 0; i < self->count; i++)
        self->arrays[i] = is_number(self->objects[i]) ? NULL : self->arrays[i];
    return convert_as(self, scope, 0, TARRY_BOOL);
}
