#!/usr/bin/env bash
# Runs every formatter and linter, and fails if any did. clang-tidy needs $BUILD_DIR built with tests.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
build=${BUILD_DIR:-build}
ruff=${RUFF:-ruff}
failed=()

files() {
    git ls-files -z --cached --others --exclude-standard "$@"
}

format_c() {
    files '*.c' '*.h' '*.cpp' | xargs -0 clang-format --dry-run --Werror
}

# tidy_c BUILD [CLANG_TIDY_FLAG...]
# Of a cross-build, only the files that the native build lacks. clang-tidy 14 carries analyser state from one
# compilation to the next, so each process gets one file, and each file one entry in the database.
tidy_c() {
    mkdir -p "$1/lint"
    "${PYTHON:-python3}" - "$1" "$build" <<'END' |
import json, sys
folder, native = sys.argv[1:]
def entries_of(build):
    return {entry["file"]: entry for entry in json.load(open(build + "/compile_commands.json"))}
known = entries_of(native) if folder != native else {}
entries = {name: entry for name, entry in entries_of(folder).items() if name not in known}
with open(folder + "/lint/compile_commands.json", "w") as database:
    json.dump(list(entries.values()), database)
print(*sorted(entries), sep="\n")
END
        xargs -d '\n' -n 1 -P "${JOBS:-2}" clang-tidy --quiet -p "$1/lint" "${@:2}" 2>&1 |
        sed '/^[0-9]* warnings\{0,1\} generated\.$/d'
}

# tidy_port SYSTEM TARGET [CLANG_TIDY_FLAG...]
tidy_port() {
    if [ ! -f "$build-$1/compile_commands.json" ]; then
        echo "lint: skipped; scripts/cross.sh $1 makes the build that it needs"
        return
    fi
    tidy_c "$build-$1" "--extra-arg=--target=$2" --extra-arg=--system-header-prefix=jansson "${@:3}"
}

check_shell() {
    files '*.sh' .ci/run | xargs -0 shellcheck
}

check_page() {
    [ -d node_modules ] || npm ci --ignore-scripts --no-audit --no-fund || return
    npm run --silent lint
}

check() {
    echo "lint: $1"
    "${@:2}" || failed+=("$1")
}

command -v "$ruff" >/dev/null || echo "lint: ruff is missing; scripts/setup-conda.sh installs it" >&2
check clang-format format_c
check clang-tidy tidy_c "$build"
check "clang-tidy for Windows" tidy_port windows x86_64-w64-mingw32
check "clang-tidy for macOS" tidy_port macos arm64-apple-macos12 --extra-arg=-nostdlibinc \
    "--extra-arg=-isystem${TOOLS_DIR:-}/zig/lib/zig/libc/include/any-macos-any"
check "ruff check" "$ruff" check --quiet .
check "ruff format" "$ruff" format --check --quiet .
check mypy mypy --strict --no-error-summary python
check shellcheck check_shell
check "prettier, eslint and tsc" check_page

if ((${#failed[@]} > 0)); then
    printf 'lint: %s failed\n' "${failed[@]}" >&2
    exit 1
fi
