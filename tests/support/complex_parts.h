/* Views of floats as complex numbers and back, with the parts in turn along the last axis. */
#ifndef TARRY_TESTS_SUPPORT_COMPLEX_PARTS_H
#define TARRY_TESTS_SUPPORT_COMPLEX_PARTS_H

#include "ndarray/kernels/base/dtype.h"
#include "tests/support/arrays.h"

static inline tarry_array *as_complex(tarry_array *x) {
    return tarry_op_view(scope, x, tarry__complex_dtype(tarry_array_dtype(x)));
}

static inline tarry_array *as_parts(tarry_array *z) {
    return tarry_op_view(scope, z, tarry__real_dtype(tarry_array_dtype(z)));
}

#endif
