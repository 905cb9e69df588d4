/* Variables and their queues.
 *
 * Claims stay in a variable's queue, in push order, until their task ends. The granted ones form
 * its front: either one write, or any number of reads.
 *
 * A variable's lock guards its queue and all else that changes in it. Several locks are taken in
 * address order. The mark changes only when a write ends, so whoever holds a claim reads it freely.
 *
 * A mark leaves the bytes alone. So unless a claim has spoilt them, they are the value from before
 * the first write that failed, and lifting the mark gives that value back. */
#ifndef TARRY_ENGINE_QUEUE_VARIABLE_H
#define TARRY_ENGINE_QUEUE_VARIABLE_H

#include "engine/queue/pressure.h"

typedef struct tarry__variable tarry__variable;

/* A public tarry_var is one of a variable's handles, which limit what a push through it can claim.
 */
typedef enum {
    TARRY__WRITES_WHOLE,
    TARRY__WRITES_PART, /* an overwrite counts as a write */
    TARRY__WRITES_NOTHING,
    TARRY__WRITABILITIES
} tarry__writability;

struct tarry_var {
    uint8_t writability;
};

/* For a variable that is part of something larger, which has memory. */
typedef struct {
    /* Runs under a task's access, before the task. It may run again after a failure. */
    tarry_error *(*prepare)(tarry__variable *variable, tarry_access access);
    /* Whether a write may have to allocate. Called from any thread. */
    bool (*lacks_memory)(const tarry__variable *variable);
    /* Frees the variable with its owner. No lock is held. */
    void (*destroy)(tarry__variable *variable);
} tarry__variable_hooks;

/* A thread in a barrier. It has no place in the queue, so it holds up nobody. */
typedef struct {
    tarry__link link;
    uint64_t horizon; /* the sequence of the last claim that it waits for */
    size_t writes;    /* how many writes up to the horizon are left */
    bool reads_too;
    tarry_error *mark; /* retained when its wait ends */
    tarry__flag done;
} tarry__watcher;

/* The first cache line holds all that changes with each task. A push into the backlog reads only
 * the second. */
struct tarry__variable {
    tarry__lock lock;
    atomic_bool was_claimed;      /* if not, its last reference is all that keeps it */
    bool abandoned;               /* no references are left */
    bool is_pending, is_promised; /* which of the engine's totals hold `bytes` */
    size_t writes;                /* write claims in the queue */
    tarry__list claims;
    tarry__claim *first_waiting;
    tarry__list watchers;
    atomic_uint_fast64_t
        version; /* how many writes have taken their place; changes under the lock */

    const tarry__variable_hooks *hooks; /* or NULL for a plain variable */
    tarry_engine *engine;               /* retained */
    tarry_error *mark;
    tarry__pressure *pressure; /* the engine's */
    size_t bytes;              /* of the memory that it stands for */
    atomic_size_t references;
    uint64_t trace_number; /* 0 until a trace meets it */
    tarry_var handles[TARRY__WRITABILITIES];
    bool is_spoilt; /* it has a mark, and no good value beneath it; changes with the mark */
};

/* What a push asks of one variable. */
typedef struct {
    tarry__variable *variable;
    tarry_access access;
    bool unprepared;
    bool is_first; /* the write makes the variable's first value, or a part of it */
} tarry__dep;

/* What has to happen once the locks are dropped. */
typedef struct {
    tarry__list ready; /* tasks and holds that now have all their variables */
    tarry__list done;  /* watchers */
} tarry__wakeups;

/* Wakes the threads among the wakeups, and gives the tasks that are for the workers. */
tarry__list tarry__wakeups_deliver(tarry__wakeups *wakeups);

/* For its last reference. Tells whether it has no claims either, and so is to be destroyed. */
bool tarry__variable_abandon(tarry__variable *variable);

static inline void tarry__variable_retain(tarry__variable *variable) {
    atomic_fetch_add_explicit(&variable->references, 1, memory_order_relaxed);
}

static inline tarry__variable *tarry__variable_of(tarry_var *var) {
    return (tarry__variable *)((char *)(var - var->writability) -
                               offsetof(tarry__variable, handles));
}

static inline uint64_t tarry__variable_version(const tarry__variable *variable) {
    return atomic_load_explicit(&variable->version, memory_order_relaxed);
}

/* Under the lock. */
static inline void tarry__variable_count_use(tarry__variable *variable, tarry_access access) {
    if (access != TARRY_READ)
        atomic_store_explicit(&variable->version, tarry__variable_version(variable) + 1,
                              memory_order_relaxed);
}

/* Whether it has a mark right now. Unlike a wait, this does not count as reporting the failure. */
static inline bool tarry__variable_is_marked(tarry__variable *variable) {
    tarry__lock_acquire(&variable->lock);
    bool is_marked = variable->mark;
    tarry__lock_release(&variable->lock);
    return is_marked;
}

/* Sorts dependencies into locking order, merges those of one variable, and gives how many are left.
 */
size_t tarry__deps_merge(tarry__dep *deps, size_t count);

static inline void tarry__deps_lock(const tarry__dep *deps, size_t count) {
    for (size_t i = 0; i < count; i++)
        tarry__lock_acquire(&deps[i].variable->lock);
}

static inline void tarry__deps_unlock(const tarry__dep *deps, size_t count) {
    for (size_t i = 0; i < count; i++)
        tarry__lock_release(&deps[i].variable->lock);
}

/* Under the lock: whether a new claim would be granted at once. */
static inline bool tarry__variable_admits(const tarry__variable *variable, tarry_access access) {
    return access == TARRY_READ ? variable->writes == 0 : tarry__list_is_empty(&variable->claims);
}

/* With its variables locked: puts an admitted task's claims in their queues, and tells whether it
 * holds them all. */
bool tarry__task_join_queues(tarry_task *task);

/* Ends a granted claim. A write leaves `failure` as the mark; without one, an overwrite clears the
 * mark. Tells whether the variable is to be destroyed. If not, it may be gone afterwards. */
bool tarry__claim_end(tarry__claim *claim, tarry_error *failure, tarry__wakeups *wakeups);

/* Takes a claim out of its queue if it is still waiting, and tells whether it was. The task's count
 * of waiting claims is the caller's to correct. */
bool tarry__claim_withdraw(tarry__claim *claim, tarry__wakeups *wakeups);

/* The memory that preparing the variable may take. */
static inline size_t tarry__variable_bytes_to_take(const tarry__variable *variable,
                                                   tarry_access access, bool unprepared) {
    bool takes = access != TARRY_READ && !unprepared && variable->hooks &&
                 variable->hooks->lacks_memory(variable);
    return takes ? variable->bytes : 0;
}

/* Runs the prepare hook, if there is one, for a granted claim. */
tarry_error *tarry__claim_prepare(const tarry__claim *claim);

#endif
