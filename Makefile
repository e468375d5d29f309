PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
TORCH := .venv/torch
TORCHX := .venv/torchx

# `make test-slow` runs these folders, the longest first, and `make test` runs all the others.
SLOW := tests/simulation tests/chaos tests/e2e tests/moving tests/integration/workers/runtime \
	tests/integration/deploy

# Much of a test is waiting, so two run at once, each with a control plane of its own.
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

# Tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-slow test-training unit simulate chaos lint bench

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,ray]'
	touch $@

demo: $(READY)
	$(BIN)/batchyard demo

test: $(READY)
	$(PYTEST) $(addprefix --ignore=,$(SLOW))

test-slow: $(READY)
	$(PYTEST) $(SLOW)

# PyTorch is large and TorchX's pins clash with ours, so each has an environment of its own.
test-training: $(READY) $(TORCH)/.ready $(TORCHX)/.ready
	$(BIN)/pytest tests/training

$(TORCH)/.ready: tests/training/install_torch.py | $(READY)
	$(BIN)/python $< $(TORCH)
	touch $@

$(TORCHX)/.ready: tests/training/torchx-requirements.txt | $(READY)
	$(PYTHON) -m venv $(TORCHX)
	$(TORCHX)/bin/pip install --quiet --requirement $<
	touch $@

unit: $(READY)
	$(BIN)/pytest tests/unit

simulate: $(READY)
	$(BIN)/python -m tests.simulation

chaos: $(READY)
	$(BIN)/python -m tests.chaos

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m bench --plot performance.svg
