import functools
import json
import sys
import threading

import numpy as np
import pandas as pd
import pytest

from cellular_dsa_agents import QCAC, WoLFQ
from cellular_dsa_baselines import (
    ByStation,
    Copies,
    StudyError,
    compare,
    load_study,
    rerun,
    usable_load,
)
from cellular_dsa_baselines.intervals import mean_interval
from cellular_dsa_baselines.lookup import load_agent
from cellular_dsa_env import AgentError, Policy, simulate

QUICK = {"hours": 0.5, "seeds": 3, "workers": 1}
POLICY_FILE = """
import numpy as np
from cellular_dsa_agents import WoLFQ
from cellular_dsa_env import Policy

LOGITS = np.linspace(2, -2, 37)
print("loading")

def act(batch):
    return batch.sample(np.tile(LOGITS, (len(batch), 1)))

policy = Policy(act)
misshapen = Policy(lambda batch: np.zeros((len(batch), 2)))
slow = WoLFQ(success_rate=0.01)
"""


def biased(weights, batch):
    return batch.sample(np.broadcast_to(weights[: batch.masks.shape[1]], batch.masks.shape))


def trained(seed):
    return Policy(functools.partial(biased, np.random.default_rng(seed).normal(0, 2, 99)))


@pytest.fixture
def policy_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    path = tmp_path / f"policies_{tmp_path.name}.py"
    path.write_text(POLICY_FILE)
    return path


def assert_as_simulated(study, scenario, agent):
    for run in study.runs.itertuples():
        result = simulate(scenario, agent, seed=run.seed, hours=0.5, warmup_hours=0.25)
        assert (run.blocked, run.dropped) == (result.blocked, result.dropped)


def test_a_policys_runs_advance_together_and_give_the_counts_of_simulate(capsys):
    def act(batch):
        print(len(batch))
        return trained(0).act(batch)

    def usual_size():
        return np.median([int(word) for word in capsys.readouterr().err.split()])

    study = compare("grid4", Policy(act), **QUICK)
    assert usual_size() == 3
    assert_as_simulated(study, "grid4", trained(0))
    usable_load("grid4", Policy(act), **QUICK, max_load=25)
    assert usual_size() >= 3


def test_a_faulty_policy_fails_only_the_runs_in_which_it_errs():
    def act(batch):
        return np.where(batch.observations[:, batch.layout["busy"]].any(axis=1), np.nan, 0)

    with pytest.warns(RuntimeWarning, match="3 of 6 runs failed.*chose NaN at station"):
        study = compare("grid4", Policy(act), loads=[0.001, 20], **QUICK)
    assert set(study.runs["load_erlangs"]) == {0.001}


def test_a_study_of_a_policy_resumes_unless_its_weights_have_changed(tmp_path):
    ended = []
    compare("grid4", trained(0), out=tmp_path, plots=False, **QUICK | {"seeds": 2})
    study = compare("grid4", trained(0), out=tmp_path, plots=False, progress=ended.append, **QUICK)
    assert len(ended) == 1
    with pytest.raises(StudyError, match=r"has changed.*other counts"):
        compare("grid4", trained(1), out=tmp_path, **QUICK)
    with pytest.raises(StudyError, match="--trust"):
        rerun(tmp_path, workers=1)
    pd.testing.assert_frame_equal(rerun(tmp_path, workers=1, trust=True).runs, study.runs)


def test_a_changed_policy_resumes_only_if_every_stored_run_repeats(tmp_path):
    script = {"__name__": "__main__", "started_s": 0.0, "refuses_at_db": np.inf}
    source = """def act(batch):
        refuses = batch.observations[:, batch.layout["snr"]].ravel() * 32 == refuses_at_db
        return batch.masks.argmax(axis=1) * (started_s >= 0) * ~refuses"""
    exec(source, script)
    study = functools.partial(compare, "grid4", Policy(script["act"]), out=tmp_path, plots=False)
    runs = study(**QUICK).runs
    script["started_s"] += 1
    assert study(**QUICK).runs.equals(runs)

    seed, seen = int(runs.sort_values("offered")["seed"].iloc[0]), []  # not the busiest
    spy = Policy(lambda batch: seen.append(batch) or script["act"](batch))
    simulate("grid4", spy, seed=seed, hours=0.5)
    script["refuses_at_db"] = 32 * seen[-9].observations[0, seen[-9].layout["snr"]][0]
    with pytest.raises(StudyError, match=f"has changed: its run of seed {seed} now gives other"):
        study(**QUICK)


def test_a_policy_that_cannot_be_pickled_runs_in_this_process(tmp_path):
    lock = threading.Lock()
    policy = Policy(lambda batch: np.full(len(batch), int(lock.locked())))
    assert len(compare("grid4", policy, out=tmp_path, plots=False, **QUICK).runs) == 3
    with pytest.raises(ValueError, match="use workers=1"):
        compare("grid4", policy, **QUICK | {"workers": 2})


def test_the_command_takes_objects_from_a_file(command, policy_file, tmp_path):
    agents = " ".join(f"--agent {n}={policy_file}:{n}" for n in ("policy", "slow", "misshapen"))
    code, output, errors = command(
        f"compare grid4 {agents} --seeds 3 --hours 0.5 --workers 1 --json --out {tmp_path}/study"
    )
    assert code == 1
    assert {row["agent"] for row in json.loads(output)["summary"]} == {"policy", "slow"}
    assert errors.count("error:") == errors.count("one action for each row in the shape") == 1
    with pytest.warns(RuntimeWarning, match="3 of 9 runs failed"):
        assert rerun(tmp_path / "study", workers=1).runs.equals(load_study(tmp_path / "study").runs)
    assert "Policy(act)" in command(f"run grid4 --agent {policy_file}:act")[2]
    assert command(f"run grid4 --agent {policy_file}:policy --hours 0.1")[0] == 0


