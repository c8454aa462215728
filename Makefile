PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: run test test-browser lint bench pins

run: .venv/.demo
	$(BIN)/graftwise

test: .venv/.dev
	$(PYTEST) --ignore tests/browser

test-browser: .venv/.dev
	$(PYTEST) tests/browser

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(if $(SHORT),--short) $(ONLY)

pins: .venv/.dev
	$(BIN)/uv pip compile --universal --python-version 3.14 --no-header --no-annotate pyproject.toml -o requirements.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Each stamp is named after the extra that it installs. Warming up compiles the kernels once.
.venv/.%: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable ".[demo,$*]"
	$(BIN)/python -m engine.models.warm_up
	touch $@
