/* Parking and waking: two workers, and a pusher that meets back-pressure.
 *
 * A lost wake-up shows as a deadlock, because nothing here looks for work by the clock. A parked
 * worker may time out at any moment or never, and if it does, it stops without looking. The pusher
 * sleeps with no deadline.
 *
 * The pusher pushes three tasks, and then waits for them all. Then STOP stops the scheduler, and no
 * worker may need its timeout to leave. A task may make one more task ready. With MEETING the first
 * two tasks wait for each other, so one worker alone cannot finish. With STUCK some deferred tasks
 * use up all the room, so the pusher goes on only when the workers are idle.
 *
 * With HOLD_BACK the pusher may hold back any task, and nothing that it does at the end lets them
 * go. Only a timekeeper's deadline is then sure to come, so a forgotten task is a deadlock too.
 *
 * With BACKLOG any task may go there, and with REST a worker may rest whenever another is busy. A
 * rest is sure to end, and is followed by another only if a task has ended meanwhile.
 *
 * A section under the scheduler's lock is one step. Flags and events are in single accesses. */
#include "promise.pml"

hidden byte counts_agree, runs_once;

#define WORKERS 2
#ifndef PUSHES
#define PUSHES 3
#endif
#define MAX_TASKS 2
#define NOBODY WORKERS

mtype = { LOWERED, RAISED, ASLEEP };

byte ready, busy, searching, stopped = WORKERS;
byte parked[WORKERS] = NOBODY; /* a stack, with its top first */
bool has_work, stopping;
byte requests; /* made with tarry__pool_request, and not yet served */
mtype woken[WORKERS] = LOWERED;
byte room; /* a tarry__event */
bool in_futex[WORKERS], pusher_in_futex;
byte pending, started, followers = 1;
byte held, timekeeper = NOBODY; /* a tarry__holdback */
bool due;                       /* its deadline has passed */
byte backlog; /* how many tasks it has; backlog.pml checks their order */
byte resting;
bool progress; /* a task has ended since the rest began */

/* tarry__flag_raise */
inline raise(worker) {
    if
    :: d_step { woken[worker] != ASLEEP -> woken[worker] = RAISED }
    :: d_step { woken[worker] == ASLEEP -> woken[worker] = RAISED }
       in_futex[worker] = false
    fi
}

/* tarry__flag_sleep. Only the deadline of a timekeeper or a rest is sure to come, so nothing can
 * depend on another. */
inline sleep_on_flag(has_deadline) {
    woken[me] = (woken[me] == LOWERED -> ASLEEP : woken[me]);
    do
    :: woken[me] == RAISED -> break
    :: atomic { woken[me] != RAISED && has_deadline -> timed_out = true; break }
    :: woken[me] != RAISED && !(has_deadline && (keeps_time || rests)) ->
#ifdef SLEEP_WITHOUT_COMPARING
       in_futex[me] = true;
#else
       in_futex[me] = (woken[me] == ASLEEP);
#endif
end_asleep:
       !in_futex[me]
    od
}

/* tarry__event_notify */
inline notify() {
    if
    :: atomic { room & 1 -> seen_room = room }
       if
       :: d_step { room == seen_room -> room++; seen_room = 0 }
          pusher_in_futex = false
       :: d_step { room != seen_room -> seen_room = 0 }
       fi
    :: !(room & 1)
    fi
}

#define IS_PARKED(worker) (parked[0] == worker || parked[1] == worker)
#define NEEDS_TIMEKEEPER (held > 0 && timekeeper == NOBODY)
#ifdef BACKLOG_RECRUITS_NOBODY
#define HAS_TASKS has_work
#else
#define HAS_TASKS (has_work || backlog > 0)
#endif
#define WANTS_WORKER (HAS_TASKS && !(resting > 0 && busy > 0))
#ifdef HELD_TASKS_RECRUIT_NOBODY
#define WANTS_RECRUIT (WANTS_WORKER && searching == 0)
#else
#define WANTS_RECRUIT ((WANTS_WORKER || NEEDS_TIMEKEEPER) && searching == 0)
#endif

/* tarry__holdback_end_locked. Companions count as ready, since each passes on the rest. */
inline let_go(now) {
    if
    :: held > 0 && now -> ready = ready + held; held = 0; due = false; timekeeper = NOBODY
    :: else
    fi
}

