/* Threads on loan from libuv's pool, for long-lived work items that drain an engine's ready queue.
 *
 * uv_queue_work may be called only on its loop's thread, so the process has one private loop thread
 * that takes requests. libuv's pool is the host's, so all engines together borrow at most half of
 * it, and further requests get threads of their own. While any thread is on loan, an empty work
 * item goes through the pool every few milliseconds. If it is kept waiting, so are the host's
 * items, or libuv is shutting down. The pool then counts as crowded: no more is borrowed, and the
 * calls on borrowed threads are asked to move.
 *
 * libuv's shutdown shows only in that its threads end. So the first of them that we meet is our
 * lookout: no call stays on it, and its end tells us.
 *
 * Where the process may not have the threads of libuv's pool, it is left alone. With no thread to
 * be had at all, the loop thread makes the calls itself, one at a time.
 *
 * For the time of a call its thread is as thread.h has it, on the pool's CPUs. */
#ifndef TARRY_ENGINE_SYSTEM_POOL_H
#define TARRY_ENGINE_SYSTEM_POOL_H

#include <stdatomic.h>
#include <tarry/error.h>

#include "engine/base/list.h"
#include "engine/system/topology.h"

typedef struct tarry__pool tarry__pool;

typedef struct {
    void (*run)(void *data);
    void *data;
    bool own_thread; /* borrow from libuv only as a last resort: `run` may block for long */
    uint32_t wanted; /* the pool's own, as is `link` */
    tarry__link link;
} tarry__pool_client;

/* `inherited` is the pool of the process that forked this one, or NULL. It is never touched.
 * If libuv shuts down before the pool is stopped, `at_libuv_shutdown` is called meanwhile. */
tarry_error *tarry__pool_create(tarry__pool *inherited, const tarry__topology *topology,
                                void (*at_libuv_shutdown)(void), tarry__pool **out);

/* Gives the topology's CPUs to the calls that begin from now on. */
void tarry__pool_set_cpus(tarry__pool *pool, const tarry__topology *topology);

/* Has `run` called once on some thread. It never fails: a thread that cannot be had now is tried
 * for again. The client lives until that call begins. */
void tarry__pool_request(tarry__pool *pool, tarry__pool_client *client);

/* On a borrowed thread, a flag that is set when libuv wants the thread back. Elsewhere NULL. */
const atomic_bool *tarry__pool_recall(void);

/* On a borrowed thread: has the client's `run` called anew on a thread of our own, and tells
 * whether that could be had. If so, the present call should return. */
bool tarry__pool_move(void);

/* At exit: starts no more calls, and waits for those that are running, other than the caller's and
 * the `stuck` ones that wait for the caller. */
void tarry__pool_stop(tarry__pool *pool, size_t stuck);

/* In a forked child. If a task has forked, its thread is now the one that signals are for. */
void tarry__pool_after_fork(void);

/* At exit, in a child whose parent used libuv's pool. libuv's destructor would join the parent's
 * threads and crash; using the pool once makes it forget them. Tells whether there
 * were the means for that. */
bool tarry__pool_forget_parent(void);

#endif
