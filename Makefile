# Each target sets up what it needs. CONTRIBUTING.md describes them.

export MODEL PROMPT ONLY PARTS DURATION

.PHONY: run build program test test-full test-sycl fuzz lint format bench wheel gpu-bundle clean

run: program
	@scripts/build-backends --in-use || true
	@scripts/run

build: program
	@scripts/setup vulkan
	@scripts/build release sprat_lab
	@scripts/build-backends

program:
	@scripts/setup build
	@scripts/build release sprat_cli

test:
	@scripts/setup test vulkan
	@scripts/test

test-full:
	@scripts/setup test vulkan slow lint bench
	@scripts/test-full

test-sycl:
	@scripts/setup test sycl
	@scripts/test-sycl

fuzz:
	@scripts/setup test fuzz
	@scripts/fuzz

lint:
	@scripts/setup lint
	@scripts/lint

format:
	@scripts/setup lint
	@scripts/lint --fix

bench: program
	@scripts/setup bench test
	@scripts/bench

wheel:
	@scripts/setup wheel
	@scripts/wheel

gpu-bundle:
	@scripts/setup test vulkan
	@scripts/gpu-bundle

clean:
	rm -rf build build-*/ dist
