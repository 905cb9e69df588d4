/* A partitioned array: the queue of its whole, and those of its tiles.
 *
 * The array has two cells. One partition has a tile for each, and another has one tile for both. A
 * thread pushes tasks that each read or write the whole or one tile. A task may be withdrawn while
 * it waits, as a mapping that times out is. A barrier on the first tile may begin at any moment.
 *
 * queues.pml checks the locks, so here a push is one step, and so is each claim's leaving. */
#include "promise.pml"

hidden byte exclusion, fifo_order, prompt_grants, barrier_waits, barrier_ends, tile_leaves_first;

#ifndef TASKS
#define TASKS 4
#endif

/* Variables. A partition is 1 or 2, and 0 stands for none. */
#define WHOLE 0
#define LEFT 1
#define RIGHT 2
#define OTHER 3
#define PARTITION(variable) (variable == WHOLE -> 0 : (variable == OTHER -> 2 : 1))

mtype = { WAITING, GRANTED }; /* a claim that is 0 is in no queue */

byte pushed;
byte target[TASKS];
bool writes[TASKS];
mtype on_whole[TASKS], on_tile[TASKS];

/* tarry__tally, of the whole (0) and of each partition's share of the whole's queue */
typedef tally { byte claims, writers }
tally queued[3], granted[3];

byte horizon, left; /* the barrier's watcher on the whole */
bool watching;

hidden byte i, j, key, first;
hidden byte blocked;

/* tarry__tally_conflicts */
#ifdef PARTITIONS_SHARE
#define OWN(tallies, field, key) (key -> tallies[1].field + tallies[2].field : 0)
#else
#define OWN(tallies, field, key) (key -> tallies[key].field : 0)
#endif
#define CONFLICTS(tallies, key, to_write) \
    (to_write -> tallies[0].claims - OWN(tallies, claims, key) : tallies[0].writers - OWN(tallies, writers, key))

#define KEY(task) PARTITION(target[task])
#define CLASH_ON_WHOLE(a, b) ((writes[a] || writes[b]) && !(KEY(a) && KEY(a) == KEY(b)))
#define CLASH_ON_TILE(a, b) ((writes[a] || writes[b]) && target[a] == target[b])
#define HAS_ALL(task) (on_whole[task] == GRANTED && (!target[task] || on_tile[task] == GRANTED))

/* What the user sees: the tasks touch a common cell, and one of them writes. */
#define INTERFERE(a, b) ((writes[a] || writes[b]) && \
    !(target[a] == LEFT && target[b] == RIGHT || target[a] == RIGHT && target[b] == LEFT))

#define COUNT(tally, task, change) \
    tally.claims = tally.claims + change; tally.writers = tally.writers + change * writes[task]
#define count(tallies, task, change) \
    COUNT(tallies[0], task, change); COUNT(tallies[KEY(task)], task, (KEY(task) -> change : 0))

inline grant(task) {
    on_whole[task] = GRANTED;
    count(granted, task, 1)
}

/* A tile's queue is a plain one. */
inline grant_on_tiles() {
    for (i : 0 .. TASKS - 1) {
        blocked = false;
        for (j : 0 .. i - 1) {
            blocked = blocked || on_tile[j] && CLASH_ON_TILE(i, j)
        }
        on_tile[i] = (on_tile[i] && !blocked -> GRANTED : on_tile[i])
    }
}

/* grant_front: leaves in `first` the first claim that still waits, or TASKS. */
inline grant_front() {
    first = 0;
    do
    :: first < TASKS && on_whole[first] != WAITING -> first++
    :: first < TASKS && on_whole[first] == WAITING && !CONFLICTS(granted, KEY(first), writes[first]) ->
       grant(first)
    :: else -> break
    od
}

/* grant_tile_reads */
inline grant_tile_reads(gone) {
    i = 0;
    do
    :: i < first && !(granted[0].writers && on_whole[i]) -> i++
    :: else -> break
    od;
    key = (i < TASKS -> KEY(i) : 0);
    i = first;
    do
    :: i < TASKS && writes[gone] && key && key != KEY(gone) ->
       if
       :: on_whole[i] == WAITING && !writes[i] && KEY(i) == key -> grant(i)
#ifndef TILE_READS_PASS_ANY_WRITE
       :: on_whole[i] && writes[i] && KEY(i) != key -> break
#endif
       :: else
       fi;
       i++
    :: else -> break
    od
}

inline check_queues() {
    for (i : 0 .. TASKS - 1) {
        blocked = false;
        for (j : 0 .. i - 1) {
            blocked = blocked || on_whole[j] && CLASH_ON_WHOLE(i, j);
            require(exclusion, !(HAS_ALL(i) && HAS_ALL(j) && INTERFERE(i, j)));
            require(fifo_order, !(HAS_ALL(i) && on_whole[j] && INTERFERE(i, j) && \
                                  (!target[j] || on_tile[j])))
        }
        require(prompt_grants, on_whole[i] != WAITING || blocked);
        require(tile_leaves_first, on_whole[i] || !on_tile[i])
    }
    blocked = false;
    for (i : 0 .. horizon - 1) {
        blocked = blocked || on_whole[i] && writes[i] && KEY(i) != 1
    }
    require(barrier_waits, !watching || left || !blocked);
    require(barrier_ends, !watching || !left || blocked)
}

/* leave_and_unlock, for a claim on the whole */
inline leave_whole(task) {
    if
    :: on_whole[task] == GRANTED -> count(granted, task, -1)
    :: else
    fi;
    count(queued, task, -1);
    on_whole[task] = 0;
    grant_front();
#ifndef TILE_READS_WAIT_IN_LINE
    grant_tile_reads(task);
#endif
#ifdef WATCHER_COUNTS_OWN_TILES
    left = left - (left && task < horizon && writes[task]);
#else
    left = left - (task < horizon && writes[task] && KEY(task) != 1);
#endif
    target[task] = 0;
    writes[task] = false;
    check_queues()
}

/* tarry__task_retire, or tarry__hold_withdraw */
proctype task(byte self) {
    atomic {
        if
        :: HAS_ALL(self)
#ifdef WITHDRAW
        :: !HAS_ALL(self)
#endif
        fi;
        d_step { on_tile[self] = 0; grant_on_tiles(); check_queues() }
    }
    d_step { leave_whole(self) }
}

/* enqueue, for each of the task's claims */
inline enqueue(new) {
    if
    :: CONFLICTS(queued, KEY(new), writes[new]) -> on_whole[new] = WAITING
    :: else -> grant(new)
    fi;
    count(queued, new, 1);
    on_tile[new] = (target[new] -> WAITING : 0);
    grant_on_tiles();
    check_queues()
}

init {
    do
    :: atomic {
           pushed < TASKS ->
           if
           :: target[pushed] = WHOLE
           :: target[pushed] = LEFT
           :: target[pushed] = RIGHT
           :: target[pushed] = OTHER
           fi;
           if
           :: writes[pushed] = true
           :: skip
           fi;
           d_step { enqueue(pushed) }
           run task(pushed);
           pushed++
       }
#ifdef BARRIER
    :: d_step { !watching -> watching = true; horizon = pushed; left = CONFLICTS(queued, 1, false) }
#endif
    :: pushed == TASKS -> break
    od
}
