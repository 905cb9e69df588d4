#include "engine/absence.h"

#include "engine/hold.h"

#define LONG_ABSENCE (1000 * TARRY__MILLISECOND)

/* It lives on the absent thread's stack, and is listed under the inspection mutex. */
typedef struct tarry__absence {
    struct tarry__absence *next;
    tarry__wait *wait;
    pthread_t thread;
    uint64_t since;
} absence;

tarry_error *tarry__absence_check(tarry__wait *wait) {
    tarry_engine *engine = wait->engine;
    uv_mutex_lock(&engine->inspection);
    absence self = {engine->absences, wait, pthread_self(), tarry__now()};
    engine->absences = &self;
    engine->absent++;
    uv_mutex_unlock(&engine->inspection);

    tarry_error *error = engine->interrupt.check(engine->interrupt.data);

    uv_mutex_lock(&engine->inspection);
    absence **link = &engine->absences;
    while (*link != &self)
        link = &(*link)->next;
    *link = self.next;
    engine->absent--;
    uv_mutex_unlock(&engine->inspection);
    return error;
}

/* Under the mutex: takes a hold from its wait, if one is due. One whose flag is about to be raised
 * has to stay until the next look. */
static tarry_task *take_hold(const tarry_engine *engine, tarry__wakeups *wakeups) {
    for (const absence *each = engine->absences; each; each = each->next) {
        tarry_task *hold = each->wait->hold;
        bool is_due = pthread_equal(each->thread, pthread_self()) ||
                      tarry__now() - each->since > LONG_ABSENCE;
        if (hold && is_due &&
            (tarry__hold_is_granted(hold) || tarry__hold_withdraw(hold, wakeups))) {
            each->wait->hold = NULL;
            each->wait->is_revoked = true;
            return hold;
        }
    }
    return NULL;
}

void tarry__absences_review(tarry_engine *engine) {
    for (;;) {
        tarry__wakeups wakeups = {0};
        uv_mutex_lock(&engine->inspection);
        tarry_task *hold = take_hold(engine, &wakeups);
        uv_mutex_unlock(&engine->inspection);
        if (!hold)
            return;
        tarry__schedule(engine, tarry__wakeups_deliver(&wakeups));
        tarry__hold_release_unused(hold);
    }
}
