/* The variable queues: two pushers and two variables, A and B.
 *
 * One pusher pushes task 0, on A and B. The other pushes task 1, on B and A, and then task 2, on A.
 * HOLD, BARRIER and CANCEL each add a host thread that works on A. Every claim on A is tried as a
 * read and as a write. Each task has its own worker, which allows every order that a scheduler can.
 *
 * A push takes its locks one by one. A section under a single variable's lock is one step. */
#include "promise.pml"

hidden byte exclusion, fifo_order, prompt_grants, runs_once, barrier_waits;

#ifndef TASKS
#define TASKS 3
#endif
#define THE_HOLD TASKS
#define RECORDS (TASKS + 1)
#define A 0
#define B 1

/* Claims are numbered from 1, so that 0 is NULL. */
#define CLAIM(task, variable) (1 + 2 * (task) + (variable))
#define CLAIMS (1 + 2 * RECORDS)
#define TASK(claim) ((claim - 1) / 2)
#define WRITES(claim) (access[claim] == WRITE)

mtype = { READ, WRITE, WAITING, GRANTED };

bool locked[2];
byte head[2], tail[2], first_waiting[2], writes[2];
byte previous[CLAIMS], next[CLAIMS];
mtype access[CLAIMS], state[CLAIMS]; /* both are 0 for a claim that is gone */
byte last_sequence, sequence[RECORDS], waiting[RECORDS];
bool ready[RECORDS]; /* given to the scheduler, or for the hold, its flag is raised */
bool pinned[RECORDS];

/* The one tarry__watcher, on A. */
bool watching, reads_too, watcher_done;
byte horizon, watched_writes;

/* For the checks alone. */
bool started[RECORDS];

/* Scratch, which never outlives a step. */
hidden byte each, mine, other;

/* A tarry__wakeups is a mask: one bit for each task, and this one for the watcher. */
#define WATCHER_BIT (1 << RECORDS)

/* tarry__variable_count_conflicts, which has to be 0 */
#ifdef READS_OVERTAKE
#define ADMITS(variable, write) (!head[variable] || (!(write) && !WRITES(head[variable])))
#else
#define ADMITS(variable, write) ((write) -> head[variable] == 0 : writes[variable] == 0)
#endif

/* make_claims and tarry__claim_enqueue, for one claim */
inline enqueue(task, variable, wanted) {
    mine = CLAIM(task, variable);
    access[mine] = wanted;
    state[mine] = (ADMITS(variable, WRITES(mine)) -> GRANTED : WAITING);
    waiting[task] = waiting[task] + (state[mine] == WAITING);
    previous[mine] = tail[variable];
    if
    :: tail[variable] -> next[tail[variable]] = mine
    :: else -> head[variable] = mine
    fi;
    tail[variable] = mine;
    if
    :: !first_waiting[variable] && state[mine] == WAITING -> first_waiting[variable] = mine
    :: else
    fi;
    writes[variable] = writes[variable] + WRITES(mine)
}

/* tarry__admit */
inline admit(task) {
    last_sequence++;
    sequence[task] = last_sequence
}

/* tarry__task_unblock */
inline unblock(task, count) {
    waiting[task] = waiting[task] - (count);
    wakeups = wakeups | ((waiting[task] == 0) << task)
}

#ifdef READS_JOIN_A_WRITE
#define SHARES(claim) (!WRITES(claim))
#else
#define SHARES(claim) (!WRITES(claim) && !WRITES(previous[claim]))
#endif

/* grant_front */
inline grant_front(variable) {
    do
    :: other = first_waiting[variable];
       if
       :: other && (!previous[other] || SHARES(other))
       :: else -> break
       fi;
       first_waiting[variable] = next[other];
       state[other] = GRANTED;
       each = TASK(other);
       unblock(each, 1)
    od;
    skip
}

#ifdef WATCHER_COUNTS_LATER_WRITES
#define IS_WATCHED(claim) true
#else
#define IS_WATCHED(claim) (sequence[TASK(claim)] <= horizon)
#endif

