/* What all engines of a process share: the pool, and what happens at exit and after a fork. */
#ifndef TARRY_ENGINE_PROCESS_H
#define TARRY_ENGINE_PROCESS_H

#include "engine/system/pool.h"
#include <tarry/engine.h>

/* Lists a finished engine, and gives the pool that it is to use. */
tarry_error *tarry__process_add(tarry_engine *engine, tarry__pool **pool);

/* Does nothing for an engine that is not listed. */
void tarry__process_remove(tarry_engine *engine);

/* For an exit handler that runs before ours, and tears down something that saves may need. */
void tarry__process_finish_saves(void);

#endif
