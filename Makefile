PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --extra window \
	--custom-compile-command "make pins"

.PHONY: train test quick lint pins

train: .venv/installed
	$(BIN)/python run_a3c.py $(ARGS)

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

quick: .venv/installed-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal -m "not slow" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Keeps the pins that still fit. To move them all forward: make pins ARGS=--upgrade
pins: .venv/installed-dev
	$(COMPILE) $(ARGS) -o requirements.txt
	$(COMPILE) $(ARGS) --extra dev --extra ray -c requirements.txt -o tests/requirements.txt

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

.venv/installed-dev: tests/requirements.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -r tests/requirements.txt
	touch $@
