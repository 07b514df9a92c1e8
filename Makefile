# Tests start the command many times, which is several times slower without cached bytecode.
unexport PYTHONDONTWRITEBYTECODE

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test slow live lint hosts packages

demo: $(BIN)/brain
	@$(BIN)/brain demo

test: $(BIN)/pytest
	$(BIN)/pytest -q -n auto

slow: $(BIN)/pytest
	$(BIN)/pytest -q -n auto -m "slow and not live"

live: $(BIN)/pytest hosts
	$(BIN)/pytest -q -n auto -m live

lint: $(BIN)/pytest
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports --no-cache

packages: $(BIN)/brain
	tests/live/check-packages

hosts:
	tests/live/install-hosts
	tests/live/install-servers
	tests/live/install-browser

$(BIN)/brain: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	@touch $@

$(BIN)/pytest: $(BIN)/brain
	$(BIN)/pip install -q -e ".[dev]"
	@touch $@
