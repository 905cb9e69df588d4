/* Threads on loan from libuv's pool, for long-lived work items that drain an engine's ready queue.
 *
 * uv_queue_work may be called only on its loop's thread, so the process has one private loop thread
 * that takes requests. libuv's pool also serves the host, so all engines together leave one of its
 * threads alone. Further requests get threads of their own, as do those that the pool is too busy
 * to start within a few milliseconds: the host's items may be waiting for our work.
 *
 * For the time of a call its thread is as thread.h has it, on the pool's CPUs. */
#ifndef TARRY_ENGINE_SYSTEM_POOL_H
#define TARRY_ENGINE_SYSTEM_POOL_H

#include <sched.h>
#include <tarry/error.h>

typedef struct tarry__pool tarry__pool;

typedef struct tarry__pool_client {
    void (*run)(void *data);
    void *data;
    bool own_thread; /* never borrow from libuv: `run` may block for long */
    uint32_t wanted; /* the pool's own, as is `next` */
    struct tarry__pool_client *next;
} tarry__pool_client;

/* `inherited` is the pool of the process that forked this one, or NULL. It is never touched.
 * Without `cpus`, the pool has those of the calling thread. */
tarry_error *tarry__pool_create(tarry__pool *inherited, const cpu_set_t *cpus, tarry__pool **out);

/* For the calls that begin from now on. */
void tarry__pool_set_cpus(tarry__pool *pool, const cpu_set_t *cpus);

/* Has `run` called once on some thread. It never fails: a thread that cannot be had now is tried
 * for again. The client lives until that call begins. */
void tarry__pool_request(tarry__pool *pool, tarry__pool_client *client);

/* At exit: starts no more calls, and waits for those that are running, other than the caller's and
 * the `stuck` ones that wait for the caller. */
void tarry__pool_stop(tarry__pool *pool, size_t stuck);

/* Whether this thread is on loan from libuv's pool. */
bool tarry__pool_is_borrowed_thread(void);

/* In a forked child. If a task has forked, its thread is now the one that signals are for. */
void tarry__pool_after_fork(void);

/* At exit, in a child whose parent used libuv's pool. libuv's destructor would join the parent's
 * threads and crash; using the pool once makes it forget them. */
void tarry__pool_forget_parent(void);

#endif
