/* The backlog, with its bar and its flush. Every task writes the same plain variable.
 *
 * One thread pushes three tasks that may take the backlog, and then looks at the queue as a barrier
 * does. Another pushes one directly, as a hold does too. A worker queues batches of one task.
 * workers.pml checks that a worker comes for them.
 *
 * Tasks are their sequence numbers. A section under the admission lock is one step. */
#include "promise.pml"

hidden byte fifo_order, flush_is_complete, ready_tasks_show, nothing_is_left;

#define PUSHES 3

byte sequence, since, barred;
byte intake, taken; /* sets of tasks, one bit for each */
bool announced, flush_locked, variable_locked;

/* For the checks alone. */
byte queued;  /* the last task in the variable's queue */
byte visible; /* the set of tasks that the scheduler or a busy worker has, if they are ready */

#define BIT(task) (1 << (task))
#define OLDEST(set) (set & 2 -> 1 : (set & 4 -> 2 : (set & 8 -> 3 : 4)))

inline lock(locked) {
    atomic { !locked -> locked = true }
}

/* tarry__task_join_queues */
inline join_queue(task) {
    require(fifo_order, task == queued + 1);
    queued = task
}

/* refill, if all that was taken is queued */
inline refill() {
    d_step {
        if
        :: !taken ->
           taken = intake; intake = 0; announced = (taken != 0); since = (announced -> since : 0)
        :: else
        fi
    }
}

/* advance */
inline advance() {
    if
    :: current -> refill()
    :: else
    fi;
    since = (taken -> OLDEST(taken) : since)
}

/* tarry__backlog_queue_batch and flush_batch */
inline queue_batch() {
    lock(flush_locked);
    refill();
    if
    :: atomic { taken -> current = OLDEST(taken); taken = taken & ~BIT(current) }
#ifdef ADVANCE_BEFORE_QUEUEING
       advance();
#endif
       d_step { !variable_locked -> join_queue(current) }
    :: else
    fi;
#ifdef ADVANCE_BEFORE_SCHEDULING
    advance();
#endif
    visible = visible | BIT(current);
    advance();
    d_step { flush_locked = false; current = 0 }
}

/* tarry__backlog_flush */
inline flush() {
    if
    :: since ->
       last = sequence;
       do
       :: since && since <= last -> queue_batch()
       :: else -> last = 0; break
       od
    :: else
    fi
}

/* push_directly */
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

active proctype pusher() {
    byte pushes, mine, last, current;
    for (pushes : 1 .. PUSHES) {
        if
        :: d_step { /* tarry__backlog_add */
               barred == 0;
               sequence++; mine = sequence; intake = intake | BIT(mine);
               since = (announced -> since : mine); announced = true
           }
        :: barred > 0 -> push_directly()
        fi
    }
    flush();
    require(flush_is_complete, queued >= mine);
    require(ready_tasks_show, visible & BIT(mine))
}

active proctype direct_pusher() {
    byte mine, last, current;
    push_directly()
}

active proctype worker() {
    byte current;
end_idle:
    do
    :: since -> queue_batch()
    :: timeout -> require(nothing_is_left, queued == PUSHES + 1); break
    od
}
