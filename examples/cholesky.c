/* Factors a positive definite matrix as L * L', in place and tile by tile.
 *
 * The loop is the sequential algorithm. Each step is a task that names its tiles, and the engine
 * runs those at once that do not depend on each other. The ops before and after it use the whole
 * matrix, and are ordered against the tiles without any call for that. */
#include <tarry/tarry.h>

#include "check.h"
#include "tile_kernels.h"

#define TOLERANCE 1e-12

enum {
    SIDE = 200,
    TILE_SIDE = 32,
    GRID = (SIDE + TILE_SIDE - 1) / TILE_SIDE, /* the last tiles are shorter */
    MOST_OPERANDS = 3
};

typedef struct {
    tile_kernel kernel;
    tarry_array *operands[MOST_OPERANDS]; /* retained; the first is written, and NULL ends them */
} step;

static tarry_error *run_step(tarry_task *task, void *data) {
    const step *self = data;
    tile tiles[MOST_OPERANDS];
    for (size_t i = 0; i < MOST_OPERANDS && self->operands[i]; i++) {
        void *first = NULL;
        tarry_error *error = tarry_task_data(task, self->operands[i], &first);
        if (error)
            return error;
        const int64_t *shape = tarry_array_shape(self->operands[i]);
        tiles[i] = (tile){first, shape[0], shape[1], tarry_array_strides(self->operands[i])[0]};
    }
    return self->kernel(tiles)
               ? NULL
               : tarry_error_create(TARRY_ERR_TASK, "the matrix is not positive definite");
}

static void free_step(void *data) {
    step *self = data;
    for (size_t i = 0; i < MOST_OPERANDS; i++)
        tarry_array_release(self->operands[i]);
    free(self);
}

static void push_step(const char *name, step wanted) {
    step *kept = malloc(sizeof *kept);
    if (!kept) {
        fputs("error: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    *kept = wanted;
    tarry_dep deps[MOST_OPERANDS];
    size_t count = 0;
    for (; count < MOST_OPERANDS && wanted.operands[count]; count++) {
        tarry_var *var = tarry_array_var(tarry_array_retain(wanted.operands[count]));
        deps[count] = (tarry_dep){var, count == 0 ? TARRY_WRITE : TARRY_READ};
    }
    tarry_push_options options = {.size = sizeof options, .name = name, .destroy = free_step};
    check(tarry_push(tarry_array_engine(*wanted.operands), run_step, kept, deps, count, &options));
}

/* Queues the work that leaves L in the matrix's lower triangle. */
static void factor(tarry_array *matrix) {
    tarry_array *tiles[GRID * GRID];
    size_t count = sizeof tiles / sizeof(tarry_array *);
    check(tarry_array_partition(matrix, (int64_t[]){TILE_SIDE, TILE_SIDE}, 2, tiles, count));
    tarry_array *(*a)[GRID] = (tarry_array * (*)[GRID]) tiles;
    for (int k = 0; k < GRID; k++) {
        push_step("factor", (step){factor_tile, {a[k][k]}});
        for (int i = k + 1; i < GRID; i++)
            push_step("solve", (step){solve_tile, {a[i][k], a[k][k]}});
        for (int i = k + 1; i < GRID; i++) {
            for (int j = k + 1; j <= i; j++)
                push_step("update", (step){update_tile, {a[i][j], a[i][k], a[j][k]}});
        }
    }
    for (size_t i = 0; i < count; i++)
        tarry_array_release(tiles[i]);
}

static tarry_array *times_own_transpose(tarry_scope *scope, tarry_array *x) {
    return tarry_op_matmul(scope, x, tarry_op_matrix_transpose(scope, x));
}

/* The covariances of a random walk that has noise added. */
static tarry_array *make_matrix(tarry_engine *engine) {
    tarry_scope *scope = tarry_scope_open(engine);
    tarry_array *ones = tarry_op_ones(scope, (int64_t[]){SIDE, SIDE}, 2, TARRY_F64);
    tarry_array *walk = times_own_transpose(scope, tarry_op_tril(scope, ones, 0));
    tarry_array *noise = tarry_op_eye(scope, SIDE, SIDE, 0, TARRY_F64);
    tarry_array *matrix = tarry_array_retain(tarry_op_add(scope, walk, noise));
    check(tarry_scope_close(scope));
    return matrix;
}

static tarry_array *largest_magnitude(tarry_scope *scope, tarry_array *x) {
    return tarry_op_max(scope, tarry_op_abs(scope, x), NULL, 0, false);
}

/* The largest error of L * L', relative to the largest element of the original. */
static double find_residual(tarry_array *factored, tarry_array *original) {
    tarry_scope *scope = tarry_scope_open(tarry_array_engine(original));
    tarry_array *product = times_own_transpose(scope, tarry_op_tril(scope, factored, 0));
    tarry_array *error = largest_magnitude(scope, tarry_op_subtract(scope, product, original));
    tarry_array *relative =
        tarry_array_retain(tarry_op_divide(scope, error, largest_magnitude(scope, original)));
    check(tarry_scope_close(scope));
    double residual = 0;
    check(tarry_array_read(relative, &residual, sizeof residual, TARRY_FOREVER));
    tarry_array_release(relative);
    return residual;
}

int main(void) {
    tarry_engine *engine = NULL;
    check(tarry_engine_create(NULL, &engine));
    tarry_array *matrix = make_matrix(engine), *original = NULL;
    check(tarry_array_clone(matrix, &original));

    factor(matrix);

    double residual = find_residual(matrix, original);
    printf("%d x %d in %d x %d tiles: relative residual %.1e\n", SIDE, SIDE, GRID, GRID, residual);
    tarry_array_release(original);
    tarry_array_release(matrix);
    check(tarry_engine_close(engine, TARRY_FOREVER));
    tarry_engine_release(engine);
    return residual < TOLERANCE ? EXIT_SUCCESS : EXIT_FAILURE;
}
