/* A sum of float32 over the ranks: tarry_comm_allreduce with its wait, against MPI_Allreduce.
 *
 * The two take turns on the same arrays, so both have the same kind of pages. A turn's time is that
 * of the slowest rank. */
#include <tarry/mpi.h>

#include "bench/check.h"

enum {
    WARM_UP = 10,
    TURNS = 101
};

/* Each size, and how many times as long as MPI it may take, or 0. */
static const struct {
    int64_t bytes;
    double target;
} rows[] = {{4 << 10, 3}, {64 << 10, 0}, {1 << 20, 0}, {16 << 20, 1.15}};

static double slowest(double start) {
    double time = bench_nanoseconds() - start;
    MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return time;
}

static tarry_mapping *map(tarry_array *array, tarry_access access) {
    tarry_mapping *mapping = NULL;
    check(tarry_array_map(array, access, TARRY_FOREVER, &mapping));
    return mapping;
}

static double time_mpi(tarry_array *to, tarry_array *from) {
    tarry_mapping *written = map(to, TARRY_WRITE), *read = map(from, TARRY_READ);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = bench_nanoseconds();
    MPI_Allreduce(tarry_mapping_data(read), tarry_mapping_data(written), (int)tarry_array_size(to),
                  MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    double time = slowest(start);
    tarry_mapping_release(written);
    tarry_mapping_release(read);
    return time;
}

static double time_tarry(tarry_comm *comm, tarry_array *to, tarry_array *from) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = bench_nanoseconds();
    check(tarry_comm_allreduce(comm, to, from, TARRY_REDUCE_SUM));
    check(tarry_array_wait_to_read(to, TARRY_FOREVER));
    return slowest(start);
}

/* Clears the sum, so that each turn has to make it anew. */
static void check_and_clear(tarry_array *sum, int ranks) {
    tarry_mapping *mapping = map(sum, TARRY_WRITE);
    float *values = tarry_mapping_data(mapping);
    for (int64_t i = 0, size = tarry_array_size(sum); i < size; i++) {
        if (2 * values[i] != (float)(ranks * (ranks + 1)))
            bench_fail("a sum is wrong");
        values[i] = 0;
    }
    tarry_mapping_release(mapping);
}

static void compare(tarry_engine *engine, tarry_comm *comm, int64_t bytes, double target) {
    const int64_t size = bytes / (int64_t)sizeof(float);
    tarry_scope *scope = tarry_scope_open(engine);
    tarry_array *from = tarry_op_full(scope, &size, 1, tarry_comm_rank(comm) + 1, TARRY_F32);
    tarry_array *to = tarry_op_zeros(scope, &size, 1, TARRY_F32);
    double times[2][WARM_UP + TURNS];
    for (int turn = 0; turn < 2 * (WARM_UP + TURNS); turn++) {
        times[turn % 2][turn / 2] = turn % 2 ? time_tarry(comm, to, from) : time_mpi(to, from);
        check_and_clear(to, tarry_comm_size(comm));
    }
    check(tarry_scope_close(scope));

    const double plain = bench_median(times[0] + WARM_UP, TURNS);
    const double ours = bench_median(times[1] + WARM_UP, TURNS);
    if (tarry_comm_rank(comm) != 0)
        return;
    printf("| %ld KiB | %.1f µs | %.1f µs | %.2f | ", (long)(bytes >> 10), ours / 1e3, plain / 1e3,
           ours / plain);
    if (target > 0)
        printf("%g, %s ", target, ours <= target * plain ? "met" : "missed");
    puts("|");
}

int main(int argc, char **argv) {
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    tarry_engine *engine = NULL;
    tarry_comm *comm = NULL;
    check(tarry_engine_create(NULL, &engine));
    check(tarry_comm_create(engine, MPI_COMM_WORLD, &comm));
    if (tarry_comm_rank(comm) == 0)
        puts("| Size | Tarry | MPI_Allreduce | Times as long | Target |\n|---|---|---|---|---|");
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        compare(engine, comm, rows[i].bytes, rows[i].target);
    tarry_comm_release(comm);
    tarry_engine_release(engine);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
