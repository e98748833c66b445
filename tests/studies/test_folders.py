import json
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pydantic
import pytest

from cellular_dsa_agents import WoLFQ
from cellular_dsa_baselines import StudyError, compare, load_study, rerun
from cellular_dsa_env import Agent, load_scenario, simulate

STUDY = {
    "scenario": "grid4",
    "agents": "wolf",
    "seeds": 2,
    "hours": 0.2,
    "workers": 1,
    "plots": False,
}
SAMPLE = Path(__file__).parent / "data" / "study-v1"
LONG_STUDY = """
import sys, time
from cellular_dsa_baselines import compare

def report(share):
    if round(40 * share) == 15:
        print("15 runs are done", flush=True)
        time.sleep(60)

compare("grid4", "wolf", seeds=40, hours=0.2, workers=2, out=sys.argv[1], progress=report)
"""


class Weighted(Agent):
    def __init__(self, weights):
        self.weights = weights

    def choose(self, call, rng):
        return int(self.weights.argmax())


def run(folder, **changes):
    """The study, and how many of its runs were not in the folder."""
    ended = []
    return compare(**STUDY | changes, out=folder, progress=ended.append), len(ended)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".sqlite"}


def reimport(agent_file):
    for name in (agent_file.stem, f"{agent_file.stem}_helpers"):
        del sys.modules[name]


def test_a_killed_study_holds_its_folder_until_then_and_loses_no_finished_run(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", LONG_STUDY, tmp_path], stdout=subprocess.PIPE
    ) as first:
        try:
            assert first.stdout.readline()
            workers = psutil.Process(first.pid).children()
            assert len(load_study(tmp_path).runs) == 15
            with pytest.raises(StudyError, match="in use by another process"):
                run(tmp_path, seeds=40)
        finally:
            first.send_signal(signal.SIGKILL)

    # Permissions do not bind root, so what shows that none is needed is that nothing is touched.
    before = {path: path.stat().st_mtime_ns for path in (tmp_path, *tmp_path.iterdir())}
    tmp_path.chmod(0o555)
    assert len(load_study(tmp_path).runs) == 15
    tmp_path.chmod(0o755)
    assert {path: path.stat().st_mtime_ns for path in (tmp_path, *tmp_path.iterdir())} == before
    resumed, n_run = run(tmp_path, seeds=40)
    assert n_run == 25
    pd.testing.assert_frame_equal(resumed.runs, run(None, seeds=40)[0].runs)
    _, left = psutil.wait_procs(workers, timeout=3)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)


def test_a_full_disk_gives_an_error_and_corrupts_nothing(tmp_path):
    expected, ended = run(None, seeds=60)[0], []
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (101_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"runs\.sqlite"):
            compare(**STUDY | {"seeds": 60}, out=tmp_path, progress=ended.append)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    resumed, n_run = run(tmp_path, seeds=60)
    assert 0 < len(ended) == 60 - n_run
    pd.testing.assert_frame_equal(resumed.runs, expected.runs)


