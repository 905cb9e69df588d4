/* Products and spreads of complex numbers. */
#include "ndarray/ops/reduce/complex.h"

#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/reduce/complex_product.h"
#include "ndarray/kernels/reduce/reduce.h"

tarry_error *tarry__check_total_dtype(const tarry__call *call, const tarry_value *dtype) {
    const tarry_dtype input = call->inputs->dtype, total = tarry__dtype_or(dtype, input);
    if (tarry__is_complex(total) || !tarry__is_complex(input))
        return NULL;
    return tarry__bad_dtype("dtype must be complex for x of %s, not %s", tarry_dtype_name(input),
                            tarry_dtype_name(total));
}

/* The reduced axes move up to the first of them. Where they are there already, nothing is copied.
 */
tarry_error *tarry__run_complex_product(tarry__call *call, const tarry__reduction *reduction) {
    const tarry__view *x = call->inputs, *out = call->outputs;
    const size_t outer = tarry__reduction_outer_axes(reduction, x);
    int64_t shape[TARRY_MAX_NDIM], strides[TARRY_MAX_NDIM];
    tarry__view moved = {x->data, shape, strides, 0, x->dtype};
    for (int takes_kept = 0; takes_kept < 2; takes_kept++) {
        for (size_t axis = 0; axis < x->ndim; axis++) {
            if ((axis >= outer && !(reduction->axes >> axis & 1)) != takes_kept)
                continue;
            shape[moved.ndim] = x->shape[axis];
            strides[moved.ndim++] = x->strides[axis];
        }
    }
    tarry_error *error = tarry__call_dense(call, &moved, reduction->element, &moved);
    if (!error)
        error = tarry__call_dense(call, &moved, out->dtype, &moved);
    if (error)
        return error;
    const int64_t matrices = tarry__shape_size(x->shape, outer);
    tarry__complex_product(call->team, out->data,
                           (tarry__complex_factors){moved.data, moved.dtype, matrices,
                                                    tarry__reduced_count(x, reduction->axes),
                                                    tarry__view_size(out) / matrices},
                           false);
    return NULL;
}

typedef struct {
    const tarry__view *out;
    const double *spreads;
    bool are_roots;
} joining;

static void join_piece(void *data, int64_t begin, int64_t end) {
    const joining *job = data;
    for (int64_t i = begin; i < end; i++) {
        const double a = job->spreads[2 * i], b = job->spreads[2 * i + 1];
        tarry__store_float(tarry__view_at(job->out, i), job->out->dtype,
                           job->are_roots && !isnan(a + b) ? hypot(a, b) : a + b);
    }
}

void tarry__join_spreads(const tarry__call *call, const tarry__view *spreads, bool are_roots) {
    tarry__team_for(call->team, join_piece, &(joining){call->outputs, spreads->data, are_roots},
                    tarry__view_size(spreads), 1 << 13);
}
