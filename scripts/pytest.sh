#!/bin/sh
# Usage: scripts/pytest.sh [PYTEST_ARGUMENT...]
# Many tests measure in real time, and a host that stalls can spoil one. So where only a few fail, they get one
# more try, alone, and both outcomes are shown.
set -u
cd "$(dirname "$0")/.." || exit
most_tried_again=5
cache=${BUILD_DIR:-build}/pytest-cache

run() {
    "${PYTHON:-python3}" -m pytest -o "cache_dir=$cache" "$@"
}

# shellcheck disable=SC2086 # a list of words
run --cache-clear ${SIDE_BY_SIDE:-} "$@"
status=$?
[ "$status" -eq 1 ] || exit "$status"
failed=$(grep -c '": true' "$cache/v/cache/lastfailed") || exit 1
[ "$failed" -le "$most_tried_again" ] || exit 1
echo "Trying the $failed that failed once more, alone"
run --last-failed "$@"
