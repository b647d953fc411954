PYTHON ?= python3
BIN := .venv/bin
# Set this to choose a release of torch: make test TORCH=torch==2.13.0
TORCH ?=
# To rehearse `make gpu` without one: make gpu DEVICE=cpu BUDGET=smoke EFFORT=0.1
DEVICE ?= cuda
BUDGET ?= full
EFFORT ?= 1

.PHONY: demo test gpu

demo: .venv/.installed
	$(BIN)/facebench demo

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest -q -n auto --dist loadfile

gpu: SHELL := bash
gpu: .venv/.installed-dev
	$(BIN)/facebench conform --device $(DEVICE)
	$(BIN)/pytest -q -m gpu
	$(BIN)/python -m facebench.experiments.speed mcnet_training madcl_encoders --effort $(EFFORT)
	time $(BIN)/facebench reproduce mcnet_1 mcnet_2 madcl_1 madcl_2 budget=$(BUDGET) device=$(DEVICE)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q $(TORCH) -e .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q $(TORCH) -e ".[dev]"
	touch $@ .venv/.installed
