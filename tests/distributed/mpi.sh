#!/usr/bin/env bash
# Runs the tests of libtarry-mpi and the data-parallel example, with several ranks on this machine.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
# shellcheck source=tests/distributed/environment.sh
. "$(dirname "$0")/environment.sh"

[[ -n $MPIRUN ]] || exit 77
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT

# MPI is not instrumented, leaks, and takes its own locks in more than one order.
export ASAN_OPTIONS="detect_leaks=0 $ASAN_OPTIONS"
export TSAN_OPTIONS="ignore_noninstrumented_modules=1 detect_deadlocks=0 $TSAN_OPTIONS"

# on RANKS COMMAND...: the time limit only ends a hang.
on() {
    timeout --kill-after=10 300 "$MPIRUN" -n "$1" "${@:2}" </dev/null
}

# prints_on_both CASE TEXT...: the ranks' lines may run together.
prints_on_both() {
    local output text
    output=$(on 2 tests/distributed/lifecycle "$1")
    echo "$output"
    for text in "${@:2}"; do
        [[ $(grep -oF "$text" <<<"$output" | wc -l) == 2 ]]
    done
}

the_job_ends_without_a_rank() {
    local output status=0
    output=$(on 2 tests/distributed/lifecycle "$1" 2>&1) || status=$?
    echo "$output"
    ((status != 0 && status != 124))
    [[ $output != *Sanitizer* && $output != *'Segmentation fault'* ]]
}

train_alone() {
    examples/train --generated --epochs 1 --save "$folder/1.safetensors"
}

ranks_learn_the_weights_of_one_process() {
    local output
    output=$(on "$1" examples/train_parallel --generated --epochs 1 --save "$folder/$1.safetensors")
    echo "$output"
    [[ $(grep -o 'checksum .*' <<<"$output" | uniq -c) =~ ^\ *$1\ checksum\ [0-9a-f]{16}$ ]]
    python3 "$(dirname "$0")/compare_weights.py" "$folder/1.safetensors" "$folder/$1.safetensors"
}

run_test on 2 tests/distributed/mpi-tests
run_test on 3 tests/distributed/mpi-tests
# Only with more ranks does a vote have several doublings, and several pairs before them.
run_test on 6 env CK_RUN_CASE=each_element_arrives_in_its_place_at_any_size tests/distributed/mpi-tests
run_test on 2 tests/distributed/mpi-allocation-tests
run_test prints_on_both early 'MPI is not initialised'
run_test prints_on_both funneled 'thread level MPI_THREAD_FUNNELED'
run_test prints_on_both finalize 'result 32' 'this rank has left'
# A child can hang on a lock that another thread held in a sanitizer's allocator.
[[ $SANITIZER != no ]] || run_test prints_on_both fork 'inherited across a fork' 'result 32'
run_test prints_on_both atexit 'finalised at exit'
run_test the_job_ends_without_a_rank die
run_test the_job_ends_without_a_rank quit
run_test train_alone
run_test ranks_learn_the_weights_of_one_process 2
run_test ranks_learn_the_weights_of_one_process 3
finish_tests
