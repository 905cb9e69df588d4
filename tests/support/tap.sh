# What tests written in shell use to report in the Test Anything Protocol.
# shellcheck shell=bash

set -o pipefail
tests_run=0
tests_failed=0

# run_test COMMAND...: one test, which fails as soon as any command in it does.
run_test() {
    local output status
    output=$(
        exec 2>&1
        set -e
        "$@"
    )
    status=$?
    tests_run=$((tests_run + 1))
    if ((status == 0)); then
        echo "ok $tests_run - $*"
    else
        tests_failed=$((tests_failed + 1))
        echo "not ok $tests_run - $*"
        echo "# ${output//$'\n'/$'\n# '}"
    fi
}

# skip_test REASON: scripts/check shows the reason, and does not count the test as passed.
skip_test() {
    tests_run=$((tests_run + 1))
    echo "ok $tests_run # SKIP $1"
}

finish_tests() {
    echo "1..$tests_run"
    ((tests_failed == 0))
}
