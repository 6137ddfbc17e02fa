#!/bin/sh
# Usage: tests/fuzz/run.sh [RUNS]
# Fuzzes the step scanner under ASan and UBSan. The default is a short, seeded run.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${CLANG:-clang}" -std=c11 -D_GNU_SOURCE -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -I"$root/include" -I"$root/src" "$root/tests/fuzz/fuzz_scanner.c" "$root"/src/steps/*.c \
    "$root/src/base/error.c" -o "$work/fuzz_scanner"

# The unit tests' lines, three to a file, are the first inputs.
mkdir "$work/corpus"
grep -o '"[-0-9owr]*|[^"]*"' "$root/tests/unit/test_steps_rules.c" | sed 's/^[^|]*|//; s/"$//' |
    while IFS= read -r line; do printf '%b\n' "$line"; done | split -l 3 - "$work/corpus/"

"$work/fuzz_scanner" -seed=1 -runs="${1:-20000}" -max_len=20000 -verbosity=0 -print_final_stats=1 "$work/corpus"