/* tarry__scheduler_unlock, up to the unlock */
inline choose_recruit() {
    has_work = ready > 0;
    if
    :: WANTS_RECRUIT && parked[0] != NOBODY ->
#ifndef RECRUIT_STAYS_TIMEKEEPER
       timekeeper = (timekeeper == parked[0] -> NOBODY : timekeeper);
#endif
       searching++; recruit = parked[0]; parked[0] = parked[1]; parked[1] = NOBODY
    :: WANTS_RECRUIT && parked[0] == NOBODY && stopped > 0 ->
       searching++; stopped--; from_pool = true
    :: else
    fi;
    require(counts_agree, busy + searching + stopped + IS_PARKED(0) + IS_PARKED(1) == WORKERS)
}

/* tarry__scheduler_unlock, after the unlock */
inline wake_recruit() {
    if
    :: recruit != NOBODY -> raise(recruit); recruit = NOBODY
    :: d_step { from_pool -> requests++; from_pool = false }
    :: else
    fi
}

#ifdef STUCK
#define HAS_ROOM false
#else
#define HAS_ROOM (pending < MAX_TASKS)
#endif

#define IS_ACTIVE (busy > 0 || ready > 0 || held > 0) /* tarry__scheduler_is_active */

/* tarry__backlog_flush. A task that is not ready waits for a deferred one, and is left out. */
inline flush() {
    if
    :: backlog > 0 ->
       d_step { ready = ready + backlog; backlog = 0 }
       d_step { choose_recruit() }
       wake_recruit();
       notify()
    :: else
    fi
}

/* tarry__pressure_apply and wait_for_room */
inline wait_for_room() {
    do
    :: HAS_ROOM -> break
    :: else ->
#ifndef ARM_AFTER_TESTING
       d_step { room = room | 1; armed = room } /* tarry__event_arm */
#endif
       if
       :: HAS_ROOM -> break
       :: else
       fi;
#ifdef BACKLOG
       if /* is_active */
       :: !IS_ACTIVE -> flush()
       :: else
       fi;
#endif
       if
       :: !IS_ACTIVE -> break
       :: else
       fi;
#ifdef ARM_AFTER_TESTING
       d_step { room = room | 1; armed = room }
#endif
#ifdef HOLD_BACK
       d_step { let_go(true); choose_recruit() } /* next_wake */
       wake_recruit();
#endif
       d_step { pusher_in_futex = (room == armed); armed = 0 } /* tarry__event_sleep */
       !pusher_in_futex
    od
}

active proctype pusher() {
    byte pushes, armed, recruit = NOBODY, second, seen_room;
    bool from_pool;
    do
    :: pushes < PUSHES ->
       wait_for_room();
       atomic { pending++; pushes++; armed = 0 } /* tarry__admit */
       if
       :: d_step { ready++; choose_recruit() } /* tarry__schedule */
#ifdef HOLD_BACK
       :: d_step { held++; due = false; choose_recruit() } /* tarry__holdback_add */
#endif
#ifdef BACKLOG
       :: d_step { backlog > 0 -> backlog++ } /* tarry__backlog_add */
       :: d_step { backlog == 0 -> backlog++ }
          d_step { choose_recruit() }
#endif
       fi;
       wake_recruit()
    :: else -> break
    od;
    pending == 0;
    require(runs_once, started == PUSHES + 1 - followers && ready + held + backlog == 0);
#ifdef STOP
    d_step { /* tarry__scheduler_stop */
        stopping = true; timekeeper = NOBODY;
        searching = searching + IS_PARKED(0) + IS_PARKED(1);
        recruit = parked[0]; second = parked[1];
        parked[0] = NOBODY; parked[1] = NOBODY
    }
    wake_recruit();
    recruit = second;
    wake_recruit();
    stopped == WORKERS
#endif
}

inline join_parked() {
    woken[me] = LOWERED; parked[1] = parked[0]; parked[0] = me
}

inline unpark() {
    parked[0] = (parked[0] == me -> parked[1] : parked[0]); parked[1] = NOBODY
}

