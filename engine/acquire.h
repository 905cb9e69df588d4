/* Holds that wait for their turn. */
#ifndef TARRY_ENGINE_ACQUIRE_H
#define TARRY_ENGINE_ACQUIRE_H

#include "engine/hold.h"
#include "engine/wait.h"

/* Waits for a claim on the variable and prepares it. Gives the mark instead, unless it overwrites.
 */
tarry_error *tarry__hold_acquire(tarry__wait *wait, tarry__dep dep, const char *name,
                                 tarry_task **out);

/* Waits for the variable as a write does, and lifts its mark unless it is spoilt. */
tarry_error *tarry__hold_recover(tarry__wait *wait, tarry__variable *variable);

#endif
