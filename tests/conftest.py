import os
import shlex
import sys

import pytest

from cellular_dsa_baselines.cli import main

# The tests fill every core already, and torch's own threads would wait for one another.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `cellular-dsa` in this process, and give its exit code, output and errors."""

    def run(line):
        monkeypatch.setattr(sys, "argv", ["cellular-dsa", *shlex.split(line)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, *capsys.readouterr()

    return run
