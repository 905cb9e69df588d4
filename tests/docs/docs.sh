#!/usr/bin/env bash
# Compiles and runs the C blocks of README.md and docs/, and checks what the pages refer to.
# tests/bindings/python/test_docs.py runs the Python blocks.
# shellcheck disable=SC2086 # $CC and the flags are lists of words
root=$(realpath "$(dirname "$0")/../..")
# shellcheck source=tests/support/tap.sh
. "$root/tests/support/tap.sh"
# shellcheck source=tests/distributed/environment.sh
. "$root/tests/distributed/environment.sh"

export PYTHONDONTWRITEBYTECODE=1
build=$PWD
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
cd "$folder" || exit
python3 "$root/tests/docs/extract.py" || exit
python3 "$root/tests/cli/models.py" || exit

uses() {
    grep -qF "$2" "$1.c"
}

the_block_runs() {
    local flags=() libraries=("$build/libtarry.la") launcher=()
    if uses "$1" '<tarry/mpi.h>'; then
        read -ra flags <<<"$MPI_CFLAGS"
        read -ra libraries <<<"$build/libtarry-mpi.la ${libraries[*]} $MPI_LIBS"
        launcher=("$MPIRUN" -n 2)
    fi
    $CC -std=c11 -Wall -Wextra -Wno-unused-parameter -pedantic -Werror "${flags[@]}" \
        -I"$root" -I"$root/include" -I"$build/include" -c -o block.o "$1.c"
    "$build/libtool" --quiet --tag=CC --mode=link $CC -no-install -o block block.o "${libraries[@]}"
    timeout --kill-after=10 300 "${launcher[@]}" ./block </dev/null | diff "$1.out" -
}

all_exist() {
    python3 "$root/tests/docs/references.py" "$1" ${2:+"$build/$2"}
}

the_op_reference_is_current() {
    "$build/cli/tarry" ops --json |
        python3 "$root/scripts/op_reference.py" "$build/include/tarry/ops.h" >reference
    diff "$root/docs/op-reference.md" reference || {
        echo 'Run "make op-reference" in a build folder.'
        false
    }
}

for source in *.c; do
    block=${source%.c}
    if uses "$block" '<tarry/mpi.h>' && [[ -z $MPI_LIBS || -z $MPIRUN ]]; then
        echo "# $block is skipped: configured without MPI"
    elif uses "$block" tarry_onnx_ && [[ -z $ONNX_SCHEMA ]]; then
        echo "# $block is skipped: configured without ONNX"
    else
        run_test the_block_runs "$block"
    fi
done
run_test all_exist links
run_test all_exist files
run_test all_exist names include/tarry/ops.h
run_test the_op_reference_is_current
finish_tests
