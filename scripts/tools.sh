# shellcheck shell=bash
# Sourced by the other scripts: says where the set-up keeps its tools, and puts them first on PATH.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${BATCHLINE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/batchline}
# The command must have the very version of the crate.
bindgen_version=$(sed -n 's/^wasm-bindgen = "=\(.*\)"$/\1/p' "$root/bindings-wasm/Cargo.toml")

export BATCHLINE_CACHE=$cache
export PATH=$cache/wasm-bindgen-$bindgen_version/bin:$cache/rust/bin:$cache/wasm-pack/bin:$cache/cargo-fuzz/bin:$cache/ruff/bin:$cache/cmake/bin:$root/node_modules/.bin:$PATH
# make names its job server there but does not pass it on, and Cargo would warn of that at every call.
unset MAKEFLAGS MFLAGS
