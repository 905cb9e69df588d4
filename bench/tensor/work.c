/* The kinds of tensor work, written as a user of the C API would write them. */
#include "bench/tensor/work.h"

#include <math.h>
#include <string.h>

#include "bench/bench.h"

enum {
    PERIOD = 4093, /* a prime, so that no two rows are alike */
    CHAIN_LINKS = 8,
    MAX_CHAIN_SIDE = 256
};

/* With larger inputs, tanh would give 1 whatever the product. */
#define CHAIN_SCALE 0.0625F

float work_input(int input, int64_t index) {
    return (float)((double)(index % PERIOD * (1237 + 502 * input) % PERIOD) * 1.5 / PERIOD - 0.5);
}

static tarry_array *add(tarry_scope *scope, tarry_array **x) {
    return tarry_op_add(scope, x[0], x[1]);
}

static void add_into(tarry_scope *scope, tarry_array *to, tarry_array **x) {
    tarry_op_add_into(scope, to, x[0], x[1]);
}

static double add_expected(int64_t side, int64_t index) {
    (void)side;
    return work_input(0, index) + work_input(1, index);
}

static tarry_array *exponential(tarry_scope *scope, tarry_array **x) {
    return tarry_op_exp(scope, x[0]);
}

static void exponential_into(tarry_scope *scope, tarry_array *to, tarry_array **x) {
    tarry_op_exp_into(scope, to, x[0]);
}

static double exponential_expected(int64_t side, int64_t index) {
    (void)side;
    return expf(work_input(0, index));
}

static tarry_array *tangent(tarry_scope *scope, tarry_array **x) {
    return tarry_op_tanh(scope, x[0]);
}

static void tangent_into(tarry_scope *scope, tarry_array *to, tarry_array **x) {
    tarry_op_tanh_into(scope, to, x[0]);
}

static double tangent_expected(int64_t side, int64_t index) {
    (void)side;
    return tanhf(work_input(0, index));
}

static tarry_array *sum(tarry_scope *scope, tarry_array **x) {
    return tarry_op_sum(scope, x[0], NULL, 0, TARRY_NO_DTYPE, false);
}

static void sum_into(tarry_scope *scope, tarry_array *to, tarry_array **x) {
    tarry_op_sum_into(scope, to, x[0], NULL, 0, TARRY_NO_DTYPE, false);
}

static double sum_expected(int64_t side, int64_t index) {
    (void)index;
    double total = 0;
    for (int64_t i = 0; i < side * side; i++)
        total += work_input(0, i);
    return total;
}

static tarry_array *softmax(tarry_scope *scope, tarry_array **x) {
    return tarry_op_softmax(scope, x[0], -1);
}

static void softmax_into(tarry_scope *scope, tarry_array *to, tarry_array **x) {
    tarry_op_softmax_into(scope, to, x[0], -1);
}

static double softmax_expected(int64_t side, int64_t index) {
    double total = 0;
    for (int64_t i = 0; i < side; i++)
        total += exponential_expected(side, index / side * side + i);
    return exponential_expected(side, index) / total;
}

tarry_array *work_replace(tarry_scope *scope, tarry_array *before, tarry_array *next) {
    tarry_scope_drop(scope, before);
    return next;
}

static tarry_array *five_calls(tarry_scope *scope, tarry_array **x) {
    tarry_array *y = tarry_op_multiply(scope, x[0], x[1]);
    y = work_replace(scope, y, tarry_op_add(scope, y, x[2]));
    y = work_replace(scope, y, tarry_op_tanh(scope, y));
    y = work_replace(scope, y, tarry_op_multiply(scope, y, x[3]));
    return work_replace(scope, y, tarry_op_subtract(scope, y, x[0]));
}

static double five_calls_expected(int64_t side, int64_t index) {
    (void)side;
    double a = work_input(0, index);
    return tanh(a * work_input(1, index) + work_input(2, index)) * work_input(3, index) - a;
}

static tarry_array *transpose(tarry_scope *scope, tarry_array **x) {
    return tarry_op_copy(scope, tarry_op_matrix_transpose(scope, x[0]));
}

