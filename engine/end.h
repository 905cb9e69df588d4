/* The end of a task or a hold. Both functions give the tasks that became ready, and the caller
 * keeps the engine alive. */
#ifndef TARRY_ENGINE_END_H
#define TARRY_ENGINE_END_H

#include "engine/engine.h"

/* Ends the claims that a task still has and frees its record. Consumes `failure`. */
tarry__list tarry__task_retire(tarry_task *task, tarry_error *failure);

/* The same, after running its `destroy`. */
tarry__list tarry__task_end(tarry_task *task, tarry_error *failure);

#endif