def test_a_study_resumes_and_grows(tmp_path):
    assert run(tmp_path, loads=[5])[1] == 2
    assert run(tmp_path, loads=[5.0], agents=WoLFQ(success_rate=0.05))[1] == 0
    more = {"loads": [9, 5], "agents": ["random", "wolf"], "seeds": 3}
    grown, n_run = run(tmp_path, **more)
    assert n_run == 10
    pd.testing.assert_frame_equal(grown.runs, run(None, **more)[0].runs)
    pd.testing.assert_frame_equal(grown.summary, load_study(tmp_path).summary)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"hours": 0.3}, "its hours is 0.2, not 0.3"),
        ({"warmup_hours": 0}, "its warmup_hours"),
        ({"seeds": 1}, "it has seed 1"),
        ({"loads": 5}, "it has runs at load_erlangs=24.48"),
        ({"agents": "qcac"}, "it has the agent wolf"),
        ({"agents": WoLFQ(success_rate=0.1)}, "wolf had other parameters"),
        ({"scenario": load_scenario("grid4", noise_dbm=-99)}, "its radio.noise_dbm is -100.0"),
    ],
)
def test_another_studys_folder_is_left_as_it_is(tmp_path, changes, reason):
    run(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(StudyError, match=f"holds another study .*{reason}"):
        run(tmp_path, **changes)
    assert contents(tmp_path) == before
    assert run(tmp_path)[1] == 0


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(StudyError, match="holds other files"):
        run(tmp_path)
    assert contents(tmp_path) == {"summary.csv": b"mine"}


class Options(pydantic.BaseModel):
    depth: int


def test_the_fingerprint_follows_every_option_and_weight(tmp_path):
    def fingerprint(weights, depth):
        agent = Weighted(weights)
        agent.options = Options(depth=depth)
        return run(tmp_path, agents=agent)[0].manifest["agents"]["Weighted"]["fingerprint"]

    weights = np.zeros(5000)
    first = fingerprint(weights, 1)
    assert fingerprint(weights.copy(), 1) == first != fingerprint(weights, 2)
    weights[2500] = -1e-9
    assert fingerprint(weights, 1) != first


@pytest.mark.parametrize(
    ("agent", "file_suffix", "old", "new"),
    [
        ("Careless", "", "np.random.rand()", "rng.random()"),
        ("Careless", "_helpers", "SPREAD = 1.0", "SPREAD = 0.5"),
        ("Careless", "_helpers", "int(", "round("),
        ("Cycling", "", "channel + step", "channel - step"),
    ],
)
def test_other_code_is_another_agent_but_comments_are_not(agent_file, agent, file_suffix, old, new):
    folder, spec = agent_file.parent / "study", f"{agent_file}:{agent}"
    path = agent_file.with_stem(agent_file.stem + file_suffix)
    run(folder, agents=spec)

    path.write_text("# A comment\n" + path.read_text())
    reimport(agent_file)
    assert run(folder, agents=spec)[1] == 0
    path.write_text(path.read_text().replace(old, new))
    reimport(agent_file)
    with pytest.raises(StudyError, match="now gives other counts"):
        run(folder, agents=spec)


def test_a_helper_that_now_fails_is_named(agent_file):
    run(agent_file.parent / "study", agents=f"{agent_file}:Late")
    sys.modules[f"{agent_file.stem}_helpers"].pick = None
    with pytest.raises(StudyError, match="now fails with TypeError"):
        run(agent_file.parent / "study", agents=f"{agent_file}:Late")


def test_the_rest_of_an_agents_file_may_change(agent_file):
    folder, spec = agent_file.parent / "study", f"{agent_file}:Careless"
    run(folder, agents=spec)
    agent_file.write_text(agent_file.read_text() + "\nSEEDS = 3\nclass Other(Agent): pass\n")
    reimport(agent_file)
    assert run(folder, agents=spec, seeds=3)[1] == 1


def test_rerun_notices_a_changed_helper_and_can_use_the_pickle(agent_file):
    first, _ = run(agent_file.parent / "study", agents=f"{agent_file}:Careless")
    manifest = shutil.copy(agent_file.parent / "study" / "manifest.json", agent_file.parent)
    sys.modules[f"{agent_file.stem}_helpers"].SPREAD = 0.1
    with pytest.raises(StudyError, match=r"no longer what the manifest recorded.*--trust"):
        rerun(manifest, workers=1)
    pd.testing.assert_frame_equal(rerun(manifest, trust=True, workers=1).runs, first.runs)


def test_the_manifest_alone_runs_the_study_again(tmp_path, agent_file, command):
    agents = {"slow": WoLFQ(success_rate=0.01), "mine": f"{agent_file}:Careless"}
    scenario = load_scenario("grid9-dynamic", layout_seed=4)
    first, _ = run(
        tmp_path / "study", scenario=scenario, agents=agents, sweep={"n_channels": [4, 8]}
    )
    manifest = shutil.move(tmp_path / "study" / "manifest.json", tmp_path)
    shutil.rmtree(tmp_path / "study")

    pd.testing.assert_frame_equal(rerun(manifest, workers=1).runs, first.runs)
    agent_file.unlink()
    reimport(agent_file)
    code, _, errors = command(f"rerun {manifest} --workers 1")
    assert (code, "--trust" in errors) == (1, True)
    _, output, _ = command(f"rerun {manifest} --workers 1 --trust --json")
    means = [row["mean"] for row in json.loads(output)["summary"]]
    assert means == pytest.approx(list(first.summary["mean"]))


def test_a_large_matrix_is_kept_beside_the_manifest(tmp_path):
    loss_db = np.random.default_rng(0).uniform(90, 130, (10_000, 4))
    first, _ = run(tmp_path, scenario=load_scenario("grid4", loss_matrix_db=loss_db))
    with pytest.raises(StudyError, match="that its scenario names has changed"):
        run(tmp_path, scenario=load_scenario("grid4", loss_matrix_db=loss_db + 1))

    assert (tmp_path / "manifest.json").stat().st_size < 10_000
    pd.testing.assert_frame_equal(rerun(tmp_path, workers=1).runs, first.runs)
    np.save(tmp_path / "loss_matrix_db.npy", loss_db + 1)
    with pytest.raises(StudyError, match="the scenario cannot be restored"):
        rerun(tmp_path, workers=1)


def test_agents_that_have_learned_are_run_again_as_they_were(tmp_path):
    trained = simulate("grid4", WoLFQ(), hours=1).agents[0]
    first, _ = run(tmp_path, agents=trained)
    with pytest.raises(StudyError, match="no longer what the manifest recorded"):
        rerun(tmp_path, workers=1)
    pd.testing.assert_frame_equal(rerun(tmp_path, trust=True, workers=1).runs, first.runs)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace('"format_version": 1', '"format_version": 99', 1), "newer"),
        (lambda text: text[:200], "not a study's manifest"),
        (lambda text: text.replace('"seeds"', '"seed"'), "not a study's manifest"),
        (lambda text: "[]", "not a study's manifest"),
    ],
)
def test_a_manifest_that_cannot_be_used_is_refused(tmp_path, edit, message):
    (tmp_path / "manifest.json").write_text(edit((SAMPLE / "manifest.json").read_text()))
    with pytest.raises(StudyError, match=message):
        rerun(tmp_path)


def test_a_swept_file_that_has_changed_is_not_taken_for_the_studys(tmp_path):
    paths = [tmp_path / "north.csv", tmp_path / "south.csv"]
    for path in paths:
        path.write_text(f"name,x_m,y_m\n{path.stem},0,0\nhill,2000,0\n")
    first, _ = run(folder := tmp_path / "study", agents="wolf", sweep={"sites": paths})
    assert set(load_study(folder).stations["name"]) == {"north", "south", "hill"}
    assert rerun(folder, workers=1).runs.equals(first.runs)

    paths[0].write_text("name,x_m,y_m\nquay,0,900\nnorth,0,0\nhill,2000,0\n")
    assert "name" not in load_study(folder).stations
    with pytest.raises(StudyError, match=r"north\.csv cannot be restored"):
        rerun(folder, workers=1)
