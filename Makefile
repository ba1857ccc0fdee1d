# Each target sets up what it needs in .venv. It takes Python 3.10 or later and a C++20 compiler.
# ARGS goes to the demo, pytest or the benchmarks: make demo ARGS="--data /usr/share/datasets/fashion-mnist"

PYTHON ?= python3
BUILD := build/make
SIMULATOR := $(CURDIR)/$(BUILD)/tests/gpu/simulator
export PATH := $(CURDIR)/.venv/bin:$(PATH)
PY := .venv/bin/python
PIP_INSTALL := $(PY) -m pip install --quiet

# Folders are listed too, so that removing a file counts as a change.
NATIVE_SOURCES := CMakeLists.txt $(shell find cmake include src ! -name '.*') $(wildcard codegen/*.py)
CPP_FILES = $(shell find include src tests examples benchmarks -name '*.h' -o -name '*.cuh' -o -name '*.cpp')

.PHONY: build demo test test-cpp test-package test-python gpu-simulator test-gpu-simulated test-nvidia test-gpu test-gpu-plainly lint format docs bench bench-gpu clean
.PHONY: gpu-present test-gpu-memcheck test-gpu-racecheck test-gpu-synccheck test-long sanitize test-aarch64 test-wheel test-installs
.NOTPARALLEL:

build: .venv/.sampan

demo: build .venv/.group-demo
	$(PY) examples/train_and_serve.py $(ARGS)

test: test-cpp test-package test-python

# In the package's own build folder, so that the library is compiled once.
test-cpp: build
	.venv/bin/cmake -S . -B $(BUILD) -DSAMPAN_TESTS=ON --log-level=WARNING
	.venv/bin/cmake --build $(BUILD) --target sampan_tests
	$(BUILD)/tests/cpp/sampan_tests --gtest_brief=1

# Builds examples/cpp against the installed library, and serves a model with it.
test-package: build
	rm -rf $(BUILD)/installed
	.venv/bin/cmake --install $(BUILD) --component cpp --prefix $(BUILD)/installed >/dev/null
	.venv/bin/cmake -S examples/cpp -B $(BUILD)/example -DCMAKE_PREFIX_PATH=$(CURDIR)/$(BUILD)/installed --log-level=WARNING
	.venv/bin/cmake --build $(BUILD)/example
	$(PY) tools/check_cpp_example.py $(BUILD)/example/classify

test-python: build .venv/.group-test
	$(PY) -m pytest -q $(ARGS)

gpu-simulator: build
	.venv/bin/cmake -S . -B $(BUILD) -DSAMPAN_TESTS=ON --log-level=WARNING
	.venv/bin/cmake --build $(BUILD) --target gpu_simulator

# The tests would skip themselves.
NEEDS_GPU := -c 'import sampan, sys; sampan.set_device("gpu"); sys.exit(sampan._core.missing_gpu_libraries() or None)'

# SAMPAN_GPU_ROWS=all runs every test row in every dtype, as `test-gpu` does.
SAMPAN_GPU_ROWS ?= sample
test-gpu-simulated test-nvidia: export SAMPAN_KERNEL_CACHE ?= $(CURDIR)/$(BUILD)/simulated-kernels
test-gpu-simulated: gpu-simulator .venv/.group-test .venv/.group-cuda
	LD_LIBRARY_PATH=$(SIMULATOR) $(PY) $(NEEDS_GPU)
	LD_LIBRARY_PATH=$(SIMULATOR) SAMPAN_GPU_ROWS=$(SAMPAN_GPU_ROWS) $(PY) -m pytest -q tests/gpu $(ARGS)
	$(if $(ARGS),,$(PY) -m tests.nvidia.compile_kernels $(SAMPAN_KERNEL_CACHE))

# Against NVIDIA's real headers and libraries, without a card.
test-nvidia: gpu-simulator .venv/.group-test .venv/.group-cuda
	SAMPAN_SIMULATOR=$(SIMULATOR) $(PY) -m pytest -q tests/nvidia $(ARGS)

# The toolkit's if there is one. A call may fail by design, as when the cache must give way.
SANITIZER = $(shell command -v compute-sanitizer || ls .venv/lib/*/site-packages/nvidia/*/compute-sanitizer/compute-sanitizer)
SANITIZED = SAMPAN_GPU_ROWS=sample $(SANITIZER) --error-exitcode 1 --report-api-errors no --launch-timeout 0 --target-processes application-only

# These need a card, and fail without one. Time on a card is scarce, so one stage that fails does not stop the others.
test-gpu:
	$(MAKE) --keep-going test-gpu-plainly test-gpu-memcheck test-gpu-racecheck test-gpu-synccheck

gpu-present: build .venv/.group-test .venv/.group-cuda
	$(PY) $(NEEDS_GPU)

test-gpu-plainly: gpu-present
	$(PY) -m pytest -q tests/gpu $(ARGS)

test-gpu-memcheck: gpu-present .venv/.group-sanitizer
	$(SANITIZED) --tool memcheck $(PY) -m pytest -q tests/gpu/test_rows.py tests/gpu/test_replay.py tests/gpu/kernels tests/gpu/libraries

test-gpu-racecheck test-gpu-synccheck: test-gpu-%: gpu-present .venv/.group-sanitizer
	$(SANITIZED) --tool $* --kernel-name kns=sampan_ $(PY) -m pytest -q tests/gpu/kernels

# The next five take minutes each, and are not part of `test`.

# Every wrong argument, tensors of more than 2^31 elements (5 GB), and long runs.
test-long: build .venv/.group-test
	SAMPAN_LONG_TESTS=1 $(PY) -m pytest -q tests/robustness $(ARGS)

sanitize: build .venv/.group-test
	tools/sanitize.sh thread
	tools/sanitize.sh address $(ARGS)

# Needs g++-aarch64-linux-gnu and qemu-user. QEMU 7.2 itself crashes when a forked child starts a thread.
test-aarch64: .venv/.group-build
	.venv/bin/cmake -S . -B build/aarch64 -G Ninja --toolchain cmake/aarch64-linux-gnu.cmake --log-level=WARNING \
	  -DSAMPAN_PYTHON=OFF -DSAMPAN_TESTS=ON -DPython_EXECUTABLE=$(CURDIR)/$(PY)
	.venv/bin/cmake --build build/aarch64 --target sampan_tests
	qemu-aarch64 -L /usr/aarch64-linux-gnu build/aarch64/tests/cpp/sampan_tests --gtest_brief=1 --gtest_filter='-*Forked*'

# These install the last commit. ARGS may name Pythons: make test-wheel ARGS="python3.12 python3.13"
test-wheel:
	$(PYTHON) tools/check_package.py wheel $(ARGS)

test-installs: test-wheel
	$(PYTHON) tools/check_package.py source
	$(PYTHON) tools/check_package.py git

lint: build .venv/.group-test .venv/.group-lint
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	@.venv/bin/clang-format --dry-run --Werror $(CPP_FILES)
	ln -sf ../../$(BUILD)/generated/python/_ops.pyi python/sampan/
	.venv/bin/mypy
	$(PY) tools/check_layers.py
	$(PY) tools/check_instruction_sets.py $(BUILD)
	$(PY) tools/run_clang_tidy.py $(BUILD)

format: build .venv/.group-lint
	$(PY) tools/write_method_stub.py
	.venv/bin/ruff check --select I --fix
	.venv/bin/ruff format
	@.venv/bin/clang-format -i $(CPP_FILES)

docs: build .venv/.group-docs
	$(PY) -m sphinx -M html docs build/docs --fail-on-warning --quiet

bench: build
	$(PY) benchmarks/run.py $(ARGS)

bench-gpu: build .venv/.group-cuda
	$(PY) benchmarks/gpu.py $(ARGS)

clean:
	rm -rf $(BUILD) .venv

.venv/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "Sampan needs Python 3.10 or later: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) 'pip>=25.1'
	@touch $@

.venv/.group-%: pyproject.toml .venv/.created
	$(PIP_INSTALL) --group $*
	@touch $@

# Editable: a change to Python needs no rebuild, and one to C++ recompiles only what it touches.
.venv/.sampan: .venv/.group-build $(NATIVE_SOURCES)
	@echo "Compiling Sampan. The first time, this takes a few minutes."
	$(PIP_INSTALL) --no-build-isolation --config-settings=build-dir=$(BUILD) --editable .
	@$(PY) -m compileall -q python/sampan
	@touch $@
