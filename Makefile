PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# uv installs in seconds what takes pip minutes. `make UV=` uses pip all the same.
UV ?= $(shell command -v uv)
INSTALL = $(if $(UV),$(UV) pip install --python $(BIN)/python --compile-bytecode,$(BIN)/pip install) --quiet
PIN = $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
# Many tests wait on leases and servers for much of their time, so two processes a core pay.
JOBS ?= $(shell $(PYTHON) -c 'import os; print(min(8, 2 * (os.cpu_count() or 1)))')
PYTEST_OPTIONS = -q -n $(JOBS) --dist worksteal

.DEFAULT_GOAL := run
.PHONY: up run demo serve test test-programs test-services test-exhaustive lint bench pin

up: $(VENV)/.run
	exec $(BIN)/steamstore up $(ARGS)

run: $(VENV)/.run
	$(BIN)/steamstore run $(ARGS)

demo: $(VENV)/.run
	$(BIN)/steamstore run --demo $(ARGS)

serve: $(VENV)/.run
	$(BIN)/steamstore serve $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest $(PYTEST_OPTIONS) -m "not (services or slow)" $(ARGS)

test-programs: $(VENV)/.dev
	$(BIN)/python -m tests.support.install

test-services: test-programs
	$(BIN)/pytest $(PYTEST_OPTIONS) -m "(services or slow) and not exhaustive" $(ARGS)

test-exhaustive: test-programs
	$(BIN)/pytest $(PYTEST_OPTIONS) -m exhaustive $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

# Keeps the versions that are pinned already, unless ARGS=--upgrade.
pin: $(VENV)/.dev
	$(PIN) $(ARGS) -o requirements.txt
	$(PIN) $(ARGS) -c requirements.txt --extra scrapyd --group dev -o requirements-dev.txt

$(VENV)/.run: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "steamstore needs Python 3.11 or newer; name one with PYTHON=")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(if $(UV),--without-pip) $(VENV)
	$(INSTALL) -r requirements.txt -e .
	touch $@

$(VENV)/.dev: requirements-dev.txt $(VENV)/.run
	$(INSTALL) -r requirements-dev.txt
	touch $@

$(VENV)/.bench: benchmarks/requirements.txt $(VENV)/.dev
	$(INSTALL) -c requirements-dev.txt -r benchmarks/requirements.txt
	touch $@
