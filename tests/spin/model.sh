#!/usr/bin/env bash
# Searches every state of each model with SPIN, and checks that SPIN finds each planted fault.
# shellcheck disable=SC2086 # $CC is a list of words
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
cp "$(dirname "$0")"/*.pml "$scratch" && cd "$scratch" || exit

# search ERRORS MODEL MACRO...: leaves SPIN's findings in the file `report`. It stops after that
# many errors, or with 0 goes on to the end.
search() {
    local errors=$1 model=$2
    shift 2
    rm -f pan pan.* report
    spin "${@/#/-D}" -a "$model.pml"
    ${CC:-cc} -w -DSAFETY -DNOFAIR -DMEMLIM=1024 -o pan pan.c
    ./pan -n -m10000 -w20 -c"$errors" >report
    tail -n 40 report
    grep -q '^Full statespace search' report
    awk '/max search depth too small|out of memory|MEMLIM/ { exit 1 }' report
}

# holds MODEL MACRO...
holds() {
    search 1 "$@"
    grep -q 'errors: 0$' report
    awk '/Search not completed/ { exit 1 }' report
}

# breaks PROMISE MODEL MACRO...: a fault may break several promises, and this must be one of them.
breaks() {
    search 0 "${@:2}"
    grep -q "^pan:[0-9]*: assertion violated $1 " report
}

# deadlocks MODEL MACRO...
deadlocks() {
    search 1 "$@"
    grep -q '^pan:1: invalid end state ' report
}

run_test holds queues HOLD
run_test holds queues HOLD BARRIER TASKS=2
run_test holds queues CANCEL
run_test deadlocks queues UNSORTED_LOCKS
run_test breaks exclusion queues READS_JOIN_A_WRITE
run_test breaks fifo_order queues READS_OVERTAKE
run_test breaks prompt_grants queues HOLD WITHDRAWAL_GRANTS_NOTHING
run_test breaks barrier_waits queues HOLD BARRIER TASKS=2 WATCHER_COUNTS_LATER_WRITES
run_test breaks runs_once queues CANCEL CANCEL_WITHOUT_PIN

run_test holds tiles WITHDRAW
run_test holds tiles BARRIER TASKS=3
run_test breaks exclusion tiles PARTITIONS_SHARE TASKS=2
run_test breaks fifo_order tiles TILE_READS_PASS_ANY_WRITE
run_test breaks prompt_grants tiles TILE_READS_WAIT_IN_LINE
run_test breaks barrier_waits tiles BARRIER TASKS=2 WATCHER_COUNTS_OWN_TILES

run_test holds allocation
run_test breaks single_allocation allocation UNORDERED_ALLOCATION
run_test breaks callers_values_win allocation UNORDERED_STORE
run_test breaks callers_values_win allocation NO_DETACHING
run_test breaks no_use_after_free allocation RELEASE_BEFORE_COPYING

run_test holds backlog
run_test holds backlog NO_LOOK
run_test breaks nothing_is_left backlog NO_LOOK LEAVE_WITHOUT_LOOKING
run_test breaks fifo_order backlog FLUSH_WITHOUT_BAR
run_test breaks flush_is_complete backlog ADVANCE_BEFORE_QUEUEING
run_test breaks ready_tasks_show backlog ADVANCE_BEFORE_SCHEDULING

run_test holds workers MEETING STOP
run_test holds workers STUCK
run_test holds workers LOOP STOP
run_test holds workers WINDOW MEETING STOP
run_test holds workers WINDOW STUCK
run_test deadlocks workers LOOK_BEFORE_PARKING
run_test deadlocks workers MEETING SEARCHER_RECRUITS_NOBODY
run_test deadlocks workers TIMEOUT_IGNORES_WAKE
run_test deadlocks workers LOOP LOOP_RECRUITS_NOBODY
run_test deadlocks workers STUCK ARM_AFTER_TESTING
run_test deadlocks workers STUCK IDLE_WITHOUT_LIFT
run_test deadlocks workers WINDOW ALARM_RECRUITS_NOBODY
run_test deadlocks workers WINDOW TIMEKEEPER_STOPS

run_test holds loops
run_test breaks loop_is_alive loops TRUST_THE_HINT
run_test breaks loop_is_alive loops CLOSE_AFTER_WAITING
run_test breaks piece_runs_once loops TAKE_IN_TWO_STEPS
run_test breaks all_pieces_are_done loops STOPPING_DRAINS
finish_tests
