# Every target sets up its own virtual environment. Only Python and make are needed.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-bounds test-frameworks lint format docs benchmark

run: .venv/.installed  ## Reproduce both papers into results/papers
	$(BIN)/cellular-dsa reproduce --out results/papers

test: .venv/.dev-installed  ## The test suite
	$(BIN)/pytest -n auto --dist loadfile

test-bounds: .venv/.dev-installed  ## The test suite, with bounds checks in the engine too
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n auto --dist loadfile

test-frameworks: .venv-frameworks/.installed  ## Train with TorchRL and RLlib, on loopback only
	.venv-frameworks/bin/pytest tests/frameworks

lint: .venv/.dev-installed  ## Style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev-installed
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: .venv/.dev-installed  ## The docs site, in site/
	$(BIN)/mkdocs build --strict

benchmark: .venv-benchmark/.installed  ## Time everything, and two peers
	.venv-benchmark/bin/python -m benchmarks

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev-installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed

# Apart from the rest, because RLlib pins its own version of Gymnasium.
.venv-frameworks/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-frameworks
	.venv-frameworks/bin/pip install --quiet --constraint constraints.txt --editable . \
		pytest torch torchrl 'ray[rllib]'
	touch $@

# Apart too, because the peers bring pygame.
.venv-benchmark/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-benchmark
	.venv-benchmark/bin/pip install --quiet --constraint constraints.txt --editable '.[sb3]' \
		'mobile-env>=2.1' 'mpe2>=1.2'
	touch $@
