/* Parallel loops, which take no lock.
 *
 * A loop's pieces are dealt into one range for each worker, on a cache line of its own. Worker k
 * starts at range k and then steals from the ranges after it, so from one op to the next a core
 * tends to meet the data that it has cached. The loop's owner publishes it in a slot, where
 * searching workers find it.
 *
 * So may guests: host threads that are spinning in a wait. A guest has a core and warm caches, and
 * for a short loop that beats waking a worker that would have to share the core with it. It stands
 * in for a worker, so a loop never has more threads than the engine has workers. */
#ifndef TARRY_ENGINE_RUN_LOOP_H
#define TARRY_ENGINE_RUN_LOOP_H

#include "engine/run/workers.h"

enum {
    TARRY__LOOP_SLOTS = 64,  /* a loop that finds none free is its owner's alone */
    TARRY__LOOP_RANGES = 128 /* more workers than this share ranges */
};

/* It lives on the stack of its owner, who fills in the first six fields. */
typedef struct {
    tarry_task *task;
    tarry_range_fn fn;
    void *data;
    int64_t count, grain;
    bool takes_guests; /* it is short, and runs no user code */

    uint32_t slot, range_count;
    uint32_t home;                /* the owner's range */
    uint32_t seats, worker_seats; /* how many helpers it has a use for, and how many workers */
    atomic_bool is_drained;       /* every piece has been taken */
    alignas(TARRY__CACHE_LINE) atomic_uint arrivals;
    struct {
        alignas(TARRY__CACHE_LINE) atomic_uint_fast64_t next;
        uint64_t end;
    } ranges[TARRY__LOOP_RANGES];
} tarry__parallel_loop;

/* A slot outlasts its loops, so that a latecomer can safely find it closed. */
typedef struct {
    alignas(TARRY__CACHE_LINE) atomic_uint visitors; /* the top bit says that it is open */
    tarry__event emptied;
    tarry__parallel_loop *loop;
} tarry__loop_slot;

/* It starts as zero. The three sets have a bit for each slot. */
typedef struct {
    alignas(TARRY__CACHE_LINE) atomic_uint_fast64_t wants_workers;
    atomic_uint_fast64_t wants_guests;
    alignas(TARRY__CACHE_LINE) atomic_uint_fast64_t in_use;
    atomic_uint guests; /* spinning now */
    tarry__loop_slot slots[TARRY__LOOP_SLOTS];
} tarry__loops;

/* Returns when all pieces are done. `home` is the caller's number among the workers. */
void tarry__loop_share(tarry__loops *loops, tarry__workers *workers, tarry__parallel_loop *loop,
                       uint32_t home);

/* Gives a loop that wants a worker, or one that wants a guest, or NULL. Its owner then waits until
 * the caller has left. `*place` says how many came before. */
tarry__parallel_loop *tarry__loop_join(tarry__loops *loops, bool as_guest, uint32_t *place);

/* Flags, either of which makes a helper stop after its piece. They may be NULL. */
typedef struct {
    const atomic_bool *other_work, *recall;
} tarry__loop_stops;

/* Runs pieces, from that range on, until none is left. */
void tarry__loop_help(tarry__loops *loops, tarry__parallel_loop *loop, uint32_t home,
                      tarry__loop_stops stops);

void tarry__loop_leave(tarry__loops *loops, const tarry__parallel_loop *loop);

/* How many more workers the loop has a use for, after one with that place has joined it. */
static inline uint32_t tarry__loop_vacancies(const tarry__parallel_loop *loop, uint32_t place) {
    return place < loop->worker_seats ? loop->worker_seats - place - 1 : 0;
}

#endif
