# Every target installs the Python packages that it needs into .venv. docs/contributing.md describes them.
PYTHON ?= python3
SUPERKMEANS_PYTHON ?= $(PYTHON)
BENCH ?= lloyd predict
VENV := .venv
RUN := $(VENV)/bin/python
CYTHON_SOURCES := $(shell find src -name '*.pyx' -o -name '*.pxd')
SOURCES := setup.py pyproject.toml $(CYTHON_SOURCES) $(shell find src -name '*.c' -o -name '*.h')
TESTING := $(VENV)/built $(VENV)/group-test
LINTING := $(VENV)/built $(VENV)/group-lint
BUILDING := $(TESTING) $(VENV)/group-build
# $(call size,SMALL,FULL) gives SMALL under QUICK=1, and otherwise FULL.
size = $(if $(QUICK),$(1),$(2))

.PHONY: demo test lint ruff cython-lint mypy docs bench fuzz wheel try-wheel platforms asan tsan stress cases large-cases streams leaks starve interrupt load clean

demo: $(VENV)/built
	$(VENV)/bin/ckmeans fit examples/iris.csv -k 3 --label class --plot iris.png

test: $(TESTING)
	OPENBLAS_NUM_THREADS=1 $(RUN) -m pytest --numprocesses auto --dist worksteal $(if $(ALL),--all)

lint: mypy cython-lint ruff

ruff: $(LINTING)
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .

cython-lint: $(LINTING)
	PATH="$(VENV)/bin:$$PATH" cython-lint $(CYTHON_SOURCES)

mypy: $(LINTING)
	$(RUN) -m mypy

docs: $(VENV)/built $(VENV)/group-docs
	$(RUN) -m sphinx --quiet --fail-on-warning docs build/docs

bench: $(VENV)/built $(VENV)/group-bench $(VENV)/superkmeans/built
	$(RUN) -m benchmarks $(BENCH)

fuzz: $(VENV)/built $(VENV)/group-fuzz
	$(RUN) -m tests.fuzz_arff -max_total_time=60

wheel: $(VENV)/group-wheel
	tools/wheel.sh $(RUN)

try-wheel: wheel
	tools/try-wheel.sh dist/*.whl $(PYTHON)

platforms: $(BUILDING) $(VENV)/group-cross
	$(RUN) tools/platforms.py $(PLATFORMS)

# The test that caps its memory is left out, because the cap leaves no room for the sanitiser's own memory.
asan: $(BUILDING)
	tools/sanitize.sh $(RUN) address -m pytest -q --all -k "not three_times_the_cap" \
	    $(call size,tests/core/runtime/test_arena.py tests/core/fit/test_fingerprints.py \
	        tests/core/update/test_precision.py tests/input/test_validation.py,)
	tools/sanitize.sh $(RUN) address -m stress.cases $(call size,500,10000)
	tools/sanitize.sh $(RUN) address -m stress.large_cases $(call size,20,600) --first 3000
	tools/sanitize.sh $(RUN) address -m stress.streams $(call size,20,200)

tsan: $(BUILDING)
	tools/sanitize.sh $(RUN) thread -m pytest -q --all tests/core/runtime/test_threads.py tests/core/fit/test_fit_many.py \
	    tests/core/online/test_online.py::test_threads_lose_no_row_and_see_whole_models \
	    $(call size,-k "not signal and not shape1 and not shape2 and not manhattan",)

stress: cases large-cases streams leaks starve interrupt load

cases: $(TESTING)
	$(RUN) -m stress.cases $(call size,3000,100000)

large-cases: $(TESTING)
	OPENBLAS_NUM_THREADS=1 $(RUN) -m stress.large_cases $(call size,150,3000)

streams: $(TESTING)
	OPENBLAS_NUM_THREADS=1 $(RUN) -m stress.streams $(call size,40,1000)

leaks: $(TESTING)
	$(RUN) -m stress.leaks $(call size,50000,1000000) 10000

starve: $(TESTING)
	OPENBLAS_NUM_THREADS=1 $(RUN) -m stress.starving $(call size,2,1.1)

interrupt: $(TESTING)
	$(RUN) -u -m stress.interrupts $(call size,60000 8 20,2000000 16 100 --timed)

load: $(TESTING)
	$(RUN) -m stress.load $(call size,1,3)

clean:
	rm -rf $(VENV) build dist *.egg-info
	find ckmeans/_core -name '*.so' -delete

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	touch $@

$(VENV)/built: $(VENV)/created $(SOURCES)
	$(RUN) -m pip install --quiet --editable ".[all]"
	touch $@

$(VENV)/superkmeans/built: $(VENV)/created
	$(SUPERKMEANS_PYTHON) -m venv $(@D)
	$(RUN) -m pip --python $(@D) install --quiet --group superkmeans
	touch $@

$(VENV)/group-%: $(VENV)/created pyproject.toml
	$(RUN) -m pip install --quiet --group $*
	touch $@
