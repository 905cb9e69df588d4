/* Tests the results of a reduction, and computes the unsound ones again.
 *
 * Whether a result is computed again depends on that result alone, and so its bits do not depend on
 * its neighbours. */
#include "ndarray/kernels/reduce/reduce_again.h"

#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/total.h"
#include "ndarray/kernels/base/wide_sum.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"

enum {
    BATCH = TARRY__MOST_FACTORS
};

/* Goes through the elements of one result. */
typedef struct {
    const tarry__team *team; /* to ask whether it stops */
    const tarry__view *input;
    const tarry__reduction *reduction;
    const tarry__reduce_order *order;
    int64_t origin;
    int64_t next_leaf;
    tarry__reduce_run rest; /* of the current leaf */
} reader;

/* Steps over a batch, and gives its length, which is 0 at the end. */
static int64_t find_batch(reader *self, const void **from) {
    const tarry__reduce_axes *reduced = &self->order->reduced;
    if (self->rest.length == 0) {
        if (self->next_leaf == reduced->runs || tarry__team_stops(self->team))
            return 0;
        self->rest = tarry__find_run(reduced, self->next_leaf++);
    }
    const int64_t count = tarry__smaller(BATCH, self->rest.length);
    *from = tarry__view_at(self->input, self->origin + self->rest.offset);
    self->rest.offset += count * reduced->axes->stride;
    self->rest.length -= count;
    return count;
}

static void widen_batch(const reader *self, double *values, const void *from, int64_t count) {
    const tarry_dtype dtype = self->input->dtype, element = self->reduction->element;
    const int64_t stride = self->order->reduced.axes->stride;
    if (element == dtype) {
        tarry__cast_run(values, TARRY_F64, 1, from, dtype, stride, count);
        return;
    }
    _Alignas(64) char elements[BATCH * sizeof(double)];
    tarry__cast_run(elements, element, 1, from, dtype, stride, count);
    tarry__cast_run(values, TARRY_F64, 1, elements, element, 1, count);
}

static int64_t read_batch(reader *self, double *values) {
    const void *from = NULL;
    const int64_t count = find_batch(self, &from);
    if (count > 0)
        widen_batch(self, values, from, count);
    return count;
}

static long double sum_of(reader line) {
    double values[BATCH];
    tarry__wide_sum sum = {0};
    for (int64_t count; !isnan(sum.special) && (count = read_batch(&line, values));) {
        for (int64_t i = 0; i < count; i++)
            tarry__wide_add_product(&sum, values[i], 1);
    }
    return tarry__wide_value(&sum);
}

static double product_of(reader line) {
    const bool reads_in_place = line.input->dtype == TARRY_F64 &&
                                line.reduction->element == TARRY_F64 &&
                                line.order->reduced.axes->stride == 1;
    _Alignas(64) double values[BATCH];
    double total[TARRY__TOTAL_MOST_DOUBLES];
    tarry__product_start(total, 1);
    const void *from = NULL;
    for (int64_t count; !isnan(*total) && (count = find_batch(&line, &from));) {
        if (!reads_in_place)
            widen_batch(&line, values, from, count);
        const double *factors = reads_in_place ? from : values;
        int64_t exponent = 0;
        const double fraction = tarry__kernels->factors->multiply_apart(factors, count, &exponent);
        if (isnan(fraction)) {
            for (int64_t i = 0; i < count; i++)
                tarry__product_multiply(total, factors[i]);
        } else {
            tarry__product_multiply(total, fraction);
            total[TARRY__TOTAL_EXPONENT] += (double)exponent;
        }
    }
    return tarry__product_value(total);
}

/* Constant data is common, so it has a quick test: each batch equals itself shifted by one. */
static bool is_constant(reader line) {
    double values[BATCH + 1] = {0};
    for (int64_t count, seen = 0; (count = read_batch(&line, values + 1)); seen += count) {
        if (seen == 0)
            values[0] = values[1];
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c) */
        if (memcmp(values, values + 1, (size_t)count * sizeof *values) != 0)
            return false;
    }
    return isfinite(values[0]);
}

/* The center is finite and near the mean, and a plain sum of the deviations from it tells how near.
 */
static long double squares_of(reader line, double center) {
    if (is_constant(line))
        return 0;
    double values[BATCH];
    tarry__wide_sum deviations = {0}, squares = {0};
    int64_t seen = 0;
    reader first = line;
    for (int64_t count; (count = read_batch(&first, values)); seen += count) {
        for (int64_t i = 0; i < count; i++) {
            if (!isfinite(values[i]))
                squares.special += fabs(values[i]);
            else
                tarry__wide_add(&deviations, (long double)values[i] - center);
        }
    }
    const long double rest = deviations.value / (long double)seen;
    for (int64_t count; squares.special == 0 && (count = read_batch(&line, values));) {
        for (int64_t i = 0; i < count; i++) {
            long double deviation = (long double)values[i] - center - rest;
            tarry__wide_add(&squares, deviation * deviation);
        }
    }
    return tarry__wide_value(&squares);
}

