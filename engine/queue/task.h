/* The record of a task, and its claims.
 *
 * A claim is one task's place in one variable's queue. Whoever grants a task's last claim hands the
 * task to the scheduler. A hold is a task with no function: a host thread takes its claim, as a
 * mapping does. */
#ifndef TARRY_ENGINE_QUEUE_TASK_H
#define TARRY_ENGINE_QUEUE_TASK_H

#include <stdalign.h>
#include <tarry/task.h>

#include "engine/base/list.h"
#include "engine/base/lock.h"

/* Flags of a task, beside the public TARRY_PUSH_ ones. */
enum {
    TARRY__TASK_PINNED = 1 << 4,      /* at its push, for the window */
    TARRY__TASK_PLANNED = 1 << 5,     /* an op that the planner has seen */
    TARRY__TASK_FOREIGN = 1 << 6,     /* anything else on an array; the push sets this */
    TARRY__TASK_CROWDS = 1 << 7,      /* at its push, it did not fit beside the pending tasks */
    TARRY__TASK_HOLD = 1 << 8,        /* `data` is the flag that its thread waits on */
    TARRY__TASK_STATIC_NAME = 1 << 9, /* the name outlives the engine */
    TARRY__TASK_NAMED = 1 << 10,      /* the record has a name; the push sets this */
    TARRY__TASK_AT_ONCE = 1 << 11,    /* as TARRY_PUSH_BRIEF, but at its own priority */
    TARRY__TASK_FUSIBLE = 1 << 12,    /* a map, which the planner runs even alone */
    TARRY__TASK_LONG = 1 << 13,       /* too long for a thread that libuv has lent */
    TARRY__TASK_OF_HOST = 1 << 14,    /* it came from tarry_push, and so may push others */
    TARRY__TASK_BORROWS = 1 << 15,    /* its function takes scratch; see tarry__task_put_back */
};

typedef enum {
    TARRY__TASK_FREE,        /* the record is not in use */
    TARRY__TASK_QUEUED,      /* waiting for claims, or ready */
    TARRY__TASK_STARVED,     /* put back for lack of memory */
    TARRY__TASK_LAST_CHANCE, /* the same, with no running work left to wait for */
    TARRY__TASK_RUNNING,
    TARRY__TASK_ON_GPU, /* running, and it has asked for something in engine/submission.h */
    TARRY__TASK_DEFERRED,
} tarry__task_state;

typedef enum {
    TARRY__CLAIM_WAITING,
    TARRY__CLAIM_GRANTED,
    TARRY__CLAIM_GONE
} tarry__claim_state;

/* See tiles.h for the last two. */
typedef enum {
    TARRY__ORDINARY,
    TARRY__ON_TILE,
    TARRY__INTENT
} tarry__claim_kind;

typedef struct {
    tarry__link link; /* in the variable's queue */
    tarry_task *task;
    struct tarry__variable *variable;
    uint8_t access;             /* a tarry_access */
    bool unprepared;            /* the task does without the prepare hook */
    bool keeps_mark;            /* a write that leaves the value as it is */
    bool may_back_out : 1;      /* see tarry__dep */
    unsigned char latitude : 2; /* likewise */
    bool has_suspended : 1;     /* its task has waited for the GPU on its account */
    bool spoils;        /* should its task fail, the bytes are no value that the variable has had */
    atomic_uchar state; /* a tarry__claim_state; changes under the variable's lock */
    uint8_t kind;       /* a tarry__claim_kind */

    /* Only an intent has these. */
    bool meets_mark; /* from its grant on: the whole has a mark from outside the partition */
    struct tarry__partition *partition;
} tarry__claim;

enum {
    TARRY__INLINE_CLAIMS = 4,
    TARRY__INLINE_NAME = 32
};

/* A task with one variable and no name touches the first two cache lines alone. */
struct tarry_task {
    alignas(TARRY__CACHE_LINE) atomic_uchar state; /* a tarry__task_state */
    atomic_bool cancelled;                         /* then `cancellation` is set */
    uint16_t flags;
    atomic_uint waiting; /* claims not yet granted, plus pins */
    int32_t priority;
    uint32_t claim_count;
    uint64_t sequence;
    tarry_task_fn fn;
    void *data;
    struct tarry__epoch *epoch;
    union {
        tarry__link link; /* in whichever list has it */
        struct {
            tarry_task *child, *sibling; /* in the ready heap */
        };
    };

    tarry_engine *engine;
    void (*destroy)(void *data);
    tarry__claim *claims; /* in address order; with a long name or many claims, allocated apart */
    tarry__claim inline_claims[TARRY__INLINE_CLAIMS];

    const char *name;
    uint64_t scratch_bytes;                     /* with TARRY__TASK_BORROWS: as in its spec */
    _Atomic(struct tarry__pipeline *) pipeline; /* until that starts; NULL between uses */
    uint64_t last_foreign;     /* if planned: no later foreign task holds it up, even indirectly */
    tarry_error *cancellation; /* owned until the record is reused */
    tarry_error *incoming;     /* owned: why it would be skipped; NULL between uses */
    tarry_error *completion;   /* owned: from tarry_task_complete; NULL between uses */
    tarry_error *returned;     /* owned: from a deferred task's function; NULL between uses */
    atomic_uint_fast64_t needed_as; /* its sequence, if the exit needs it; see census.h */
    uint16_t joint_flags; /* if planned: whether all that it runs with is long, or to run at once */
    atomic_uchar endings; /* of a deferred task: returns plus completions; 0 between uses */
    bool unprepared;      /* it runs although `incoming` says that preparing it failed */
    bool is_harmless;     /* its function has failed without writing; false between uses */
    bool is_last_chance;  /* with TARRY__TASK_BORROWS, while it runs */
    atomic_bool counts_as_running; /* although it is deferred; false between uses */
    union {
        char inline_name[TARRY__INLINE_NAME];
        const char *origin; /* with TARRY__TASK_BORROWS, whose name is static: as in its spec */
    };
};

