#!/usr/bin/env bash
# The tarry command, on the ONNX models that models.py writes.
writer=$(realpath "$(dirname "$0")/models.py")
# shellcheck source=tests/cli/common.sh
. "$(dirname "$0")/common.sh"
python3 "$writer" || exit

# holds FILE NAME=VALUE,VALUE...: the file has just these vectors of floats, in this order.
holds() {
    python3 -c '
import struct, sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as file:
    for name in file.namelist():
        data = file.read(name).partition(b"\n")[2]
        values = (f"{value:g}" for value, in struct.iter_unpack("<f", data))
        print(name.removesuffix(".npy"), ",".join(values), sep="=")' "$1" |
        diff - <(printf '%s\n' "${@:2}")
}

# Puts the texts of the drawing into the file "texts".
render() {
    tarry show --dot "$1" | dot -Tsvg >drawing.svg 2>err
    [[ ! -s err ]]
    python3 -X utf8 -c '
from xml.etree import ElementTree
for text in ElementTree.parse("drawing.svg").iterfind(".//{*}text"):
    print(text.text)' >texts
}

run_saves_each_of_the_models_outputs_once() {
    tarry run plain.onnx --input x=x.npy --save out.npz
    holds out.npz onnx::y=5=3,0
    tarry run --fast-math --save=fast.npz --input=x=x.npy plain.onnx
    holds fast.npz onnx::y=5=3,0
}

any_value_can_be_requested_or_fed() {
    tarry run plain.onnx --input x=x.npy --output /layer1/Add_0 onnx::y=5 --output x x --save out.npz
    holds out.npz /layer1/Add_0=3,-1 onnx::y=5=3,0 x=1,-2
    tarry run plain.onnx --input /layer1/Add_0=x.npy --save out.npz
    holds out.npz onnx::y=5=1,0
    tarry run plain.onnx --input x=x.npy w=b=c.npy --save out.npz
    holds out.npz onnx::y=5=11,18
}

the_longest_name_wins_where_names_and_paths_have_equals_signs() {
    tarry run equals.onnx --input a=./b=c.npy --input a=b=x.npy --save out.npz
    holds out.npz y=9,22
}

sequences_are_fed_and_saved_item_by_item() {
    tarry run lists.onnx --input s=b=c.npy x=x.npy s=x.npy --save out.npz
    holds out.npz y.0=10,20 y.1=1,-2 y.2=1,-2
    prints 'sequence of float32' show lists.onnx
}

a_profile_has_each_node_and_op_and_shows_fusion() {
    python3 -c '
header = b"{\"descr\": \"<f4\", \"fortran_order\": False, \"shape\": (1000000,)}"
open("long.npy", "wb").write(b"\x93NUMPY\1\0\x76\0" + header.ljust(117) + b"\n" + bytes(4000000))'
    mkdir temporary
    TMPDIR=temporary prints 'Tasks by op' run chain.onnx --input x=long.npy --profile
    grep -E ' 1  (Mul\+Relu  first, y|Mul  first)$' out
    grep -E ' 1  Mul(\+Relu)?$' out
    rmdir temporary
    TMPDIR=absent fails 1 'temporary file' run chain.onnx --input x=x.npy --profile
}

bad_arguments_of_run_are_explained() {
    fails 2 '--save FILE' run plain.onnx --input x=x.npy
    fails 2 "missing after '--save'" run plain.onnx --save
    fails 2 "more than one value for '--save'" run plain.onnx --save a.npz b.npz
    fails 2 "NAME=FILE, not 'x.npy'" run plain.onnx --input x.npy --save out.npz
    fails 2 'file is missing' run --save out.npz
    fails 2 "unknown option '--saved'" run plain.onnx --saved out.npz
    fails 2 "unknown option '--save'" show plain.onnx --save out.npz
}

