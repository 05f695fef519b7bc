PYTHON ?= python3
PORT ?= 8000
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run demo test test-tools coverage lint drill bench

run: $(VENV)/.run
	@exec $(BIN)/runhold serve --port $(PORT)

demo: $(VENV)/.run
	@exec $(BIN)/runhold demo --port $(PORT)

# ARGS goes to pytest, as in: TEST_DATABASE=postgres make test ARGS="-k races"
# There are more workers than cores, because many tests wait for a real timeout.
test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 5 $(ARGS)

# Installs the real n8n and Claude Code from npm, the first time.
test-tools: $(VENV)/.dev
	$(BIN)/pytest tests/tools $(ARGS)

coverage: $(VENV)/.dev
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest --numprocesses 3 --ignore tests/stories --ignore tests/releases $(ARGS)
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

drill: $(VENV)/.dev
	$(BIN)/python -m benchmarks.drill $(ARGS)

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks.speed $(ARGS)

# The checks load the settings, which must not touch a real data folder.
lint: export RUNHOLD_DATA_DIR := $(VENV)/lint-data
lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cd client && $$(cd .. && $(BIN)/python -m tests.support.frameworks) -m mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/runhold makemigrations --check --dry-run

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Runhold needs Python 3.11 or later. Name one: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml client/pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[postgres,dev]' --editable client
	@touch $@ $(VENV)/.run
