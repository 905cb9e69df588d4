/* A random program: threads that share some arrays, each making the calls that a seed chose.
 *
 * Each call is a step, which records its place in the engine's order and what it saw. Afterwards
 * the steps are replayed one at a time, in that order, on plain memory.
 *
 * The test must not order what the engine is meant to order, or it would hide races. So pushers
 * share no lock, and no atomic of the test's has release semantics. */
#ifndef TARRY_TESTS_STRESS_PROGRAM_H
#define TARRY_TESTS_STRESS_PROGRAM_H

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <tarry/tarry.h>

#include "tests/support/test.h"

enum {
    MAX_PUSHERS = 8,
    MAX_OPERANDS = 6,
    /* A pusher's slots hold plain variables, then shared arrays, then arrays of its own. */
    PLAIN_SLOTS = 2,
    MAX_SLOTS = 16,
    PRIVATE_SLOTS = 3,
    /* Tiles begin and end at the quarters of an array. A pusher keeps two partitions of a slot. */
    QUARTERS = 4,
    CUTS = 2
};

/* A mark is the sequence number of the task that first failed, or 0. */
typedef struct {
    uint64_t mark;
    bool is_spoilt; /* it has no good value beneath its mark */
} damage;

/* The test's side of one engine variable, and of its tiles. */
typedef struct cell {
    int64_t length;
    bool partial;     /* its array is only part of a chunk, so nothing overwrites it whole */
    uint64_t *memory; /* what a plain variable guards; NULL for an array */
    atomic_uint users[QUARTERS]; /* the tasks and mappings that are in it now */
    struct cell *older;          /* in its maker's list */

    /* The replay's state. Either the whole has damage, or tiles of one partition do. */
    uint64_t *values;
    damage whole, tiles[QUARTERS];
    uint64_t damaged_partition;
    uint64_t writes_ended_at[QUARTERS], all_ended_at[QUARTERS];
} cell;

/* The quarters from `first` up to `end`: a tile of that partition, or with 0 the whole. */
typedef struct {
    uint64_t partition;
    int first, end;
} region;

#define WHOLE ((region){.end = QUARTERS})

/* `count` elements of a cell, and a reference to the array or plain variable that names them. */
typedef struct {
    cell *cell;
    region region;
    int64_t start, stride, count;
    tarry_access access;
    tarry_array *array;
    tarry_var *var;
} operand;

/* The tiles of one partition, up to the first with no array. */
typedef struct {
    operand tiles[QUARTERS];
} cut;

/* Where a quarter of the cell begins. */
static inline int64_t quarter_start(const cell *of, int quarter) {
    int64_t start = quarter * ((of->length + QUARTERS - 1) / QUARTERS);
    return start < of->length ? start : of->length;
}

/* Where a step has a destination, that is its first operand. */
typedef enum {
    STEP_TASK,
    STEP_COPY,
    STEP_SUBTRACT_INTO,
    STEP_WRITE,
    STEP_SUBTRACT, /* from here on, a step is not made inside a task */
    STEP_CLONE,
    STEP_READ,
    STEP_MAP,
    STEP_RECOVER, /* one that finds no mark joins no queue, and becomes a STEP_WAIT */
    STEP_WAIT,    /* from here on, a step has no place in a queue, and `place` is when it began */
    STEP_WAIT_ALL,
    STEP_CANCEL /* of the whole engine, if it has no operand */
} step_kind;

typedef enum {
    END_BY_RETURN,
    END_BEFORE_RETURN,
    END_ON_ANOTHER_THREAD
} ending;

typedef struct step {
    struct program *program;
    struct step *child; /* what its task does in turn, if it runs */
    struct step *parent;
    tarry_scope *scope; /* its pusher's, and so not for use inside a task */
    step_kind kind;
    operand operands[MAX_OPERANDS];
    size_t operand_count;
    uint64_t salt;
    int64_t timeout;
    int32_t priority;
    ending ending;
    bool always, passes_on, fails, yields;

    /* What happened. Times are ticks, and 0 is never. */
    uint64_t place, sequence, started_at, ended_at;
    uint64_t digest; /* of all that it read */
    uint64_t mark;   /* that a wait gave, or that an always-task was told of */
    uint64_t left;   /* the mark that it left on what it writes */
    bool timed_out, has_incoming, told_of_cancel, was_refused;
    atomic_uint destroyed, reported, reported_by_wait_all;

    /* For the thread that ends it. */
    tarry_task *task;
    tarry_mapping *mapping;
    struct step *next;
} step;

