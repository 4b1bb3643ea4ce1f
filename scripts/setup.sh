#!/usr/bin/env bash
# Installs what a job needs and this machine lacks. Usage: setup.sh c|install|wasm|build|test|ports|bench|fuzz
#
# Toolchains go into the user's cache folder, so that every checkout shares them, and npm's packages into node_modules.
# Only `test`, `ports`, `bench` and `fuzz` install system packages.
set -euo pipefail
# shellcheck source=scripts/tools.sh
source "$(dirname "$0")/tools.sh"

say() { echo "set-up: $*" >&2; }
fail() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null; }

# conda_forge PREFIX SPEC...: makes an environment. One that was cut off half way is made again.
conda_forge() {
  local prefix=$1 tool
  shift
  [ "$(cat "$prefix/.specs" 2>/dev/null)" != "$*" ] || return 0
  say "installing $* from conda-forge into $prefix"
  rm -rf "$prefix"
  if tool=$(command -v micromamba || command -v mamba || command -v conda); then
    "$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  else
    has python3 || fail "this needs micromamba, conda or python3, and none is on PATH"
    say "installing py-rattler, a conda client, from PyPI into $cache/rattler"
    python3 -m venv "$cache/rattler"
    "$cache/rattler/bin/pip" install --quiet py-rattler
    "$cache/rattler/bin/python" "$root/scripts/conda_install.py" "$prefix" "$@"
  fi
  echo "$*" >"$prefix/.specs"
}

rust_is_recent() { has cargo && [ "$(rustc --version 2>/dev/null | cut -d. -f2)" -ge 95 ] 2>/dev/null; }

# The threaded build compiles the standard library anew, so it needs its source as well as the target.
rust_builds_wasm() {
  local sysroot
  rust_is_recent && sysroot=$(rustc --print sysroot) &&
    [ -d "$sysroot/lib/rustlib/wasm32-unknown-unknown" ] && [ -d "$sysroot/lib/rustlib/src/rust/library" ]
}

rust() {
  if [ -d "$cache/rust" ] || ! rust_builds_wasm; then
    [ -d "$cache/rust" ] || say "no Rust 1.95 or later with the wasm32-unknown-unknown target and rust-src is on PATH"
    conda_forge "$cache/rust" rust=1.96.0 rust-src=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0 wasm-pack=0.14
    hash -r
  fi
}

# cargo_tool FOLDER CRATE@VERSION
cargo_tool() {
  say "compiling $2 from crates.io into $cache/$1 (a few minutes, once)"
  CARGO_PROFILE_RELEASE_OPT_LEVEL=1 cargo install --quiet --locked --root "$cache/$1" "$2"
  hash -r
}

node_packages() {
  has npm || fail "Node 20.16 or later is needed, with npm: see https://nodejs.org"
  cmp -s "$root/package-lock.json" "$root/node_modules/.installed" && return
  say "installing the packages of package-lock.json into $root/node_modules"
  (cd "$root" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2)
  cp "$root/package-lock.json" "$root/node_modules/.installed"
}

