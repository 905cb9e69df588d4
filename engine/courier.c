/* Posting to the host queue, and who drains it. */
#include "engine/courier.h"

#include <tarry/host.h>

#include "engine/system/doorbell.h"

/* It owns a reference to the engine. */
static void deliver(void *data) {
    tarry_engine *engine = data;
    tarry__callbacks_serve(&engine->callbacks, &engine->member.status);
    tarry_engine_release(engine);
}

tarry_error *tarry__courier_init(tarry_engine *engine) {
    engine->callbacks.courier =
        (tarry__pool_client){.run = deliver, .data = engine, .own_thread = true};
    return engine->flags & TARRY_ENGINE_HOST_QUEUE
               ? tarry__doorbell_open(&engine->callbacks.doorbell)
               : NULL;
}

void tarry__courier_post(tarry_engine *engine, tarry__callback *callback) {
    if (tarry__callbacks_add(&engine->callbacks, callback))
        tarry__pool_request(tarry_engine_retain(engine)->pool, &engine->callbacks.courier);
}

tarry_error *tarry__courier_wait(tarry__wait *wait) {
    tarry__callbacks *queue = &wait->engine->callbacks;
    for (;;) {
        unsigned armed = tarry__event_arm(&queue->courier_idle);
        if (!tarry__callbacks_are_pending(queue))
            return NULL;
        if (!tarry__wait_for_event(wait, &queue->courier_idle, armed))
            return wait->stop ? wait->stop
                              : tarry__wait_timeout(wait, "a callback in the host queue");
    }
}

static tarry_error *check_drained_by_host(const tarry_engine *engine, const char *function) {
    tarry_error *error = tarry__engine_check_readable(engine, function);
    if (!error && engine->callbacks.doorbell < 0)
        return tarry__invalid("%s: the engine was made without TARRY_ENGINE_HOST_QUEUE", function);
    return error;
}

tarry_error *tarry_engine_descriptor(tarry_engine *engine, int *descriptor) {
    if (!descriptor)
        return tarry__null_argument("descriptor");
    tarry_error *error = check_drained_by_host(engine, __func__);
    *descriptor = error ? -1 : engine->callbacks.doorbell;
    return error;
}

tarry_error *tarry_engine_drain(tarry_engine *engine) {
    tarry_error *error = check_drained_by_host(engine, __func__);
    if (!error)
        tarry__callbacks_drain(&engine->callbacks);
    return error;
}
