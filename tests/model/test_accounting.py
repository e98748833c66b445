"""What is counted, and the known answers of queueing theory."""

import numpy as np
import pandas as pd
import pytest

from cellular_dsa_agents import QCAC, CaseBasedQ, RandomChoice, Sensing, WoLFQ
from cellular_dsa_env import PRESETS, load_scenario, simulate

NOISE_FREE_CELL = {"rows": 1, "columns": 1, "noise_dbm": -300}


@pytest.mark.parametrize(
    ("n_channels", "load_erlangs", "blocking", "holding"),
    [
        (15, 8.108, 0.01, "exponential"),
        (20, 15.249, 0.05, "exponential"),
        (36, 30.657, 0.05, "exponential"),
        # Erlang B depends on the mean holding time alone.
        (20, 15.249, 0.05, "fixed"),
        (20, 15.249, 0.05, "lognormal"),
    ],
)
def test_an_isolated_cell_blocks_as_erlang_b_says(n_channels, load_erlangs, blocking, holding):
    scenario = load_scenario(
        "grid4", n_channels=n_channels, load_erlangs=load_erlangs, holding=holding
    ).with_changes(**NOISE_FREE_CELL)
    hours = 2e6 / (60 * load_erlangs)
    result = simulate(scenario, RandomChoice(), hours=hours, warmup_hours=1)
    assert result.blocking == pytest.approx(blocking, rel=0.04)
    assert result.blocked_by_cause["busy"] == result.blocked
    assert result.dropped == 0


@pytest.mark.parametrize("preset", PRESETS)
def test_every_call_is_accounted_for(preset):
    hours = 0.05 if load_scenario(preset).has_files else 7
    result = simulate(preset, RandomChoice(), hours=hours, warmup_hours=hours / 14, log_calls=True)
    endings = result.calls["ending"].value_counts()
    assert result.offered == len(result.calls)
    assert result.accepted == result.finished + result.dropped + result.active
    for ending in ("blocked", "finished", "dropped", "active"):
        assert getattr(result, ending) == endings[ending] > 0
    for frame in (result.stations, result.users, result.timeline):
        for column in ("offered", "accepted", "blocked", "dropped", "handovers"):
            assert frame[column].sum() == getattr(result, column)
    assert result.blocking == result.blocked / result.offered
    assert result.dropping == result.dropped / result.accepted


def test_the_warm_up_is_run_in_full_and_left_out_of_the_result():
    scenario = load_scenario("hex-city", n_channels=8)
    whole = simulate(scenario, WoLFQ(), hours=1, log_calls=True)
    late = simulate(scenario, WoLFQ(), hours=1, warmup_hours=0.5, log_calls=True)
    expected = whole.calls.query("arrival_s >= 1800")
    pd.testing.assert_frame_equal(late.calls, expected)
    assert late.offered == len(expected)
    assert late.dropped == (expected["ending"] == "dropped").sum()
    assert late.timeline["start_hours"][0] == 0.5


@pytest.mark.parametrize("preset", ["grid9-dynamic", "hex-city"])
def test_all_agents_meet_identical_traffic(preset):
    agents = [WoLFQ(), QCAC(), CaseBasedQ(), Sensing(), RandomChoice()]
    first, *others = (simulate(preset, agent, hours=6, log_calls=True).calls for agent in agents)
    offer = ["arrival_s", "user", "station"]
    for calls in others:
        pd.testing.assert_frame_equal(calls[offer], first[offer])
        finished_in_both = (calls["ending"] == "finished") & (first["ending"] == "finished")
        for column in ("end_s", "handovers"):
            assert calls[column][finished_in_both].equals(first[column][finished_in_both])
    assert not others[-1]["channel"].equals(first["channel"])


def test_a_seed_fixes_the_run_and_a_layout_seed_only_the_layout():
    pinned = load_scenario("grid9", layout_seed=5)
    runs = [("grid9", 1), ("grid9", 1), ("grid9", 2), (pinned, 1), (pinned, 2)]
    first, again, other, pinned_first, pinned_other = (
        simulate(scenario, WoLFQ(), hours=1, seed=seed, log_calls=True) for scenario, seed in runs
    )
    assert first.events.equals(again.events)
    assert not np.array_equal(first.user_xy_m, other.user_xy_m)
    assert np.array_equal(pinned_first.user_xy_m, pinned_other.user_xy_m)
    assert pinned_first.calls["arrival_s"].equals(first.calls["arrival_s"])
    assert not pinned_first.calls["arrival_s"].equals(pinned_other.calls["arrival_s"])


@pytest.mark.parametrize("preset", ["hex-city", "daily-cycle", "stadium"])
def test_the_benchmark_presets_stand_near_the_edge_of_what_wolf_serves(preset):
    scenario = load_scenario(preset)
    serviceable = [
        simulate(
            scenario.with_changes(load_erlangs=factor * scenario.load_erlangs),
            WoLFQ(),
            hours=96,
            warmup_hours=48,
        ).serviceable
        for factor in (0.05, 0.75, 1.4)
    ]
    assert serviceable == [True, True, False]
