import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from cellular_dsa_baselines import load_study, rerun, usable_load
from cellular_dsa_baselines.studies.runs import Workload
from cellular_dsa_env import CompiledAgent, Policy, best_free_channel, load_scenario

CELL = load_scenario("grid4", rows=1, columns=1, n_users=5, n_channels=20, noise_dbm=-300)
ERLANG_B_LOAD = 15.249  # 20 channels block 5% of it


class Moody(CompiledAgent):
    """Refuses a share of the calls that find fewer than `company` others in progress."""

    company: int = 0
    share: float = 1.0

    def start(self, station):
        self.scores = np.zeros(station.n_channels)

    def choose(self, call, rng):
        others = 0
        for busy in call.busy:
            others += busy > 0
        if others < self.company and rng.random() < self.share:
            return call.refuse
        return best_free_channel(self.scores, call.busy, rng)


@pytest.mark.parametrize("start", [0.01, 14, 500])
def test_it_finds_the_erlang_b_load_from_any_start(start):
    scenario = CELL.with_changes(load_erlangs=start)
    found = usable_load(scenario, "random", hours=60, seeds=4, workers=1)["random"]
    assert ERLANG_B_LOAD * 0.95 < found.low < ERLANG_B_LOAD < found.high < ERLANG_B_LOAD * 1.05


@pytest.mark.parametrize("start", [1, 30])
def test_failing_at_light_load_does_not_hide_a_higher_serviceable_one(start):
    scenario = CELL.with_changes(load_erlangs=start)
    study = usable_load(scenario, Moody(company=4, share=0.5), hours=30, seeds=2, workers=1)
    assert study["Moody"].mean == pytest.approx(ERLANG_B_LOAD, rel=0.06)
    assert start > 1 or not study.runs.query("load_erlangs < 4")["serviceable"].any()


def test_it_says_when_no_load_is_serviceable():
    agents = {"open": Moody(), "surly": Moody(company=99, share=0.15)}
    study = usable_load(CELL, agents, hours=10, seeds=2, workers=1)
    assert study["surly"].mean == 0
    assert "no load with 200 calls or more is serviceable" in repr(study)
    assert study.ratios("open")["mean"].item() == 0
    assert math.isnan(study.ratios("surly")["mean"].item())


def test_it_says_when_the_search_reaches_its_ceiling():
    study = usable_load(CELL, "random", hours=10, seeds=2, max_load=5, workers=1)
    assert study["random"][:3] == (5, 5, math.inf)
    assert study.summary["note"].item() == "serviceable even at max_load"


@pytest.fixture
def work(monkeypatch):
    """The calls that were simulated for each agent, by its place, and the size of each group."""
    calls, sizes, perform = Counter(), [], Workload.perform

    def counting(workload, group):
        records = perform(workload, group)
        calls[group[0].agent] += sum(record.total.offered for record in records)
        sizes.append(len(group))
        return records

    monkeypatch.setattr(Workload, "perform", counting)
    return calls, sizes


def test_an_agent_that_serves_nothing_costs_at_most_twice_what_wolf_does(work):
    study = usable_load("grid9", ["wolf", Moody(company=99)], seeds=2, workers=1)
    assert study["Moody"].mean == 0
    assert work[0][1] < 2 * work[0][0]


def test_runs_that_ride_along_with_a_policy_change_no_answer(work):
    policy = Policy(lambda batch: batch.masks.argmax(axis=1))
    batched = usable_load(CELL, {"first": policy}, hours=10, seeds=3, workers=1)
    n_batches, largest = len(work[1]), max(work[1])
    alone = usable_load(CELL, {"first": "first-free"}, hours=10, seeds=3, workers=1)
    pd.testing.assert_frame_equal(batched.runs, alone.runs)
    pd.testing.assert_frame_equal(batched.by_seed, alone.by_seed)
    assert n_batches <= 4
    assert largest >= 24


def test_only_full_runs_decide_and_are_shown():
    study = usable_load("grid9", "wolf", seeds=2, workers=1)
    runs = study.runs.set_index(["seed", "load_erlangs"])
    assert set(runs["hours"]) == {200}
    for row in study.by_seed.itertuples():
        assert runs["serviceable"][row.seed, row.serviceable_erlangs]
        assert not runs["serviceable"][row.seed].sort_index().loc[row.failing_erlangs :].any()


def test_a_search_is_stored_resumed_and_run_again(tmp_path, command):
    arguments = {"hours": 8, "seeds": 3, "workers": 1}
    first = usable_load("grid9", ["wolf", "sensing"], out=tmp_path, **arguments)
    (ratio,) = first.ratios().itertuples()
    assert ratio.low < ratio.mean == pytest.approx(first["sensing"].mean / first["wolf"].mean)
    assert (first.by_seed.eval("failing_erlangs / serviceable_erlangs") <= 1.02).all()

    resumed = usable_load("grid9", ["wolf", "sensing"], out=tmp_path, **arguments)
    for again in (resumed, load_study(tmp_path), rerun(tmp_path, workers=1)):
        pd.testing.assert_frame_equal(again.runs, first.runs)
        pd.testing.assert_frame_equal(again.summary, first.summary)
    _, output, _ = command("usable-load grid9 --agent wolf --hours 8 --seeds 3 --workers 1")
    assert f"{first['wolf'].mean:.1f} ({first['wolf'].low:.1f}" in output


@pytest.mark.parametrize("arguments", [{"tolerance": 0}, {"max_load": -1}, {"hours": "long"}])
def test_bad_options_are_named(arguments):
    with pytest.raises(ValueError, match=f"{next(iter(arguments))} must be"):
        usable_load("grid4", "wolf", **arguments)
