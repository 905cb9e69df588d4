/* Giving a task or a hold its place: it takes a record and the next number of the total order, and
 * one claim joins the queue of each of its variables. The dependencies are merged, and of this
 * engine. */
#ifndef TARRY_ENGINE_ENQUEUE_H
#define TARRY_ENGINE_ENQUEUE_H

#include "engine/engine.h"

/* Both get the task's data, and are called with its variables locked, which they stay in between.
 */
typedef struct {
    bool (*holds)(void *data);
    void (*on_queued)(void *data); /* or NULL; the task cannot start until this has returned */
} tarry__push_condition;

typedef struct {
    tarry_task *task; /* NULL if there is none */
    bool is_granted;  /* it holds all its claims; if not, it is somebody else's by now */
} tarry__enqueued;

/* With a condition, only if that holds. */
tarry_error *tarry__enqueue(tarry_engine *engine, const tarry__task_spec *spec,
                            const tarry__dep *deps, size_t count,
                            const tarry__push_condition *condition, tarry__enqueued *out);

/* Leaves all but the admission to a worker, if the task is fit for the backlog. Tells whether that
 * has been done or has failed. */
bool tarry__enqueue_later(tarry_engine *engine, const tarry__task_spec *spec,
                          const tarry__dep *deps, size_t count, tarry_error **error);

#endif
