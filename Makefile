PYTHON ?= python3
BIN := .venv/bin
# mypy and import-linter do not follow setuptools' folder mapping, so they read a tree of links.
TREE := build/tree

.PHONY: install demo test lint bench

install: .venv/installed .venv/compiled

demo: install
	$(BIN)/sojourn demo

test: install
	$(BIN)/pytest

bench: install
	$(BIN)/python -m benchmarks

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(TREE) && mkdir -p $(TREE)/sojourn
	ln -s $(abspath models infra streams $(filter-out %__pycache__,$(wildcard sojourn/*))) $(TREE)/sojourn
	cd $(TREE) && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../mypy -p sojourn
	cd $(TREE) && $(abspath $(BIN))/lint-imports --config ../../pyproject.toml --no-cache

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

# numba notices a change to a kernel's own file, but not to the files of the kernels that it calls.
.venv/compiled: $(shell find models -name '*.py') | .venv/installed
	find models -name '*.nb[ic]' -delete
	touch $@
