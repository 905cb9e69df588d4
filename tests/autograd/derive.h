/* Derivatives of any order, in any mix of modes. */
#ifndef TARRY_TESTS_AUTOGRAD_DERIVE_H
#define TARRY_TESTS_AUTOGRAD_DERIVE_H

#include "tests/support/arrays.h"

#define OP(name, ...) tarry_op_##name(scope, __VA_ARGS__)

/* Under a sanitizer, cases that only put other numbers through the same code are left out. */
enum {
#ifdef TARRY_SANITIZE
    IS_THOROUGH = false
#else
    IS_THOROUGH = true
#endif
};

typedef tarry_array *(*function)(tarry_array *x);

/* A function, and what to do to it: 'r' is a reverse pass and 'f' forward mode, outermost first.
 * Each is along the vector of ones. */
static inline tarry_array *derive(const char *modes, function f, tarry_array *x) {
    if (!*modes)
        return f(x);
    tarry_array *own = OP(clone, x), *found = NULL;
    if (*modes == 'r') {
        tarry_tape *level = NULL;
        ASSERT_OK(tarry_tape_start(engine, &level));
        ASSERT_OK(tarry_tape_watch(level, own));
        tarry_array *y = derive(modes + 1, f, own);
        ASSERT_OK(tarry_tape_backward(level, y, OP(ones_like, y, TARRY_NO_DTYPE), 0));
        ASSERT_OK(tarry_tape_gradient(level, own, &found));
        tarry_tape_release(level);
    } else {
        tarry_tangents *level = NULL;
        ASSERT_OK(tarry_tangents_start(engine, &level));
        ASSERT_OK(tarry_tangents_set(level, own, OP(ones_like, own, TARRY_NO_DTYPE)));
        ASSERT_OK(tarry_tangents_get(level, derive(modes + 1, f, own), &found));
        tarry_tangents_release(level);
    }
    tarry_array *sum = OP(sum, found, NO_DIMS, TARRY_NO_DTYPE, false);
    tarry_array_release(found);
    return sum;
}

static inline double derivative(const char *modes, function f, tarry_array *x) {
    double *found = to_numbers(scope, derive(modes, f, x)), value = *found;
    free(found);
    return value;
}

static const tarry_gradient_check_options every_mode = {
    sizeof every_mode, .flags = TARRY_CHECK_FORWARD | TARRY_CHECK_SECOND_ORDER};

#endif
