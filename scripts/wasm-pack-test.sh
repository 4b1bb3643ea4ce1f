#!/usr/bin/env bash
# Runs the binding's Rust tests in Node without workers, and in headless Chromium with them. Both have shared memory,
# so that the dependencies are compiled once. The package's own tests run the build that has none.
# wasm-pack succeeds when it runs no test, so this counts them.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"
cd "$root/bindings-wasm"

expected=$(cat tests/*.rs | grep -c '^#\[wasm_bindgen_test\]')
export RUSTC_BOOTSTRAP=1 CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_TARGET_DIR=$root/target/wasm-test
export WASM_BINDGEN_TEST_WEBDRIVER_JSON=$root/target/webdriver.json
flags='"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update"'
[ "$(id -u)" != 0 ] || flags+=', "--no-sandbox"'
mkdir -p "$root/target"
echo "{ \"goog:chromeOptions\": { \"args\": [$flags] } }" >"$WASM_BINDGEN_TEST_WEBDRIVER_JSON"

run() {
  local output
  if output=$(wasm-pack test --mode no-install "$@" --config "$PWD/threads.toml" --test exports --test golden 2>&1) &&
    [ "$(awk '/^test result: ok/ { passed += $4 } END { print passed }' <<<"$output")" = "$expected" ]; then
    echo "wasm-pack test $*: $expected passed"
  else
    printf '%s\nwasm-pack test %s should have passed %s tests\n' "$output" "$*" "$expected" >&2
    exit 1
  fi
}

run --node
WASM_BINDGEN_USE_BROWSER=1 run --headless --chrome --features threads
