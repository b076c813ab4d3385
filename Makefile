PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo quick test test-hosts test-browser test-windows test-package lint docs plugins

demo: .venv/.base
	$(BIN)/python examples/demo.py

test: lint
	$(BIN)/python -m pytest -q -n auto --cov --cov-report=term:skip-covered

quick: .venv/.dev
	$(BIN)/python -m pytest -q -n auto -m "not slow"

# Linux only. The programs are kept under XDG_CACHE_HOME or TMPDIR, or in WAYPOST_TEST_PROGRAMS.
test-hosts: .venv/.hosts
	PYTHONPATH=tests $(BIN)/python -m real_hosts -q -n 2 $(ARGS)

# Needs chromium or google-chrome on PATH.
test-browser: .venv/.dev
	$(BIN)/python -m pytest -q tests/report/browser

# Linux on x86-64 only. Needs micromamba, and installs Wine with apt-get if there is none.
test-windows: .venv/.dev
	PYTHONPATH=tests $(BIN)/python -m windows -q $(ARGS)

# Linux or macOS. Gets the Pythons that it lacks with micromamba.
test-package: .venv/.base
	PYTHONPATH=tests $(BIN)/python -m package -q $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --platform linux
	$(BIN)/mypy --platform darwin
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

docs: .venv/.base
	$(BIN)/python docs/generate.py

plugins: .venv/.base
	$(BIN)/python -m waypost.install.manifests

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

# Not in the dev extra, because it holds a whole copy of Claude Code.
.venv/.hosts: .venv/.dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check "claude-agent-sdk>=0.2"
	touch $@
