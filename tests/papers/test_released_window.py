"""Release 0.1.0 measured Q-CAC's BP over 500 calls. It made the study in `qcac-500`."""

from pathlib import Path

from cellular_dsa_baselines import compare, load_study, rerun

STORED = Path(__file__).parent / "data" / "qcac-500"
AGENTS = ["qcac", "case-based,admission_control=true"]
SETTINGS = {"hours": 20, "warmup_hours": 0, "workers": 1, "plots": False}


def blocked(study):
    return study.runs["blocked"].tolist()


def test_a_stored_study_is_run_again_with_its_own_window():
    stored = blocked(load_study(STORED))
    assert blocked(rerun(STORED, workers=1)) == stored
    assert not set(blocked(compare("grid4", AGENTS, seeds=1, **SETTINGS))) & set(stored)
