# Every target sets up its own virtual environment. Only Python and make are needed.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-bounds test-lowest test-frameworks test-rllib lint format docs benchmark

run: .venv/.installed  ## Reproduce the papers into results/papers
	$(BIN)/cellular-dsa reproduce --out results/papers

test: .venv/.dev-installed  ## The test suite
	$(BIN)/pytest -n auto --dist loadfile

test-bounds: .venv/.dev-installed  ## The test suite, with bounds checks in the engine too
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n auto --dist loadfile

# Old releases warn of what their own newer dependencies will remove.
# The old platformdirs lacks the plugin that .venv announces.
test-lowest: .venv-lowest/.installed  ## The test suite, with the oldest versions that users may have
	.venv-lowest/bin/python -m pytest -n auto --dist loadfile -W ignore::DeprecationWarning -p no:platformdirs

test-frameworks: .venv-frameworks/.installed .venv-benchmarl/.installed  ## Train with three RL libraries
	.venv-frameworks/bin/python -m pytest tests/frameworks/test_torchrl.py tests/frameworks/test_tianshou.py
	.venv-benchmarl/bin/python -m pytest tests/frameworks/test_benchmarl.py

test-rllib: .venv-rllib/.installed  ## Train with RLlib, which starts a local Ray cluster
	.venv-rllib/bin/python -m pytest tests/frameworks/test_rllib.py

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

# The environments below borrow .venv's packages, so that torch's gigabytes are installed once.
# A package of which they need another version goes into their own folder, which comes first.
SITE := -c 'import site; print(site.getsitepackages()[0])'
define install_beside
	$(BIN)/python -m venv $(@D)
	$(BIN)/python $(SITE) > "$$($(@D)/bin/python $(SITE))/borrowed.pth"
	$(@D)/bin/pip install --quiet --no-warn-conflicts --constraint constraints.txt $(1)
endef

# Each lower bound in pyproject.toml becomes a pin. constraints.txt overrules torch's, and the suite
# on Python 3.15 tests the old PettingZoo.
.venv-lowest/.installed: .venv/.dev-installed
	grep -oE '"[a-z][^" ]*>=[0-9.]+' pyproject.toml | grep -vE '"torch>|"pettingzoo>=1.24' \
		| sed -E 's/"|\[.*\]//g; s/>=/==/' > .venv/lowest.txt
	$(call install_beside,--constraint .venv/lowest.txt --editable '.[test]')
	touch $@

# Apart from the rest, because Tianshou pins its own version of pandas.
.venv-frameworks/.installed: .venv/.dev-installed
	$(call install_beside,--editable . torchrl tianshou)
	touch $@

# RLlib pins its own version of Gymnasium.
.venv-rllib/.installed: .venv/.dev-installed
	$(call install_beside,--editable . 'ray[rllib]')
	touch $@

# BenchMARL needs an older TorchRL.
.venv-benchmarl/.installed: .venv/.dev-installed
	$(call install_beside,--editable '.[benchmarl]')
	$(@D)/bin/pip install --quiet --no-deps benchmarl
	touch $@

# mobile-env asks for pygame, which has no build for this Python. mpe2 brings pygame-ce instead.
.venv-benchmark/.installed: .venv/.dev-installed
	$(call install_beside,--editable . 'mpe2>=1.2' 'envpool>=1.2' shapely svgpath2mpl)
	$(@D)/bin/pip install --quiet --no-deps 'mobile-env>=2.1'
	touch $@
