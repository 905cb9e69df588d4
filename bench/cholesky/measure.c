/* Times a runtime's tiled Cholesky factorisations, and checks each result.
 *
 * Usage: PROGRAM [workers=N] cholesky:SIDE:TILE_SIDE...
 * Prints the median time of each, as `NAME VALUE ns`. */
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "bench/bench.h"
#include "bench/cholesky/runtime.h"

#define TOLERANCE 1e-9

enum {
    REPETITIONS = 5,
    MAX_SIDE = 8192,
    MAX_GRID = 256,
    HUGE_PAGE = 2 << 20
};

static size_t list_steps(bench_step *steps, int grid) {
    size_t count = 0;
    for (int k = 0; k < grid; k++) {
        steps[count++] = (bench_step){factor_tile, {k * grid + k}, 1};
        for (int i = k + 1; i < grid; i++)
            steps[count++] = (bench_step){solve_tile, {i * grid + k, k * grid + k}, 2};
        for (int i = k + 1; i < grid; i++) {
            for (int j = k + 1; j <= i; j++)
                steps[count++] =
                    (bench_step){update_tile, {i * grid + j, i * grid + k, j * grid + k}, 3};
        }
    }
    return count;
}

/* The matrix whose factor has ones throughout its lower triangle. Every step changes its tile, so
 * one that is lost or out of order shows. */
static void fill(const bench_matrix *matrix) {
    for (int64_t i = 0; i < matrix->side; i++) {
        for (int64_t j = 0; j < matrix->side; j++)
            matrix->elements[i * matrix->side + j] = (double)(i < j ? i : j) + 1;
    }
}

static void verify(const bench_matrix *matrix) {
    for (int64_t i = 0; i < matrix->side; i++) {
        for (int64_t j = 0; j <= i; j++) {
            if (!(fabs(matrix->elements[i * matrix->side + j] - 1) < TOLERANCE))
                bench_fail("the factor is wrong");
        }
    }
}

/* Reads a number above 0 that follows `prefix`, and moves the text on. Gives 0 without one. */
static int64_t read_after(const char **text, const char *prefix) {
    if (strncmp(*text, prefix, strlen(prefix)) != 0)
        return 0;
    char *end = NULL;
    int64_t number = strtoll(*text + strlen(prefix), &end, 10);
    *text = end;
    return number > 0 && number <= MAX_SIDE ? number : 0;
}

static double measure(const char *work) {
    bench_matrix matrix = {.side = read_after(&work, "cholesky:")};
    matrix.tile_side = read_after(&work, ":");
    if (*work || !matrix.side || !matrix.tile_side || matrix.side % matrix.tile_side != 0 ||
        (matrix.grid = matrix.side / matrix.tile_side) > MAX_GRID)
        bench_fail("work is cholesky:SIDE:TILE_SIDE, with 1 to 256 whole tiles along a side");

    /* Tarry's large arrays lie on huge pages, so the peers get those too. */
    size_t pages = (size_t)(matrix.side * matrix.side) * sizeof(double) / HUGE_PAGE + 1;
    matrix.elements = aligned_alloc(HUGE_PAGE, pages * HUGE_PAGE);
    size_t grid = (size_t)matrix.grid;
    bench_step *steps = malloc(grid * (grid + 1) * (grid + 2) / 6 * sizeof *steps);
    if (!matrix.elements || !steps)
        bench_fail("out of memory");
    madvise(matrix.elements, pages * HUGE_PAGE, MADV_HUGEPAGE);
    size_t count = list_steps(steps, (int)grid);

    double times[1 + REPETITIONS]; /* the first warms up */
    for (int i = 0; i <= REPETITIONS; i++) {
        fill(&matrix);
        times[i] = runtime_factor(&matrix, steps, count);
        verify(&matrix);
    }
    free(steps);
    free(matrix.elements);
    return bench_median(times + 1, REPETITIONS);
}

int main(int argc, char **argv) {
    const char *first = argc > 1 ? argv[1] : "";
    int workers = (int)read_after(&first, "workers=");
    runtime_open(workers ? workers : 2);
    for (int i = workers ? 2 : 1; i < argc; i++)
        printf("%s %.0f ns\n", argv[i], measure(argv[i]));
    runtime_close();
    return 0;
}
