/* Finding the tasks that an exit needs: those of two functions, and whatever they wait for. */
#ifndef TARRY_ENGINE_QUEUE_CENSUS_H
#define TARRY_ENGINE_QUEUE_CENSUS_H

#include "engine/queue/admission.h"

/* The name of the holds that a user ends. Any other ends by itself. */
#define TARRY__MAPPING_NAME "a mapping"

typedef struct {
    size_t wanted; /* the pending tasks of the two functions */
    bool may_grow; /* a task of the host's runs or is needed, and may push a save */
    bool waits_for_a_read, runs_a_kept_task;
} tarry__census;

/* Sets `needed_as` in the needed tasks. Either function may be NULL. A task past the horizon is not
 * wanted for its own sake, unless a task has pushed it. */
tarry__census tarry__census_take(tarry__admission *admission, tarry_task_fn save,
                                 tarry_task_fn kept, uint64_t horizon);

#endif
