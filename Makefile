PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench finder projection calibration pictures

demo: .venv/.base
	$(BIN)/thenar demo

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ONLY)

calibration: .venv/.base
	$(BIN)/python -m training.calibration $(DATA) $(TRAITS)

projection: .venv/.base
	$(BIN)/python -m training.projection

finder: .venv/.train
	$(BIN)/python -m training.finder

pictures: .venv/.dev
	$(BIN)/python docs/pictures.py $(ONLY)

# A failure must not leave an environment that the next try would take for good.
$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Thenar needs Python 3.11 or newer. Name one, as in: make demo PYTHON=python3.13")'
	$(PYTHON) -m venv .venv || { rm -f $@; false; }

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.bench .venv/.train: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
