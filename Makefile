PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
TORCH := .venv/torch
TORCHX := .venv/torchx

.PHONY: setup demo test test-training unit simulate chaos lint bench

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,ray]'
	touch $@

demo: $(READY)
	$(BIN)/batchyard demo

# Much of a test is waiting, so two run at once, each with a control plane of its own.
test: $(READY)
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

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
