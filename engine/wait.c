/* Beginning a wait, sleeping in it, and ending it early. */
#include "engine/wait.h"

#include <inttypes.h>

#include "engine/base/floats.h"
#include "engine/inspect.h"
#include "engine/parallel.h"

/* Without an interrupt check, a sleeper looks up this often, only to see an exit. */
#define QUIET_PERIOD (250 * TARRY__MILLISECOND)

static void give_way(tarry_engine *engine) {
    tarry__schedule(&engine->scheduler, tarry__exit_give_way(&engine->exit));
}

tarry_error *tarry__wait_begin(tarry__wait *wait, tarry_engine *engine, int64_t timeout,
                               const char *function) {
    *wait = (tarry__wait){.engine = engine, .function = function, .timeout = timeout};
    tarry_error *error = tarry__engine_check(engine, function);
    if (error)
        return error;
    if (timeout < TARRY_FOREVER)
        return tarry__invalid("%s: the timeout %" PRId64 " is negative, and not TARRY_FOREVER",
                              function, timeout);
    if (timeout != 0 && tarry__current_task)
        return tarry__errorf(
            TARRY_ERR_DEADLOCK,
            "%s: task '%s' may not wait; push a task that depends on the result, or defer",
            function, tarry__task_name(tarry__current_task));
    give_way(engine);
    wait->trace_start = timeout == 0 ? 0 : tarry__trace_clock(&engine->trace);
    return NULL;
}

void tarry__wait_end(const tarry__wait *wait) {
    if (wait->trace_start)
        tarry__trace_span(&wait->engine->trace, wait->function, "wait", wait->trace_start);
}

/* Gives the time to sleep until, or 0 when the wait has to end. */
static uint64_t next_wake(tarry__wait *wait) {
    tarry__absences_revoke(wait->engine);
    if (wait->timeout == 0)
        return 0;
    give_way(wait->engine);
    const tarry__interrupt *interrupt = tarry__engine_interrupt(wait->engine);
    uint64_t period = interrupt ? TARRY__INTERRUPT_PERIOD : QUIET_PERIOD;
    uint64_t now = tarry__now();
    if (!wait->deadline) {
        wait->deadline =
            wait->timeout == TARRY_FOREVER ? TARRY__NEVER : now + (uint64_t)wait->timeout;
        wait->next_check = now + period;
    }
    if (now >= wait->next_check) {
        wait->next_check = now + period;
        if (tarry__engine_status(wait->engine) == TARRY__ENGINE_EXITING)
            wait->stop = tarry__engine_check(wait->engine, wait->function);
        else if (interrupt)
            wait->stop = wait->place.hold ? tarry__absence_check(wait->engine, &wait->place)
                                          : interrupt->check(interrupt->data);
    }
    if (wait->stop || wait->place.is_revoked || now >= wait->deadline)
        return 0;
    return wait->deadline < wait->next_check ? wait->deadline : wait->next_check;
}

bool tarry__wait_for_flag(tarry__wait *wait, tarry__flag *flag) {
    if (wait->timeout != 0)
        tarry__engine_will_block(wait->engine);
    /* Helping could overrun a timeout. */
    bool is_guest =
        wait->timeout == TARRY_FOREVER && !(wait->engine->flags & TARRY_ENGINE_NO_INLINE);
    if (is_guest)
        tarry__spin_as_guest(wait->engine, flag);
    bool raised = is_guest && tarry__flag_is_raised(flag);
    for (uint64_t wake; !raised && (wake = next_wake(wait));)
        raised = is_guest ? tarry__flag_sleep(flag, wake) : tarry__flag_wait(flag, wake);
    return raised;
}

bool tarry__wait_for_event(tarry__wait *wait, tarry__event *event, unsigned armed) {
    if (wait->timeout != 0)
        tarry__engine_will_block(wait->engine);
    uint64_t wake = next_wake(wait);
    if (wake)
        tarry__event_sleep(event, armed, wake);
    return wake != 0;
}

tarry_error *tarry__wait_failure(tarry__wait *wait, tarry__variable *variable) {
    if (wait->stop)
        return wait->stop;
    tarry__blocker blocker =
        variable ? tarry__variable_blocker(variable) : tarry__engine_blocker(wait->engine);
    return tarry__wait_timeout(wait, blocker.text);
}

tarry_error *tarry__wait_timeout(const tarry__wait *wait, const char *blocker) {
    TARRY__DEFAULT_FLOATS;
    return tarry__errorf(TARRY_ERR_TIMEOUT, "%s: timed out after %g ms, waiting for %s",
                         wait->function, (double)wait->timeout / (double)TARRY__MILLISECOND,
                         blocker);
}

tarry_error *tarry__wait_overtaken(tarry__wait *wait, tarry__flag *flag) {
    tarry__flag_wait(flag, TARRY__NEVER);
    return wait->stop;
}
