/* What a gradient rule is. A built-in op gets one by a line in its family's list, in rules/.
 *
 * Views need none, since gradients belong to chunks. A composed op that has none is recorded as the
 * ops that it is made of. Ops whose results are all integers or bools are never reached.
 *
 * The gradient of x + iy is dL/dx + i dL/dy. So a rule is the transpose of its op as a map of real
 * and imaginary parts, and that of a holomorphic op multiplies by the conjugate of the slope. A
 * seed is complex if and only if the result is. A real input keeps the real part of what it is
 * given. */
#ifndef TARRY_AUTOGRAD_CORE_RULE_H
#define TARRY_AUTOGRAD_CORE_RULE_H

#include <tarry/autograd.h>
#include <tarry/ops.h>

#include "ndarray/core/array.h"
#include "ndarray/ops/compose.h"
#include "ndarray/ops/rows.h"

/* Values that a rule reads. It saves no others, so that they are freed as early as without a tape.
 * Integers and bools, such as indices, are saved whenever the rule has TARRY__SAVES_INDICES. */
enum {
    TARRY__SAVES_FIRST = 1 << 0,
    TARRY__SAVES_SECOND = 1 << 1,
    TARRY__SAVES_REST = 1 << 2, /* the third input and all after it */
    TARRY__SAVES_OUTPUTS = 1 << 3,
    TARRY__SAVES_INDICES = 1 << 4,
    TARRY__SAVES_INPUTS = TARRY__SAVES_FIRST | TARRY__SAVES_SECOND | TARRY__SAVES_REST,
};

/* How forward mode finds an op's tangents. It follows from the op's declaration that a map is
 * symmetric, that a product is one, and that an op with indices or a mask is selecting, unless its
 * rule saves the outputs. Only other rules need to say, and a map may say that it is linear. */
typedef enum {
    TARRY__TRANSPOSED, /* by a backward pass through the rule, which works for any op */
    TARRY__SYMMETRIC,  /* by the rule, as each Jacobian is its own transpose; see `is_forward` */
    TARRY__LINEAR,     /* by the op, on the tangents of all its inputs */
    TARRY__SELECTING,  /* the same, but with its indices or mask as they are */
    TARRY__PRODUCT,    /* by the product rule for the first two inputs; a third is added */
} tarry__tangent_kind;

typedef struct {
    const tarry__op_row *row;
    tarry_rule_fn fn; /* NULL if the results are constants, as for floor, whose slope is 0 wherever
                         it has one */
    uint8_t saves[3]; /* for the gradient of the first input, of the second, and of the rest */
    const void *data; /* for `fn` */
    tarry__tangent_kind tangent;
    bool adds_to_first; /* its result is its first input, plus what the others say */
    bool needs_complex; /* the results of a real first input are constants, as for sign */
    bool is_custom;     /* see custom.h */
} tarry__gradient_rule;

/* Only floats and complex numbers have gradients. The array may be NULL. */
static inline bool tarry__has_gradient(const tarry_array *array) {
    return array && tarry__is_inexact(array->dtype);
}

/* float64, or complex128 for a complex dtype. */
static inline tarry_dtype tarry__widest_dtype(tarry_dtype dtype) {
    return tarry__is_complex(dtype) ? TARRY_C128 : TARRY_F64;
}

/* The next two give an array that is NULL or not complex as it is, with no op. */
static inline tarry_array *tarry__conjugate(tarry_scope *scope, tarry_array *array) {
    return array && tarry__is_complex(array->dtype) ? tarry_op_conj(scope, array) : array;
}

static inline tarry_array *tarry__real_part(tarry_scope *scope, tarry_array *array) {
    return array && tarry__is_complex(array->dtype) ? tarry_op_real(scope, array) : array;
}

/* A gradient for an array of that dtype. A real array cannot move along the imaginary part. */
static inline tarry_array *tarry__gradient_cast(tarry_scope *scope, tarry_array *gradient,
                                                tarry_dtype dtype) {
    return tarry__compose_cast(
        scope, tarry__is_complex(dtype) ? gradient : tarry__real_part(scope, gradient), dtype);
}

/* The array, which may be NULL, or if it is elsewhere a copy on that device. */
static inline tarry_array *tarry__moved(tarry_scope *scope, tarry_array *array,
                                        tarry_device device) {
    return array && (tarry_device)array->variable->device != device
               ? tarry_op_to_device(scope, array, device)
               : array;
}

/* Whether it draws random numbers, and so cannot be called again for the same result. */
static inline bool tarry__op_draws(const tarry_op *op) {
    bool draws = false;
    for (size_t i = 0; i < op->attr_count; i++)
        draws |= op->attrs[i].type == TARRY_PARAM_GENERATOR;
    return draws;
}

/* Whether a dtype attribute made whole numbers of the input. The op is then flat, though its result
 * may have been written into an array of floats. */
static inline bool tarry__truncates(const tarry_value *dtype) {
    return dtype->kind != TARRY_VALUE_NONE && !tarry__is_inexact((tarry_dtype)dtype->integer);
}

/* The value of an axis attribute that may be none for a vector. */
static inline int64_t tarry__axis_or_first(const tarry_value *axis) {
    return axis->kind == TARRY_VALUE_NONE ? 0 : axis->integer;
}

/* The indices from 0 up to `count`. */
static inline tarry_array *tarry__positions(tarry_scope *scope, int64_t count) {
    return tarry_op_arange(scope, 0, (double)count, 1, TARRY_I64);
}

#endif
