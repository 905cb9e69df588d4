/* Listing the threads that are away, and taking their holds from them. */
#include "engine/absence.h"

#include <uv.h>

#include "engine/hold.h"

#define LONG_ABSENCE (1000 * TARRY__MILLISECOND)

/* It lives on the absent thread's stack, and is listed under the inspection mutex. */
typedef struct {
    tarry__link link;
    tarry__revocable *place;
    uv_thread_t thread;
    uint64_t since;
} absence;

tarry_error *tarry__absence_check(tarry_engine *engine, tarry__revocable *place) {
    tarry__mutex_lock(&engine->inspection);
    absence self = {.place = place, .thread = uv_thread_self(), .since = tarry__now()};
    tarry__list_append(&engine->absences, &self.link);
    engine->absent++;
    tarry__mutex_unlock(&engine->inspection);

    tarry_error *error = engine->interrupt.check(engine->interrupt.data);

    tarry__mutex_lock(&engine->inspection);
    tarry__list_remove(&engine->absences, &self.link);
    engine->absent--;
    tarry__mutex_unlock(&engine->inspection);
    return error;
}

/* Under the mutex: takes a hold from its wait, if one is due. One whose flag is about to be raised
 * has to stay until the next look. */
static tarry_task *take_hold(const tarry_engine *engine, tarry__wakeups *wakeups) {
    const uv_thread_t thread = uv_thread_self();
    TARRY__EACH (const absence, each, &engine->absences, link) {
        tarry_task *hold = each->place->hold;
        bool is_due =
            uv_thread_equal(&each->thread, &thread) || tarry__now() - each->since > LONG_ABSENCE;
        if (hold && is_due &&
            (tarry__hold_is_granted(hold) || tarry__hold_withdraw(hold, wakeups))) {
            each->place->hold = NULL;
            each->place->is_revoked = true;
            return hold;
        }
    }
    return NULL;
}

void tarry__absences_review(tarry_engine *engine) {
    for (;;) {
        tarry__wakeups wakeups = {0};
        tarry__mutex_lock(&engine->inspection);
        tarry_task *hold = take_hold(engine, &wakeups);
        tarry__mutex_unlock(&engine->inspection);
        if (!hold)
            return;
        tarry__engine_wake(engine, &wakeups);
        tarry__hold_release_unused(hold);
    }
}
