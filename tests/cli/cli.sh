#!/usr/bin/env bash
# The tarry command, on small files that are written here byte by byte.
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"

# write_safetensors FILE HEADER DATA
write_safetensors() {
    printf '\xf8\0\0\0\0\0\0\0%-248s%b' "$2" "$3" >"$1"
}

# entry NAME DTYPE SHAPE OFFSETS
entry() {
    printf '"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%s]}' "$@"
}

write_safetensors one.safetensors "{$(entry x U8 2,2 0,4)}" '\1\2\3\xff'
write_safetensors two.safetensors \
    "{\"__metadata__\":{\"k\":\"v\"},$(entry a.b I16 1 0,2),$(entry c U8 '' 2,3)}" '\1\2\3'
write_safetensors odd.safetensors \
    "{$(entry 'a\u001b[2J\n\u009b' F8_E4M3 1 0,1),$(entry b U8 1 1,2)}" '\1\2'

help_and_version() {
    prints 'convert [OPTION...] IN OUT' --help
    prints 'Usage:' show -h
    prints "tarry ${VERSION:?}" --version
}

bad_arguments_are_explained() {
    fails 2 'command is missing'
    fails 2 "unknown command 'shw'" shw
    fails 2 "unknown option '--json'" info --json
    fails 2 'show [--dot] FILE' show
    fails 2 "unexpected argument 'b'" show a b
    fails 1 '-absent' show -- -absent
    TARRY_WORKERS=many fails 1 TARRY_WORKERS info
}

a_full_stdout_is_an_error() {
    local words
    for words in --help --version info ops 'ops --json' 'show one.safetensors'; do
        # shellcheck disable=SC2086 # a list of words
        tarry $words >/dev/full 2>err && return 1
        grep 'cannot write' err
    done
}

a_trace_that_cannot_be_written_is_an_error() {
    TARRY_TRACE=/dev/full tarry show one.safetensors >out 2>err && return 1
    grep 'cannot write the trace' err
}

info_tells_what_is_in_use() {
    TARRY_WORKERS=3 tarry info >out
    grep -E '^workers: +3$' out
    grep -E '^cores: +[1-9]' out
    grep -E '^allocator: +(jemalloc|system)$' out
    grep -E '^kernels: +(baseline|avx2|avx512)$' out
    TARRY_MAX_ISA=baseline tarry info | grep -E '^kernels: +baseline$'
    TARRY_MAX_ISA=sse9 fails 1 TARRY_MAX_ISA info
}

ops_lists_the_table_in_both_forms() {
    tarry ops | sed -n 's/^\([a-z0-9_]*\)(.*/\1/p' >names
    tarry ops | grep -x '    kind: other; gradient: yes; x: bools, integers, floats, complex; indices: indices' >/dev/null
    tarry ops --json | python3 -c '
import json, sys
ops = {op["name"]: op for op in json.load(sys.stdin)}
assert list(ops) == open("names").read().split()
assert "elementwise" in ops["add"]["flags"] and len(ops["add"]["inputs"]) == 2
assert (ops["sum"]["kind"], ops["sum"]["has_gradient"], ops["floor"]["has_gradient"]) == ("reduce", True, False)
assert ops["conv"]["inputs"][0]["dtypes"] == ["float16", "bfloat16", "float32", "float64"]
assert ops["add"]["inputs"][0]["dtypes"][-1] == ops["astype"]["attrs"][0]["dtypes"][-1] == "complex128"
assert ops["floor"]["inputs"][0]["dtypes"][-1] == "float64"
mask = ops["masked_select"]["inputs"][1]
assert "mask" in mask["flags"] and mask["dtypes"] == ["bool"]
keepdims = next(attr for attr in ops["sum"]["attrs"] if attr["type"] == "bool")
assert keepdims["default"] is False and "optional" in keepdims["flags"]
assert all(p["type"] != "unknown" for op in ops.values() for p in op["inputs"] + op["attrs"])'
}

