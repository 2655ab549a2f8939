# `make` and `make test` need only Python 3.11 or later: each sets up .venv first.
PYTHON ?= python3
BIN := .venv/bin

# The work is many small matrices and parallel processes, which BLAS threads only slow down.
export OPENBLAS_NUM_THREADS := 1

.PHONY: all derive lint test test-all test-oldest test-newest benchmarks clean

all: derive
	$(BIN)/replicalc scalings
	$(BIN)/replicalc report --out build/report

derive: .venv/has-report
	$(BIN)/replicalc derive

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

# The quick suite at either end of the versions that pyproject.toml allows, each in an environment of its own:
#     make test-oldest PYTHON=python3.11        make test-newest PYTHON=python3.15
test-oldest: RESOLUTION := lowest-direct
# Old libraries use names that their own, newer dependencies have deprecated.
test-oldest: export PYTEST_ADDOPTS += -W ignore::DeprecationWarning
test-newest: RESOLUTION := highest
test-oldest test-newest: .venv/has-dev
	$(BIN)/uv venv --clear --seed --no-python-downloads --python $(PYTHON) build/$@
	$(BIN)/uv pip install --python build/$@ --resolution $(RESOLUTION) --editable '.[dev]'
	build/$@/bin/replicalc derive --check
	build/$@/bin/pytest -q -n auto --dist worksteal

benchmarks: .venv/has-report
	for script in benchmarks/[a-z]*.py; do $(BIN)/python $$script || exit; done

clean:
	rm -rf .venv build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
