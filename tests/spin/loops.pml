/* A slot for parallel loops: its owner, and two helpers that may come late.
 *
 * The owner runs two loops, one after the other, in the same slot. Each has two ranges of one piece.
 * A helper visits once. It may stop after any piece, as for a ready task. workers.pml checks that
 * helpers come.
 *
 * Every access to a shared word is one step. */
#include "promise.pml"

hidden byte loop_is_alive, piece_runs_once, all_pieces_are_done, nothing_is_asked;

#define OPEN 128
#define RANGES 2

byte visitors; /* a tarry__loop_slot */
bool wants_workers;

/* The loop on the owner's stack. */
bool is_drained;
byte next[RANGES];

/* For the checks alone. */
bool is_alive;
byte runs[RANGES];

/* tarry__loop_help */
inline help(home, may_stop) {
    for (step : 0 .. RANGES - 1) {
        atomic { require(loop_is_alive, is_alive); stops = is_drained }
        if
        :: stops -> stops = false; break
        :: else
        fi;
#ifdef TAKE_IN_TWO_STEPS
        piece = next[(home + step) % RANGES];
        next[(home + step) % RANGES] = piece + 1;
#else
        d_step { piece = next[(home + step) % RANGES]; next[(home + step) % RANGES]++ }
#endif
        if
        :: piece == 0 ->
           atomic {
               require(loop_is_alive, is_alive);
               require(piece_runs_once, runs[(home + step) % RANGES] == 0);
               runs[(home + step) % RANGES]++
           }
           if
           :: may_stop -> stops = true; break
           :: skip
           fi
        :: else -> piece = 0
        fi
    }
#ifdef STOPPING_DRAINS
    stops = false;
#endif
    if
    :: !stops -> is_drained = true; wants_workers = false
    :: else -> stops = false
    fi
}

/* tarry__loop_share */
active proctype owner() {
    byte round, step, piece;
    bool stops;
    for (round : 1 .. 2) {
        d_step { /* deal */
            is_alive = true; is_drained = false;
            next[0] = 0; next[1] = 0; runs[0] = 0; runs[1] = 0
        }
        visitors = visitors | OPEN; /* publish */
        wants_workers = true;
        help(0, false);
#ifdef CLOSE_AFTER_WAITING
        visitors == OPEN;
        visitors = visitors & ~OPEN;
#else
        visitors = visitors & ~OPEN; /* close_slot */
        visitors == 0;
#endif
        atomic {
            require(all_pieces_are_done, runs[0] == 1 && runs[1] == 1);
            require(nothing_is_asked, !wants_workers);
            is_alive = false
        }
    }
}

/* tarry__loop_join, tarry__loop_help and tarry__loop_leave */
active [2] proctype helper() {
    byte step, piece;
    bool stops, is_open;
end_searching:
    wants_workers;
    d_step { is_open = (visitors >= OPEN); visitors++ }
    if
#ifdef TRUST_THE_HINT
    :: true -> help(_pid, true)
#else
    :: is_open -> help(_pid, true)
    :: else
#endif
    fi;
    visitors--
}
