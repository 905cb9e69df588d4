/* Ops on the diagonals of matrices. Diagonal k holds the elements (i, i + k). */
#include <string.h>

#include "ndarray/kernels/device/pattern.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/ops/op.h"

enum {
    LOWER,
    UPPER
};

enum {
    GRAIN_BYTES = 1 << 18
};

typedef struct {
    int64_t offset, length, stride;
} line;

static line find_diagonal(const tarry__view *x, size_t row_axis, size_t column_axis, int64_t k) {
    int64_t rows = x->shape[row_axis], columns = x->shape[column_axis];
    if (k <= -rows || k >= columns)
        return (line){.stride = 1};
    int64_t row = k < 0 ? -k : 0, column = k > 0 ? k : 0;
    int64_t length = rows - row < columns - column ? rows - row : columns - column;
    return (line){row * x->strides[row_axis] + column * x->strides[column_axis], length,
                  length > 1 ? x->strides[row_axis] + x->strides[column_axis] : 1};
}

static tarry_error *view_diagonal(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    size_t rows = 0, columns = 0;
    tarry_error *error = tarry__resolve_axis(call->attrs[1].integer, x->ndim, &rows);
    if (!error)
        error = tarry__resolve_axis(call->attrs[2].integer, x->ndim, &columns);
    if (!error && rows == columns)
        error = tarry__invalid("axis %zu is named twice", rows);
    result->ndim = 0;
    for (size_t axis = 0; !error && axis < x->ndim; axis++) {
        if (axis != rows && axis != columns)
            error = tarry__layout_append(result, x->shape[axis], x->strides[axis]);
    }
    if (error)
        return error;
    line diagonal = find_diagonal(x, rows, columns, call->attrs[0].integer);
    result->offset = diagonal.offset;
    return tarry__layout_append(result, diagonal.length, diagonal.stride);
}

TARRY__OP(diagonal, VIEW, "x: any, /, offset: int = 0, axis1: axis = 0, axis2: axis = 1",
          "Replaces two axes with a last one along their diagonal.") = {.view = view_diagonal};

static tarry_error *infer_eye(const tarry__call *call, tarry__layout *result) {
    const tarry_value *rows = &call->attrs[0], *columns = &call->attrs[1];
    int64_t shape[] = {rows->integer, (columns->kind ? columns : rows)->integer};
    tarry__layout_set(result, tarry__dtype_or(&call->attrs[3], TARRY_F64), shape, 2);
    return NULL;
}

static tarry_error *run_eye(tarry__call *call) {
    const tarry__view *out = call->outputs;
    uint8_t zero = 0, one = 1;
    tarry__copy(call->team, out, &(tarry__view){.data = &zero, .dtype = TARRY_U8});
    line ones = find_diagonal(out, 0, 1, call->attrs[2].integer);
    tarry__cast_run(tarry__view_at(out, ones.offset), out->dtype, ones.stride, &one, TARRY_U8, 0,
                    ones.length);
    return NULL;
}

TARRY__OP(eye, OTHER,
          "n_rows: int, n_cols: int = none, /, *, k: int = 0, dtype: dtype of any = none",
          "Gives a matrix with ones on diagonal k and zeros elsewhere, by default of float64.") = {
    .infer = infer_eye, .run = run_eye};

static tarry_error *infer_triangle(const tarry__call *call, tarry__layout *result) {
    const tarry__view *x = call->inputs;
    if (x->ndim < 2)
        return tarry__invalid("shape %s has fewer than 2 dimensions", TARRY__SHAPE(x));
    tarry__layout_set(result, x->dtype, x->shape, x->ndim);
    return NULL;
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    if (value < low)
        return low;
    return value > high ? high : value;
}

/* Row i changes sides at column i + this. */
static int64_t shift_of(const tarry__call *call) {
    const int64_t *matrix = &call->outputs->shape[call->outputs->ndim - 2];
    return clamp(call->attrs[0].integer, -matrix[0], matrix[1]) + (call->rules->variant == LOWER);
}

/* Rows are numbered through all the matrices. */
static void clear_rows(void *data, int64_t begin, int64_t end) {
    const tarry__call *call = data;
    const tarry__view *out = call->outputs;
    int64_t rows = out->shape[out->ndim - 2], columns = out->shape[out->ndim - 1];
    bool lower = call->rules->variant == LOWER;
    int64_t shift = shift_of(call);
    for (int64_t row = begin; row < end; row++) {
        int64_t cut = clamp(row % rows + shift, 0, columns);
        memset(tarry__view_at(out, row * columns + (lower ? cut : 0)), 0,
               (size_t)(lower ? columns - cut : cut) * tarry__dtype_size(out->dtype));
    }
}

static tarry_error *run_triangle(tarry__call *call) {
    const tarry__view *out = call->outputs;
    int64_t row_bytes = out->shape[out->ndim - 1] * (int64_t)tarry__dtype_size(out->dtype);
    tarry__copy(call->team, out, call->inputs);
    tarry__team_for(call->team, clear_rows, call, tarry__shape_size(out->shape, out->ndim - 1),
                    1 + GRAIN_BYTES / row_bytes);
    return NULL;
}

static bool enqueue_triangle(tarry__call *call) {
    tarry__device_triangle(call->launcher, call->outputs, call->inputs, shift_of(call),
                           call->rules->variant == LOWER);
    return true;
}

TARRY__OP(tril, OTHER, "x: any, /, *, k: int = 0",
          "Copies matrices, with zeros above diagonal k.") = {
    .infer = infer_triangle, .run = run_triangle, .enqueue = enqueue_triangle, .variant = LOWER};

TARRY__OP(triu, OTHER, "x: any, /, *, k: int = 0",
          "Copies matrices, with zeros below diagonal k.") = {
    .infer = infer_triangle, .run = run_triangle, .enqueue = enqueue_triangle, .variant = UPPER};