static double compute_again(reader line, double center) {
    const tarry__reduction *reduction = line.reduction;
    if (reduction->kind == TARRY__REDUCE_PRODUCT)
        return product_of(line);
    long double total =
        reduction->kind == TARRY__REDUCE_SUM ? sum_of(line) : squares_of(line, center);
    if (reduction->ending != TARRY__ENDING_NONE)
        total /= reduction->divisor;
    return (double)(reduction->ending == TARRY__ENDING_DIVIDE_AND_ROOT ? sqrtl(total) : total);
}

/* A spread is unsound if it overflowed, if the rounding of its center shows in it, or if it is the
 * root of squares that underflowed. A center that is not finite has such an element behind it. */
static inline bool is_unsound_spread(double spread, double center, tarry_dtype dtype,
                                     bool is_root) {
    const double unit = dtype == TARRY_F32 ? 0x1p-12 : 0x1p-26;
    const double least_root = dtype == TARRY_F32 ? 0x1p-63 : 0x1p-511;
    const double blur = fabs(center) * unit;
    const double least = !is_root ? blur * blur : blur > least_root ? blur : least_root;
    return (spread < least || !isfinite(spread)) && isfinite(center);
}

TARRY__TOTAL_INLINE void mend(const tarry__reduce_results *tile, reader line,
                              tarry__reduce_kind kind, tarry_dtype dtype) {
    const int64_t size = (int64_t)tarry__dtype_size(dtype), length = tile->place.length;
    const bool is_root = line.reduction->ending == TARRY__ENDING_DIVIDE_AND_ROOT;
    char *results = tile->results;
    for (int64_t i = 0; i < length; i++) {
        double result = tarry__load_float(results + i * size, dtype), center = 0;
        bool is_unsound = kind == TARRY__REDUCE_SUM ? !isfinite(result) : !isnormal(result);
        if (kind == TARRY__REDUCE_SQUARES) {
            center = tarry__load_float((const char *)tile->centers + i * size, dtype);
            is_unsound = is_unsound_spread(result, center, dtype, is_root);
        }
        if (__builtin_expect(is_unsound, 0)) {
            const tarry__reduce_axes *kept = &line.order->kept;
            line.origin = line.order->origin + tile->place.offset +
                          i % kept->axes->length * kept->axes->stride +
                          i / kept->axes->length * kept->axes[kept->cut].stride;
            tarry__store_float(results + i * size, dtype, compute_again(line, center));
        }
    }
}

/* If the sum of the results is finite, so is each. */
static bool are_surely_finite(const tarry__reduce_results *tile, const tarry__reduce_order *order) {
    const tarry__reduce_terms terms = {
        .data = tile->results, .rows = 1, .columns = tile->place.length};
    _Alignas(double) char total[sizeof(double)];
    order->accumulator->by_kind[TARRY__REDUCE_SUM].rows(total, &terms);
    return isfinite(tarry__load_float(total, order->accumulator_dtype));
}

void tarry__reduce_again(const tarry__team *team, const tarry__reduce_results *tile,
                         const tarry__view *input, const tarry__reduction *reduction,
                         const tarry__reduce_order *order) {
    const reader line = {.team = team, .input = input, .reduction = reduction, .order = order};
    const tarry_dtype dtype = order->accumulator_dtype;
    if (tarry__dtype_kind(dtype) != TARRY__KIND_FLOAT || isnan(reduction->divisor) ||
        reduction->ending > TARRY__ENDING_DIVIDE_AND_ROOT)
        return;
    if (reduction->kind == TARRY__REDUCE_SUM && tile->place.length > 32 &&
        are_surely_finite(tile, order))
        return;
    if (reduction->kind == TARRY__REDUCE_SUM && dtype == TARRY_F32)
        mend(tile, line, TARRY__REDUCE_SUM, TARRY_F32);
    else if (reduction->kind == TARRY__REDUCE_SUM)
        mend(tile, line, TARRY__REDUCE_SUM, TARRY_F64);
    else if (reduction->kind == TARRY__REDUCE_PRODUCT)
        mend(tile, line, TARRY__REDUCE_PRODUCT, TARRY_F64);
    else if (reduction->kind == TARRY__REDUCE_SQUARES)
        mend(tile, line, TARRY__REDUCE_SQUARES, dtype);
}

bool tarry__sums_are_sound(const tarry__reduce_results *tile, const tarry__reduction *reduction,
                           const tarry__reduce_order *order) {
    return reduction->kind != TARRY__REDUCE_SUM ||
           tarry__dtype_kind(order->accumulator_dtype) != TARRY__KIND_FLOAT ||
           are_surely_finite(tile, order);
}