def test_copies_share_a_label_and_widen_its_intervals(tmp_path):
    agents = {"mine": [trained(seed) for seed in range(3)], "wolf": "wolf"}
    compare("grid4", {"mine": agents["mine"][0]}, out=tmp_path, plots=False, **QUICK)
    study = compare("grid4", agents, out=tmp_path, plots=False, **QUICK)
    runs = study.runs.query("agent == 'mine'")
    of_layouts = mean_interval(runs.groupby("seed")["blocking"].mean())
    mine, wolf = study.summary.query("metric == 'blocking'").itertuples()

    assert (study.agents, mine.copies, wolf.copies, len(runs)) == (["mine", "wolf"], 3, 1, 9)
    assert mine.mean == pytest.approx(of_layouts.mean)
    assert mine.high - mine.low > 1.2 * (of_layouts.high - of_layouts.low)
    (gap,) = study.differences("wolf").query("metric == 'blocking'").itertuples()
    assert gap.mean == pytest.approx(mine.mean - wolf.mean)
    assert "mine is the mean of 3 trained copies" in study.to_markdown()
    for again in (load_study(tmp_path), rerun(tmp_path, trust=True, workers=1)):
        pd.testing.assert_frame_equal(again.summary, study.summary)


def test_a_search_takes_copies(command):
    agents = {"pair": Copies(["random", "sensing"]), "random": "random"}
    study = usable_load("grid4", agents, seeds=2, hours=2, tolerance=0.1, workers=1)
    loads = study.by_seed.groupby(["agent", "copy"])["serviceable_erlangs"].mean()
    assert loads["pair", 0] == loads["random", 0] < loads["pair", 1]
    assert study["pair"].mean == pytest.approx(loads["pair"].mean())
    assert study["pair"].high > loads["pair", 1]
    _, output, _ = command(
        "usable-load grid4 --agent pair=random --agent pair=sensing --seeds 2 --hours 2 "
        "--tolerance 0.1 --workers 1 --json"
    )
    assert json.loads(output)["summary"][0]["high"] == study["pair"].high


def test_stations_can_have_different_agents(command, tmp_path):
    agents = [trained(0), WoLFQ(success_rate=0.3), WoLFQ(success_rate=0.3), trained(0)]
    mixed = ByStation(trained(0), {range(1, 3): "wolf"})
    swept = compare("grid4", mixed, sweep={"success_rate": 0.3}, **QUICK)
    assert_as_simulated(swept, "grid4", agents)
    assert_as_simulated(compare("grid4", ByStation(agents), **QUICK), "grid4", agents)

    command(
        "compare grid4 --agent mixed=wolf --at mixed:0-1,3=qcac --seeds 1 --hours 0.5 --workers 1 "
        f"--out {tmp_path}"
    )
    assert_as_simulated(rerun(tmp_path, workers=1), "grid4", [QCAC(), QCAC(), WoLFQ(), QCAC()])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {"x": ["wolf", "qcac", "ucb", "random"]}, "as many agents as there are stations"),
        (lambda: {"x": ["wolf", "wolf"]}, "distinct copies"),
        (lambda: {"x": []}, "at least one"),
        (lambda: [["wolf", "qcac"]], "need one label"),
        (lambda: ByStation(["wolf"] * 3), "4 stations, but 3 agents"),
        (lambda: ByStation("wolf", {4: "qcac"}), "no station 4"),
        (lambda: ByStation("wolf", {(0, 1): "qcac", 1: "ucb"}), "station 1 is given two"),
        (lambda: ByStation("wolf"), "write ByStation"),
        (lambda: biased, "wrap a function of a batch in Policy"),
    ],
)
def test_what_could_be_misread_is_refused(make, message):
    with pytest.raises((StudyError, AgentError), match=message):
        compare("grid4", make(), **QUICK)


def test_a_table_says_which_runs_and_copies_it_lacks(tmp_path):
    broken = Policy(lambda batch: np.full(len(batch), np.nan))
    agents = {"mine": [trained(0), broken], "none": broken, "wolf": "wolf"}
    with pytest.warns(RuntimeWarning, match="runs failed"):
        study = compare("grid4", agents, loads=[10, 20], out=tmp_path, plots=False, **QUICK)
    for each in (study, load_study(tmp_path)):
        assert set(each.summary["copies"]) == {1}
        assert each.text_table("blocking").notes == [
            "mine has only 6 of its 12 runs",
            "none has only 0 of its 6 runs",
            "mine is the mean of 1 of its 2 trained copies",
        ]
    idle = compare("grid4", "wolf", loads=[0, 20], **QUICK)
    assert idle.text_table("blocking").notes == ["BP % has no value in 3 of the 6 runs"]


def test_an_agents_file_is_read_again_once_it_has_been_edited(policy_file):
    assert load_agent(f"{policy_file}:slow").success_rate == 0.01
    policy_file.write_text(POLICY_FILE.replace("0.01", "0.02"))
    assert load_agent(f"{policy_file}:slow").success_rate == 0.02
