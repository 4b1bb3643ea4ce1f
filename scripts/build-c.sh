#!/usr/bin/env bash
# Builds the C library, and lays it out under a prefix with its headers and package files. Usage: build-c.sh PREFIX
# FEATURES, if it is set, lists the families of formats to keep.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"

prefix=${1:?usage: build-c.sh PREFIX}
target=${CARGO_TARGET_DIR:-$root/target}/c
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml")
# Before 1.0, each minor version may change the interface.
abi=${version%.*}
[ "${version%%.*}" = 0 ] || abi=${version%%.*}

features=()
[ -z "${FEATURES+set}" ] || features=(--no-default-features --features "$FEATURES")

cargo rustc "${features[@]}" --quiet --locked --release --manifest-path "$root/Cargo.toml" --target-dir "$target" \
  --package batchline-c --crate-type staticlib,cdylib -- "-Clink-arg=-Wl,-soname,libbatchline.so.$abi"

install -d "$prefix/include/batchline" "$prefix/lib/pkgconfig" "$prefix/lib/cmake/batchline"
install -m 644 "$root"/bindings-c/include/batchline.{h,hpp} "$prefix/include"
install -m 644 "$root"/bindings-c/include/batchline/*.hpp "$prefix/include/batchline"
install -C -m 644 "$target/release/libbatchline.a" "$prefix/lib"
install -s -m 755 "$target/release/libbatchline.so" "$prefix/lib/libbatchline.so.$version"
ln -sf "libbatchline.so.$version" "$prefix/lib/libbatchline.so.$abi"
ln -sf "libbatchline.so.$abi" "$prefix/lib/libbatchline.so"

fill() { sed "s/@VERSION@/$version/g; s/@ABI@/$abi/g" "$root/bindings-c/package/$1.in" >"$prefix/lib/$2/$1"; }
fill batchline.pc pkgconfig
fill batchline-config.cmake cmake/batchline
fill batchline-config-version.cmake cmake/batchline
