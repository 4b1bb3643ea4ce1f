#!/usr/bin/env bash
# Fuzzes parsers, one on each core. Usage: fuzz.sh SECONDS [PARSER...]. What fails is kept in tests/fuzz/artifacts.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"
cd "$root"

seconds=$1
shift
[ $# -gt 0 ] || set -- idx npy tar nifti tokens table text jsonl parquet jpeg picture sound zip pipeline checkpoint
# The parsers are safe Rust, so assertions and overflow checks find more than a sanitizer would.
RUSTC_BOOTSTRAP=1 cargo fuzz build --fuzz-dir tests/fuzz --target-dir target/fuzz --sanitizer none --codegen-units 16 --release --debug-assertions

one() {
  export PARSER=$1 CORPUS=target/fuzz/corpus/$1
  mkdir -p "$CORPUS" tests/fuzz/artifacts
  if "$(echo target/fuzz/*/release/parser)" "$CORPUS" -max_total_time="$2" -max_len=8192 -timeout=10 -rss_limit_mb=1024 \
    -artifact_prefix="tests/fuzz/artifacts/$1-" 2>"$CORPUS.log"; then
    echo "$1: $(tail -1 "$CORPUS.log")"
  else
    echo "$1 FAILED: $(grep -A2 -E 'panicked|ERROR|written to' "$CORPUS.log" | cut -c1-300)"
    return 1
  fi
}
export -f one
printf '%s\n' "$@" | xargs -P "$(nproc)" -I{} bash -c "one {} $seconds"
