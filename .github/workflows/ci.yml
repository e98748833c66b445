name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.14", "3.15"]  # the pinned torch has no build for 3.15, which gets the newest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: make test
      - run: make lint docs
        if: matrix.python == '3.14'

  # Ray and the oldest dependencies have no builds for Python 3.15.
  other:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [test-bounds, test-lowest, test-frameworks, test-rllib]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - run: make ${{ matrix.target }}

  # The package relies on numba's internals. This tells whether the cap on its version can be raised.
  newest-numba:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    continue-on-error: true
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - run: make .venv/.dev-installed
      - run: .venv/bin/pip install --upgrade numba
      - run: make test
