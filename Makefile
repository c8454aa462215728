PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench pins

run: .venv/.demo
	$(BIN)/graftwise

# Three on two cores, since the browser tests spend much of their time waiting.
test: .venv/.dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile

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
