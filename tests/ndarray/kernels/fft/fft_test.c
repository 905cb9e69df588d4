/* Fourier transforms against their defining sums. _i picks the instruction set. */
#include "ndarray/kernels/fft/fft.h"

#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/fft/tables.h"
#include "ndarray/kernels/map/copy.h"
#include "ndarray/kernels/micro/kernels.h"
#include "tests/ndarray/kernels/elements.h"
#include "tests/ndarray/kernels/reversed_team.h"
#include "tests/support/test.h"

enum {
    ISAS = TARRY__ISA_COUNT,
    KINDS = 12,
    CHECKED_TERMS = 5
};

static int splits;
static const tarry__team reversed = {split_in_reverse, &splits, .workers = 2};

static tarry__fft_kind kind_of(int number, int64_t length) {
    return (tarry__fft_kind){length, number % 2 ? TARRY_F64 : TARRY_F32, number / 2 % 2,
                             number / 4 == 1, number / 4 == 2};
}

/* Lines in memory of just their size, so that a sanitizer sees any step outside. */
typedef struct {
    tarry__view view;
    int64_t shape[2], strides[2];
} matrix;

static void matrix_init(matrix *self, tarry_dtype dtype, int64_t lines, int64_t length,
                        bool is_across) {
    *self = (matrix){{malloc((size_t)(lines * length) * tarry__dtype_size(dtype)), self->shape,
                      self->strides, 2, dtype},
                     {lines, length},
                     {is_across ? 1 : length, is_across ? lines : 1}};
    ASSERT(self->view.data);
}

/* The caller frees them. */
static double complex *numbers_of(const matrix *self) {
    matrix dense;
    matrix_init(&dense, TARRY_C128, self->shape[0], self->shape[1], false);
    tarry__copy(NULL, &dense.view, &self->view);
    return dense.view.data;
}

static void transform(const tarry__team *team, const tarry__fft_kind *kind, const matrix *to,
                      const matrix *from) {
    tarry__fft_plan plan;
    tarry__fft_plan_init(&plan, kind);
    void *tables = aligned_alloc(64, tarry__fft_place_tables(&plan, NULL));
    ASSERT(tables);
    tarry__fft_place_tables(&plan, tables);
    ASSERT(tarry__fft_fill_tables(team, &plan));
    ASSERT(tarry__fft(team, &plan, &to->view, &from->view, 1, 0.5));
    free(tables);
}

static double complex term(const tarry__fft_kind *kind, const double complex *x, int64_t count,
                           int64_t k) {
    const int64_t length = kind->length;
    long double complex sum = 0;
    for (int64_t j = 0; j < tarry__smaller(count, kind->is_to_real ? length / 2 + 1 : length);
         j++) {
        const double angle =
            (kind->is_inverse ? 2 : -2) * M_PI * (double)(j * k % length) / (double)length;
        const double complex product = x[j] * (cos(angle) + sin(angle) * I);
        sum += kind->is_to_real ? creal(product) * (j == 0 || 2 * j == length ? 1 : 2) : product;
    }
    return (double complex)sum;
}

/* The lines lie one after the other, and then side by side, with the same bits. */
static void check(tarry__fft_kind kind, int64_t lines, int64_t count, bool is_whole) {
    const tarry_dtype complex_dtype = tarry__complex_dtype(kind.dtype);
    const int64_t terms = kind.is_from_real && !is_whole ? kind.length / 2 + 1 : kind.length;
    matrix from[2], to[2];
    for (int i = 0; i < 2; i++) {
        matrix_init(&from[i], kind.is_from_real ? kind.dtype : complex_dtype, lines, count, i);
        matrix_init(&to[i], kind.is_to_real ? kind.dtype : complex_dtype, lines, terms, i);
    }
    uint64_t seed = (uint64_t)kind.length;
    for (int64_t i = 0; i < lines * count * (kind.is_from_real ? 1 : 2); i++) {
        const double value = (double)(element_random(&seed) >> 40) * 0x1p-23 - 1;
        if (kind.dtype == TARRY_F64)
            ((double *)from->view.data)[i] = value;
        else
            ((float *)from->view.data)[i] = (float)value;
    }
    tarry__copy(NULL, &from[1].view, &from[0].view);
    transform(NULL, &kind, &to[0], &from[0]);
    transform(&reversed, &kind, &to[1], &from[1]);

    double complex *x = numbers_of(from), *y = numbers_of(to), *again = numbers_of(&to[1]);
    ASSERT_EQ(memcmp((char *)y, (char *)again, (size_t)(lines * terms) * sizeof *y), 0);
    const double bound =
        12 * (kind.dtype == TARRY_F64 ? DBL_EPSILON : FLT_EPSILON) * sqrt((double)count);
    for (int64_t i = 0; i < CHECKED_TERMS; i++) {
        const int64_t line = i * (lines - 1) / (CHECKED_TERMS - 1);
        const int64_t k = i == 0 ? terms - 1 : (int64_t)(element_random(&seed) % (uint64_t)terms);
        ASSERT_NEAR(cabs(y[line * terms + k] - 0.5 * term(&kind, x + line * count, count, k)), 0,
                    bound);
    }
    void *blocks[] = {
        x, y, again, from[0].view.data, from[1].view.data, to[0].view.data, to[1].view.data};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        free(blocks[i]);
}

TEST_LOOP(short_lines_match_their_sums_in_any_layout, ISAS) {
    tarry__isa_cap(_i);
    static const int64_t lengths[] = {1, 2, 3, 4, 6, 7, 16, 22, 45, 64, 127, 210, 512};
    for (size_t at = 0; at < sizeof lengths / sizeof *lengths; at++) {
        for (int kind = 0; kind < KINDS; kind++) {
            check(kind_of(kind, lengths[at]), 19, lengths[at], false);
            check(kind_of(kind, lengths[at]), 2, lengths[at] / 3 + 1, true);
        }
    }
}

TEST_LOOP(long_lines_match_their_sums_in_any_layout, ISAS) {
    tarry__isa_cap(_i);
    static const int64_t lengths[] = {131, 262, 514, 635, 1155, 1200, 2048};
    for (size_t at = 0; at < sizeof lengths / sizeof *lengths; at++) {
        for (int kind = 0; kind < KINDS; kind++) {
            check(kind_of(kind, lengths[at]), lengths[at] == 1200 ? 17 : 3, lengths[at], false);
            check(kind_of(kind, lengths[at]), 1, lengths[at] / 3 + kind / 2 % 2, true);
        }
    }
}

TEST_LOOP(a_team_shares_one_line_and_changes_no_bit, ISAS) {
    tarry__isa_cap(_i);
    static const int64_t lengths[] = {34000, 19683, 8209};
    for (int kind = 0; kind < KINDS; kind++) {
        splits = 0;
        check(kind_of(kind, lengths[kind % 3]), 1, lengths[kind % 3] - 101, kind % 2);
        ASSERT(splits > 0);
    }
}
