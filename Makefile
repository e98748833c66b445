# Every target sets up its own virtual environment. Only Python and make are needed.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-bounds test-frameworks lint format docs benchmark

run: .venv/.installed  ## Reproduce the papers into results/papers
	$(BIN)/cellular-dsa reproduce --out results/papers

test: .venv/.dev-installed  ## The test suite
	$(BIN)/pytest -n auto --dist loadfile

test-bounds: .venv/.dev-installed  ## The test suite, with bounds checks in the engine too
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n auto --dist loadfile

test-frameworks: .venv-frameworks/.installed .venv-benchmarl/.installed  ## Train with four RL libraries
	.venv-frameworks/bin/pytest tests/frameworks --ignore tests/frameworks/test_benchmarl.py
	.venv-benchmarl/bin/pytest tests/frameworks/test_benchmarl.py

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

benchmark: .venv-benchmark/.installed  ## Time everything, and three peers
	.venv-benchmark/bin/python -m benchmarks

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev-installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed

# Apart from the rest, because RLlib pins its own version of Gymnasium, and Tianshou of pandas.
.venv-frameworks/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-frameworks
	.venv-frameworks/bin/pip install --quiet --constraint constraints.txt --editable . \
		pytest torch torchrl tianshou 'ray[rllib]'
	touch $@

# Apart from those, because BenchMARL needs an older TorchRL.
.venv-benchmarl/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-benchmarl
	.venv-benchmarl/bin/pip install --quiet --constraint constraints.txt --editable '.[benchmarl]' \
		pytest
	touch $@

# Apart too, because the peers bring pygame.
.venv-benchmark/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-benchmark
	.venv-benchmark/bin/pip install --quiet --constraint constraints.txt --editable '.[sb3]' \
		'mobile-env>=2.1' 'mpe2>=1.2' 'envpool>=1.2'
	touch $@
