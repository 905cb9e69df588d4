/* A node keeps a count and no generator, so that threads can share it. */
#include "graph/node/draws.h"

#include <uv.h>

#include "ndarray/ops/scope.h"

static tarry_error *prepare(tarry__graph_run *run, tarry__draws *draws) {
    uint64_t seed = draws->seed;
    const int code = draws->has_seed ? 0 : uv_random(NULL, NULL, &seed, sizeof seed, 0, NULL);
    if (code)
        return tarry__system_error("get a random seed", -code);
    tarry_error *error =
        run->spare_generator ? NULL : tarry_generator_create(0, &run->spare_generator);
    if (error)
        return error;
    return tarry_generator_set_state(
        run->spare_generator, seed,
        atomic_fetch_add_explicit(&draws->count, 1, memory_order_relaxed));
}

tarry_generator *tarry__eval_generator(tarry__eval *eval, tarry__draws *draws) {
    tarry__graph_run *run = eval->run;
    if (run->generator)
        return run->generator;
    return tarry__scope_check(eval->scope, prepare(run, draws)) ? run->spare_generator : NULL;
}
