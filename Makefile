# Each target sets up what it needs. CONTRIBUTING.md describes them.

MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
PROMPT ?= Why is the sky blue?
export MODEL PROMPT ONLY PARTS

.PHONY: run build test test-full lint format bench gpu-bundle clean

run: build
	@build/sprat run "$$MODEL" "$$PROMPT" --max-tokens 400

build:
	@scripts/setup build
	@scripts/build release sprat_cli

test:
	@scripts/setup test
	@scripts/test

test-full:
	@scripts/setup test lint bench
	@scripts/test-full

lint:
	@scripts/setup lint
	@scripts/lint

format:
	@scripts/setup lint
	@scripts/lint --fix

bench: build
	@scripts/setup bench test
	@scripts/bench

gpu-bundle:
	@scripts/setup test
	@scripts/gpu-bundle

clean:
	rm -rf build build-*/
