/* The backlog, with its stand-in, its bar and its flush. Every task writes the same plain variable.
 *
 * One thread pushes three tasks that may take the backlog, and then looks at the queue as a barrier
 * does. Another pushes one directly, as a hold does too. A worker runs the stand-in, with batches of
 * one task. workers.pml checks that a worker comes for it, as for any ready task.
 *
 * Tasks are their sequence numbers. A section under the admission lock is one step. */
#include "promise.pml"

hidden byte fifo_order, flush_is_complete, ready_tasks_show, nothing_is_left, one_stand_in;

#define PUSHES 3

byte sequence, newest, queued, barred;
byte added, taken; /* sets of tasks, one bit for each */
bool is_scheduled, stand_in_is_ready, backlog_locked, variable_locked;

/* For the checks alone. */
byte in_queue; /* the last task in the variable's queue */
byte visible;  /* the set of tasks that the scheduler or a busy worker has, if they are ready */

#define BIT(task) (1 << (task))
#define OLDEST(set) (set & 2 -> 1 : (set & 4 -> 2 : (set & 8 -> 3 : 4)))

inline lock(locked) {
    atomic { !locked -> locked = true }
}

/* tarry__task_join_queues */
inline join_queue(task) {
    require(fifo_order, task == in_queue + 1);
    in_queue = task
}

inline schedule_stand_in() {
    atomic { require(one_stand_in, !stand_in_is_ready); stand_in_is_ready = true }
}

/* queue_batch, and the steps that follow it in both its callers */
inline queue_batch() {
    d_step {
        if
        :: !taken -> taken = added; added = 0
        :: else
        fi
    }
    if
    :: atomic { taken -> current = OLDEST(taken); taken = taken & ~BIT(current) }
#ifdef ADVANCE_BEFORE_QUEUEING
       queued = current;
#endif
       d_step { !variable_locked -> join_queue(current) }
#ifdef ADVANCE_BEFORE_SCHEDULING
       queued = current;
#endif
       visible = visible | BIT(current);
       d_step { queued = current; current = 0 }
    :: else
    fi
}

/* tarry__backlog_flush */
inline flush() {
    last = newest;
    do
    :: queued < last -> lock(backlog_locked); queue_batch(); backlog_locked = false
    :: else -> last = 0; break
    od
}

/* tarry__enqueue */
inline push_directly() {
#ifndef FLUSH_WITHOUT_BAR
    barred++;
#endif
    flush();
    lock(variable_locked);
    d_step { sequence++; mine = sequence }
    d_step { join_queue(mine); variable_locked = false }
#ifndef FLUSH_WITHOUT_BAR
    barred--;
#endif
    visible = visible | BIT(mine)
}

/* With NO_LOOK it leaves its tasks to the stand-in. */
active proctype pusher() {
    byte pushes, mine, last, current;
    bool schedules;
    for (pushes : 1 .. PUSHES) {
        if
        :: d_step { /* tarry__backlog_add */
               barred == 0;
               sequence++; mine = sequence; added = added | BIT(mine); newest = mine;
               schedules = !is_scheduled; is_scheduled = true
           }
           if
           :: schedules -> schedule_stand_in()
           :: else
           fi
        :: barred > 0 -> push_directly()
        fi
    }
#ifndef NO_LOOK
    flush();
    require(flush_is_complete, in_queue >= mine);
    require(ready_tasks_show, visible & BIT(mine))
#endif
}

active proctype direct_pusher() {
    byte mine, last, current;
    push_directly()
}

/* tarry__backlog_run */
active proctype worker() {
    byte current;
    bool is_left;
    do
    :: atomic { stand_in_is_ready -> stand_in_is_ready = false }
       lock(backlog_locked);
       queue_batch();
       if
#ifdef LEAVE_WITHOUT_LOOKING
       :: !taken -> is_scheduled = false
#else
       :: !taken -> d_step { taken = added; added = 0; is_scheduled = (taken != 0) }
#endif
       :: else
       fi;
       d_step { is_left = (taken != 0); backlog_locked = false }
       if
       :: is_left -> schedule_stand_in()
       :: else
       fi
    :: timeout -> require(nothing_is_left, in_queue == PUSHES + 1); break
    od
}
