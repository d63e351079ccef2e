# Every target sets up what it needs in .venv. Only Python 3.11+ and a C compiler are required.
PYTHON ?= python3
BENCH ?= lloyd predict
VENV := .venv
RUN := $(VENV)/bin/python
SOURCES := setup.py pyproject.toml $(wildcard src/*.p* src/kernels/*.[ch] src/kernels/targets/*.c)

.PHONY: demo test lint fuzz bench clean

demo: $(VENV)/built
	$(VENV)/bin/ckmeans fit examples/iris.csv -k 3 --label class --plot iris.png

test: $(VENV)/built $(VENV)/group-test
	$(RUN) -m pytest

lint: $(VENV)/built $(VENV)/group-lint
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	PATH="$(VENV)/bin:$$PATH" cython-lint src/*.pyx src/*.pxd
	$(RUN) -m mypy

fuzz: $(VENV)/built $(VENV)/group-fuzz
	$(RUN) -m tests.fuzz_arff -max_total_time=60

bench: $(VENV)/built $(VENV)/group-bench
	$(RUN) -m benchmarks $(BENCH)

clean:
	rm -rf $(VENV) build dist *.egg-info ckmeans/_core/*.so

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install --quiet "pip>=25.1"
	touch $@

$(VENV)/built: $(VENV)/created $(SOURCES)
	$(RUN) -m pip install --quiet --editable ".[all]"
	touch $@

$(VENV)/group-%: $(VENV)/created pyproject.toml
	$(RUN) -m pip install --quiet --group $*
	touch $@