show_lists_entries_metadata_and_lone_values() {
    tarry show two.safetensors | diff - <(printf '%s\n' 'format: safetensors' 'entries: 2' \
        '  a.b  int16        (1,)' '  c    uint8        ()' 'metadata:' '  k: v')
    tarry show one.safetensors | tail -n 2 | diff - <(printf '  [[  1   2]\n   [  3 255]]\n')
}

odd_entries_are_listed_and_escaped() {
    prints 'a\x1b[2J\x0a\xc2\x9b  unsupported  (1,)  F8_E4M3' show odd.safetensors
    fails 1 F8_E4M3 convert odd.safetensors odd.npz
    grep -F '\x1b' err
    [[ ! -e odd.npz ]]
}

# A lone control byte, a cut character, an overlong one, a surrogate, and one past U+10FFFF.
bytes_that_are_not_utf8_are_escaped() {
    local name='\x9b-\xe2\x82-\xe0\x82\x9b-\xed\xa0\x80-\xf4\x90\x80\x80-é€😀'
    fails 1 "$name" show "$(printf %b "$name")"
    fails 2 "'$name'" "$(printf %b "$name")"
}

a_truncated_file_is_named() {
    head -c 100 two.safetensors >cut.safetensors
    fails 1 cut.safetensors show cut.safetensors
}

values_survive_every_format() {
    tarry convert one.safetensors 1.npy
    tarry convert --deflate 1.npy 1.npz
    tarry convert 1.npz 1.json
    tarry convert 1.json 1.safetensors
    prints '[  3 255]]' show 1.safetensors
}

complex_numbers_are_shown_and_never_narrowed() {
    write_safetensors z.safetensors "{$(entry z C64 1 0,8)}" '\0\0\xc0\x3f\0\0\0\xc0'
    tarry convert z.safetensors z.npy
    prints 'complex64 ' show z.npy
    grep -E '1\.5 *- *2\.0?j' out
    printf '\x93NUMPY\1\0\x46\0%-70s%16s' "{'descr':'<c16','fortran_order':False,'shape':()}" '' >wide.npy
    tarry convert wide.npy wide.npz
    fails 1 'save as npz' convert wide.npz wide.safetensors
    [[ ! -e wide.safetensors ]]
}

metadata_is_kept_or_its_loss_is_told() {
    tarry convert two.safetensors 2.json
    tarry convert 2.json 2.safetensors
    prints 'k: v' show 2.safetensors
    tarry convert two.safetensors 2.npz 2>err
    grep "warning.*'k'" err
}

a_trees_outline_passes_through_npz() {
    local outline='{\"nodes\":[{\"x\":1,\"rate\":2},[\"array\"],0.5]}'
    write_safetensors tree.safetensors \
        "{\"__metadata__\":{\"__tarry_tree_v1__\":\"$outline\"},$(entry x U8 1 0,1)}" '\7'
    tarry convert tree.safetensors tree.npz
    tarry convert tree.npz back.safetensors
    diff <(tarry show tree.safetensors) <(tarry show back.safetensors)
}

converting_onto_the_input_is_safe() {
    cp one.safetensors same.safetensors
    tarry convert same.safetensors same.safetensors
    diff <(tarry show one.safetensors) <(tarry show same.safetensors)
}

an_impossible_conversion_leaves_the_old_file() {
    echo old >old.npy
    fails 1 'one array' convert two.safetensors old.npy
    [[ $(<old.npy) == old ]]
    fails 1 extension convert two.safetensors two.txt
    fails 1 absent convert two.safetensors absent/two.safetensors
}

# write_weights FILE METADATA: two rows of ones, in float16.
write_weights() {
    write_safetensors "$1" "{$2$(entry w F16 1,32 0,64),$(entry wte F16 1,32 64,128)}" \
        "$(printf '\\0\\x3c%.0s' {1..64})"
}

