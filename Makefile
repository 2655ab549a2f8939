# `make` and `make test` need only Python 3.11 or later: each sets up .venv first.
PYTHON ?= python3
BIN := .venv/bin

# The work is many small matrices and parallel processes, which BLAS threads only slow down.
export OPENBLAS_NUM_THREADS := 1

.PHONY: all lint test test-all benchmarks clean

all: .venv/has-report
	$(BIN)/replicalc derive
	$(BIN)/replicalc scalings
	$(BIN)/replicalc report --out build/report

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/replicalc derive --check

test: lint
	$(BIN)/pytest -q -n auto --dist worksteal

test-all: test
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

benchmarks: .venv/has-report
	for script in benchmarks/[a-z]*.py; do $(BIN)/python $$script || exit; done

clean:
	rm -rf .venv build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
