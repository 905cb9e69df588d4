#!/usr/bin/env bash
# examples/train learns, gives the same weights with any number of workers, and explains bad input.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
images=$folder/t10k-images-idx3-ubyte
labels=$folder/t10k-labels-idx1-ubyte

bytes() {
    printf '%b' "$(printf '\\x%02x' "$@")"
}

# write_images COUNT SIDE
write_images() {
    bytes 0 0 8 3 0 0 0 "$1" 0 0 0 "$2" 0 0 0 "$2"
    head -c $(($1 * $2 * $2)) /dev/zero
}

# Three blank images, all of class 7. The training files are gzipped, and the test files plain.
write_dataset() {
    rm -f "$folder"/*
    write_images 3 28 >"$images"
    bytes 0 0 8 1 0 0 0 3 7 7 7 >"$labels"
    gzip <"$images" >"$folder/train-images-idx3-ubyte.gz"
    gzip <"$labels" >"$folder/train-labels-idx1-ubyte.gz"
}

learns_the_same_with_any_workers() {
    local one two eight
    one=$(examples/train --generated --epochs 2 --workers 1)
    two=$(examples/train --generated --epochs 2 --workers 2)
    eight=$(examples/train --generated --epochs 2 --workers 8)
    echo "$one" "$two" "$eight"
    tail -n 1 <<<"$one" | grep -Ex 'test accuracy: (0\.[89][0-9]|1\.00)'
    local checksum
    checksum=$(grep checksum <<<"$one")
    [[ $two == *"$checksum"* && $eight == *"$checksum"* ]]
}

reads_plain_and_gzipped_files() {
    write_dataset
    examples/train "$folder" | grep -x 'test accuracy: 1.00'
}

# refuses STATUS TEXT ARGUMENT...
refuses() {
    local output status=0
    output=$(examples/train "${@:3}" 2>&1) || status=$?
    echo "$output"
    [[ $status == "$1" && $output == *"$2"* ]]
}

# refuses_file FILE TEXT COMMAND...: with FILE replaced by the command's output.
refuses_file() {
    write_dataset
    "${@:3}" >"$folder/new"
    mv "$folder/new" "$1"
    refuses 1 "$1: $2" "$folder"
}

refuses_bad_files() {
    local gzipped=$folder/train-labels-idx1-ubyte.gz
    refuses_file "$images" 'truncated: its header has 0 of 4 bytes' true
    refuses_file "$images" 'truncated: its data has 84 of 2352 bytes' head -c 100 "$images"
    refuses_file "$images" 'not an IDX file' echo '<html>'
    refuses_file "$images" 'element type 0x0d' bytes 0 0 13 3
    refuses_file "$images" 'has 1 dimensions, not 3' cat "$labels"
    refuses_file "$images" 'images are 5 x 5, not 28 x 28' write_images 3 5
    refuses_file "$images" 'holds no data' write_images 0 28
    refuses_file "$labels" 'its header announces more than 1 GiB' bytes 0 0 8 1 255 255 255 255
    refuses_file "$labels" 'holds more data' cat "$labels" "$labels"
    refuses_file "$labels" 'has 1 labels for 3 images' bytes 0 0 8 1 0 0 0 1 7
    refuses_file "$labels" 'label 2 is 10' bytes 0 0 8 1 0 0 0 3 7 7 10
    refuses_file "$gzipped" 'the gzip stream is truncated' head -c -4 "$gzipped"
    refuses_file "$gzipped" 'the gzip stream is damaged' bytes 31 139 8 0 0 0 0 0 0 3 255 255 255
}

refuses_bad_folders() {
    write_dataset
    refuses 1 'absent: No such file or directory' "$folder/absent"
    refuses 1 'Not a directory' "$labels"
    rm "$labels"
    refuses 1 'has neither t10k-labels-idx1-ubyte nor' "$folder"
}

run_test learns_the_same_with_any_workers
run_test reads_plain_and_gzipped_files
run_test refuses_bad_files
run_test refuses_bad_folders
run_test refuses 2 'from 1 to 1024, not "0"' --workers 0
run_test refuses 2 'not "2x"' --epochs 2x
run_test refuses 2 'name one folder' --generated elsewhere
finish_tests
