#!/bin/sh
# Usage: examples/demo.sh JOULEMARK
# Shows this machine's meters, then measures and plots a small job. The files go beside JOULEMARK.
set -eu
joulemark=$1
folder=$(dirname "$joulemark")

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show "$joulemark" doctor
show "$joulemark" run --record "$folder/demo.jsonl" --plot "$folder/demo.svg" -- "$(dirname "$0")/job.sh"
printf '\nPower over time is drawn in %s. Now try your own: %s run -- COMMAND\n' "$folder/demo.svg" "$joulemark"
