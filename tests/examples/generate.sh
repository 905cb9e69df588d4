#!/usr/bin/env bash
# examples/generate continues a tiny model as plain Python does, from each kind of file.
generate=$PWD/examples/generate
writer=$(realpath "$(dirname "$0")/tiny_llama.py")
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/../cli/common.sh"

prompt=(5 40 7 7 21 1) # whose first three choices are clear
python3 -B "$writer" . 12 "${prompt[@]}" >expected || exit

floats_give_the_same_tokens() {
    "$generate" . 12 "${prompt[@]}" | diff - expected
    TARRY_WORKERS=3 "$generate" model.gguf 12 "${prompt[@]}" | diff - expected
}

eight_bits_begin_the_same() {
    tarry convert --quantize 8 model.safetensors small.safetensors
    "$generate" small.safetensors 3 "${prompt[@]}" | diff - <(cut -d ' ' -f 1-3 expected)
}

bad_input_is_explained() {
    "$generate" . 2 48 2>err && return 1
    grep 'index 48 is out of range' err
    "$generate" . 2 x 2>err && return 1
    grep "'x' is not a number" err
    mkdir other
    cp model.safetensors other
    sed s/llama/gpt2/ config.json >other/config.json
    ASAN_OPTIONS=detect_leaks=0 "$generate" other 2 1 2>err && return 1
    grep 'no Llama' err
}

run_test floats_give_the_same_tokens
run_test eight_bits_begin_the_same
run_test bad_input_is_explained
finish_tests
