/* StarPU's side of the Cholesky benchmark: one registered matrix, cut by two filters, and the
 * work-stealing scheduler. */
#include <starpu.h>

#include "bench/bench.h"
#include "bench/cholesky/runtime.h"

static void work(void *buffers[], void *data) {
    const bench_step *step = data;
    tile tiles[3];
    for (int i = 0; i < step->tile_count; i++)
        tiles[i] =
            (tile){(double *)STARPU_MATRIX_GET_PTR(buffers[i]), STARPU_MATRIX_GET_NY(buffers[i]),
                   STARPU_MATRIX_GET_NX(buffers[i]), STARPU_MATRIX_GET_LD(buffers[i])};
    step->kernel(tiles);
}

static struct starpu_codelet codelet = {.cpu_funcs = {work}, .nbuffers = STARPU_VARIABLE_NBUFFERS};

static void check(int status) {
    if (status != 0)
        bench_fail(strerror(-status));
}

void runtime_open(int workers) {
    struct starpu_conf conf;
    check(starpu_conf_init(&conf));
    conf.sched_policy_name = "lws";
    conf.ncpus = workers;
    conf.ncuda = conf.nopencl = 0;
    check(starpu_init(&conf));
}

static void push(starpu_data_handle_t whole, int grid, const bench_step *step) {
    struct starpu_task *task = starpu_task_create();
    task->cl = &codelet;
    task->cl_arg = (void *)step;
    task->nbuffers = step->tile_count;
    for (int i = 0; i < step->tile_count; i++) {
        int number = step->tiles[i];
        task->handles[i] = starpu_data_get_sub_data(whole, 2, number / grid, number % grid);
        task->modes[i] = i ? STARPU_R : STARPU_RW;
    }
    check(starpu_task_submit(task));
}

double runtime_factor(const bench_matrix *matrix, const bench_step *steps, size_t count) {
    starpu_data_handle_t whole;
    starpu_matrix_data_register(&whole, STARPU_MAIN_RAM, (uintptr_t)matrix->elements, matrix->side,
                                matrix->side, matrix->side, sizeof(double));
    struct starpu_data_filter rows = {starpu_matrix_filter_vertical_block, matrix->grid};
    struct starpu_data_filter columns = {starpu_matrix_filter_block, matrix->grid};

    double start = bench_nanoseconds();
    starpu_data_map_filters(whole, 2, &rows, &columns);
    for (size_t i = 0; i < count; i++)
        push(whole, (int)matrix->grid, &steps[i]);
    check(starpu_task_wait_for_all());
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    double time = bench_nanoseconds() - start;

    starpu_data_unregister(whole);
    return time;
}

void runtime_close(void) {
    starpu_shutdown();
}
