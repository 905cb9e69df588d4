/* Sums a product in slices, and computes again the elements that overflowed. */
#include "ndarray/kernels/product/deep_product.h"

#include <stdlib.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/base/wide_sum.h"

static inline void *element(const tarry__matrix *matrix, int64_t row, int64_t column,
                            tarry_dtype dtype) {
    int64_t offset = row * matrix->row_stride + column * matrix->column_stride;
    return (char *)matrix->data + offset * (int64_t)tarry__dtype_size(dtype);
}

/* Adds the output to the totals, and after the last slice puts them in its place. */
TARRY__TOTAL_INLINE void add_slice(tarry__product product, double *totals, bool is_first,
                                   bool is_last, tarry_dtype dtype) {
    for (int64_t row = 0; row < product.rows; row++) {
        for (int64_t column = 0; column < product.columns; column++) {
            void *sum = element(&product.out, row, column, dtype);
            if (is_first)
                tarry__sum_start(totals, dtype, tarry__load_float(sum, dtype));
            else
                tarry__sum_add(totals, dtype, tarry__load_float(sum, dtype));
            if (is_last)
                tarry__store_float(sum, dtype, tarry__sum_value(totals, dtype));
            totals += tarry__sum_doubles(dtype);
        }
    }
}

bool tarry__multiply_in_slices(tarry__product_fn multiply, const tarry__product *product) {
    const tarry_dtype dtype = product->dtype;
    if (product->depth <= TARRY__LONGEST_SUM || tarry__dtype_kind(dtype) != TARRY__KIND_FLOAT)
        return multiply(product);
    double *totals = calloc((size_t)(product->rows * product->columns),
                            (size_t)tarry__sum_doubles(dtype) * sizeof *totals);
    tarry__product slice = *product;
    bool done = totals != NULL;
    for (int64_t step = 0; done && step < product->depth; step += slice.depth) {
        slice.depth = tarry__smaller(TARRY__LONGEST_SUM, product->depth - step);
        slice.a.data = element(&product->a, 0, step, dtype);
        slice.b.data = element(&product->b, step, 0, dtype);
        bool is_last = step + slice.depth == product->depth;
        done = multiply(&slice);
        if (done && dtype == TARRY_F32)
            add_slice(slice, totals, step == 0, is_last, TARRY_F32);
        else if (done)
            add_slice(slice, totals, step == 0, is_last, TARRY_F64);
    }
    free(totals);
    return done;
}

static double dot(const tarry__product *product, int64_t row, int64_t column) {
    const tarry_dtype dtype = product->dtype;
    tarry__wide_sum sum = {0};
    for (int64_t step = 0; step < product->depth && !isnan(sum.special); step++)
        tarry__wide_add_product(
            &sum, tarry__load_float(element(&product->a, row, step, dtype), dtype),
            tarry__load_float(element(&product->b, step, column, dtype), dtype));
    return (double)tarry__wide_value(&sum);
}

void tarry__multiply_again(const tarry__product *product) {
    const tarry_dtype dtype = product->dtype;
    if (tarry__dtype_kind(dtype) != TARRY__KIND_FLOAT)
        return;
    for (int64_t row = 0; row < product->rows; row++) {
        for (int64_t column = 0; column < product->columns; column++) {
            void *sum = element(&product->out, row, column, dtype);
            if (isfinite(tarry__load_float(sum, dtype)))
                continue;
            const double value = dot(product, row, column);
            if (!isnan(value))
                tarry__store_float(sum, dtype, value);
        }
    }
}
