/* A push that depends on the state of its variables at the moment when it takes its place. */
#ifndef TARRY_ENGINE_PUSH_H
#define TARRY_ENGINE_PUSH_H

#include "engine/task.h"

/* Both get the task's data, and are called with its variables locked, which they stay in between.
 */
typedef struct {
    bool (*holds)(void *data);
    void (*on_queued)(void *data); /* the task cannot start until this has returned */
} tarry__push_condition;

/* Pushes a task if the condition holds, and tells whether it has. It applies no back-pressure. The
 * needs are merged, and none is of a plain variable. */
bool tarry__push_if(tarry_engine *engine, const tarry__task_spec *spec, const tarry__dep *deps,
                    size_t count, const tarry__push_condition *condition);

#endif
