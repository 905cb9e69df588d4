/* Keeps the threads that are awake on different CPUs.
 *
 * A system that packs lightly loaded threads together can leave a worker on the CPU of the thread
 * that woke it for hundreds of milliseconds, while other CPUs idle. So threads note where they are,
 * and a worker that has company moves once. It is bound to nothing afterwards. The notes are hints,
 * and order nothing. */
#ifndef TARRY_ENGINE_RUN_SPREAD_H
#define TARRY_ENGINE_RUN_SPREAD_H

#include "engine/run/workers.h"

/* For a worker between two pieces of work. */
void tarry__spread(tarry__workers *workers, tarry__worker *worker);

#endif
