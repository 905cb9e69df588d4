/* Tarry's side of the Cholesky benchmark: a task for each step, on the tiles of one array. */
#include "bench/bench.h"
#include "bench/check.h"
#include "bench/cholesky/runtime.h"

static tarry_engine *engine;
static const bench_matrix *current;
static tarry_array **arrays; /* its tiles */

void runtime_open(int workers) {
    check(tarry_engine_create(
        &(tarry_engine_options){.size = sizeof(tarry_engine_options), .workers = (uint32_t)workers},
        &engine));
}

static tarry_error *work(tarry_task *task, void *data) {
    const bench_step *step = data;
    tile tiles[3];
    for (int i = 0; i < step->tile_count; i++) {
        void *first = NULL;
        check(tarry_task_data(task, arrays[step->tiles[i]], &first));
        tiles[i] = (tile){first, current->tile_side, current->tile_side, current->side};
    }
    step->kernel(tiles);
    return NULL;
}

static void factor(tarry_array *whole, const bench_step *steps, size_t count) {
    size_t tile_count = (size_t)(current->grid * current->grid);
    arrays = calloc(tile_count, sizeof(tarry_array *));
    if (!arrays)
        bench_fail("out of memory");
    int64_t tile_shape[] = {current->tile_side, current->tile_side};
    check(tarry_array_partition(whole, tile_shape, 2, arrays, tile_count));
    for (const bench_step *step = steps; step < steps + count; step++) {
        tarry_dep deps[3];
        for (int i = 0; i < step->tile_count; i++)
            deps[i] =
                (tarry_dep){tarry_array_var(arrays[step->tiles[i]]), i ? TARRY_READ : TARRY_WRITE};
        check(tarry_push(engine, work, (void *)step, deps, (size_t)step->tile_count, NULL));
    }
    check(tarry_array_wait_to_write(whole, TARRY_FOREVER));
    for (size_t i = 0; i < tile_count; i++)
        tarry_array_release(arrays[i]);
    free(arrays);
}

double runtime_factor(const bench_matrix *matrix, const bench_step *steps, size_t count) {
    tarry_array *whole = NULL;
    int64_t shape[] = {matrix->side, matrix->side};
    size_t bytes = (size_t)(matrix->side * matrix->side) * sizeof(double);
    check(tarry_array_create(engine, TARRY_F64, shape, 2, TARRY_ALLOC_NOW, &whole));
    check(tarry_array_write(whole, matrix->elements, bytes));
    current = matrix;

    double start = bench_nanoseconds();
    factor(whole, steps, count);
    double time = bench_nanoseconds() - start;

    check(tarry_array_read(whole, matrix->elements, bytes, TARRY_FOREVER));
    tarry_array_release(whole);
    return time;
}

void runtime_close(void) {
    check(tarry_engine_close(engine, TARRY_FOREVER));
    tarry_engine_release(engine);
}
