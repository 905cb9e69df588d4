/* Pushing a task. The dependencies are merged, and of this engine. */
#ifndef TARRY_ENGINE_PUSH_H
#define TARRY_ENGINE_PUSH_H

#include "engine/enqueue.h"

/* How many tasks this thread has pushed, to any engine. Some on plain variables alone do not count,
 * which keeps their pushes short. */
extern _Thread_local uint64_t tarry__own_pushes;

/* The back-pressure of a push, which may add to the flags. */
tarry_error *tarry__push_await_room(tarry_engine *engine, tarry__task_spec *spec,
                                    const tarry__dep *deps, size_t count);

/* With that back-pressure. */
tarry_error *tarry__push(tarry_engine *engine, const tarry__task_spec *spec, const tarry__dep *deps,
                         size_t count);

/* Pushes a task if the condition holds at the moment when it takes its place, and tells whether it
 * has. It applies no back-pressure. */
bool tarry__push_if(tarry_engine *engine, const tarry__task_spec *spec, const tarry__dep *deps,
                    size_t count, const tarry__push_condition *condition);

#endif
