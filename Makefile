PYTHON ?= python3
BIN := .venv/bin

.PHONY: app test lint install

app: install
	$(BIN)/ecp app

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[test]'
	touch $@
