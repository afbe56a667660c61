PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Many tests wait on leases and servers for much of their time, so two processes a core pay.
JOBS ?= $(shell $(PYTHON) -c 'import os; print(min(8, 2 * (os.cpu_count() or 1)))')
# The tests start hundreds of processes, which should not each compile the source again.
unexport PYTHONDONTWRITEBYTECODE
PYTEST = $(BIN)/pytest -q -n $(JOBS) --dist worksteal
PIN = uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

.PHONY: run demo serve test test-services lint bench pin

run: $(VENV)/.run
	$(BIN)/steamstore run $(ARGS)

demo: $(VENV)/.run
	$(BIN)/steamstore run --demo $(ARGS)

serve: $(VENV)/.run
	$(BIN)/steamstore serve $(ARGS)

test: $(VENV)/.dev
	$(PYTEST) -m "not services" $(ARGS)

test-services: $(VENV)/.dev
	$(BIN)/python -m tests.support.install
	$(PYTEST) -m services $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks $(ARGS)

# Needs uv. Keeps the versions that are pinned already, unless ARGS=--upgrade.
pin:
	$(PIN) $(ARGS) -o requirements.txt
	$(PIN) $(ARGS) -c requirements.txt --extra scrapyd --group dev -o requirements-dev.txt

$(VENV)/.run: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "steamstore needs Python 3.11 or newer; name one with PYTHON=")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@

$(VENV)/.dev: requirements-dev.txt $(VENV)/.run
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@
