/* The team of an op that runs as a task: its loops are the engine's parallel loops. */
#ifndef TARRY_CORE_TASK_TEAM_H
#define TARRY_CORE_TASK_TEAM_H

#include "engine/queue/task.h"
#include "ndarray/kernels/base/team.h"

/* Waiting threads may help with an op that is short. With no `stop`, it runs to its end. */
tarry__team tarry__task_team(tarry_task *task, bool takes_guests, tarry__stop *stop);

#endif
