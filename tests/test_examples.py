"""Every example runs as a user would run it. `make test-frameworks` runs those that need more."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[1] / "examples"
NEED_A_FRAMEWORK = {"benchmarl_mappo.py", "rllib_ppo.py", "tianshou_dqn.py", "torchrl_ppo.py"}
SHORT_RUNS = {
    "maskable_ppo.py": ["2000"],
    "supersuit_ppo.py": ["2000"],
    "timed_steps.py": ["20"],
    "recurrent_policy.py": ["3"],
}
RESULT = (
    r"<Result of {}: [\d,]{{3,}} calls, BP \d?\d\.\d\d%, DP \d?\d\.\d{{3}}%, \d+% of stations \w+>"
)
REPORTS = {
    "animation.py": r"\.gif: [1-9]\d+ frames",
    "compare_agents.py": r"(?s) dropping +-?0\.\d+ .* wolf ",
    "compiled_agent.py": RESULT.format("grid49") + r"\n.*best channels: \[( ?\d+ ?){5}\]",
    "own_network/compare_agents.py": r"(?s)fixed-reuse.*\d\.\d.*coordinated",
    "mixed_agents.py": r"(?m)(^\S+ +0\.\d+ +0\.\d+\n){2}",
    "own_agent.py": rf"({RESULT.format('grid9')})\n\1",  # `play` agrees with `simulate`
    "recurrent_policy.py": r"(?s) gru +\d.* last_call.*\smessages +\d.* neighbours last_call",
    "timed_steps.py": r"(?s)timed +\d.* wolf +(9|1\d)\.\d",
}
ANY_RESULT = RESULT.format(r"\S+")


@pytest.mark.parametrize(
    "script",
    [path for path in sorted(EXAMPLES.rglob("*.py")) if path.name not in NEED_A_FRAMEWORK],
    ids=lambda path: path.name,
)
def test_an_example_runs_without_a_warning_and_reports_its_figures(script, tmp_path):
    command = [sys.executable, "-W", "error", script, *SHORT_RUNS.get(script.name, [])]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    report = REPORTS.get(script.relative_to(EXAMPLES).as_posix(), ANY_RESULT)
    assert re.search(report, run.stdout), run.stdout
    for path in tmp_path.glob("*.gif"):
        with Image.open(path) as animation:
            assert animation.n_frames > 1
        assert path.stat().st_size < 1_000_000
