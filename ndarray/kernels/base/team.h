/* A team: the threads that a kernel splits its loops over, the way that it is told to stop, and the
 * source of its scratch memory (scratch.h).
 *
 * The order of a kernel's sums depends on shapes alone. Its cut into pieces may follow the number
 * of workers wherever that changes no bit.
 *
 * Once a team has stopped, it stays so: its loops skip their remaining pieces, and later ones all
 * of theirs. A kernel then returns as if it were done, and its caller throws the output away. So
 * code outside a loop must not follow indices that a loop was to write, without asking first. */
#ifndef TARRY_KERNELS_BASE_TEAM_H
#define TARRY_KERNELS_BASE_TEAM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void (*tarry__range_fn)(void *data, int64_t begin, int64_t end);

typedef struct {
    bool (*is_asked_for)(const void *data); /* any thread may call it */
    const void *data;
    bool is_too_late;
    atomic_bool has_happened; /* some work was left out */
} tarry__stop;

/* A NULL team is the calling thread alone, and never stops. */
typedef struct {
    void (*split)(void *context, tarry__range_fn fn, void *data, int64_t count, int64_t grain);
    void *context;
    int64_t workers;   /* the most threads that may take pieces of one loop; 1 needs no `split` */
    tarry__stop *stop; /* or NULL */
    struct tarry__lender *lender; /* or NULL, for scratch that is not counted */
} tarry__team;

/* How many pieces this thread is inside. */
extern _Thread_local unsigned tarry__piece_depth;

static inline int64_t tarry__team_workers(const tarry__team *team) {
    return team ? team->workers : 1;
}

/* For work inside a piece: one thread, which stops and borrows with the team. */
static inline tarry__team tarry__team_alone(const tarry__team *team) {
    return (tarry__team){
        .workers = 1, .stop = team ? team->stop : NULL, .lender = team ? team->lender : NULL};
}

static inline bool tarry__has_stopped(const tarry__stop *stop) {
    return stop && atomic_load_explicit(&stop->has_happened, memory_order_relaxed);
}

/* Whether to leave out the work that comes next. */
static inline bool tarry__team_stops(const tarry__team *team) {
    tarry__stop *stop = team ? team->stop : NULL;
    if (stop && !stop->is_too_late && stop->is_asked_for(stop->data))
        atomic_store_explicit(&stop->has_happened, true, memory_order_relaxed);
    return tarry__has_stopped(stop);
}

/* Between loops, before work that must not be left half done: gives false if the team stops, and
 * otherwise sees to it that it never will. */
static inline bool tarry__team_commit(const tarry__team *team) {
    if (tarry__team_stops(team))
        return false;
    if (team && team->stop)
        team->stop->is_too_late = true;
    return true;
}

/* For a long loop that one thread must run in order: where its next leg, of at most `length` turns,
 * ends. That is `done` itself at the end, and if the team stops between two legs. */
static inline int64_t tarry__team_leg(const tarry__team *team, int64_t done, int64_t count,
                                      int64_t length) {
    if (done == count || (done > 0 && tarry__team_stops(team)))
        return done;
    return count - done > length ? done + length : count;
}

/* A leg of turns that take a few nanoseconds each. */
#define TARRY__LEG_LENGTH (1 << 16)

/* A grain that gives each worker several pieces, so that they end together. It is a multiple of
 * `least`, which is what pays for another thread, and at most `most`, which is a multiple as well.
 */
int64_t tarry__team_grain(const tarry__team *team, int64_t count, int64_t least, int64_t most);

/* Calls `fn` for each piece [k * grain, min((k + 1) * grain, count)), on any of the team's threads.
 * With one worker they come in order. */
void tarry__team_for(const tarry__team *team, tarry__range_fn fn, void *data, int64_t count,
                     int64_t grain);

#endif
