# shellcheck shell=bash
# What the command's tests share. Sourcing it changes to an empty folder.
# shellcheck source=tests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

PATH=$PWD/cli:$PATH
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
cd "$folder" || exit

# prints TEXT ARGUMENT...
prints() {
    tarry "${@:2}" >out 2>err
    grep -F -- "$1" out
    [[ ! -s err ]]
}

# fails STATUS TEXT ARGUMENT...
fails() {
    local status=0
    tarry "${@:3}" >out 2>err || status=$?
    cat err
    ((status == $1))
    grep -F -- "$2" err
    [[ ! -s out ]]
}
