# The Python that .python-version names, or else the default one. That is looked up from outside
# this folder, since here pyenv would run no other.
WHERE := -c 'import sys; print(sys.executable)'
PYTHON ?= $(shell python$$(cat .python-version) $(WHERE) 2>/dev/null || (cd / && python3 $(WHERE)))
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup

.PHONY: setup demo quick test lint

setup: .venv/installed

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml envs/pins.txt
	$(BIN)/python -m pip install --quiet --constraint envs/pins.txt --editable '.[onnx,parquet,score,train,whisper,dev]'
	$(BIN)/python -m compileall -q src
	touch $@

demo: setup
	$(BIN)/speechmill demo

quick: setup
	$(PYTEST) -m 'not slow'

test: setup
	$(PYTEST)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint
