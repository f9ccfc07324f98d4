# Each target makes the virtual environment that it needs. Needs Python 3.11 or later.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-slow lint benchmarks

demo: $(VENV)/installed
	$(BIN)/knnsweep run digits

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -m "not slow" -n 2 $(PYTEST_FLAGS)

# Real servers, browsers and notebooks. A test whose server is not installed is skipped.
test-slow: $(VENV)/installed-dev $(VENV)/installed-slow-tests
	$(BIN)/python -m pytest -m slow $(PYTEST_FLAGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/installed-benchmarks
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
