/* A task's parallel loops, and the threads that help with them; run/loop.h has the protocol. */
#ifndef TARRY_ENGINE_PARALLEL_H
#define TARRY_ENGINE_PARALLEL_H

#include "engine/engine.h"

/* The task whose loop this thread is helping with, and which therefore waits for it, or NULL. */
extern _Thread_local const tarry_task *tarry__helped_task;

/* A loop with valid arguments. Guests help with a short one, which must run no user code. */
void tarry__parallel_for(tarry_task *task, tarry_range_fn fn, void *data, int64_t count,
                         int64_t grain, bool takes_guests);

/* For whoever has joined the loop, and leaves it afterwards. */
void tarry__parallel_help(tarry_engine *engine, tarry__parallel_loop *loop, uint32_t home,
                          tarry__loop_stops stops);

/* Whether a host thread has enough of its stack left to do a worker's job. */
bool tarry__has_stack_for_work(void);

/* Spins until the flag is raised, for a short while, and meanwhile helps as a guest. */
void tarry__spin_as_guest(tarry_engine *engine, const tarry__flag *flag);

#endif
