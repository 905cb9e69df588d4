/* Random programs must give the same bits with and without the planner, also when several threads
 * share its window. PLAN_PROGRAMS=K runs K seeds, from PLAN_FIRST on. */
#include <pthread.h>

#include "ndarray/core/shape.h"
#include "tests/ndarray/plan/fusion_trace.h"
#include "tests/ndarray/plan/random_program.h"
#include "tests/ndarray/plan/user_map.h"
#include "tests/support/engine.h"

enum {
    MOST_THREADS = 3
};

/* Runs the programs from that seed on at once, and gives the number of ops that were fused. */
static size_t run(program_outcome *outcomes, uint64_t seed, size_t count, bool is_complex,
                  uint32_t flags) {
    const uint64_t mixed = seed * UINT64_C(0xd6e8feb86659fd93) >> 40;
    tarry_engine *engine =
        ENGINE(.workers = 1 + mixed % 3, .flags = flags | (mixed & 8 ? TARRY_ENGINE_NO_INLINE : 0));
    ASSERT_OK(tarry_trace_start(engine, trace_path()));
    pthread_t threads[MOST_THREADS];
    for (size_t i = 0; i < count; i++) {
        outcomes[i] = (program_outcome){engine, .seed = seed + i, is_complex};
        ASSERT_EQ(pthread_create(&threads[i], NULL, program_run, &outcomes[i]), 0);
    }
    for (size_t i = 0; i < count; i++)
        ASSERT_EQ(pthread_join(threads[i], NULL), 0);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_EQ(test_stats(engine).live_bytes + test_stats(engine).promised_bytes, 0);
    ASSERT_OK(tarry_trace_stop(engine));
    test_engine_finish(engine);
    return count_in_trace("\"outcome\":\"fused\"");
}

static uint64_t setting(const char *name, uint64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

TEST_LOOP(random_programs_give_the_same_bits_with_and_without_the_planner, 3) {
    const size_t threads = _i == 1 ? MOST_THREADS : 1;
    const bool is_complex = _i == 2;
    const uint64_t programs = setting("PLAN_PROGRAMS", 22);
    const uint64_t first = setting("PLAN_FIRST", 0) + (uint64_t)_i * programs;
    size_t fused_ops = 0;
    midpoint_op();
    for (uint64_t seed = first; seed < first + programs; seed += threads) {
        program_outcome plain[MOST_THREADS], planned[MOST_THREADS];
        ASSERT_EQ(run(plain, seed, threads, is_complex, TARRY_ENGINE_NO_FUSION), 0);
        fused_ops += run(planned, seed, threads, is_complex, 0);
        for (size_t i = 0; i < threads; i++)
            ASSERT_MSG(memcmp(plain[i].digests, planned[i].digests, sizeof plain->digests) == 0,
                       "program %ju gives other bits when planned", (uintmax_t)(seed + i));
    }
    ASSERT_MSG(fused_ops >= 5 * programs, "only %zu ops were fused", fused_ops);
}

/* A few large items, which the random programs are too small for. The last makes sums overflow. */
static uint64_t reduce_items(uint32_t flags, size_t which, size_t *fused_ops) {
    static const struct {
        int64_t shape[4], axes[3];
        size_t axis_count;
        double scale;
    } cases[] = {{{3, 1, 701, 257}, {2}, 1, 1},    {{2, 1, 1, 270001}, {3}, 1, 1},
                 {{2, 3, 30011, 3}, {2, 3}, 2, 1}, {{1, 5, 331, 333}, {0, 2}, 2, 1},
                 {{3, 101, 9, 211}, {1, 3}, 2, 1}, {{2, 1, 1, 270001}, {3}, 1, 3e38}};
    tarry_engine *engine = ENGINE(.workers = 1 + which % 3, .flags = flags);
    tarry_scope *scope = tarry_scope_open(engine);
    tarry_array *x =
        tarry_op_arange(scope, 0, (double)tarry__shape_size(cases[which].shape, 4), 1, TARRY_F32);
    x = tarry_op_reshape(scope, x, cases[which].shape, 4, TARRY_NONE);
    tarry_array *scale = tarry_scope_scalar(scope, cases[which].scale, TARRY_F32);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_OK(tarry_trace_start(engine, trace_path()));
    test_gate gate;
    PUSH_DEFERRED_GATE(&gate, engine, .deps = {WRITES(tarry_array_var(x))});
    tarry_array *terms = tarry_op_multiply(scope, tarry_op_sin(scope, x), scale);
    tarry_array *results[] = {
        tarry_array_retain(
            tarry_op_mean(scope, terms, cases[which].axes, cases[which].axis_count, false)),
        tarry_array_retain(tarry_op_argmax(scope, terms, cases[which].axes[0], true))};
    ASSERT_OK(tarry_scope_close(scope));
    test_gate_open(&gate);
    const uint64_t sum = program_digest(results[0]) + program_digest(results[1]);
    tarry_array_release(results[0]);
    tarry_array_release(results[1]);
    ASSERT_OK(tarry_wait_all(engine, TARRY_FOREVER));
    ASSERT_OK(tarry_trace_stop(engine));
    test_engine_finish(engine);
    *fused_ops = count_in_trace("\"outcome\":\"fused\"");
    return sum;
}

TEST_LOOP(reductions_within_a_few_items_give_the_same_bits_with_and_without_the_planner, 6) {
    size_t fused_ops = 0;
    const uint64_t plain = reduce_items(TARRY_ENGINE_NO_FUSION, (size_t)_i, &fused_ops);
    ASSERT(reduce_items(0, (size_t)_i, &fused_ops) == plain);
    ASSERT(fused_ops >= 3 || _i == 5);
}