/* update_watchers */
inline update_watchers(gone) {
    watched_writes = watched_writes - (WRITES(gone) && IS_WATCHED(gone));
    if
    :: (reads_too -> head[A] && IS_WATCHED(head[A]) : watched_writes > 0)
    :: else -> watching = false; wakeups = wakeups | WATCHER_BIT
    fi
}

#define IS_HELD_UP(claim, variable) \
    (claim != head[variable] && (WRITES(claim) || WRITES(head[variable])))

/* leave_and_unlock, for the claim `mine` */
inline leave(variable) {
    if
    :: previous[mine] -> next[previous[mine]] = next[mine]
    :: else -> head[variable] = next[mine]
    fi;
    if
    :: next[mine] -> previous[next[mine]] = previous[mine]
    :: else -> tail[variable] = previous[mine]
    fi;
    if
    :: first_waiting[variable] == mine -> first_waiting[variable] = next[mine]
    :: else
    fi;
    writes[variable] = writes[variable] - WRITES(mine);
    if
#ifdef WITHDRAWAL_GRANTS_NOTHING
    :: state[mine] == WAITING
#endif
    :: else -> grant_front(variable)
    fi;
    other = first_waiting[variable];
    require(prompt_grants, !other || IS_HELD_UP(other, variable));
    if
    :: variable == A && watching -> update_watchers(mine)
    :: else
    fi;
    state[mine] = 0; access[mine] = 0; previous[mine] = 0; next[mine] = 0
}

/* tarry__claim_withdraw, under the lock */
inline withdraw(task, variable) {
    mine = CLAIM(task, variable);
    if
    :: state[mine] == WAITING -> leave(variable); withdrawn++
    :: else
    fi
}

/* tarry__wakeups_deliver and tarry__schedule, once the locks are dropped */
inline deliver() {
    d_step {
        watcher_done = watcher_done || (wakeups & WATCHER_BIT);
        for (each : 0 .. RECORDS - 1) {
            if
            :: wakeups & (1 << each) -> require(runs_once, !ready[each]); ready[each] = true
            :: else
            fi
        }
        wakeups = 0
    }
}

/* tarry__claim_end */
inline end_claim(task, variable) {
    d_step { !locked[variable] -> mine = CLAIM(task, variable); leave(variable) }
}

/* tarry__task_retire: reads first, and then writes */
#define HAS(task, variable, wanted) (access[CLAIM(task, variable)] == wanted)
#define ENDS_A_FIRST(task) (HAS(task, A, READ) || (HAS(task, A, WRITE) && !HAS(task, B, READ)))
inline retire(task) {
    do
    :: atomic { !locked[A] && ENDS_A_FIRST(task) -> end_claim(task, A) }
    :: atomic { !locked[B] && !ENDS_A_FIRST(task) && state[CLAIM(task, B)] -> end_claim(task, B) }
    :: atomic { !state[CLAIM(task, A)] && !state[CLAIM(task, B)] -> deliver(); break }
    od
}

/* Nothing that conflicts with a task may be granted when it starts, or be older and waiting. */
#define CONFLICT (state[mine] && state[other] && mine != other && (WRITES(mine) || WRITES(other)))
inline start(task) {
    require(runs_once, !started[task]);
    started[task] = true;
    for (other : 1 .. CLAIMS - 1) {
        mine = CLAIM(task, (other - 1) % 2);
        require(exclusion, !(CONFLICT && state[other] == GRANTED));
        require(fifo_order, !(CONFLICT && sequence[TASK(other)] < sequence[task]))
    }
    skip
}

inline choose(wanted) {
    if
    :: wanted = READ
    :: wanted = WRITE
    fi
}

inline lock(variable) {
    atomic { !locked[variable] -> locked[variable] = true }
}

/* tarry__task_enqueue, with the needs locked. `on_b` is 0 for a task that does without B. */
inline enqueue_task(task, on_b) {
    choose(on_a);
    d_step {
        admit(task);
        enqueue(task, A, on_a);
        if
        :: on_b -> enqueue(task, B, on_b)
        :: else
        fi;
        wakeups = (waiting[task] == 0) << task;
        on_a = 0
    }
}

