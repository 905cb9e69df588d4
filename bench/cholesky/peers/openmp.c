/* OpenMP's side of the Cholesky benchmark. A tile's first element stands for it in `depend`, and
 * the pushing thread is one of the team. */
#include "bench/bench.h"
#include "bench/cholesky/runtime.h"

static int team;

void runtime_open(int workers) {
    team = workers;
}

static double *corner(const bench_matrix *matrix, int number) {
    int64_t row = number / matrix->grid, column = number % matrix->grid;
    return matrix->elements + (row * matrix->side + column) * matrix->tile_side;
}

static void push(const bench_matrix *matrix, const bench_step *step) {
    tile t[3] = {0};
    for (int i = 0; i < step->tile_count; i++)
        t[i] = (tile){corner(matrix, step->tiles[i]), matrix->tile_side, matrix->tile_side,
                      matrix->side};
    // clang-format off
    if (step->tile_count == 1) {
        #pragma omp task depend(inout: t[0].first[0])
        step->kernel(t);
    } else if (step->tile_count == 2) {
        #pragma omp task depend(inout: t[0].first[0]) depend(in: t[1].first[0])
        step->kernel(t);
    } else {
        #pragma omp task depend(inout: t[0].first[0]) depend(in: t[1].first[0], t[2].first[0])
        step->kernel(t);
    }
    // clang-format on
}

double runtime_factor(const bench_matrix *matrix, const bench_step *steps, size_t count) {
    double start = bench_nanoseconds();
#pragma omp parallel num_threads(team)
#pragma omp single
    for (size_t i = 0; i < count; i++)
        push(matrix, &steps[i]);
    return bench_nanoseconds() - start;
}

void runtime_close(void) {
}
