"""Release 0.1.0 measured Q-CAC's BP over 500 calls. The folder `qcac-500` is a study of its own."""

import shutil
from pathlib import Path

import pytest

from cellular_dsa_baselines import StudyError, compare, load_study, rerun

STORED = Path(__file__).parent / "data" / "qcac-500"
AGENTS = ["qcac", "case-based,admission_control=true"]
SETTINGS = {"hours": 20, "warmup_hours": 0, "workers": 1, "plots": False}


def blocked(study):
    return study.runs["blocked"].tolist()


def test_a_stored_study_is_run_again_with_its_own_window():
    stored = blocked(load_study(STORED))
    assert blocked(rerun(STORED, workers=1)) == stored
    assert not set(blocked(compare("grid4", AGENTS, seeds=1, **SETTINGS))) & set(stored)


def test_runs_with_the_new_window_cannot_join_it(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "study")
    with pytest.raises(StudyError, match="holds another study"):
        compare("grid4", AGENTS, seeds=2, out=folder, **SETTINGS)
    assert blocked(load_study(folder)) == blocked(load_study(STORED))
