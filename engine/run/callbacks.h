/* The host queue: callbacks that must not run on a worker, because they may need a lock that a
 * waiting thread holds. The host drains it, or else a courier does (engine/courier.h). */
#ifndef TARRY_ENGINE_RUN_CALLBACKS_H
#define TARRY_ENGINE_RUN_CALLBACKS_H

#include "engine/base/list.h"
#include "engine/system/futex.h"
#include "engine/system/mutex.h"
#include "engine/system/pool.h"

/* It lies in whatever it is about, so posting cannot fail. `run` may free it. */
typedef struct tarry__callback {
    tarry__link link;
    void (*run)(struct tarry__callback *callback);
} tarry__callback;

typedef struct {
    tarry__mutex mutex;
    tarry__list waiting;
    int doorbell; /* rings while callbacks wait, if the host drains the queue; else -1 */
    bool has_courier, courier_is_busy;
    tarry__event posted, courier_idle;
    tarry__pool_client courier;
} tarry__callbacks;

/* Tells whether a courier has to be started. */
bool tarry__callbacks_add(tarry__callbacks *queue, tarry__callback *callback);

/* Runs the callbacks that are waiting, on this thread. */
void tarry__callbacks_drain(tarry__callbacks *queue);

/* The courier's whole life: runs callbacks until none has come for a while, or the engine's status
 * says to stop. */
void tarry__callbacks_serve(tarry__callbacks *queue, const atomic_uint *status);

/* Whether a courier, other than the caller, has callbacks left to run. */
bool tarry__callbacks_are_pending(tarry__callbacks *queue);

/* Runs the callbacks that are left. */
void tarry__callbacks_destroy(tarry__callbacks *queue);

#endif
