import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cellular_dsa_agents import QCAC, WoLFQ
from cellular_dsa_baselines import StudyError, compare, rerun
from cellular_dsa_env import Agent, load_scenario, simulate

QUICK = {"hours": 1, "seeds": 3, "workers": 1}


class Unlucky(Agent):
    def check_fit(self, scenario, seed):
        if seed == 1:
            raise KeyError("no luck")

    def choose(self, call, rng):
        return 0


def test_every_run_is_what_simulate_gives():
    sweep = {"n_channels": [5, 9], "success_rate": np.array([0.01, 0.3])}
    study = compare(
        "grid9", ["wolf", "sensing"], loads=[5, 20], sweep=sweep, warmup_hours=0.5, **QUICK
    )

    assert len(study.runs) == 2 * 2 * 2 * 2 * 3
    for run in study.runs.query("agent == 'wolf'").itertuples():
        scenario = load_scenario("grid9", load_erlangs=run.load_erlangs, n_channels=run.n_channels)
        agent = WoLFQ(success_rate=run.success_rate)
        result = simulate(scenario, agent, hours=1, warmup_hours=0.5, seed=run.seed)
        for name in ("offered", "blocked", "dropped", "serviceable_share", "worst_users_blocking"):
            assert getattr(run, name) == getattr(result, name)
    assert (study.runs.groupby(["load_erlangs", "seed"])["offered"].nunique() == 1).all()
    for table in (study.stations, study.timeline):
        assert table["blocked"].sum() == study.runs["blocked"].sum()
    assert set(study.summary.query("agent == 'sensing'")["needs"]) == {"sensing"}


