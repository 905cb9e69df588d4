/* The life of a variable, which keeps its engine alive. It is destroyed once it has neither
 * references nor claims. */
#ifndef TARRY_ENGINE_VAR_H
#define TARRY_ENGINE_VAR_H

#include "engine/engine.h"

void tarry__variable_init(tarry__variable *variable, tarry_engine *engine,
                          const tarry__variable_hooks *hooks, size_t bytes);
void tarry__variable_release(tarry__variable *variable);

/* For whoever the queue has told that it is unused. */
void tarry__variable_destroy(tarry__variable *variable);

#endif