# system PACKAGE:PROOF...: the proof is a command or a file that shows the package to be there.
system() {
  local entry missing=() sudo=()
  for entry; do has "${entry#*:}" || [ -e "${entry#*:}" ] || missing+=("${entry%%:*}"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  has apt-get || fail "install what Debian calls: ${missing[*]}"
  say "installing the system packages ${missing[*]} with apt-get"
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# pip_packages PREFIX PACKAGE...
pip_packages() {
  local prefix=$1
  shift
  [ "$(cat "$prefix/.pip" 2>/dev/null)" != "$*" ] || return 0
  say "installing $* from PyPI into $prefix"
  "$prefix/bin/python" -m pip install --quiet "$@"
  echo "$*" >"$prefix/.pip"
}

# The libraries that write people's Parquet and sound files, and some models. The tests that need a model say so if it is missing.
# Python's tokenizers is held to its older line, which is a witness apart from the crate that batchline uses.
writers() {
  [ -x "$cache/writers/bin/python" ] || conda_forge "$cache/writers" python=3.11 pip
  pip_packages "$cache/writers" datasets onnx pandas pillow polars pyarrow safetensors soundfile 'tokenizers<1' transformers
  cmp -s "$root/scripts/download_models.py" "$cache/models/.complete" && return
  rm -f "$cache/models/.complete"
  "$cache/writers/bin/python" "$root/scripts/download_models.py" "$cache/models" ||
    say "some models could not be downloaded"
}

for_c() {
  has cc || fail "a C compiler is needed, which Rust links with (on Debian: apt-get install build-essential)"
  rust_is_recent || rust
}

for_install() {
  for_c
  has cmake || conda_forge "$cache/cmake" cmake
}

for_wasm() {
  for_c
  rust
  [ "$(wasm-bindgen --version 2>/dev/null)" = "wasm-bindgen $bindgen_version" ] ||
    cargo_tool "wasm-bindgen-$bindgen_version" "wasm-bindgen-cli@$bindgen_version"
}

for_build() {
  for_wasm
  node_packages
}

for_test() {
  system chromium:chromium chromium-driver:chromedriver qemu-system-arm:qemu-system-arm qemu-user:qemu-x86_64 \
    g++:g++ cmake:cmake zstd:zstd procps:pgrep libcurl4-openssl-dev:curl-config \
    pkg-config:pkg-config openmpi-bin:mpirun libopenmpi-dev:/usr/include/"$(uname -m)"-linux-gnu/mpi shellcheck:shellcheck \
    firefox-esr:firefox-esr python3-pil:/usr/lib/python3/dist-packages/PIL \
    python3-nibabel:/usr/lib/python3/dist-packages/nibabel mricron-data:/usr/share/mricron/templates \
    mate-backgrounds:/usr/share/backgrounds/mate/nature espeak-ng:espeak-ng
  conda_forge "$cache/ruff" ruff=0.14
  writers
  for_build
  has wasm-pack || cargo_tool wasm-pack wasm-pack@0.14.0
}

# libtorch comes with PyTorch, which is also a peer in the benchmarks.
pytorch() { conda_forge "$cache/peers" python=3.11 pytorch-cpu 'torchvision=*=cpu*' numpy pillow pip; }

for_ports() {
  system g++:g++ cmake:cmake qemu-user:qemu-aarch64 gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc \
    libc6-dev-arm64-cross:/usr/aarch64-linux-gnu/include/stdio.h g++-mingw-w64-x86-64-posix:x86_64-w64-mingw32-g++-posix
  for_build
  pytorch
}

for_fuzz() {
  system g++:g++
  for_c
  has cargo-fuzz || cargo_tool cargo-fuzz cargo-fuzz@0.13.1
}

for_bench() {
  system chromium:chromium g++:g++ dataset-fashion-mnist:/usr/share/datasets/fashion-mnist \
    mate-backgrounds:/usr/share/backgrounds/mate/nature mricron-data:/usr/share/mricron/templates espeak-ng:espeak-ng
  for_build
  pytorch
  pip_packages "$cache/peers" monai==1.6.2 torchio==1.2.1 nibabel spdl grain opencv-python-headless nvidia-dali-cuda120 \
    scikit-image webdataset datasets litdata pyarrow tokenizers==1.0.1
  writers
  # torchaudio needs an older PyTorch than the other peers have, and transformers the older tokenizers.
  conda_forge "$cache/speech" python=3.11 'torchaudio=*=cpu*' pip
  pip_packages "$cache/speech" soundfile transformers
  [ -d "$cache/speech/node_modules" ] || npm install --prefix "$cache/speech" --ignore-scripts --no-audit --no-fund \
    --loglevel=error @huggingface/transformers @wasm-audio-decoders/flac >&2
  # These are only unpacked, since installing the dictionary would start a server.
  if [ ! -d "$cache/corpus/usr" ]; then
    say "unpacking Debian's dict-gcide and python3.11-doc into $cache/corpus"
    mkdir -p "$cache/corpus"
    (cd "$cache/corpus" && apt-get download -qq dict-gcide python3.11-doc && for file in *.deb; do dpkg-deb -x "$file" .; done)
  fi
}

mkdir -p "$cache"
case ${1:-} in
  c | install | wasm | build | test | ports | bench | fuzz) "for_$1" ;;
  *) fail "usage: setup.sh c|install|wasm|build|test|ports|bench|fuzz" ;;
esac
