/* What stops a run: back-pressure, its deadline, interrupts and errors. */
#include "graph/node/run_state.h"

#include "engine/throttle.h"
#include "ndarray/ops/scope.h"

enum {
    STEPS_PER_CHECK = 64
};

int64_t tarry__graph_run_timeout(const tarry__graph_run *run) {
    if (run->timeout <= 0)
        return run->timeout;
    uint64_t now = tarry__now();
    return now < run->deadline ? (int64_t)(run->deadline - now) : 0;
}

static tarry_error *check_clock(tarry__graph_run *run, const tarry_engine *engine) {
    const uint64_t now = tarry__now();
    if (run->timeout > 0 && now >= run->deadline)
        return tarry__errorf(TARRY_ERR_TIMEOUT, "timed out after %g ms",
                             (double)run->timeout / (double)TARRY__MILLISECOND);
    const tarry__interrupt *interrupt = tarry__engine_interrupt(engine);
    if (!interrupt || tarry__current_task || now < run->next_check)
        return tarry__engine_check(engine, "the run");
    run->next_check = now + TARRY__INTERRUPT_PERIOD;
    return interrupt->check(interrupt->data);
}

tarry_error *tarry__graph_run_proceed(tarry__graph_run *run) {
    tarry_engine *engine = run->scope->engine;
    /* A push would wait past the deadline, or on a nonblocking engine not at all. */
    bool makes_room =
        run->timeout > 0 || (run->timeout < 0 && engine->flags & TARRY_ENGINE_NONBLOCKING);
    tarry_error *error = makes_room && !tarry__current_task
                             ? tarry_wait_for_room(engine, tarry__graph_run_timeout(run))
                             : NULL;
    return error || ++run->steps % STEPS_PER_CHECK != 0 ? error : check_clock(run, engine);
}

tarry_error *tarry__graph_run_throttle(tarry__graph_run *run) {
    tarry_engine *engine = run->scope->engine;
    if (run->timeout == 0 || tarry__current_task || !tarry__throttle_is_due(&run->throttle))
        return NULL;
    tarry__wait wait;
    tarry_error *error =
        tarry__wait_begin(&wait, engine, tarry__graph_run_timeout(run), "back-pressure");
    return error ? error : tarry__throttle_wait(&run->throttle, &wait);
}

tarry_error *tarry__graph_run_take_error(tarry__graph_run *run, tarry_error *error) {
    if (!run->scope->error)
        return error;
    tarry_error_release(error);
    error = run->scope->error;
    run->scope->error = NULL;
    return error;
}
