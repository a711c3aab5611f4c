PYTHON ?= python3
VENV ?= .venv
SEED ?= 17
LOWEST ?= .venv-lowest
BIN := $(VENV)/bin

.PHONY: demo test test-lowest lint bench

demo: $(VENV)/.demos
	$(BIN)/python -m optmodels

test: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n 2

# The oldest releases that pyproject.toml allows, under current test tools. The oldest scikit-learn
# hands pytest its checks in a way that pytest now warns of.
test-lowest: $(LOWEST)/.lowest
	$(LOWEST)/bin/python -m pytest -q -n 2 -W ignore::pytest.PytestRemovedIn10Warning

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.twins --seed $(SEED)
	$(BIN)/python -m benchmarks.peers --seed $(SEED)
	$(BIN)/python -m benchmarks.cluster

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp file for each extra that has been installed.
$(VENV)/.demos $(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(LOWEST)/.lowest: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[all]"
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --editable ".[dev]"
	touch $@
