/* Parking and waking: two workers, and a pusher that meets back-pressure.
 *
 * A lost wake-up shows as a deadlock, because nothing here looks for work by the clock. A parked
 * worker may time out at any moment or never, and if it does, it stops without looking. The pusher
 * sleeps with no deadline.
 *
 * The pusher pushes two tasks, and then waits for them all. Then STOP stops the workers, and none
 * may need its timeout to leave. A task may make one more task ready. With MEETING the first two
 * tasks wait for each other, so one worker alone cannot finish. With LOOP the first task has a loop
 * that cannot end without a helper. With STUCK some deferred tasks use up all the room, so the
 * pusher goes on only when the workers are idle.
 *
 * With WINDOW the pusher may leave any task in the window, and nothing that it does lets them go.
 * Only the alarm is then sure to come, so a forgotten task is a deadlock too.
 *
 * A section under the scheduler's lock is one step. All else is in single accesses. */
#include "promise.pml"

hidden byte counts_agree, runs_once;

#define WORKERS 2
#ifndef PUSHES
#define PUSHES 2
#endif
#define MAX_TASKS 2

mtype = { AWAKE, PARKED, STOPPED };

byte ready, busy, searching;
bool has_tasks, stopping, wants_workers, is_helped;
mtype state[WORKERS] = STOPPED;
bool idle[WORKERS] = true;
bool requested[WORKERS]; /* with tarry__pool_request, and not yet served */
byte room;               /* a tarry__event */
bool pusher_in_futex;
byte pending, started, followers = 1;
byte held; /* tasks in the window, whose alarm is set */
bool due;  /* its deadline has passed */
bool has_timekeeper;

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

/* wake, once the bit is taken */
inline wake(worker) {
    searching++;
    d_step { requested[worker] = (state[worker] == STOPPED); state[worker] = AWAKE }
}

/* tarry__workers_recruit, for one */
inline recruit() {
    if
    :: searching == 0 ->
       if
       :: d_step { idle[0] -> idle[0] = false } wake(0)
       :: d_step { !idle[0] && idle[1] -> idle[1] = false } wake(1)
       :: !idle[0] && !idle[1]
       fi
    :: searching > 0
    fi
}

#define LACKS_TIMEKEEPER (held > 0 && !has_timekeeper)

/* ring, together with the flush that the stand-in does */
inline let_go(now) {
    if
    :: held > 0 && now -> ready = ready + held; held = 0; due = false
    :: else
    fi
}

/* unlock, up to the release */
inline publish() {
    has_tasks = ready > 0;
    showed = has_tasks
}

/* unlock, after the release */
inline offer() {
    if
    :: d_step { showed -> showed = false } recruit()
#ifndef ALARM_RECRUITS_NOBODY
    :: !showed && LACKS_TIMEKEEPER -> recruit()
#endif
    :: else
    fi
}

#ifdef STUCK
#define HAS_ROOM false
#else
#define HAS_ROOM (pending < MAX_TASKS)
#endif

#define IS_ACTIVE (busy > 0 || ready > 0) /* tarry__engine_is_active */

/* tarry__room_await and wait_for_room */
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
       if
       :: !IS_ACTIVE -> break
       :: else
       fi;
#ifdef ARM_AFTER_TESTING
       d_step { room = room | 1; armed = room }
#endif
       d_step { pusher_in_futex = (room == armed); armed = 0 } /* tarry__event_sleep */
       !pusher_in_futex
    od
}

active proctype pusher() {
    byte pushes, armed;
    bool showed;
    do
    :: pushes < PUSHES ->
       wait_for_room();
       atomic { pending++; pushes++; armed = 0 } /* tarry__admit */
       if
       :: d_step { ready++; publish() } /* tarry__schedule */
#ifdef WINDOW
       :: d_step { held++; due = false; publish() } /* tarry__window_leave */
#endif
       fi;
       offer()
    :: else -> break
    od;
    pending == 0;
    require(runs_once, started == PUSHES + 1 - followers && ready + held == 0);
#ifdef STOP
    stopping = true; /* tarry__workers_stop */
    atomic {
        state[0] == STOPPED && state[1] == STOPPED && idle[0] && idle[1];
        require(counts_agree, busy == 0 && searching == 0)
    }
#endif
}

