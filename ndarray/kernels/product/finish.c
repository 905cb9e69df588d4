/* Mends the sums that overflowed, stores them, and calls the epilogue. */
#include "ndarray/kernels/product/finish.h"

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/base/wide_sum.h"
#include "ndarray/kernels/map/copy.h"

enum {
    RUN_LENGTH = 256
};

static double value_at(tarry__patch matrix, int64_t row, int64_t column) {
    const char *at = tarry__matrix_from(matrix, row, column).data;
    if (tarry__dtype_kind(matrix.dtype) == TARRY__KIND_FLOAT)
        return tarry__load_float(at, matrix.dtype);
    double value = 0;
    tarry__cast_run(&value, TARRY_F64, 1, at, matrix.dtype, 1, 1);
    return value;
}

/* The instruction for pairs takes a subnormal as zero, which makes NaN of an infinity. A sum must
 * come out the same whether or not a neighbour's overflow has it computed again. */
static double factor_at(const tarry__multiplier *kernels, tarry__patch matrix, int64_t row,
                        int64_t column) {
    const double value = value_at(matrix, row, column);
    return kernels->word_steps > 1 && fabs(value) < FLT_MIN ? 0 : value;
}

static double wide_dot(const tarry__multiplier *kernels, const tarry__product *product, int64_t row,
                       int64_t column) {
    tarry__wide_sum sum = {0};
    for (int64_t step = 0; step < product->depth && !isnan(sum.special); step++)
        tarry__wide_add_product(&sum, factor_at(kernels, product->a, row, step),
                                factor_at(kernels, product->b, step, column));
    return (double)tarry__wide_value(&sum);
}

/* A NaN that stays one keeps its bits, so this changes nothing where nothing overflowed. */
static void mend(const tarry__team *team, const tarry__product_plan *plan,
                 const tarry__product *product, tarry__patch sums) {
    for (int64_t row = 0; row < product->rows; row++) {
        for (int64_t column = 0; column < product->columns; column++) {
            if (isfinite(value_at(sums, row, column)))
                continue;
            if (tarry__team_stops(team))
                return;
            const double value = wide_dot(plan->kernels, product,
                                          plan->way == TARRY__BY_DOTS ? column : row, column);
            if (!isnan(value))
                tarry__store_float(tarry__matrix_from(sums, row, column).data, sums.dtype, value);
        }
    }
}

/* Of bfloat16, whose magnitudes have the order of their bits. */
static double largest_finite(const tarry__team *team, tarry__patch matrix, int64_t lines,
                             int64_t depth) {
    uint16_t largest = 0;
    for (int64_t done = 0, end; (end = tarry__team_leg(team, done, depth, RUN_LENGTH)) > done;
         done = end) {
        for (int64_t line = 0; line < lines; line++) {
            const uint16_t *values = (const uint16_t *)matrix.data + line * matrix.row_stride;
            for (int64_t step = done; step < end; step++) {
                const uint16_t magnitude = values[step * matrix.column_stride] & 0x7fff;
                largest = magnitude < 0x7f80 && magnitude > largest ? magnitude : largest;
            }
        }
    }
    return tarry__bf16_to_f32(largest);
}

/* For kernels that raise no flag. It keeps infinite and NaN operands from the slow sums. */
static bool may_have_overflowed(const tarry__team *team, const tarry__product_plan *plan,
                                const tarry__product *product, tarry__patch sums) {
    int64_t row = 0;
    while (row < product->rows &&
           plan->kernels->are_finite(tarry__matrix_from(sums, row, 0).data, product->columns))
        row++;
    if (row == product->rows)
        return false;
    const int64_t lines = plan->way == TARRY__BY_DOTS ? product->columns : product->rows;
    const double a = largest_finite(team, product->a, lines, product->depth);
    const double b = largest_finite(team, tarry__matrix_transposed(product->b), product->columns,
                                    product->depth);
    return a * b * (double)product->depth > FLT_MAX / 2;
}

static void add_output(const tarry__multiplier *kernels, const tarry__product *product,
                       tarry__patch sums) {
    _Alignas(64) char run[RUN_LENGTH * sizeof(double)];
    for (int64_t row = 0; row < product->rows; row++) {
        for (int64_t column = 0; column < product->columns; column += RUN_LENGTH) {
            const int64_t count = tarry__smaller(RUN_LENGTH, product->columns - column);
            const tarry__patch out = tarry__matrix_from(product->out, row, column);
            const bool serves = out.dtype == sums.dtype && out.column_stride == 1;
            if (!serves)
                tarry__cast_run(run, sums.dtype, 1, out.data, out.dtype, out.column_stride, count);
            kernels->add(tarry__matrix_from(sums, row, column).data, serves ? out.data : run,
                         count);
        }
    }
}

static void store(const tarry__product *product, tarry__patch sums) {
    const tarry__patch out = product->out;
    if (product->rows > 1 && out.row_stride == 1 && out.column_stride != 1) {
        const tarry__patch to = tarry__matrix_transposed(out),
                           from = tarry__matrix_transposed(sums);
        tarry__patch_copy(&to, &from, product->columns, product->rows);
    } else {
        tarry__patch_copy(&out, &sums, product->rows, product->columns);
    }
}

static void call_epilogue(const tarry__product_plan *plan, const tarry__product_part *part,
                          const tarry__product *product, int64_t item) {
    tarry__strip strip = {part->row, part->column, product->rows, product->columns};
    if (plan->is_transposed)
        strip = (tarry__strip){part->column, part->row, product->columns, product->rows};
    strip.row += (part->item + item) * plan->item_rows;
    tarry__epilogue_take(&plan->options.epilogue, strip);
}

void tarry__product_finish(const tarry__team *team, const tarry__product_plan *plan,
                           const tarry__product_part *part, tarry__part_sums sums,
                           bool has_overflowed) {
    const tarry__multiplier *kernels = plan->kernels;
    const tarry_dtype dtype = kernels->sum_dtype;
    const bool is_stored = sums.data == part->product.out.data;
    has_overflowed &= tarry__dtype_kind(dtype) == TARRY__KIND_FLOAT;
    if (is_stored && !has_overflowed && !kernels->are_finite && !plan->options.epilogue.fn)
        return;
    for (int64_t item = 0; item < part->items; item++) {
        const tarry__patch own = {sums.data + item * sums.item_stride,
                                  sums.row_stride / tarry__bytes_of(1, dtype), 1, dtype};
        tarry__product product = part->product;
        product.a.data += tarry__bytes_of(item * plan->a_item_stride, product.a.dtype);
        product.b.data += tarry__bytes_of(item * plan->b_item_stride, product.b.dtype);
        product.out.data += tarry__bytes_of(item * plan->out_item_stride, product.out.dtype);
        if (has_overflowed ||
            (kernels->are_finite && may_have_overflowed(team, plan, &product, own)))
            mend(team, plan, &product, own);
        if (plan->options.accumulates)
            add_output(kernels, &product, own);
        if (!is_stored)
            store(&product, own);
        call_epilogue(plan, part, &product, item);
    }
}
