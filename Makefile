PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test test-hosts test-browser lint docs

demo: .venv/.base
	$(BIN)/python examples/demo.py

test: lint
	$(BIN)/python -m pytest -q -n auto

# Linux only. The programs are kept under XDG_CACHE_HOME or TMPDIR, or in WAYPOST_TEST_PROGRAMS.
test-hosts: .venv/.dev
	PYTHONPATH=tests $(BIN)/python -m real_hosts -q -n 2 $(ARGS)

# Needs chromium or google-chrome on PATH.
test-browser: .venv/.dev
	$(BIN)/python -m pytest -q tests/report/browser

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.base
	$(BIN)/python docs/generate.py

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@
