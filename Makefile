PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test install format release-check benchmark

demo: install
	$(BIN)/auvdiag demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadfile

release-check: install
	RELEASE_CHECK=1 $(BIN)/pytest tests/test_install.py

benchmark: install
	$(BIN)/pip install --quiet -c constraints.txt -e ".[benchmark]"
	$(BIN)/python benchmarks/speed.py $(HAIZHE_DIR)
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/missions.py
	$(BIN)/python benchmarks/healthy.py speed auto iforest knn

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

install: .venv/installed

.venv/installed: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@
