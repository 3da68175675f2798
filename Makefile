# A thin front for CMake. Each target installs the Debian packages that it needs.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CTEST = ctest --output-on-failure --no-tests=error -j $(JOBS)
MAKEFLAGS += --no-print-directory

.PHONY: all arm64 demo test test-sanitized test-ports test-arm64 fuzz lint format bench install \
	package clean

all:
	@scripts/need build
	@cmake -S . -B $(BUILD) --log-level=WARNING
	@cmake --build $(BUILD) -j $(JOBS)

# All of Fluoro, cross-built against Debian's arm64 libraries.
arm64:
	@scripts/need build arm64
	@scripts/arm64-root $(BUILD)-arm64/root
	@cmake -S . -B $(BUILD)-arm64 --log-level=WARNING -DCMAKE_SYSROOT=$(abspath $(BUILD)-arm64/root) \
		--toolchain cmake/toolchains/aarch64-linux-gnu.cmake
	@cmake --build $(BUILD)-arm64 -j $(JOBS)

demo: all
	@scripts/demo $(BUILD)

test:
	@scripts/need build test browser
	@$(MAKE) all
	$(CTEST) --test-dir $(BUILD)

# The tools' tests again, under AddressSanitizer and UndefinedBehaviorSanitizer.
test-sanitized:
	@scripts/need build test
	@cmake -S . -B $(BUILD)-sanitized --log-level=WARNING -DFLUORO_SANITIZE=address,undefined
	@cmake --build $(BUILD)-sanitized -j $(JOBS)
	$(CTEST) --test-dir $(BUILD)-sanitized -L tools

test-ports: all
	@scripts/need test ports
	tests/ports/run $(BUILD)

test-arm64: arm64
	@scripts/need test arm64-machine
	tests/arm64/run $(BUILD)-arm64

FUZZ_SECONDS ?= 180
fuzz: all
	@scripts/need test
	scripts/fuzz $(BUILD) $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint:
	@scripts/need build test ports lint
	@cmake -S . -B $(BUILD) --log-level=WARNING
	scripts/lint $(BUILD)

format:
	@scripts/need lint
	clang-format-14 -i $$(git ls-files -co --exclude-standard '*.[ch]' '*.cpp')

bench: all
	@scripts/need test bench browser
	python3 -B bench/run.py $(BUILD)
	python3 -B bench/production.py $(BUILD)
	python3 -B bench/budget.py $(BUILD)
	python3 -B bench/recorder.py $(BUILD)
	python3 -B bench/reading.py $(BUILD)
	python3 -B bench/arguments.py $(BUILD)
	python3 -B bench/waits.py $(BUILD)
	python3 -B bench/scale.py $(BUILD)
	python3 -B bench/patch.py $(BUILD)
	python3 -B bench/exports.py $(BUILD)
	python3 -B bench/xray_modes.py $(BUILD)
	python3 -B bench/xray_tool.py $(BUILD)
	python3 -B bench/view.py $(BUILD)

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

# ARCH=arm64 makes the packages for that CPU.
package: $(or $(ARCH),all)
	cd $(BUILD)$(ARCH:%=-%) && cpack

clean:
	rm -rf $(BUILD) $(BUILD)-*