/* The end of watch, with work in hand */
inline stop_searching() {
    searching--;
#ifndef SEARCHER_RECRUITS_NOBODY
    if
    :: has_tasks -> recruit()
    :: else ->
       if
       :: LACKS_TIMEKEEPER -> recruit()
       :: wants_workers -> recruit()
       :: else
       fi
    fi
#endif
}

/* tarry__worker_run, on a thread of the pool */
active [WORKERS] proctype worker() {
    byte me = _pid - 1, seen_room;
    bool showed, keeps_time, follower, is_last;

end_in_pool:
    atomic { requested[me] -> requested[me] = false }

watch: /* It gives up at any moment, and what it saw may be gone by the time of the lock. */
    if
    :: atomic { has_tasks || due -> let_go(due); ready--; busy++; publish() }
       offer();
       stop_searching();
       goto run_task
    :: atomic { wants_workers -> wants_workers = false } /* tarry__loop_join */
       stop_searching();
       is_helped = true;
       searching++; /* tarry__scheduler_leave_loop */
       goto watch
    :: !due
    fi;

#ifdef LOOK_BEFORE_PARKING
    if
    :: has_tasks || wants_workers -> goto watch
    :: else
    fi;
#endif
    state[me] = PARKED; /* tarry__worker_park */
    idle[me] = true;
    searching--;
    if
    :: held > 0 -> d_step { keeps_time = !has_timekeeper; has_timekeeper = true }
    :: else
    fi;
#ifndef LOOK_BEFORE_PARKING
    if
    :: has_tasks -> goto resume
    :: else
    fi;
    if
    :: wants_workers -> goto resume
    :: else
    fi;
#endif

    if /* tarry__worker_sleep. A later push may have put off a timekeeper's deadline. */
    :: keeps_time ->
       if
       :: due = (held > 0)
       :: skip
       fi;
#ifndef TIMEKEEPER_STOPS
       goto resume
#else
       d_step { has_timekeeper = false; keeps_time = false; due = false }
#endif
    :: !keeps_time ->
end_asleep:
       state[me] == AWAKE || stopping
    :: !keeps_time
    fi;
    if /* tarry__worker_stop */
    :: atomic { state[me] == PARKED -> state[me] = STOPPED; goto end_in_pool }
#ifdef TIMEOUT_IGNORES_WAKE
    :: state[me] != PARKED -> goto end_in_pool
#else
    :: state[me] != PARKED -> goto watch
#endif
    fi;

resume: /* tarry__worker_resume */
    if
    :: d_step { idle[me] -> idle[me] = false } wake(me)
    :: !idle[me] -> state[me] == AWAKE
    fi;
    if
    :: d_step { keeps_time -> has_timekeeper = false; keeps_time = false }
    :: else
    fi;
    goto watch;

run_task: /* tarry__task_run */
#ifdef LOOP
    if
    :: d_step { started == 0 -> started++ }
       wants_workers = true; /* publish */
#ifndef LOOP_RECRUITS_NOBODY
       recruit();
#endif
       is_helped
    :: d_step { started > 0 -> started++ }
    fi;
#else
    started++;
#ifdef MEETING
    started >= 2;
#endif
#endif
    if /* tarry__task_retire */
    :: pending--
    :: d_step { followers > 0 -> followers--; follower = true }
    fi;
    if /* tarry__pressure_ease */
    :: HAS_ROOM -> notify()
    :: else
    fi;

    if /* has_no_rival */
    :: atomic { follower && !has_tasks && !due -> follower = false; goto run_task }
    :: !follower || has_tasks || due
    fi;
    atomic { /* tarry__scheduler_exchange */
        ready = ready + follower;
        follower = false;
        let_go(due);
        if
        :: ready > 0 -> ready--; publish(); goto has_next
        :: ready == 0 || busy > 1 -> busy--; searching++; is_last = (busy == 0); publish()
        fi
    }
    offer();
    if /* tarry__pressure_lift */
#ifndef IDLE_WITHOUT_LIFT
    :: atomic { is_last -> is_last = false } notify()
#endif
    :: else -> is_last = false
    fi;
    goto watch;

has_next:
    offer();
    goto run_task
}
