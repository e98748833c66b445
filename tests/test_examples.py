"""Every example runs as a user would run it. `make test-frameworks` runs those that need more."""

import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[1] / "examples"
NEED_A_FRAMEWORK = {"benchmarl_mappo.py", "rllib_ppo.py", "tianshou_dqn.py", "torchrl_ppo.py"}
SHORT_RUNS = {"maskable_ppo.py": ["2000"], "supersuit_ppo.py": ["2000"], "timed_steps.py": ["20"]}


@pytest.mark.parametrize(
    "script",
    [path for path in sorted(EXAMPLES.rglob("*.py")) if path.name not in NEED_A_FRAMEWORK],
    ids=lambda path: path.name,
)
def test_an_example_runs_without_a_warning_and_reports(script, tmp_path):
    command = [sys.executable, "-W", "error", script, *SHORT_RUNS.get(script.name, [])]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stdout.strip()
    for path in tmp_path.glob("*.gif"):
        with Image.open(path) as animation:
            assert animation.n_frames > 1
        assert path.stat().st_size < 1_000_000
