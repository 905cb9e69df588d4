/* The barriers. They take no place in a queue, and so hold up nobody. */
#ifndef TARRY_ENGINE_BARRIER_H
#define TARRY_ENGINE_BARRIER_H

#include "engine/wait.h"

/* The two on a variable. They give its mark. */
tarry_error *tarry__variable_wait(tarry__variable *variable, bool reads_too, int64_t timeout,
                                  const char *function);

/* Waits for the writes pushed so far, and only tells whether they have left a mark. */
tarry_error *tarry__variable_await_outcome(tarry__wait *wait, tarry__variable *variable,
                                           bool *is_marked);

/* Waits for all tasks pushed so far, and those that they push. */
tarry_error *tarry__await_all(tarry__wait *wait);

#endif
