import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import AGENTS

os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # only the example starts Ray, and keeps it local

RUN_AND_KEEP = """
import cloudpickle, pathlib, runpy, sys
script, *names = sys.argv[1:]
del sys.argv[1:]
made = runpy.run_path(script, run_name="__main__")
pathlib.Path("kept.pickle").write_bytes(cloudpickle.dumps([made[name] for name in names]))
"""
UNSEEN_SEEDS = range(2000, 2008)


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """Runs a whole example in a process of its own, and returns the variables that you name."""

    def train(example, *names):
        folder = tmp_path_factory.mktemp("training")
        script = Path(__file__).parents[2] / "examples" / example
        command = [sys.executable, "-c", RUN_AND_KEEP, script, *names]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # so that rounding repeats
        run = subprocess.run(command, cwd=folder, env=one_thread, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        assert "<Result of" in run.stdout
        return pickle.loads((folder / "kept.pickle").read_bytes())

    return train


@pytest.fixture
def check_against_random_play():
    """Random play is the agent that takes any free channel. It meets the same layouts and calls."""

    def shares_lost(scenario, agent):
        results = dsa.simulate_many([(scenario, seed) for seed in UNSEEN_SEEDS], agent)
        return np.array([(result.blocked + result.dropped) / result.offered for result in results])

    def check(scenario, agent):
        trained, random = shares_lost(scenario, agent), shares_lost(scenario, AGENTS["random"]())
        print(f"calls lost: {trained.mean():.2%}, and {random.mean():.2%} in random play")
        assert (trained < random).all()
        assert trained.mean() < 0.75 * random.mean()

    return check
