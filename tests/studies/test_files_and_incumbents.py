import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cellular_dsa_agents import RandomChoice
from cellular_dsa_baselines import StudyError, compare, load_study, rerun, usable_load
from cellular_dsa_env import Agent, load_scenario, simulate

FILES = load_scenario("grid4", offered_mbps=20, efficiency=0.6, max_sinr_db=22)
RADAR = {"position_m": [1000, 1000], "channels": [0, 1]}
QUICK = {"hours": 0.1, "seeds": 3, "workers": 1}
RATES = ["retransmission", "throughput_mbps", "throughput_p5_mbps", "carried_mbps"]


def test_a_study_of_files_has_what_simulate_gives_and_keeps_it(tmp_path):
    study = compare(FILES, ["random", "first-free"], loads=[5, 20], out=tmp_path, **QUICK)
    result = simulate(FILES, RandomChoice(), hours=0.1, warmup_hours=0.05, seed=2)
    one_run = "agent == 'random' and offered_mbps == 20 and seed == 2"

    assert study.axes == ["offered_mbps"]
    for name in [*RATES, "gave_up", "serviceable"]:
        assert study.runs.query(one_run)[name].item() == getattr(result, name)
    for table in ("stations", "timeline"):
        own = getattr(study, table).query(one_run)[RATES]
        np.testing.assert_array_equal(own, getattr(result, table)[RATES])
    assert list(study.stations.query(one_run)["name"]) == list(FILES.station_names)
    for name in ("sinr_db", "power_dbm"):
        own = study.distributions.query(f"{one_run} and metric == '{name}'")[["level", "count"]]
        np.testing.assert_array_equal(own.T, getattr(result, name))
    for again in (load_study(tmp_path), rerun(tmp_path, workers=1)):
        for table in ("summary", "stations", "timeline", "distributions"):
            pd.testing.assert_frame_equal(getattr(again, table), getattr(study, table))


def test_rates_in_mbps_have_students_intervals():
    study = compare(FILES, ["random", "first-free"], **QUICK)
    carried = study.runs.pivot(index="seed", columns="agent", values="carried_mbps")
    row = study.summary.query("agent == 'random' and metric == 'carried_mbps'").iloc[0]
    expected = stats.ttest_1samp(carried["random"], 0).confidence_interval()
    assert (row.low, row.high) == pytest.approx(tuple(expected))
    row = study.differences("random").query("metric == 'carried_mbps'").iloc[0]
    expected = stats.ttest_rel(carried["first-free"], carried["random"]).confidence_interval()
    assert (row.low, row.high) == pytest.approx(tuple(expected))


def test_the_search_is_in_mbps_and_stops_climbing_once_retries_take_over(tmp_path):
    cell = FILES.with_changes(rows=1, columns=1, n_channels=4, noise_dbm=-300, offered_mbps=15)
    study = usable_load(cell, "random", hours=0.5, seeds=2, workers=1, out=tmp_path)
    runs = study.runs.set_index(["seed", "offered_mbps"])["retransmission"]
    for row in study.by_seed.itertuples():
        assert runs[row.seed, row.serviceable_mbps] <= 0.05 < runs[row.seed, row.failing_mbps]
    assert study.runs["offered_mbps"].max() == 15
    pd.testing.assert_frame_equal(load_study(tmp_path).by_seed, study.by_seed)


def test_harm_is_a_column_and_a_metric():
    scenario = load_scenario("grid4", incumbents=[RADAR])
    far_away = RADAR | {"position_m": [1e6, 0]}
    study = compare(
        scenario, "random", sweep={"incumbents": [[RADAR], [far_away]]}, **QUICK | {"hours": 1}
    )
    result = simulate(scenario, RandomChoice(), hours=1, warmup_hours=0.5)
    near, far = study.summary.query("metric == 'harm'").itertuples()
    assert study.runs["harm"][0] == result.harm > 0
    assert far.mean == 0 < far.high < near.mean
    assert "harm" not in compare("grid4", "random", **QUICK).metrics


def test_the_commands_speak_in_mbps(command):
    common = "arena --agent random --hours 0.01"
    assert "at 50 Mbit/s" in command(f"run {common} --load 50")[1]
    _, output, _ = command(f"compare {common} --load 50,80 --seeds 1 --workers 1 --json")
    rows = [row for row in json.loads(output)["summary"] if row["metric"] == "carried_mbps"]
    assert [row["offered_mbps"] for row in rows] == [50, 80]
    assert [row["mean"] for row in rows] == pytest.approx([50, 80], rel=0.2)
    assert "harm" in command("run shared-band --agent random --hours 0.1")[1]


class Tuned(Agent):
    alpha: int = 0
    sectors: int = 0

    def choose(self, call, rng):
        return self.alpha + self.sectors


@pytest.mark.parametrize("name", ["alpha", "sectors"])
def test_a_name_of_both_a_setting_and_a_parameter_must_say_which_it_is(name):
    with pytest.raises(StudyError, match=f"{name} is ambiguous: write .* or agent.{name}"):
        compare("grid4", Tuned(), sweep={name: [1]}, **QUICK)
    study = compare("grid4", Tuned(), sweep={f"agent.{name}": [0, 36]}, **QUICK)
    assert list(study.runs["accepted"] == 0) == [False] * 3 + [True] * 3  # 36 is the refusal
