import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # only the example starts Ray, and keeps it local


@pytest.fixture
def train_once(tmp_path):
    """Runs one iteration of an example, and returns the reward per call that it reports."""

    def train(example):
        script = Path(__file__).parents[2] / "examples" / example
        command = [sys.executable, script, "1"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        ((reward, loss),) = re.findall(r"reward per call (\S+), critic's loss (\S+)", run.stdout)
        assert 0 < float(loss) < math.inf
        return float(reward)

    return train