weights_are_quantised_and_restored() {
    write_weights in.safetensors
    prints 'quantised 2 of 2 arrays' convert --quantize 4 in.safetensors small.npz
    prints '  w    int4         (1, 32)  in groups of 32' show small.npz
    prints '  wte  int8 ' show small.npz
    tarry convert small.npz small.safetensors
    prints 'dequantised 2 of 2' convert small.safetensors out.npz --dequantize=float32
    prints '  w    float32      (1, 32)' show out.npz
    prints 'quantised 0 of 2' convert --quantize 8 --group-size 64 in.safetensors same.safetensors
    fails 2 '4 or 8' convert --quantize 3 in.safetensors out.npz
    fails 2 'multiple of 32' convert --quantize 4 --group-size 48 in.safetensors out.npz
    fails 2 'bfloat16' convert --dequantize int8 in.safetensors out.npz
    fails 2 'rules out' convert --quantize 4 --dequantize float16 in.safetensors out.npz
    fails 1 'scheme' convert --quantize 4 in.safetensors out.npy
    write_safetensors nan.safetensors "{$(entry w F16 1,32 0,64)}" "$(printf '\\xff%.0s' {1..64})"
    fails 1 "entry 'w': " convert --quantize 4 nan.safetensors out.npz
}

a_trees_outline_changes_with_its_weights() {
    local nodes='[{\"w\":1,\"wte\":2,\"n\":3},[\"array\"],[\"array\"],5]'
    write_weights in.safetensors "\"__metadata__\":{\"__tarry_tree_v1__\":\"{\\\"nodes\\\":$nodes}\"},"
    prints 'quantised 2 of 2' convert --quantize 4 in.safetensors small.safetensors
    prints '{"__tarry_int4__":' show small.safetensors
    prints 'dequantised 2 of 2' convert --dequantize float16 small.safetensors out.safetensors
    tarry show in.safetensors >expected
    tarry show out.safetensors | diff - expected
}

a_weight_saved_by_itself_is_known() {
    write_safetensors in.safetensors "{$(entry __tarry_int8__ U8 1,1,34 0,34)}" \
        "$(printf '\\x01%.0s' {1..34})"
    prints 'int8         (1, 32)' show in.safetensors
    prints 'dequantised 1 of 1' convert --dequantize float32 in.safetensors out.npy
    fails 1 'scheme' convert in.safetensors out.npy
    local nodes='[{\"__tarry_kind__\":1,\"__tarry_int8__\":2},\"object\",[\"array\"]]'
    write_safetensors in.safetensors \
        "{\"__metadata__\":{\"__tarry_tree_v1__\":\"{\\\"nodes\\\":$nodes}\"},$(entry __tarry_int8__ U8 1,1,34 0,34)}" \
        "$(printf '\\x01%.0s' {1..34})"
    prints 'dequantised 1 of 1' convert --dequantize float32 in.safetensors out.safetensors
}

a_terminal_gets_a_progress_bar() {
    write_weights in.safetensors
    python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' \
        tarry convert --quantize 8 in.safetensors out.npz </dev/null >out
    grep -F '####################....................]  50%' out
}

run_test help_and_version
run_test bad_arguments_are_explained
run_test a_full_stdout_is_an_error
run_test a_trace_that_cannot_be_written_is_an_error
run_test info_tells_what_is_in_use
run_test ops_lists_the_table_in_both_forms
run_test show_lists_entries_metadata_and_lone_values
run_test odd_entries_are_listed_and_escaped
run_test bytes_that_are_not_utf8_are_escaped
run_test a_truncated_file_is_named
run_test values_survive_every_format
run_test complex_numbers_are_shown_and_never_narrowed
run_test metadata_is_kept_or_its_loss_is_told
run_test a_trees_outline_passes_through_npz
run_test converting_onto_the_input_is_safe
run_test an_impossible_conversion_leaves_the_old_file
run_test weights_are_quantised_and_restored
run_test a_trees_outline_changes_with_its_weights
run_test a_weight_saved_by_itself_is_known
run_test a_terminal_gets_a_progress_bar
finish_tests
