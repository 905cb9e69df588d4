/* Estimates how many of the pending tasks are the thread's own, and waits for them. */
#include "engine/throttle.h"

#include "engine/push.h"
#include "engine/room.h"

enum {
    THROTTLE_TASKS = 512
};

tarry__throttle tarry__throttle_start(tarry_engine *engine) {
    const uint64_t ended = atomic_load(&engine->admission.ended);
    const uint64_t pushed = atomic_load(&engine->admission.pushed);
    return (tarry__throttle){
        .mark = pushed, .own_mark = tarry__own_pushes, .others = pushed - ended};
}

bool tarry__throttle_is_due(const tarry__throttle *throttle) {
    return tarry__own_pushes - throttle->own_mark >= THROTTLE_TASKS;
}

static void move_marks(tarry__throttle *throttle, tarry_engine *engine) {
    const tarry__throttle old = *throttle;
    *throttle = tarry__throttle_start(engine);
    const uint64_t all = throttle->mark - old.mark, own = throttle->own_mark - old.own_mark;
    const uint64_t others = old.others + (all > own ? all - own : 0);
    if (others < throttle->others)
        throttle->others = others;
}

tarry_error *tarry__throttle_wait(tarry__throttle *throttle, tarry__wait *wait) {
    tarry_engine *engine = wait->engine;
    const uint64_t goal = throttle->mark - throttle->others;
    move_marks(throttle, engine);
    bool is_there = false;
    for (bool waits = true; waits;) {
        unsigned armed = tarry__event_arm(&engine->pressure.stride);
        is_there =
            atomic_load(&engine->admission.ended) >= goal || !tarry__engine_is_active(engine);
        waits = !is_there && tarry__room_sleep(wait, &engine->pressure.stride, armed);
    }
    tarry__wait_end(wait);
    return is_there ? NULL : tarry__wait_failure(wait, NULL);
}
