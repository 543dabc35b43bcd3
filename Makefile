# Every target first fetches the toolchain into .toolchain/, if it is not there. See docs/development.md.

TOOLS := $(CURDIR)/.toolchain/env/bin
export PATH := $(TOOLS):$(CURDIR)/.toolchain/node/bin:$(PATH)

# These would mix another compiler's or Python's files into the toolchain's.
unexport CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH
unexport CMAKE_PREFIX_PATH PYTHONHOME PYTHONPATH
export PYTHONNOUSERSITE := 1

JOBS ?= $(shell env -u OMP_NUM_THREADS nproc)
PREFIX ?= $(HOME)/.local
INSTALLED = $(patsubst ~/%,$(HOME)/%,$(PREFIX))
WERROR ?= OFF
CUDA11 ?= OFF
$(if $(filter ON OFF,$(CUDA11)),,$(error CUDA11 is '$(CUDA11)', and must be ON or OFF))
PARTS = env node cuda-12.9 $(if $(filter ON,$(CUDA11)),$(if $(NVCC11),,cuda-11.8) $(if $(NVCC11_HOST),,gcc-11))
OPTIONS = --log-level=WARNING -DFRAZIL_CUDA_ARCHITECTURES='$(FRAZIL_CUDA_ARCHITECTURES)'
OPTIONS += -DFRAZIL_CUDA11=$(CUDA11) -DFRAZIL_NVCC11='$(NVCC11)' -DFRAZIL_NVCC11_HOST='$(NVCC11_HOST)'
BUNDLE = --log-level=WARNING -DBUILD=build/release -DTOOLCHAIN=.toolchain/env
SOURCES = $(shell find src tests bench -name '*.cpp' -o -name '*.hpp' -o -name '*.cu' -o -name '*.cuh')

.PHONY: all toolchain configure install package conda demo test test-full fuzz gpu-check bench docs format lint clean
.NOTPARALLEL:

all: configure
	@cmake --build --preset release -j $(JOBS) --target frazil
	@cmp -s build/release/frazil bin/frazil || install -D build/release/frazil bin/frazil

toolchain:
	@bash scripts/toolchain.sh $(PARTS)

configure: toolchain
	@cmake --preset release $(OPTIONS) -DCMAKE_COMPILE_WARNING_AS_ERROR=$(WERROR) >/dev/null

install: all
	@umask 022 && cmake $(BUNDLE) -DPREFIX="$(DESTDIR)$(INSTALLED)" -P cmake/install.cmake
	@echo "Installed $(DESTDIR)$(INSTALLED)/bin/frazil."
	@case ":$$PATH:" in *":$(INSTALLED)/bin:"*) ;; *) echo "To run it as frazil, add $(INSTALLED)/bin to your PATH." ;; esac

# Other machines have other GPUs and drivers.
package: FRAZIL_CUDA_ARCHITECTURES =
package: CUDA11 = ON
package: all
	@cmake $(BUNDLE) -DOUT=dist -P cmake/package.cmake

conda: package
	@bash scripts/conda.sh dist

demo: all
	bin/frazil demo --out demo

test: all
	@cmake --build --preset release -j $(JOBS)
	@python scripts/run_tests.py build/release $(ARGS)

test-full: all
	@cmake --build --preset release -j $(JOBS)
	@python scripts/run_tests.py build/release --full
	@cmake --preset sanitize $(OPTIONS) >/dev/null
	@cmake --build --preset sanitize -j $(JOBS)
	@python scripts/run_tests.py build/sanitize --sanitized
	@cmake --preset thread $(OPTIONS) -DCMAKE_COMPILE_WARNING_AS_ERROR=$(WERROR) >/dev/null
	@cmake --build --preset thread -j $(JOBS)
	@ctest --test-dir build/thread --tests-regex '^(compute|methods)$$' --output-on-failure --no-tests=error

fuzz: toolchain
	@cmake --preset fuzz --log-level=WARNING >/dev/null
	@cmake --build --preset fuzz -j $(JOBS)
	@python scripts/fuzz.py $(ARGS)

# The GPU is another machine's, so a list that was exported for quick builds must not apply.
gpu-check: FRAZIL_CUDA_ARCHITECTURES =
gpu-check: all
	@cmake --build --preset release -j $(JOBS) --target compute_tests
	@cmake $(BUNDLE) -P cmake/gpu_check.cmake
	@echo "Packed build/release/frazil-gpu-check.tar.xz. On a machine with a GPU, unpack it and start frazil-gpu-check/run."
	@if [ -e /dev/nvidiactl ] || [ -e /dev/dxg ]; then \
	  build/release/frazil-gpu-check/run --out build/frazil-gpu-check.txt $(ARGS); fi

bench: all
	@cmake --build --preset release -j $(JOBS) --target frazil_kernels
	@python bench/run.py $(ARGS)

docs: all
	bin/frazil help --markdown >docs/jobs.md

format: toolchain
	@clang-format -i $(SOURCES)
	@bash scripts/web.sh format
	@ruff format --quiet
	@ruff check --quiet --select I --fix

lint: configure
	python scripts/check_layers.py
	@echo clang-format && clang-format --dry-run --Werror $(SOURCES)
	ruff format --check
	ruff check
	mypy
	bash scripts/web.sh lint
	shellcheck scripts/*.sh .ci/run
	python scripts/tidy.py --jobs $(JOBS) $(ARGS)

clean:
	rm -rf bin build demo dist