def test_means_and_differences_are_over_seeds_and_paired():
    study = compare("grid9", ["wolf", "random", "sensing"], seeds=[7, 3, 20, 5], hours=3, workers=1)
    blocking = study.runs.pivot(index="seed", columns="agent", values="blocking")

    summary = study.summary.query("metric == 'blocking'").set_index("agent")
    assert summary["mean"].to_dict() == pytest.approx(blocking.mean().to_dict())
    assert summary.loc["sensing", "mean"] == 0 < summary.loc["sensing", "high"]
    pairs = study.differences().query("metric == 'blocking'")
    assert len(pairs) == 3
    for row in pairs.itertuples():
        expected = stats.ttest_rel(blocking[row.agent], blocking[row.baseline])
        assert (row.low, row.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert set(study.differences("sensing")["agent"]) == {"wolf", "random"}


def test_by_default_the_learners_have_settled_and_every_load_has_one_window():
    study = compare("grid9", ["wolf", "qcac"], loads=[11.25, 6], seeds=1, workers=1)
    assert study.runs["blocked"].nunique() == 4
    for table in (study.runs, study.summary, study.differences()):
        assert set(zip(table["hours"], table["warmup_hours"], strict=True)) == {(200, 100)}


def test_a_far_lighter_load_has_time_to_settle_too(command, tmp_path):
    call = {"seeds": 1, "workers": 1, "out": tmp_path, "plots": False}
    scenario = load_scenario("grid4")
    compare(scenario, ["wolf", "qcac"], **call)
    runs = compare(scenario, ["wolf", "qcac"], loads=[scenario.load, 3], **call).runs
    assert list(runs["hours"]) == [48, 400, 48, 400]
    assert runs["blocked"].nunique() == 4
    assert rerun(tmp_path, workers=1).runs.equals(runs)
    alone = json.loads(command("run grid4 --agent qcac --load 3 --json")[1])
    assert alone["blocked"] == runs["blocked"].iloc[-1]


def test_a_label_cannot_turn_another_agent_into_a_copy(command):
    code, _, errors = command("compare grid4 --agent wolf --agent wolf=random")
    assert (code, "both an agent and a label" in errors) == (1, True)


def test_swept_lengths_are_run_and_stated(command):
    _, output, _ = command(
        "compare grid4 --agent wolf --sweep episode_hours=1,3 --seeds 1 --workers 1 --json"
    )
    rows = json.loads(output)["summary"]
    assert {(row["hours"], row["warmup_hours"]) for row in rows} == {(1, 0.5), (3, 1.5)}


def test_objects_are_labelled_by_what_differs():
    study = compare("grid4", [WoLFQ(), WoLFQ(failure_rate=0.5), QCAC()], **QUICK)
    assert study.agents == ["wolf,failure_rate=0.2", "wolf,failure_rate=0.5", "qcac"]


def test_runs_without_calls_have_no_rates():
    summary = compare("grid4", "wolf", loads=[0, 5], **QUICK).summary
    assert summary.groupby("load_erlangs")["seeds"].max().to_dict() == {0: 0, 5: 3}


def test_a_failing_run_is_reported_and_the_others_are_kept(tmp_path):
    with pytest.warns(RuntimeWarning, match=r"1 of 6 runs failed, first Unlucky with seed 1.*luck"):
        study = compare("grid4", ["wolf", Unlucky()], out=tmp_path, plots=False, **QUICK)

    assert len(study.runs) == 5
    assert set(study.differences()["seeds"]) == {2}
    (failure,) = pd.read_csv(tmp_path / "failures.csv").itertuples()
    assert (failure.agent, failure.seed) == ("Unlucky", 1)
    assert "in check_fit" in failure.traceback
    with pytest.raises(StudyError, match="every run failed"):
        compare("grid4", Unlucky(), seeds=[1], hours=1, workers=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agents": []}, "at least one agent"),
        ({"agents": ["wolf", "wolf"]}, "wolf is given twice"),
        ({"agents": "wolff"}, "did you mean 'wolf'"),
        ({"agents": [WoLFQ]}, "is not an agent"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": 2.5}, "seeds must be"),
        ({"seeds": [1, 1]}, "seed 1 is given twice"),
        ({"seeds": [-1]}, "a seed must be"),
        ({"seeds": 10**12}, "at most 1,000,000 runs"),
        ({"loads": [5, 5.0]}, "given twice"),
        ({"loads": [-1]}, "load_erlangs"),
        ({"loads": [float("nan")]}, "load_erlangs"),
        ({"loads": []}, "at least one load_erlangs"),
        ({"sweep": {"sucess_rate": [0.1]}}, "did you mean 'success_rate'"),
        ({"sweep": {"success_rate": [2]}}, "success_rate should be"),
        ({"sweep": {"success_rate": [0.1], "agent.success_rate": [0.2]}}, "swept twice"),
        ({"agents": {"x": "wolf,success_rate=1"}, "sweep": {"success_rate": 0.1}}, "x cannot set"),
        ({"agents": [WoLFQ(), WoLFQ(success_rate=1)], "sweep": {"success_rate": 0.1}}, "is swept"),
        (
            {"agents": "wolf,success_rate=0.1, success_rate = 1"},
            "wolf: success_rate is given twice",
        ),
        ({"agents": "mine.py"}, "as in mine.py:MyAgent"),
        ({"warmup_hours": 2}, "must be shorter"),
        ({"sweep": {"episode_hours": [1, 2]}}, "swept, so hours cannot"),
        ({"bin_hours": 0}, "bin_hours must be"),
        ({"workers": 0}, "workers must be"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "no effect beside scheduler"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(
            **{"scenario": "grid4", "agents": "wolf", **QUICK, **arguments}, out=tmp_path / "new"
        )
    assert not (tmp_path / "new").exists()


def test_the_command_writes_tables_and_plots(command, tmp_path):
    code, output, _ = command(
        "compare grid4 --agent wolf --agent @$x^$=wolf,success_rate=0.3 --load 5,10 --seeds 2 "
        f"--hours 1 --workers 1 --out {tmp_path}"
    )
    assert code == 0
    assert "Minus wolf" in output
    assert output.count("hours 0.5 to 1") == 2
    assert set(pd.read_csv(tmp_path / "summary.csv")["agent"]) == {"wolf", "'@$x^$"}
    assert {path.name for path in tmp_path.iterdir()} == {
        *("manifest.json", "runs.sqlite", "runs.csv", "summary.csv", "differences.csv"),
        *("summary.md", "summary.tex", "curves.png", "stations.png", "timeline.png"),
    }


def test_a_sweep_that_turns_a_measure_off_still_gets_its_plots(command, tmp_path):
    (scenario := tmp_path / "moving.toml").write_text('extends = "grid4"\nreassign = true')
    code, _, errors = command(
        f"compare {scenario} --agent wolf --sweep reassign=false --seeds 1 --hours 1 --workers 1 "
        f"--out {tmp_path / 'study'}"
    )
    assert code == 0, errors
    assert (tmp_path / "study" / "curves.png").exists()


def test_the_commands_json_is_free_of_what_agents_print(command, agent_file):
    code, output, _ = command(
        f"compare grid4 --agent {agent_file}:Careless --sweep holding=fixed,gamma --seeds 1 "
        "--hours 0.1 --workers 1 --json"
    )
    summary = json.loads(output)["summary"]
    assert code == 0
    assert {row["holding"] for row in summary} == {"fixed", "gamma"}
    assert summary[0]["low"] is None


def test_the_command_names_a_failed_run_and_fails(command):
    code, output, errors = command(
        f"compare grid4 --agent {__name__}:Unlucky --seeds 3 --hours 0.1 --workers 1"
    )
    assert code == 1
    assert "means over" in output
    assert "Unlucky failed with seed 1" in errors
