#!/bin/sh
# Usage: tests/fuzz/run.sh [RUNS]
# Fuzzes the step scanner and the wall-meter reader under ASan and UBSan. The default is a short, seeded run.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# build NAME SOURCE_OR_FLAG...
build() {
    name=$1
    shift
    "${CLANG:-clang}" -std=c11 -D_GNU_SOURCE -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
        -I"$root/include" -I"$root/src" "$root/tests/fuzz/$name.c" "$@" "$root/src/base/error.c" -o "$work/$name"
}

build fuzz_scanner "$root"/src/steps/*.c
# Traced comparisons would make its word lists take most of the time.
build fuzz_wall -fno-sanitize-coverage=trace-cmp "$root"/src/wall/*.c "$root"/src/base/array.c \
    "$root"/src/base/text.c "$root/src/stats/quantile.c"

# The unit tests' lines, three to a file, are the first inputs.
mkdir "$work/corpus"
grep -o '"[-0-9owr]*|[^"]*"' "$root/tests/unit/test_steps_rules.c" | sed 's/^[^|]*|//; s/"$//' |
    while IFS= read -r line; do printf '%b\n' "$line"; done | split -l 3 - "$work/corpus/"

"$work/fuzz_scanner" -seed=1 -runs="${1:-20000}" -max_len=20000 -verbosity=0 -print_final_stats=1 "$work/corpus"

mkdir "$work/logs"
number=0
while IFS= read -r log; do
    number=$((number + 1))
    printf '\0\0%b' "$log" >"$work/logs/$number"
done <"$root/tests/fuzz/wall_seeds.txt"

"$work/fuzz_wall" -seed=1 -runs="${1:-20000}" -max_len=1000 -verbosity=0 -print_final_stats=1 "$work/logs"
