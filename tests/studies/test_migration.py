"""Studies that earlier releases stored, with the tables that those releases wrote for them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from cellular_dsa_baselines import StudyError, compare, load_study, rerun, usable_load
from cellular_dsa_env import load_scenario

DATA = Path(__file__).parent / "data"
CALL = {"loads": [20, 40], "hours": 2, "warmup_hours": 0, "workers": 1, "plots": False}


def assert_holds(table, written_path):
    written = pd.read_csv(written_path)
    if "metric" in written:
        table, written = (t.sort_values(["sites", "metric"]) for t in (table, written))
    for name in written.columns.difference(["name", "needs"]):
        assert list(table[name]) == pytest.approx(list(written[name]), nan_ok=True), name


@pytest.mark.parametrize(
    "written", sorted(DATA.glob("*/*.csv")), ids=lambda p: p.parent.name + p.stem
)
def test_a_stored_study_opens_with_every_figure_that_it_had(written):
    assert_holds(getattr(load_study(written.parent), written.stem), written)


def test_a_study_of_format_1_runs_again():
    assert load_study(DATA / "study-v1").scenario == load_scenario("grid4")
    written = pd.read_csv(DATA / "study-v1" / "runs.csv")
    assert rerun(DATA / "study-v1", workers=1).runs["offered"].equals(written["offered"])


def test_swept_sites_of_format_2_mean_what_they_meant_even_in_a_repeat_of_the_repeat(tmp_path):
    rerun(DATA / "study-v2", out=tmp_path, workers=1)
    assert_holds(rerun(tmp_path, workers=1).runs, DATA / "study-v2" / "runs.csv")


def test_a_study_of_format_2_takes_more_runs(tmp_path):
    folder = shutil.copytree(DATA / "study-v2", tmp_path / "copy")
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"seeds": [', '"seeds": [2,'))
    rerun(folder, out=folder, workers=1)
    runs = load_study(folder).runs
    assert len(runs) == 6
    assert_holds(runs.query("seed < 2"), DATA / "study-v2" / "runs.csv")


def test_a_stored_search_keeps_its_answers_when_it_is_given_more_seeds(tmp_path):
    folder = shutil.copytree(DATA / "usable-load-v2", tmp_path / "copy")
    agents = load_study(folder).agents
    usable_load("grid4", agents, seeds=3, hours=2, max_load=30, out=folder, workers=1, plots=False)
    by_seed = load_study(folder).by_seed
    assert by_seed.notna().all(axis=None)
    assert_holds(by_seed.query("seed < 2"), DATA / "usable-load-v2" / "by_seed.csv")


def test_a_stored_search_that_had_higher_loads_left_to_try_has_no_answer(tmp_path):
    folder = shutil.copytree(DATA / "usable-load-v2", tmp_path / "copy")
    with closing(sqlite3.connect(folder / "runs.sqlite", isolation_level=None)) as database:
        database.execute(
            "DELETE FROM runs WHERE agent = 'first-free' AND seed = 0 AND point LIKE '%30.0}'"
        )
    loads = load_study(folder).by_seed.query("agent == 'first-free'")["serviceable_erlangs"]
    assert loads.fillna(-1).tolist() == [-1, 0]


@pytest.mark.parametrize("name", ["study-v1", "study-v1-and-v2"])
def test_runs_of_format_1_are_joined_by_no_more(tmp_path, name):
    folder = shutil.copytree(DATA / name, tmp_path / "copy")
    with pytest.raises(StudyError, match="takes no more"):
        compare("grid4", ["wolf", "sensing"], seeds=4, out=folder, **CALL)
    assert_holds(load_study(folder).runs, DATA / name / "runs.csv")


def test_the_two_meanings_of_the_worst_users_never_meet_in_a_mean():
    seeds = load_study(DATA / "study-v1-and-v2").summary.groupby("metric")["seeds"].max()
    assert (seeds["blocking"], seeds["worst_users_blocking"]) == (3, 1)


@pytest.mark.parametrize(
    "name", ["compiled-agent-v2", "loss-function-v1", "loss-function-v2", "policy-v2"]
)
def test_the_pickled_code_of_another_python_is_refused(name):
    with pytest.raises(StudyError, match=r"code that only Python 3\.11\.7 can run"):
        rerun(DATA / "pickles" / name, trust=True, workers=1)


@pytest.mark.parametrize("name", ["network-v1", "network-v2", "wolf-v1", "wolf-v2"])
def test_what_a_manifest_holds_only_as_a_pickle_runs_again(name):
    folder, counts = DATA / "pickles" / name, ["offered", "blocked", "dropped"]
    runs = rerun(folder, trust=True, workers=1).runs
    assert runs[counts].equals(pd.read_csv(folder / "runs.csv")[counts])


def test_a_trained_agent_that_cannot_be_checked_is_not_taken_for_a_new_one():
    with pytest.raises(StudyError, match=r"cannot be checked without.*--trust"):
        rerun(DATA / "pickles" / "wolf-v1", workers=1)
