# A front for CMake.
#
#   make            the command, the libraries and the Python package, in build/
#   make demo       measure an example on this machine
#   make test       all tests
#   make bench      all benchmarks, as one table; ONLY=run picks by name
#   make lint       formatters and linters
#   make install    into PREFIX, below DESTDIR if that is set
#   make dist       a portable archive, a Debian package and a wheel, in DIST_DIR
#   make clean

BUILD_DIR ?= build
PREFIX ?= /usr/local
DIST_DIR ?= dist
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
CTEST_FLAGS ?=
PYTEST_FLAGS ?=
# apt installs pytest for the system's interpreter, which need not be the first on PATH.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
# The end-to-end tests mostly sleep, so several files run at once where pytest-xdist is installed.
SIDE_BY_SIDE ?= $(shell "$(PYTHON)" -c 'import xdist; print("-n 3 --dist loadfile")' 2>/dev/null)

# Optional tools from conda-forge; scripts/setup-conda.sh puts them here.
TOOLS_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/joulemark-dev
ML_PYTHON ?= $(wildcard $(TOOLS_DIR)/ml/bin/python)
NVML_INCLUDE_DIR ?= $(patsubst %/nvml.h,%,$(wildcard $(TOOLS_DIR)/nvml/targets/*/include/nvml.h))
RUFF ?= $(firstword $(wildcard $(TOOLS_DIR)/lint/bin/ruff) ruff)
export BUILD_DIR DIST_DIR JOBS PYTHON SIDE_BY_SIDE TOOLS_DIR ML_PYTHON NVML_INCLUDE_DIR RUFF

.PHONY: all demo test test-build bench lint install dist clean
.NOTPARALLEL:
.SILENT:

all:
	scripts/setup.sh build
	scripts/build.sh $(CMAKE_FLAGS)

demo: all
	examples/demo.sh "$(BUILD_DIR)/joulemark"

test-build:
	scripts/setup.sh build test
	scripts/build.sh -DJM_TESTS=ON $(CMAKE_FLAGS)

test: test-build
	(cd "$(BUILD_DIR)" && ctest --output-on-failure --parallel $(JOBS) $(CTEST_FLAGS)); unit=$$?; \
	scripts/pytest.sh $(PYTEST_FLAGS) && exit $$unit

bench: test-build
	scripts/setup.sh bench
	"$(PYTHON)" bench/table.py $(ONLY)

lint: test-build
	scripts/setup.sh lint
	scripts/lint.sh

install: all
	cmake --install "$(BUILD_DIR)" --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

dist:
	scripts/setup.sh build
	scripts/dist.sh

clean:
	rm -rf "$(BUILD_DIR)" build-asan build-tsan build-dist
