/* Prints the description of an engine. */
#include "cli/info.h"

#include <inttypes.h>
#include <stdio.h>

static void print_cache(int level, uint64_t bytes) {
    if (bytes > 0)
        printf("L%d cache:        %" PRIu64 " KiB\n", level, bytes / 1024);
    else
        printf("L%d cache:        unknown\n", level);
}

tarry_error *run_info(const arguments *given) {
    tarry_engine_info engine = {.size = sizeof engine};
    tarry_kernels_info kernels = {.size = sizeof kernels};
    tarry_error *error = tarry_engine_describe(given->engine, &engine);
    if (!error)
        error = tarry_kernels_describe(&kernels);
    if (error)
        return error;
    printf("version:         %s\n", tarry_version());
    printf("cores:           %" PRIu32 "\n", engine.cores);
    printf("NUMA nodes:      %" PRIu32 "\n", engine.numa_nodes);
    print_cache(1, engine.l1_bytes);
    print_cache(2, engine.l2_bytes);
    print_cache(3, engine.l3_bytes);
    printf("workers:         %" PRIu32 "\n", engine.workers);
    printf("allocator:       %s\n", engine.allocator);
    printf("kernels:         %s\n", kernels.instruction_set);
    return NULL;
}
