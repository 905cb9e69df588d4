/* Whether the process can have more of something, found by taking it and giving it back.
 *
 * libuv aborts when it cannot get the pipe of its first loop or the threads of its pool, hwloc
 * prints or crashes when it is short of descriptors or memory, and jemalloc crashes on a thread
 * whose first allocation has failed. So we ask first. Another thread may still take the room in
 * between. */
#ifndef TARRY_ENGINE_SYSTEM_HEADROOM_H
#define TARRY_ENGINE_SYSTEM_HEADROOM_H

#include <stdbool.h>
#include <stddef.h>

/* Gives 0 if a library that sets itself up will find its few descriptors and its few MiB, and
 * otherwise an errno. */
int tarry__headroom_for_setup(void);

/* For so many of libuv's threads at once. */
bool tarry__headroom_for_threads(size_t count);

/* For the heap to grow by a step. */
bool tarry__headroom_for_heap(void);

#endif
