/* The matrix product. */
#include "ndarray/kernels/product/matmul.h"

#include "engine/system/fork.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/product/gemm.h"
#include "ndarray/ops/op.h"

__attribute__((constructor)) static void keep_forks_out_of_the_libraries(void) {
    tarry__fork_hook(tarry__gemm_pause, tarry__gemm_resume, tarry__gemm_resume_in_child);
}

static size_t batch_ndim(const tarry__view *operand) {
    return operand->ndim > 2 ? operand->ndim - 2 : 0;
}

/* A vector is a row on the left, and a column on the right. */
static int64_t rows_of(const tarry__view *a) {
    return a->ndim > 1 ? a->shape[a->ndim - 2] : 1;
}

static int64_t columns_of(const tarry__view *b) {
    return b->ndim > 1 ? b->shape[b->ndim - 1] : 1;
}

static tarry_error *infer(const tarry__call *call, tarry__layout *result) {
    const tarry__view *a = &call->inputs[0], *b = &call->inputs[1];
    if (a->ndim == 0 || b->ndim == 0)
        return tarry__invalid("shapes %s and %s need at least one dimension each", TARRY__SHAPE(a),
                              TARRY__SHAPE(b));
    int64_t depth = a->shape[a->ndim - 1];
    if (depth != b->shape[batch_ndim(b)])
        return tarry__invalid("shapes %s and %s do not align", TARRY__SHAPE(a), TARRY__SHAPE(b));

    tarry__layout_set(result, tarry_dtype_promote(a->dtype, b->dtype), a->shape, batch_ndim(a));
    if (!tarry__broadcast_with(result, b->shape, batch_ndim(b)))
        return tarry__invalid("the batches of shapes %s and %s do not broadcast", TARRY__SHAPE(a),
                              TARRY__SHAPE(b));
    if (a->ndim > 1)
        result->shape[result->ndim++] = rows_of(a);
    if (b->ndim > 1)
        result->shape[result->ndim++] = columns_of(b);

    /* This must happen before the op is queued, because the caller may exit right after. */
    tarry__matmul_prepare(tarry__compute_dtype(result->dtype), rows_of(a), columns_of(b), depth);
    return NULL;
}

/* A view with room for its own shape and strides. */
typedef struct {
    tarry__view view;
    int64_t shape[TARRY_MAX_NDIM], strides[TARRY_MAX_NDIM];
} stack;

/* Presents an input as the kernel wants it, copying only if its dtype or strides demand that.
 * `vector_axis` is the axis of the matrix along which a vector lies. */
static tarry_error *stack_operand(tarry__call *call, const tarry__view *input, size_t vector_axis,
                                  tarry_dtype dtype, stack *operand) {
    tarry__view view = {input->data, operand->shape, operand->strides, batch_ndim(input) + 2,
                        input->dtype};
    *operand = (stack){view, {1, 1}, {0, 0}};
    for (size_t axis = 0; axis < input->ndim; axis++) {
        size_t place = input->ndim == 1 ? vector_axis : axis;
        bool repeats = axis < batch_ndim(input) && input->strides[axis] == 0;
        operand->shape[place] = repeats ? 1 : input->shape[axis];
        operand->strides[place] = input->strides[axis];
    }
    if (view.dtype == dtype && tarry__matmul_takes(&view))
        return NULL;
    return tarry__call_dense(call, &view, dtype, &operand->view);
}

/* Gives the output back the dimensions that vectors took away. */
static void stack_output(const tarry__call *call, stack *out) {
    const tarry__view *a = &call->inputs[0], *b = &call->inputs[1], *result = call->outputs;
    size_t batch = batch_ndim(a->ndim > b->ndim ? a : b);
    for (size_t axis = 0; axis < batch; axis++)
        out->shape[axis] = result->shape[axis];
    out->shape[batch] = rows_of(a);
    out->shape[batch + 1] = columns_of(b);
    tarry__dense_strides(out->strides, out->shape, batch + 2);
    out->view = (tarry__view){result->data, out->shape, out->strides, batch + 2, result->dtype};
}

static tarry_error *run(tarry__call *call) {
    stack out, a, b;
    stack_output(call, &out);
    tarry__view sums = out.view;
    tarry_dtype dtype = tarry__compute_dtype(out.view.dtype);

    tarry_error *error = stack_operand(call, &call->inputs[0], 1, dtype, &a);
    if (!error)
        error = stack_operand(call, &call->inputs[1], 0, dtype, &b);
    if (!error && dtype != out.view.dtype)
        error = tarry__call_temporary(call, &out.view, dtype, &sums);
    if (error)
        return error;

    if (!tarry__matmul(call->team, &sums, &a.view, &b.view))
        return tarry__no_memory();
    if (dtype != out.view.dtype)
        tarry__copy(call->team, &out.view, &sums);
    return NULL;
}

TARRY__OP(matmul, PRODUCT, "x1, x2, /",
          "Multiplies matrices or vectors. Dimensions before the last two broadcast.") = {
    .infer = infer, .run = run, .flags = TARRY__HEAVY};