/* What a push says about its task. */
typedef struct {
    tarry_task_fn fn;
    void *data;
    void (*destroy)(void *data);
    const char *name; /* not NULL */
    int32_t priority;
    uint32_t flags;
    uint64_t scratch_bytes; /* with TARRY__TASK_BORROWS: what later tasks must leave room for */
    const char *origin;     /* likewise: NULL, or text in `data` that says what the task is for */
} tarry__task_spec;

/* The task that this thread is running, helping or ending, or NULL. */
extern _Thread_local tarry_task *tarry__current_task;

static inline tarry_task *tarry__task_at(const tarry__link *link) {
    return TARRY__ITEM(link, tarry_task, link);
}

static inline tarry__claim *tarry__claim_at(const tarry__link *link) {
    return TARRY__ITEM(link, tarry__claim, link);
}

/* A list of just that task. */
static inline tarry__list tarry__task_alone(tarry_task *task) {
    tarry__list list = {0};
    tarry__list_append(&list, &task->link);
    return list;
}

static inline tarry__task_state tarry__task_get_state(const tarry_task *task) {
    return atomic_load_explicit(&task->state, memory_order_acquire);
}

static inline void tarry__task_set_state(tarry_task *task, tarry__task_state state) {
    atomic_store_explicit(&task->state, state, memory_order_release);
}

/* For a task that is ready: its flags, as far as they say where it should run. */
static inline uint32_t tarry__task_joint_flags(const tarry_task *task) {
    return task->flags & TARRY__TASK_PLANNED ? task->joint_flags : task->flags;
}

static inline uint64_t tarry__task_scratch_bytes(const tarry_task *task) {
    return task->flags & TARRY__TASK_BORROWS ? task->scratch_bytes : 0;
}

static inline tarry__claim_state tarry__claim_get_state(const tarry__claim *claim) {
    return atomic_load_explicit(&claim->state, memory_order_relaxed);
}

static inline bool tarry__claim_is_gone(const tarry__claim *claim) {
    return tarry__claim_get_state(claim) == TARRY__CLAIM_GONE;
}

static inline bool tarry__claim_is_left_to_function(const tarry__claim *claim) {
    return claim->may_back_out && claim->access == TARRY_OVERWRITE;
}

/* NULL unless it is an intent. */
static inline struct tarry__partition *tarry__claim_partition(const tarry__claim *claim) {
    return claim->kind == TARRY__INTENT ? claim->partition : NULL;
}

/* Whether it has to take turns with another claim on its variable. `partition` may be NULL. */
static inline bool tarry__claim_conflicts(const tarry__claim *claim, tarry_access access,
                                          const struct tarry__partition *partition) {
    return (claim->access != TARRY_READ || access != TARRY_READ) &&
           !(partition && tarry__claim_partition(claim) == partition);
}

/* The name for messages and traces. */
static inline const char *tarry__task_name(const tarry_task *task) {
    return task->flags & TARRY__TASK_NAMED ? task->name : "unnamed";
}

/* NULL if it has none. It lasts until the task ends. */
static inline const char *tarry__task_origin(const tarry_task *task) {
    return task->flags & TARRY__TASK_BORROWS ? task->origin : NULL;
}

/* A word such as "running". The caller keeps the record from being reused. */
const char *tarry__task_state_name(const tarry_task *task);

/* The task's claim on a variable, or NULL. */
const tarry__claim *tarry__task_find_claim(const tarry_task *task,
                                           const struct tarry__variable *variable);

/* Keeps a task that is still waiting from becoming ready, so that its claims can be looked at, and
 * tells whether it was waiting. Undo it with tarry__task_unblock. */
bool tarry__task_pin(tarry_task *task);

/* Takes away `count` of the things that the task waits for, and after the last adds it to `ready`.
 */
static inline void tarry__task_unblock(tarry_task *task, unsigned count, tarry__list *ready) {
    if (atomic_fetch_sub_explicit(&task->waiting, count, memory_order_acq_rel) == count)
        tarry__list_append(ready, &task->link);
}

/* Records are mostly used in the order of their addresses, and another core has had them last. This
 * asks for the lines that a later task with as many claims will need. */
static inline void tarry__task_prefetch_later(const tarry_task *task, size_t claim_count) {
    enum {
        DISTANCE = 16
    };
    uintptr_t later = (uintptr_t)task + DISTANCE * sizeof *task;
    size_t used = offsetof(tarry_task, inline_claims) - sizeof(void *) /* the last partition */ +
                  (claim_count < TARRY__INLINE_CLAIMS ? claim_count : TARRY__INLINE_CLAIMS) *
                      sizeof(tarry__claim);
    for (size_t offset = 0; offset < used; offset += TARRY__CACHE_LINE)
        tarry__prefetch_to_write((const void *)(later + offset));
}

#endif
