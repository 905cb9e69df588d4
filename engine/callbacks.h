/* The host queue: callbacks that must not run on a worker, because they may need a lock that a
 * waiting thread holds. The host drains it, or else a courier does, which is a thread of the
 * engine's own that exists only while there are callbacks. */
#ifndef TARRY_ENGINE_CALLBACKS_H
#define TARRY_ENGINE_CALLBACKS_H

#include <uv.h>

#include "engine/system/pool.h"
#include "engine/wait.h"

/* It lies in whatever it is about, so posting cannot fail. `run` may free it. */
typedef struct tarry__callback {
    struct tarry__callback *next;
    void (*run)(struct tarry__callback *callback);
} tarry__callback;

typedef struct {
    uv_mutex_t mutex;
    tarry__callback *head, *tail;
    int descriptor; /* an eventfd if the host drains the queue, else -1 */
    bool has_courier;
    tarry__event posted, courier_idle;
    bool courier_is_busy;
    tarry__pool_client courier;
} tarry__callbacks;

/* The mutex is set up, and the descriptor is -1. */
tarry_error *tarry__callbacks_init(tarry_engine *engine);

/* Runs the callbacks that are left. */
void tarry__callbacks_destroy(tarry__callbacks *queue);

/* The caller keeps the engine alive, and holds none of its locks. */
void tarry__callbacks_post(tarry_engine *engine, tarry__callback *callback);

/* Waits until the courier, if there is one, has run all that was posted. */
tarry_error *tarry__callbacks_wait(tarry__wait *wait);

#endif
