/* What a worker does with the work that the scheduler gives it. */
#ifndef TARRY_ENGINE_WORKER_H
#define TARRY_ENGINE_WORKER_H

/* Plays a worker's part on this thread, until it stops or moves to another. It takes a reference to
 * the engine. */
void tarry__worker_run(void *worker);

#endif
