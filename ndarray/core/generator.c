/* Generators of random streams. */
#include "ndarray/core/generator.h"

#include <stdlib.h>
#include <threads.h>

#include "engine/base/error.h"
#include "engine/system/fork.h"

struct tarry_generator {
    atomic_size_t references;
    atomic_uint fork_depth; /* of the process that made it, or last set its state */
    atomic_uint holder;     /* the lock of the fields below */
    uint64_t seed, count;
};

/* A holder writes its process's depth, so a lock that was held during a fork is free in the child.
 */
static void lock(tarry_generator *generator) {
    while (atomic_exchange_explicit(&generator->holder, tarry__fork_depth() + 1,
                                    memory_order_acquire) == tarry__fork_depth() + 1)
        thrd_yield();
}

static void unlock(tarry_generator *generator) {
    atomic_store_explicit(&generator->holder, 0, memory_order_release);
}

tarry_error *tarry_generator_create(uint64_t seed, tarry_generator **out) {
    if (!out)
        return tarry__null_argument("out");
    *out = malloc(sizeof **out);
    if (!*out)
        return tarry__no_memory();
    **out = (tarry_generator){.references = 1, .seed = seed, .fork_depth = tarry__fork_depth()};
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
    if (generator->fork_depth == tarry__fork_depth())
        return NULL;
    return tarry__errorf(TARRY_ERR_FORKED,
                         "the generator was made before a fork, so every child would draw the same "
                         "numbers; make a new one in this process, or set its state");
}

tarry_error *tarry_generator_get_state(tarry_generator *generator, uint64_t *seed,
                                       uint64_t *count) {
    if (!generator || !seed || !count)
        return tarry__null_argument(!generator ? "generator" : !seed ? "seed" : "count");
    tarry_error *error = tarry__generator_check(generator);
    if (error)
        return error;
    lock(generator);
    *seed = generator->seed;
    *count = generator->count;
    unlock(generator);
    return NULL;
}

tarry_error *tarry_generator_set_state(tarry_generator *generator, uint64_t seed, uint64_t count) {
    if (!generator)
        return tarry__null_argument("generator");
    lock(generator);
    generator->seed = seed;
    generator->count = count;
    generator->fork_depth = tarry__fork_depth();
    unlock(generator);
    return NULL;
}

void tarry__generator_draw(tarry_generator *generator, int64_t seed_and_count[2]) {
    lock(generator);
    seed_and_count[0] = (int64_t)generator->seed;
    seed_and_count[1] = (int64_t)generator->count++;
    unlock(generator);
}