static void transpose_into(tarry_scope *scope, tarry_array *to, tarry_array **x) {
    tarry_op_copy_into(scope, to, tarry_op_matrix_transpose(scope, x[0]));
}

static double transpose_expected(int64_t side, int64_t index) {
    return work_input(0, index % side * side + index / side);
}

static tarry_array *sort(tarry_scope *scope, tarry_array **x) {
    return tarry_op_sort(scope, x[0], -1, false, true);
}

/* The input repeats with the period, so it is enough to rank the elements of one. */
static double sort_expected(int64_t side, int64_t index) {
    const int64_t size = side * side;
    float low = -INFINITY, high = INFINITY;
    for (int64_t candidate = 0; candidate < PERIOD && candidate < size; candidate++) {
        const float value = work_input(0, candidate);
        if (value <= low || value >= high)
            continue;
        int64_t not_greater = 0;
        for (int64_t i = 0; i < PERIOD; i++)
            not_greater += work_input(0, i) <= value ? size / PERIOD + (i < size % PERIOD) : 0;
        *(not_greater > index ? &high : &low) = value;
    }
    return high;
}

static tarry_array *matmul(tarry_scope *scope, tarry_array **x) {
    return tarry_op_matmul(scope, x[0], x[1]);
}

static void matmul_into(tarry_scope *scope, tarry_array *to, tarry_array **x) {
    tarry_op_matmul_into(scope, to, x[0], x[1]);
}

static double matmul_expected(int64_t side, int64_t index) {
    double total = 0;
    for (int64_t i = 0; i < side; i++)
        total += work_input(0, index / side * side + i) * work_input(1, i * side + index % side);
    return total;
}

static tarry_array *chain(tarry_scope *scope, tarry_array **x) {
    tarry_array *y = NULL;
    for (int link = 0; link < CHAIN_LINKS; link++) {
        tarry_array *product = tarry_op_matmul(scope, y ? y : x[0], x[1]);
        if (y)
            tarry_scope_drop(scope, y);
        y = work_replace(scope, product, tarry_op_tanh(scope, product));
    }
    return y;
}

static double chain_expected(int64_t side, int64_t index) {
    double rows[2][MAX_CHAIN_SIDE];
    if (side > MAX_CHAIN_SIDE)
        bench_fail("the chains' matrices are too large");
    for (int64_t i = 0; i < side; i++)
        rows[0][i] = CHAIN_SCALE * work_input(0, index / side * side + i);
    for (int link = 0; link < CHAIN_LINKS; link++) {
        for (int64_t column = 0; column < side; column++) {
            double total = 0;
            for (int64_t i = 0; i < side; i++)
                total += rows[link % 2][i] * work_input(1, i * side + column);
            rows[(link + 1) % 2][column] = tanh(total * CHAIN_SCALE);
        }
    }
    return rows[CHAIN_LINKS % 2][index % side];
}

static const work kinds[] = {
    {"small-add", 2, 1, 1, 1, add, NULL, add_expected},
    {"add", 2, 1, 1, 1, add, add_into, add_expected},
    {"exp", 1, 1, 1, 1, exponential, exponential_into, exponential_expected},
    {"tanh", 1, 1, 1, 1, tangent, tangent_into, tangent_expected},
    {"sum", 1, 1, 1, 1, sum, sum_into, sum_expected},
    {"softmax", 1, 1, 2, 1, softmax, softmax_into, softmax_expected},
    {"five-calls", 4, 1, 1, 1, five_calls, NULL, five_calls_expected},
    {"transpose", 1, 1, 2, 1, transpose, transpose_into, transpose_expected},
    {"sort", 1, 1, 1, 1, sort, NULL, sort_expected},
    {"matmul", 2, 1, 2, 1, matmul, matmul_into, matmul_expected},
    {"chains", 2, CHAINS, 2, CHAIN_SCALE, chain, NULL, chain_expected},
};

const work *work_find(const char *name) {
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    }
    return NULL;
}
