/* Generators of random streams. */
#include "ndarray/generator.h"

#include <pthread.h>
#include <stdlib.h>

#include "engine/error.h"

struct tarry_generator {
    atomic_size_t references;
    atomic_uint_fast64_t count;
    uint64_t seed;
    unsigned fork_depth; /* of the process that made it */
};

/* How many forks lie behind this process. It changes only while a child has one thread. */
static unsigned fork_depth;

static void in_forked_child(void) {
    fork_depth++;
}

__attribute__((constructor)) static void hook_fork(void) {
    pthread_atfork(NULL, NULL, in_forked_child);
}

tarry_error *tarry_generator_create(uint64_t seed, tarry_generator **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = malloc(sizeof **out);
    if (!*out)
        return tarry__no_memory();
    **out = (tarry_generator){.references = 1, .seed = seed, .fork_depth = fork_depth};
    return NULL;
}

tarry_generator *tarry_generator_retain(tarry_generator *generator) {
    if (generator)
        atomic_fetch_add_explicit(&generator->references, 1, memory_order_relaxed);
    return generator;
}

void tarry_generator_release(tarry_generator *generator) {
    if (generator &&
        atomic_fetch_sub_explicit(&generator->references, 1, memory_order_acq_rel) == 1)
        free(generator);
}

tarry_error *tarry__generator_check(const tarry_generator *generator) {
    if (generator->fork_depth == fork_depth)
        return NULL;
    return tarry__errorf(TARRY_ERR_FORKED,
                         "the generator was made before a fork, so every child would draw the same "
                         "numbers; make a new one in this process");
}

void tarry__generator_draw(tarry_generator *generator, int64_t seed_and_count[2]) {
    seed_and_count[0] = (int64_t)generator->seed;
    seed_and_count[1] =
        (int64_t)atomic_fetch_add_explicit(&generator->count, 1, memory_order_relaxed);
}