/* drain, on a thread of the pool */
active [WORKERS] proctype worker() {
    byte me = _pid - 1, recruit = NOBODY, seen_room;
    bool from_pool, seen, timed_out, keeps_time, rests, follower, idle;
    byte batch;

end_in_pool:
    atomic { requests > 0 -> requests-- }

search: /* tarry__spin gives up at any moment, and the hint may be stale by the time of the lock */
    seen = has_work || backlog > 0;
#ifdef PARK_ON_THE_HINT
#define FINDS_WORK (seen && ready > 0)
#else
#define FINDS_WORK (ready > 0)
#endif
    atomic {
        let_go(due); /* take_work */
        if
        :: FINDS_WORK ->
           ready--; searching--; busy++; seen = false;
#ifndef SEARCHER_RECRUITS_NOBODY
           choose_recruit();
#endif
           goto found
        :: backlog > 0 -> searching--; busy++; seen = false; choose_recruit(); goto queue_batch
        :: !FINDS_WORK && backlog == 0 && seen && searching == 1 && !stopping ->
           seen = false; goto search
        :: else -> seen = false; searching--
        fi;
        if /* park */
        :: stopping -> stopped++; goto end_in_pool
        :: else ->
           keeps_time = NEEDS_TIMEKEEPER;
           timekeeper = (keeps_time -> me : timekeeper);
           join_parked()
        fi
    }
    sleep_on_flag(true);
    atomic {
        if
        :: !timed_out -> keeps_time = false; goto search
        :: else -> timed_out = false
        fi;
        if
        :: IS_PARKED(me) ->
           unpark();
           timekeeper = (timekeeper == me -> NOBODY : timekeeper);
           if
#ifndef TIMEKEEPER_STOPS
           :: keeps_time -> /* a later push may have put off the deadline */
              keeps_time = false; searching++;
              if
              :: due = (held > 0)
              :: skip
              fi;
              goto search
#endif
           :: else -> keeps_time = false; stopped++; goto end_in_pool
           fi
#ifdef TIMEOUT_IGNORES_WAKE
        :: else -> goto end_in_pool
#else
        :: else -> keeps_time = false
#endif
        fi
    }
    sleep_on_flag(false);
    goto search;

queue_batch: /* somebody else may have been quicker */
    wake_recruit();
    d_step { batch = backlog; backlog = 0 }
    if
    :: atomic { batch == 1 && !has_work && held == 0 -> batch = 0; goto run_task } /* is_next */
    :: else -> goto exchange
    fi;

found:
    wake_recruit();

run_task: /* tarry__task_run */
    started++;
#ifdef MEETING
    started >= 2;
#endif
    if /* tarry__task_retire */
    :: pending--
    :: d_step { followers > 0 -> followers--; follower = true }
    fi;
#ifdef REST
    progress = (resting > 0);
#endif
    if /* tarry__pressure_ease */
    :: HAS_ROOM -> notify()
    :: else
    fi;

    if /* is_next. The follower may be older or younger than the backlog. */
    :: atomic { follower && !has_work && held == 0 -> follower = false; goto run_task }
    :: !follower || has_work || held > 0 || backlog > 0
    fi;
exchange:
    atomic {
        ready = ready + follower + batch;
        follower = false; batch = 0;
#ifdef REST
        if
        :: busy > 1 -> busy--; searching++; choose_recruit(); goto rest
        :: skip
        fi;
#endif
        let_go(due);
        if
        :: ready > 0 -> ready--; choose_recruit(); goto found
        :: backlog > 0 -> choose_recruit(); goto queue_batch
        :: ready == 0 -> busy--; searching++; idle = (busy == 0); choose_recruit()
        fi
    }
    if /* tarry__pressure_lift */
#ifndef IDLE_WITHOUT_LIFT
    :: atomic { idle && backlog == 0 -> idle = false } notify()
#endif
    :: else -> idle = false
    fi;
    goto search;

#ifdef REST
rest:
    atomic {
        if
        :: busy == 0 || stopping -> goto search
        :: else
        fi;
rest_again:
        rests = true; progress = false; resting++; searching--; join_parked()
    }
    sleep_on_flag(true);
    if
    :: atomic { timed_out && IS_PARKED(me) -> unpark(); searching++ }
    :: atomic { timed_out && !IS_PARKED(me) -> timed_out = false } sleep_on_flag(false)
    :: !timed_out
    fi;
    atomic {
        resting--; rests = false;
        if
        :: timed_out && busy > 0 && progress && !stopping -> timed_out = false; goto rest_again
#ifdef REST_ENDS_WITHOUT_SEARCH
        :: timed_out -> timed_out = false; searching--; stopped++; goto end_in_pool
#endif
        :: timed_out = false; progress = false; goto search
        fi
    }
#endif
}
