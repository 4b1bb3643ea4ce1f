# Each command installs what it needs first: see scripts/setup.sh.
PREFIX ?= /usr/local
PORT ?= 8080
FEATURES ?= default
# Runs a command with the set-up's tools on PATH.
TOOL := scripts/with-tools.sh
NODE_TEST := $(TOOL) node --test --test-reporter=spec --test-concurrency=1
WASM := --package batchline-wasm --target wasm32-unknown-unknown
ENGINE_ALONE := --package batchline-tests --no-default-features
UNOPTIMISED := CARGO_PROFILE_DEV_OPT_LEVEL=0
# A macro declares these modules, so cargo fmt does not find them.
STEPS := core/src/transform/*.rs

.PHONY: run test test-ports www package install bench fuzz soak generate check format build site lint test-cargo test-node test-rust test-js test-browser test-native

run: build
	node bindings-wasm/examples/mnist.mjs

# Two at a time, since the suites spend much of theirs waiting.
test: setup-test
	$(MAKE) --no-print-directory --jobs=2 --output-sync=target test-native test-rust test-browser test-js lint

# The quick loop: the linters, the native Rust tests, and the package in Node.
check: setup-test
	$(MAKE) --no-print-directory --jobs=2 --output-sync=target lint test-cargo test-node

# Other platforms and other libraries, which need toolchains of their own.
test-ports: setup-ports build
	$(NODE_TEST) tests/ports/*.test.mjs

www: site
	node scripts/serve.mjs target/www $(PORT)

package: build
	rm -rf target/dist && mkdir -p target/dist
	npm pack --ignore-scripts --loglevel=warn --pack-destination target/dist

# FEATURES="csv image" keeps only those families of formats.
install: setup-install
	$(TOOL) cmake -S . -B target/c/cmake --log-level=WARNING -DBATCHLINE_CARGO_DIR="$(CURDIR)/target/c" -DBATCHLINE_FEATURES="$(FEATURES)"
	$(TOOL) cmake --build target/c/cmake
	$(TOOL) cmake --install target/c/cmake --prefix "$(PREFIX)"

# W="w1 w5" runs only those workloads.
bench: setup-bench build
	$(TOOL) node tests/bench/main.mjs $(W)

# P="npy tar" fuzzes only those parsers.
fuzz: setup-fuzz
	scripts/fuzz.sh $(or $(FUZZ_SECONDS),300) $(P)

soak: setup-test build
	$(TOOL) node tests/soak/main.mjs

# The C header, and the wrappers and the manual's page that follow from the definitions of steps and readers.
generate: setup-c
	$(TOOL) cargo run --quiet --package batchline-generate
	BATCHLINE_WRITE_HEADER=1 $(TOOL) cargo test --quiet --package batchline-c --test header

format: setup-test
	$(TOOL) cargo fmt --all
	$(TOOL) rustfmt --edition 2024 $(STEPS)
	$(TOOL) cargo fmt --manifest-path tests/bare-metal/Cargo.toml
	$(TOOL) cargo fmt --manifest-path tests/fuzz/Cargo.toml
	$(TOOL) cargo fmt --manifest-path bindings-c/examples/candle/Cargo.toml
	$(TOOL) prettier --log-level warn --write '**/*.{ts,js,mjs,css,html}'
	$(TOOL) ruff format --quiet --line-length 120 .

setup-%:
	@scripts/setup.sh $*

build: setup-build
	$(TOOL) node scripts/build-npm.mjs

site: package
	node scripts/build-site.mjs

lint: setup-test build
	$(TOOL) cargo fmt --all --check
	$(TOOL) rustfmt --edition 2024 --check $(STEPS)
	$(TOOL) cargo fmt --check --manifest-path tests/bare-metal/Cargo.toml
	$(TOOL) cargo fmt --check --manifest-path tests/fuzz/Cargo.toml
	$(TOOL) cargo fmt --check --manifest-path bindings-c/examples/candle/Cargo.toml
	$(TOOL) cargo clippy --quiet --locked --workspace --features c --all-targets -- -D warnings
	$(TOOL) cargo clippy --quiet --locked --package batchline-c --no-default-features -- -D warnings
	$(TOOL) cargo clippy --quiet --locked --package batchline-c --no-default-features --features c -- -D warnings
	RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Ctarget-feature=+atomics,+bulk-memory,+simd128 $(UNOPTIMISED) $(TOOL) cargo clippy --quiet $(WASM) \
		--target-dir target/wasm-test --features threads --all-targets -- -D warnings
	RUSTFLAGS='--cfg loom' $(TOOL) cargo clippy --quiet --target-dir target/loom $(ENGINE_ALONE) --test loom -- -D warnings
	cd tests/bare-metal && RUSTC_BOOTSTRAP=1 ../../$(TOOL) cargo clippy --quiet --locked --release -- -D warnings
	RUSTDOCFLAGS=-Dwarnings $(TOOL) cargo doc --quiet --no-deps --package batchline-core
	$(TOOL) node scripts/check-imports.mjs
	$(TOOL) eslint .
	$(TOOL) prettier --log-level warn --check '**/*.{ts,js,mjs,css,html}'
	$(TOOL) tsc --project .
	$(TOOL) ruff check --quiet --line-length 120 --extend-select ANN .
	$(TOOL) ruff format --quiet --line-length 120 --check .
	shellcheck --external-sources scripts/*.sh .ci/run

test-cargo: setup-test
	$(TOOL) cargo test --quiet --locked --workspace --features c

test-node: setup-test build
	$(NODE_TEST) --test-timeout=300000 tests/js/*.test.mjs

test-rust: test-cargo
	RUSTFLAGS='--cfg loom' $(TOOL) cargo test --quiet --target-dir target/loom $(ENGINE_ALONE) --test loom
	RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=thread $(UNOPTIMISED) $(TOOL) cargo test --quiet --target-dir target/tsan -Zbuild-std \
		--target host-tuple $(ENGINE_ALONE) --test threads
	scripts/wasm-pack-test.sh

test-js: setup-test site
	$(NODE_TEST) --test-timeout=300000 tests/js/*.test.mjs tests/node/*.test.mjs

test-browser: setup-test site
	$(NODE_TEST) --test-timeout=300000 tests/browser/*.test.mjs

test-native: setup-test build
	$(NODE_TEST) tests/native/*.test.mjs
