PYTHON ?= python3
# Which tests to run; empty for all of them.
MARKERS ?= not slow
SOURCE := models infra streams sojourn
# mypy and import-linter do not follow setuptools' folder mapping, so they read a tree of links.
TREE := build/tree

.PHONY: install demo test bench lint style types imports tree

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

types: install tree
	cd $(TREE) && ../../.venv/bin/mypy --config-file ../../pyproject.toml --cache-dir ../mypy -p sojourn

imports: install tree
	cd $(TREE) && ../../.venv/bin/lint-imports ../../pyproject.toml --no-cache --no-logo

tree:
	@rm -rf $(TREE) && mkdir -p $(TREE)/sojourn
	@ln -s $(addprefix ../../../,$(filter-out sojourn %__pycache__,$(SOURCE) $(wildcard sojourn/*))) $(TREE)/sojourn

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

# numba notices a change to a kernel's own file, but not to the files of the kernels that it calls.
.venv/kernels: $(shell find models -name '*.py') | .venv/bin/pip
	@find $(SOURCE) -name '*.nb[ic]' -delete
	@touch $@
