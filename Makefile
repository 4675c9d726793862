# Each target does its own set-up, and needs only Python 3.11 or later and Rust.

PYTHON ?= python3
BIN := .venv/bin
DATA := python/latentmix/datasets
RUST := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -path '*/src/*' -o -name Cargo.toml)

.PHONY: build demo test test-rust test-python sweep lint bench

build: .venv/built

$(BIN)/maturin:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "maturin>=1.9,<2"

# With the environment active, PyO3 sees the same Python here and under cargo test, and so is built once.
export VIRTUAL_ENV := $(CURDIR)/.venv
export PATH := $(CURDIR)/$(BIN):$(PATH)

.venv/built: pyproject.toml $(RUST) | $(BIN)/maturin
	$(BIN)/maturin develop --release --locked
	touch $@

.venv/dev: pyproject.toml | .venv/built
	$(BIN)/maturin develop --release --locked --extras dev,dask,sklearn
	touch $@

demo: build
	rm -rf runs/demo
	$(BIN)/latentmix fit lca $(DATA)/carcinoma.csv --classes 1-4
	$(BIN)/latentmix simulate gom-vs-lca --reps 10 --where items=10 --where n=200,800 --where ratio=0.5/0.5 --where gap=0.3 --out runs/demo/gom-vs-lca
	$(BIN)/latentmix simulate fmm-procedures --reps 5 --where situation=A2,C2,K3 --out runs/demo/fmm-procedures

test: test-rust test-python

test-rust: .venv/built .venv/dev
	cargo test --release --locked

test-python: .venv/built .venv/dev
	$(BIN)/pytest -q

sweep: .venv/built .venv/dev
	cd tests && ../$(BIN)/python -m oracle $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cargo fmt --all --check
	cargo clippy --release --workspace --all-targets --locked -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --release --no-deps --locked -p latentmix

bench: .venv/built .venv/dev
	$(BIN)/python benches/run.py $(ARGS)
