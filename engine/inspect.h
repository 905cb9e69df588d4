/* Finding out, in words, what a wait is waiting for. */
#ifndef TARRY_ENGINE_INSPECT_H
#define TARRY_ENGINE_INSPECT_H

#include "engine/engine.h"

typedef struct {
    char text[512];
} tarry__blocker;

/* The task at the front of the variable's queue, and if that has not started, what holds it up. */
tarry__blocker tarry__variable_blocker(tarry__variable *variable);

/* The same for the oldest pending task. */
tarry__blocker tarry__engine_blocker(tarry_engine *engine);

#endif
