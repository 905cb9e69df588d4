/* Adding to the host queue, and running what is in it. */
#include "engine/run/callbacks.h"

#include "engine/system/doorbell.h"
#include "engine/system/process.h"

/* How long a courier stays for further callbacks. */
#define COURIER_LINGER (20 * TARRY__MILLISECOND)

static _Thread_local const tarry__callbacks *queue_of_this_courier;

bool tarry__callbacks_add(tarry__callbacks *queue, tarry__callback *callback) {
    tarry__mutex_lock(&queue->mutex);
    if (tarry__list_is_empty(&queue->waiting) && queue->doorbell >= 0)
        tarry__doorbell_ring(queue->doorbell);
    tarry__list_append(&queue->waiting, &callback->link);
    bool needs_courier = queue->doorbell < 0 && !queue->has_courier;
    queue->has_courier |= needs_courier;
    tarry__mutex_unlock(&queue->mutex);
    tarry__event_notify(&queue->posted);
    return needs_courier;
}

/* Under the mutex. */
static tarry__list take_all(tarry__callbacks *queue) {
    if (!tarry__list_is_empty(&queue->waiting) && queue->doorbell >= 0)
        tarry__doorbell_silence(queue->doorbell);
    return tarry__list_take_all(&queue->waiting);
}

static void run_all(tarry__list callbacks) {
    TARRY__EACH (tarry__callback, callback, &callbacks, link)
        callback->run(callback);
}

void tarry__callbacks_drain(tarry__callbacks *queue) {
    tarry__mutex_lock(&queue->mutex);
    tarry__list callbacks = take_all(queue);
    tarry__mutex_unlock(&queue->mutex);
    run_all(callbacks);
}

void tarry__callbacks_serve(tarry__callbacks *queue, const atomic_uint *status) {
    queue_of_this_courier = queue;
    for (bool lingered = false;;) {
        unsigned armed = tarry__event_arm(&queue->posted);
        tarry__mutex_lock(&queue->mutex);
        tarry__status now = atomic_load_explicit(status, memory_order_relaxed);
        tarry__list callbacks = now == TARRY__ENGINE_EXITING ? (tarry__list){0} : take_all(queue);
        bool is_busy = queue->courier_is_busy = !tarry__list_is_empty(&callbacks);
        bool leaves = !is_busy && (lingered || now != TARRY__ENGINE_OPEN);
        queue->has_courier = !leaves;
        tarry__mutex_unlock(&queue->mutex);
        lingered = !is_busy;
        if (is_busy) {
            run_all(callbacks);
            continue;
        }
        tarry__event_notify(&queue->courier_idle);
        if (leaves)
            break;
        tarry__event_sleep(&queue->posted, armed, tarry__now() + COURIER_LINGER);
    }
    queue_of_this_courier = NULL;
}

bool tarry__callbacks_are_pending(tarry__callbacks *queue) {
    if (queue->doorbell >= 0 || queue_of_this_courier == queue)
        return false;
    tarry__mutex_lock(&queue->mutex);
    bool pending = !tarry__list_is_empty(&queue->waiting) || queue->courier_is_busy;
    tarry__mutex_unlock(&queue->mutex);
    return pending;
}

void tarry__callbacks_destroy(tarry__callbacks *queue) {
    tarry__callbacks_drain(queue);
    if (queue->doorbell >= 0)
        tarry__doorbell_close(queue->doorbell);
}