a_failed_run_names_its_cause_and_leaves_the_old_file() {
    echo old >old.npz
    fails 1 "'x'" run plain.onnx --save old.npz
    fails 1 "no value 'z'" run plain.onnx --input z=x.npy --save old.npz
    fails 1 "no value 'z'" run plain.onnx --input x=x.npy --output z --save old.npz
    fails 1 "'x' must be float32" run plain.onnx --input x=far.npy --save old.npz
    fails 1 'fed twice' run plain.onnx --input x=x.npy x=x.npy --save old.npz
    fails 1 absent.npy run plain.onnx --input x=absent.npy --save old.npz
    fails 1 Conjure run unsupported.onnx --input x=x.npy --save old.npz
    fails 1 'index 5' run gather.onnx --input x=x.npy i=far.npy --save old.npz
    fails 1 trace run plain.onnx --input x=x.npy --trace /dev/full --save old.npz
    [[ $(<old.npz) == old ]]
}

a_trace_shows_the_ops_even_of_a_failed_run() {
    tarry run plain.onnx --input x=x.npy --trace good.json --save out.npz
    python3 -m json.tool good.json | grep '"name": ".*add'
    fails 1 "'y' by Gather" run computed.onnx --input x=x.npy i=far.npy --trace bad.json --save out.npz
    python3 -m json.tool bad.json | grep '"name": ".*take'
}

show_lists_inputs_outputs_weights_and_ops() {
    prints 'weights: 1 (8 bytes)' show plain.onnx
    cp nested.onnx unnamed
    tarry show unnamed | diff - <(printf '%s\n' 'format: onnx' 'inputs: 2' '  c  bool ()' \
        '  x  float32 (length,)' 'outputs: 1' '  y  float32' 'weights: 0 (0 bytes)' 'ops: 5' \
        '  Constant  1' '  If        1' '  Mul       2' '  Scan      1')
}

show_says_what_is_wrong_with_a_model() {
    fails 1 Conjure show unsupported.onnx
    head -c 20 plain.onnx >cut.onnx
    fails 1 cut.onnx show cut.onnx
    fails 1 x.npy show --dot x.npy
}

odd_names_are_escaped() {
    local name='q"];\\N&lt;\x0a\x1b\xc2\x9b\xff\xef\xbf\xbfé'$'\\\\'
    prints "  $name  float32 ($name,)" show odd.onnx
}

bodies_are_drawn_as_clusters() {
    render nested.onnx
    [[ $(grep -c 'class="cluster"' drawing.svg) == 3 ]]
    grep -xE 'If|Scan|Mul|then|else|body' texts | LC_ALL=C sort | xargs |
        diff - <(echo If Mul Mul Scan body else 'then')
}

odd_names_stay_text_in_a_drawing() {
    render odd.onnx
    grep -xF 'q"];\N&lt;\x0a\x1b\xc2\x9b\xff\xef\xbf\xbfé'$'\\' texts
    grep -xE '(long){50}\.\.\.' texts
    [[ $(grep -c 'class="node"' drawing.svg) == 4 && $(grep -c 'class="edge"' drawing.svg) == 3 ]]
}

run_test run_saves_each_of_the_models_outputs_once
run_test any_value_can_be_requested_or_fed
run_test the_longest_name_wins_where_names_and_paths_have_equals_signs
run_test sequences_are_fed_and_saved_item_by_item
run_test a_profile_has_each_node_and_op_and_shows_fusion
run_test bad_arguments_of_run_are_explained
run_test a_failed_run_names_its_cause_and_leaves_the_old_file
run_test a_trace_shows_the_ops_even_of_a_failed_run
run_test show_lists_inputs_outputs_weights_and_ops
run_test show_says_what_is_wrong_with_a_model
run_test odd_names_are_escaped
if command -v dot >/dev/null; then
    run_test bodies_are_drawn_as_clusters
    run_test odd_names_stay_text_in_a_drawing
else
    skip_test "dot is missing (package graphviz)"
fi
finish_tests
