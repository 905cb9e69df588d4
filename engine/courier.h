/* Callbacks into the host. Unless the host drains their queue itself, a courier does: a thread of
 * the engine's own that exists only while there are callbacks. */
#ifndef TARRY_ENGINE_COURIER_H
#define TARRY_ENGINE_COURIER_H

#include "engine/wait.h"

/* The queue is zero, apart from a doorbell of -1. */
tarry_error *tarry__courier_init(tarry_engine *engine);

/* The caller keeps the engine alive, and holds none of its locks. */
void tarry__courier_post(tarry_engine *engine, tarry__callback *callback);

/* Waits until the courier, if there is one, has run all that was posted. */
tarry_error *tarry__courier_wait(tarry__wait *wait);

#endif
