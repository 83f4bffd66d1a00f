# `make demo` and `make test` build whatever they need. Results go to dist/.

# One profile for building, linting and testing, so that wasmtime is compiled once.
CARGO_FLAGS := --release --locked
TARGET := $(or $(CARGO_TARGET_DIR),target)
BENCH := cargo run $(CARGO_FLAGS) --quiet --package runfold-bench --
WASM_CRATES := --package runfold-component --package runfold-envoy

.PHONY: build command demo test test-package test-install lint lint-rust bench bench-plugin package clean
.NOTPARALLEL:

build: command
	scripts/wasm-cargo build --locked --profile plugin --package runfold-envoy
	cp $(TARGET)/wasm/wasm32-unknown-unknown/plugin/runfold_envoy.wasm dist/runfold-envoy.wasm

command:
	cargo build $(CARGO_FLAGS) --package runfold
	mkdir -p dist
	install $(TARGET)/release/runfold dist/runfold
	dist/runfold plugin --out dist/runfold.wasm

demo: build
	rm -rf dist/demo && mkdir dist/demo
	dist/runfold replay examples/traces --rules examples/rules.yaml --store dist/demo/store --out dist/demo/spans.jsonl

test: build
	cargo test $(CARGO_FLAGS) --workspace
	dist/runfold test examples

lint: lint-rust lint-go lint-page

lint-rust: command
	cargo fmt --all --check
	rustfmt --edition 2024 --check plugin/core/src/dialects/known/*/*.rs
	RUNFOLD_PLUGIN=dist/runfold.wasm cargo clippy $(CARGO_FLAGS) --workspace --all-targets -- -D warnings
	scripts/wasm-cargo clippy --locked --profile plugin $(WASM_CRATES) -- -D warnings
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cp Cargo.lock fuzz/Cargo.lock
	cargo clippy --release --manifest-path fuzz/Cargo.toml --target-dir $(TARGET) --no-default-features --all-targets -- -D warnings

bench: bench-plugin bench-collector bench-envoy
	$(BENCH) table dist/bench dist/bench.json

bench-plugin: build
	mkdir -p dist/bench
	$(BENCH) measure dist/runfold.wasm dist/bench/plugin.json

package: build
	scripts/package

test-package: package
	scripts/test-install archive

# It compiles everything again in another folder, which also shows that the wasm is reproducible.
test-install: build
	scripts/test-install git

clean:
	rm -rf dist $(TARGET)

include collector/collector.mk
include plugin/proxy-wasm/envoy.mk
include host-test/page-test/page.mk
