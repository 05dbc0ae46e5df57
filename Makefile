PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
# Tests run side by side, so each keeps to one thread; a file's tests share their servers.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -rsfE
# They often wait, so three keep two cores busy. In their own order, the long files come first.
PARALLEL := --dist loadfile --no-loadscope-reorder

.PHONY: run test test-postgres test-slow lint pins bench-setup

run: .venv/.installed-plant
	$(BIN)/softassay demo --port $(PORT)

test: .venv/.installed-dev
	$(PYTEST) $(PARALLEL) -n 3

# POSTGRES_URL names a server on which the tests may create and drop databases of their own.
# It repeats the main tests of each part that touches the database. ON_POSTGRES=tests/service repeats all.
ON_POSTGRES := $(addprefix tests/service/,$(patsubst %,faults/test_%.py,workers kills outages) \
	store training/test_jobs.py feedback/test_by_line.py alarms/test_events.py accounts/test_summary.py \
	serving/live/test_service.py plant/test_board.py $(patsubst %,api/test_%.py,datasets live feedback))
test-postgres: .venv/.installed-dev
	@test -n "$(POSTGRES_URL)" || { echo "Usage: make $@ POSTGRES_URL=postgresql://user@127.0.0.1/postgres"; exit 2; }
	SOFTASSAY_TEST_POSTGRES_URL="$(POSTGRES_URL)" $(PYTEST) $(PARALLEL) -n 2 $(ON_POSTGRES)

test-slow: .venv/.installed-dev
	SOFTASSAY_TEST_POSTGRES_URL="$(POSTGRES_URL)" $(PYTEST) -m slow

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-setup: .venv/.installed-bench

# Needs uv.
pins:
	uv pip compile -q pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate -o constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet $(PIP_FLAGS) --constraint constraints.txt --editable ".[$*]"
	touch $@
