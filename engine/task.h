/* Tasks, from the push to the end.
 *
 * A push locks the task's variables, takes a record and a sequence number under the admission lock,
 * and queues one claim on each variable. Whoever grants the last claim hands the task to the
 * scheduler. A worker then prepares its variables and runs it, or skips it if it meets a mark.
 *
 * A hold is a task with no function: a host thread takes its claim, as a mapping does. */
#ifndef TARRY_ENGINE_TASK_H
#define TARRY_ENGINE_TASK_H

#include <stdalign.h>

#include "engine/queue/variable.h"

/* Flags of a task, beside the public TARRY_PUSH_ ones. */
enum {
    TARRY__TASK_HOLD = 1 << 4,        /* `data` is the flag that its thread waits on */
    TARRY__TASK_STATIC_NAME = 1 << 5, /* the name outlives the engine */
    TARRY__TASK_NO_PRESSURE = 1 << 6, /* its push never blocks */
    TARRY__TASK_FUSIBLE = 1 << 7,     /* it can run in a group; see group.h */
};

typedef enum {
    TARRY__TASK_FREE,        /* the record is not in use */
    TARRY__TASK_QUEUED,      /* waiting for claims, or ready */
    TARRY__TASK_STARVED,     /* put back for lack of memory */
    TARRY__TASK_LAST_CHANCE, /* the same, with no running work left to wait for */
    TARRY__TASK_RUNNING,
    TARRY__TASK_DEFERRED,
} tarry__task_state;

enum {
    TARRY__INLINE_CLAIMS = 4,
    TARRY__INLINE_NAME = 32
};

/* A task with one variable and no name touches the first two cache lines alone. */
struct tarry_task {
    alignas(TARRY__CACHE_LINE) atomic_uchar state; /* a tarry__task_state */
    uint8_t flags;
    atomic_bool cancelled; /* then `cancellation` is set */
    atomic_uchar endings;  /* of a deferred task: returns plus completions; 0 between uses */
    atomic_uint waiting;   /* claims not yet granted, plus pins */
    int32_t priority;
    uint32_t claim_count;
    uint64_t sequence;
    tarry_task_fn fn;
    void *data;
    void (*destroy)(void *data);
    struct tarry__epoch *epoch;
    tarry_task *next; /* in whichever list has it once it is ready */

    tarry_engine *engine;
    const char *name;
    tarry__claim *claims; /* in address order; with a long name or many claims, allocated apart */
    tarry__claim inline_claims[TARRY__INLINE_CLAIMS];

    tarry_task *child;              /* in the ready heap */
    tarry_task *companions;         /* held back with it, and ready too; NULL between uses */
    tarry_error *cancellation;      /* owned until the record is reused */
    tarry_error *incoming;          /* owned: why it would be skipped; NULL between uses */
    tarry_error *completion;        /* owned: from tarry_task_complete; NULL between uses */
    tarry_error *returned;          /* owned: from a deferred task's function; NULL between uses */
    atomic_uint_fast64_t needed_as; /* its sequence, if the exit needs it; see exit.h */
    bool unprepared;                /* it runs although `incoming` says that preparing it failed */
    bool is_harmless; /* its function has failed without writing; false between uses */
    char inline_name[TARRY__INLINE_NAME];
};

typedef struct {
    tarry_task_fn fn;
    void *data;
    void (*destroy)(void *data);
    const char *name; /* not NULL */
    int32_t priority;
    uint32_t flags;
    uint64_t patience; /* for a fusible task: how many nanoseconds to hold it back, if at all */
} tarry__task_spec;

/* The task that this thread is running, helping or ending, or NULL. */
extern _Thread_local tarry_task *tarry__current_task;

/* How many tasks this thread has pushed, to any engine. Those that joined a backlog do not count,
 * which keeps their pushes short; a task on an array never does so. */
extern _Thread_local uint64_t tarry__own_pushes;

/* Pushes a task, with back-pressure. The dependencies are merged, and of this engine. */
tarry_error *tarry__push(tarry_engine *engine, const tarry__task_spec *spec, const tarry__dep *deps,
                         size_t count);

/* The heart of a push, with the dependencies locked. `*granted` tells whether the task holds all
 * its claims already; if not, it is somebody else's once the locks are dropped. */
tarry_error *tarry__task_enqueue(tarry_engine *engine, const tarry__task_spec *spec,
                                 const tarry__dep *deps, size_t count, tarry_task **out,
                                 bool *granted);

/* With its variables locked: puts an admitted task's claims in their queues, and tells whether it
 * holds them all. */
bool tarry__task_join_queues(tarry_task *task);

/* Records are mostly used in the order of their addresses, and another core has had them last. This
 * asks for the lines that a later task with as many claims will need. */
static inline void tarry__task_prefetch(const tarry_task *task, size_t distance,
                                        size_t claim_count) {
    uintptr_t later = (uintptr_t)task + distance * sizeof *task;
    size_t used = offsetof(tarry_task, inline_claims) +
                  (claim_count < TARRY__INLINE_CLAIMS ? claim_count : TARRY__INLINE_CLAIMS) *
                      sizeof(tarry__claim);
    for (size_t offset = 0; offset < used; offset += TARRY__CACHE_LINE)
        tarry__prefetch_to_write((const void *)(later + offset));
}

/* On a worker: runs or skips a ready task, and ends it unless it defers or lacks memory. Gives the
 * list of tasks that became ready. */
tarry_task *tarry__task_run(tarry_task *task);

/* Ends the claims that a task still has and frees its record. Consumes `failure`, and gives the
 * list of tasks that became ready. The caller keeps the engine alive. */
tarry_task *tarry__task_retire(tarry_task *task, tarry_error *failure);

/* The same, after running its `destroy`. */
tarry_task *tarry__task_end(tarry_task *task, tarry_error *failure);

/* Wakes the threads among the wakeups, and gives the list of tasks that are for the workers. */
tarry_task *tarry__wakeups_deliver(const tarry__wakeups *wakeups);

/* Keeps a task that is still waiting from becoming ready, so that its claims can be looked at, and
 * tells whether it was waiting. Undo it with tarry__task_unblock. */
bool tarry__task_pin(tarry_task *task);

static inline void tarry__task_unblock(tarry_task *task, unsigned count, tarry__wakeups *wakeups) {
    if (atomic_fetch_sub_explicit(&task->waiting, count, memory_order_acq_rel) == count) {
        task->next = wakeups->ready;
        wakeups->ready = task;
    }
}

static inline tarry__task_state tarry__task_get_state(const tarry_task *task) {
    return atomic_load_explicit(&task->state, memory_order_acquire);
}

static inline void tarry__task_set_state(tarry_task *task, tarry__task_state state) {
    atomic_store_explicit(&task->state, state, memory_order_release);
}

/* The name for messages and traces. */
static inline const char *tarry__task_name(const tarry_task *task) {
    return task->name[0] ? task->name : "unnamed";
}

/* The task's claim on a variable, or NULL. */
const tarry__claim *tarry__task_find_claim(const tarry_task *task, const tarry__variable *variable);

#endif