/* tarry__push. tarry__deps_merge has sorted the needs. */
inline push_on_both(task, first, second, on_b) {
    lock(first);
    atomic { lock(second); enqueue_task(task, on_b) }
    locked[first] = false;
    locked[second] = false;
    deliver()
}

active proctype first_pusher() {
    byte wakeups;
    mtype on_a;
    push_on_both(0, A, B, WRITE)
}

active proctype second_pusher() {
    byte wakeups;
    mtype on_a;
#ifdef UNSORTED_LOCKS
    push_on_both(1, B, A, READ);
#else
    push_on_both(1, A, B, READ);
#endif
#if TASKS > 2
    atomic { !locked[A] -> enqueue_task(2, 0) }
    deliver()
#endif
}

/* tarry__task_run. A cancelled task is skipped, but takes its turn in the same way. */
active [TASKS] proctype worker() {
    byte wakeups, task = _pid - 2;
    d_step { ready[task] -> start(task) }
    retire(task)
}

#ifdef HOLD
/* tarry__hold_acquire, await_grant and tarry__hold_release */
active proctype holder() {
    byte wakeups, withdrawn;
    mtype on_a;
    atomic { !locked[A] -> enqueue_task(THE_HOLD, 0); deliver() }
    if
    :: true -> ready[THE_HOLD] /* with no timeout, which could hide a lost grant */
    :: d_step { !ready[THE_HOLD] && !locked[A] -> withdraw(THE_HOLD, A) } /* the timeout */
    fi;
    if
    :: atomic { withdrawn -> waiting[THE_HOLD] = 0; deliver() }
    :: d_step { !withdrawn && ready[THE_HOLD] -> start(THE_HOLD) } /* tarry__wait_overtaken */
       retire(THE_HOLD)
    fi
}
#endif

#ifdef BARRIER
#define AWAITED(claim) (reads_too || WRITES(claim))

/* watch and give_up. Without a timeout, a watcher that is never woken is a deadlock. */
active proctype barrier() {
    bool has_timeout;
    atomic {
        !locked[A];
        if
        :: reads_too = true
        :: reads_too = false
        fi;
        if
        :: has_timeout = true
        :: has_timeout = false
        fi;
        watcher_done = ADMITS(A, reads_too);
        watching = !watcher_done;
        horizon = (tail[A] -> sequence[TASK(tail[A])] : 0);
        watched_writes = writes[A]
    }
    if
    :: atomic { !locked[A] && watching && has_timeout -> watching = false }
    :: d_step {
           watcher_done;
           for (each : 0 .. RECORDS - 1) {
               other = CLAIM(each, A);
               require(barrier_waits, !state[other] || sequence[each] > horizon || !AWAITED(other))
           }
           skip
       }
    fi;
    d_step { has_timeout = false; horizon = 0; watched_writes = 0; reads_too = false }
}
#endif

#ifdef CANCEL
#ifdef CANCEL_WITHOUT_PIN
#define PIN 0
#else
#define PIN 1
#endif

/* withdraw_reads, for one claim */
inline withdraw_read(task, variable) {
    if
    :: d_step { HAS(task, variable, READ) && !locked[variable] -> withdraw(task, variable) }
    :: !HAS(task, variable, READ)
    fi
}

/* cancel_tasks, for A */
active proctype canceller() {
    byte wakeups, withdrawn, task;
    d_step {
        !locked[A];
        for (each : 0 .. TASKS - 1) { /* cancel and tarry__task_pin */
            pinned[each] = state[CLAIM(each, A)] && waiting[each] > 0;
            waiting[each] = waiting[each] + PIN * pinned[each]
        }
        task = TASKS
    }
    do
    :: d_step { task > 0 && !pinned[task - 1] -> task-- }
    :: d_step { task > 0 && pinned[task - 1] -> task--; pinned[task] = false }
       withdraw_read(task, A);
       withdraw_read(task, B);
       d_step { unblock(task, withdrawn + PIN); withdrawn = 0 }
    :: atomic { task == 0 -> deliver(); break }
    od
}
#endif
