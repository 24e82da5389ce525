PYTHON ?= python3
# Which tests to run; empty for all of them.
MARKERS ?= not slow and not real_data
SOURCE := models infra streams sojourn

.PHONY: install demo test bench lint style types imports

install: .venv/development .venv/kernels

demo: .venv/runtime .venv/kernels
	@.venv/bin/sojourn demo

test: install
	.venv/bin/pytest -m '$(MARKERS)'

bench: install
	.venv/bin/python -m benchmarks $(NAMES)

lint: style types imports

style: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .

types: install
	.venv/bin/mypy -p sojourn

imports: install
	.venv/bin/lint-imports --no-cache --no-logo

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv

PIP_INSTALL := .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable

.venv/runtime: pyproject.toml | .venv/bin/pip
	$(PIP_INSTALL) .
	@touch $@

.venv/development: pyproject.toml | .venv/bin/pip
	$(PIP_INSTALL) '.[dev]'
	@touch $@ .venv/runtime

# Each version of the models has its own compiled kernels, and the old ones would pile up.
.venv/kernels: $(shell find models -name '*.py') | .venv/bin/pip
	@find $(SOURCE) -name '*.nb[ic]' -delete
	@touch $@