typedef struct {
    struct program *program;
    uint64_t random;
    operand slots[MAX_SLOTS];
    cut cuts[MAX_SLOTS][CUTS];
    step *steps;
    size_t step_count;
    cell *cells;
    tarry_scope *scope;
    unsigned run_left;     /* steps to go in a run of ops that could fuse */
    unsigned burst_left;   /* steps to go in a burst of tiny tasks on plain variables */
    const operand *latest; /* the slot of the last result, or NULL */
} pusher;

/* A thread that ends deferred tasks and releases mappings. It never waits for the engine. */
typedef struct {
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    step *waiting;
    bool stopping;
} finisher;

typedef struct program {
    uint64_t seed;
    tarry_engine_options options;
    size_t pusher_count, steps_each, shared_slots;
    int64_t length;
    unsigned failures, cancels, waits, bursts; /* how many in 1,000 steps */
    unsigned tiled; /* how many in 1,000 operands are on a tile, where their array has some */

    tarry_engine *engine;
    pusher pushers[MAX_PUSHERS + 1]; /* the last in use is the main thread */
    finisher finishers[2];
    step **by_sequence;
    size_t sequence_limit;
    atomic_uint_fast64_t unlisted_failures; /* that wait_all only counted */
} program;

/* ASSERT_MSG, with the seed and the step. */
#define EXPECT(of, condition, format, ...)                                                         \
    ASSERT_MSG(condition, "STRESS_SEED=%" PRIu64 ": %s at %" PRIu64 " " format,                    \
               (of)->program->seed, step_name(of), (of)->place, ##__VA_ARGS__)

static inline uint64_t mix(uint64_t a, uint64_t b) {
    uint64_t product = (a ^ (b + 1) * UINT64_C(0x9e3779b97f4a7c15)) * UINT64_C(0xd6e8feb86659fd93);
    return product ^ product >> 29;
}

/* choose.c: what a seed decides. */
void program_choose(program *self, uint64_t seed);
bool pusher_chance(pusher *self, unsigned per_thousand);
void pusher_fill_slot(pusher *self, size_t slot);
void pusher_share_slot(pusher *self, const pusher *owner, size_t slot);
void pusher_empty_slot(pusher *self, size_t slot);
step *pusher_choose_step(pusher *self);
step *pusher_choose_read(pusher *self, size_t slot);
void pusher_keep_result(pusher *self, const operand *result);

/* step.c: what a step means, for the engine's memory and the replay's alike. */
typedef struct {
    uint64_t *first;
    int64_t stride;
} elements;

const char *step_name(const step *self);
void operand_release(operand *self);

/* What the step claims for an operand: its tile, unless another operand makes it use the whole. */
region step_region(const step *self, size_t index);

/* The step's merged access to that region, or 0 if an earlier operand has it. */
tarry_access step_claim(const step *self, size_t index);

/* For tasks, mappings, reads and writes: gives a digest of what the step reads, and writes values
 * that depend on it. A task with an incoming error reads nothing, and only overwrites. */
uint64_t step_compute(const step *self, const elements *data);

/* calls.c and tasks.c: making the calls. Each step gives up its operands, except for a result. */
void step_perform(step *self);
void step_push(step *self);
void step_enter(step *self);
void step_finish(step *self);
void finisher_start(finisher *self);
void finisher_stop(finisher *self);
void finisher_take(step *handed);

/* Consumes what a wait returned, and notes which failure it reported. */
void step_note_result(step *self, tarry_error *error);

/* order.c: the clock, and the step that this thread's calls are for. */
uint64_t tick(void);
extern _Thread_local step *current_step;
extern program *current_program;
extern atomic_uint fused_tasks; /* that ended in a pipeline, behind its first */
extern atomic_uint backlog_tasks, inline_calls, queued_host_copies, recoveries;
extern atomic_uint tile_writes, cleared_tiles;

/* A tick for a call that has no place in a queue. */
uint64_t tick_between_pushes(void);

/* replay.c: checks a program that has ended. */
void program_replay(program *self);

#endif
