# `make demo` and `make test` each set up whatever they need; see scripts/setup.sh.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin

.PHONY: demo test all-tests test-quick benchmark lint format demo-setup quick-setup test-setup clean

demo: demo-setup
	@mkdir -p build
	FORTLIFT_REPORT=build/heat.json $(BIN)/fortlift run examples/heat.f90
	@echo && $(BIN)/fortlift profile build/heat.json

# The linters take one core, so they run beside the tests.
test: test-setup
	@$(MAKE) --no-print-directory --jobs=2 --old-file=test-setup lint all-tests

all-tests: test-setup
	$(BIN)/pytest --numprocesses auto --dist worksteal -q

test-quick: quick-setup
	$(BIN)/pytest --numprocesses 2 --dist worksteal -q @tests/quick.txt

benchmark: test-setup
	$(BIN)/python -m benchmarks

lint: test-setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

format: quick-setup
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

demo-setup quick-setup test-setup: %-setup:
	@scripts/setup.sh $*

clean:
	rm -rf build dist .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache
