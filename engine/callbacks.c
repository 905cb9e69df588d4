#include "engine/callbacks.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <tarry/host.h>
#include <unistd.h>

#include "engine/engine.h"
#include "engine/system/descriptors.h"

/* How long a courier stays for further callbacks. */
#define COURIER_LINGER (20 * TARRY__MILLISECOND)

static _Thread_local const tarry__callbacks *queue_of_this_courier;

/* Under the mutex. */
static tarry__callback *take_all(tarry__callbacks *queue) {
    tarry__callback *callbacks = queue->head;
    queue->head = NULL;
    if (callbacks && queue->descriptor >= 0)
        eventfd_read(queue->descriptor, &(eventfd_t){0});
    return callbacks;
}

static void run_all(tarry__callback *callbacks) {
    for (tarry__callback *next; callbacks; callbacks = next) {
        next = callbacks->next;
        callbacks->run(callbacks);
    }
}

/* The courier's whole life. It owns a reference to the engine. */
static void deliver(void *data) {
    tarry_engine *engine = data;
    tarry__callbacks *queue = &engine->host;
    queue_of_this_courier = queue;
    for (bool lingered = false;;) {
        unsigned armed = tarry__event_arm(&queue->posted);
        uv_mutex_lock(&queue->mutex);
        tarry__status status = tarry__engine_status(engine);
        tarry__callback *callbacks = status == TARRY__ENGINE_EXITING ? NULL : take_all(queue);
        bool leaves = !callbacks && (lingered || status != TARRY__ENGINE_OPEN);
        queue->courier_is_busy = callbacks;
        queue->has_courier = !leaves;
        uv_mutex_unlock(&queue->mutex);
        lingered = !callbacks;
        if (callbacks) {
            run_all(callbacks);
            continue;
        }
        tarry__event_notify(&queue->courier_idle);
        if (leaves)
            break;
        tarry__event_sleep(&queue->posted, armed, tarry__now() + COURIER_LINGER);
    }
    queue_of_this_courier = NULL;
    tarry_engine_release(engine);
}

tarry_error *tarry__callbacks_init(tarry_engine *engine) {
    tarry__callbacks *queue = &engine->host;
    queue->courier = (tarry__pool_client){.run = deliver, .data = engine, .own_thread = true};
    if (!(engine->flags & TARRY_ENGINE_HOST_QUEUE))
        return NULL;
    tarry__stdio_reserve();
    queue->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    tarry__stdio_release();
    if (queue->descriptor < 0)
        return tarry__system_error("make the host queue's descriptor", errno);
    return NULL;
}

void tarry__callbacks_destroy(tarry__callbacks *queue) {
    run_all(take_all(queue));
    if (queue->descriptor >= 0)
        close(queue->descriptor);
    uv_mutex_destroy(&queue->mutex);
}

void tarry__callbacks_post(tarry_engine *engine, tarry__callback *callback) {
    tarry__callbacks *queue = &engine->host;
    callback->next = NULL;
    uv_mutex_lock(&queue->mutex);
    if (!queue->head && queue->descriptor >= 0)
        eventfd_write(queue->descriptor, 1);
    *(queue->head ? &queue->tail->next : &queue->head) = callback;
    queue->tail = callback;
    bool needs_courier = queue->descriptor < 0 && !queue->has_courier;
    queue->has_courier |= needs_courier;
    uv_mutex_unlock(&queue->mutex);
    if (needs_courier) {
        tarry_engine_retain(engine);
        tarry__pool_request(engine->pool, &queue->courier);
    }
    tarry__event_notify(&queue->posted);
}

tarry_error *tarry__callbacks_wait(tarry__wait *wait) {
    tarry__callbacks *queue = &wait->engine->host;
    while (queue->descriptor < 0 && queue_of_this_courier != queue) {
        unsigned armed = tarry__event_arm(&queue->courier_idle);
        uv_mutex_lock(&queue->mutex);
        bool idle = !queue->head && !queue->courier_is_busy;
        uv_mutex_unlock(&queue->mutex);
        if (idle)
            break;
        if (!tarry__wait_for_event(wait, &queue->courier_idle, armed))
            return wait->stop ? wait->stop
                              : tarry__wait_timeout(wait, "a callback in the host queue");
    }
    return NULL;
}

static tarry_error *check_drained_by_host(const tarry_engine *engine, const char *function) {
    tarry_error *error = tarry__engine_check_readable(engine, function);
    if (!error && engine->host.descriptor < 0)
        return tarry__invalid("%s: the engine was made without TARRY_ENGINE_HOST_QUEUE", function);
    return error;
}

tarry_error *tarry_engine_descriptor(tarry_engine *engine, int *descriptor) {
    if (!descriptor)
        return tarry__null_argument("descriptor");
    tarry_error *error = check_drained_by_host(engine, __func__);
    *descriptor = error ? -1 : engine->host.descriptor;
    return error;
}

tarry_error *tarry_engine_drain(tarry_engine *engine) {
    tarry_error *error = check_drained_by_host(engine, __func__);
    if (error)
        return error;
    uv_mutex_lock(&engine->host.mutex);
    tarry__callback *callbacks = take_all(&engine->host);
    uv_mutex_unlock(&engine->host.mutex);
    run_all(callbacks);
    return NULL;
}
