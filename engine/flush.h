/* Emptying the window (queue/window.h).
 *
 * That follows from the calls alone: it happens when something that is no op conflicts with one in
 * the window. The exception is one timer, which starts work that nobody asks for. */
#ifndef TARRY_ENGINE_FLUSH_H
#define TARRY_ENGINE_FLUSH_H

#include "engine/engine.h"

/* Each gives the tasks that are ready, for the caller to start. This one takes a task's merged
 * dependencies, and does nothing unless they conflict with the window. */
tarry__list tarry__flush_for(tarry_engine *engine, const tarry__dep *deps, size_t count,
                             tarry__flush_cause cause);
tarry__list tarry__flush(tarry_engine *engine, tarry__flush_cause cause);

/* Drops the window's lock after an op has been pushed, and sees to the timer. */
void tarry__window_leave(tarry_engine *engine, bool has_stayed);

/* Runs the alarm's stand-in. */
tarry__list tarry__flush_if_idle(tarry_engine *engine);

/* With 1 before a pusher sleeps for room, and with -1 afterwards. */
void tarry__window_count_stalled(tarry_engine *engine, int change);

#endif
