"""The engine and the naive simulator, given the same decisions, must do the same to every call."""

from collections import Counter
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cellular_dsa_agents import RandomChoice, Sensing, WoLFQ
from cellular_dsa_env import Agent, load_scenario, simulate
from naive import Event, NaiveSimulator
from strategies import scenarios

DECISIONS = {"accepted", "low_sinr", "busy", "refused", "handed_over", "handover_failed"}
EVERY_EVENT = DECISIONS | {"no_station", "dropped", "finished"}
EVERY_RULE = {
    *("admission: dropped", "move: dropped", "dropped together"),
    *("move: handed over", "move: handover failed", "held by hysteresis"),
    *("outage: handed over", "outage: handover failed", "dropped in an outage", "left to finish"),
}


class Witness(Agent):
    """Takes any action, busy channels and refusals included, and keeps what it was shown."""

    needs = ("sensing", "would_drop")

    def start(self, station):
        self.seen = []

    def choose(self, call, rng):
        blocks = call.busy, call.interference_db, call.would_drop
        self.seen.append(np.hstack([call.handover, call.snr_db, *blocks]))
        return int(rng.integers(call.n_channels + 1))


def logged_events(result):
    frame = result.events[list(Event._fields)].astype(object)
    frame[["station", "channel"]] = frame[["station", "channel"]].replace({pd.NA: None})
    return [Event(*row) for row in frame.itertuples(index=False)]


def in_standard_order(events):
    """The model leaves open the order of calls that finish together, or drop together."""
    runs = groupby(events, lambda each: (each.time_s, each.event, each.event in DECISIONS and each))
    return [each for _, run in runs for each in sorted(run, key=lambda each: each.call)]


def check_agreement(scenario, agent, seed, hours):
    """Replay the agent's decisions through the naive simulator, which is returned."""
    result = simulate(scenario, agent, hours=hours, seed=seed, log_calls=True)
    logged = logged_events(result)
    decisions = (each.channel for each in logged if each.event in DECISIONS)
    views = [[] for _ in result.agents]

    def choose(request):
        views[request.station].append(np.hstack(request[1:]))
        return next(decisions, None)

    naive = NaiveSimulator(scenario, seed, choose)
    actual, expected = in_standard_order(logged), in_standard_order(naive.run(hours))

    assert [each[:-1] for each in actual] == [each[:-1] for each in expected]
    sinr_db = [[each.sinr_db for each in events] for events in (actual, expected)]
    np.testing.assert_allclose(*sinr_db, atol=1e-3)
    check_counts(result, naive)
    if isinstance(agent, Witness):
        for witness, station_views in zip(result.agents, views, strict=True):
            np.testing.assert_allclose(witness.seen, station_views, atol=1e-3)
    return naive


def check_counts(result, naive):
    columns = {
        "accepted": {"accepted"},
        "blocked": {"low_sinr", "busy", "refused", "no_station"},
        "dropped": {"dropped"},
        "handovers": {"handed_over", "handover_failed"},
        "failed_handovers": {"handover_failed"},
    }
    for column, kinds in columns.items():
        events = [each for each in naive.events if each.event in kinds]
        assert getattr(result, column) == len(events)
        for field, tally in (("station", result.by_station), ("user", result.by_user)):
            counts = Counter(getattr(each, field) for each in events)
            actual = getattr(tally, column).tolist()
            assert actual == [counts[row] for row in range(len(actual))]
    assert result.active == len(naive.calls)
    assert result.accepted == result.finished + result.dropped + result.active


def test_generated_scenarios_agree_call_for_call():
    cases_with = Counter()
    agents = st.sampled_from([Witness, RandomChoice, WoLFQ, Sensing])

    @settings(
        max_examples=250, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(scenarios(), agents, st.integers(0, 1000))
    def check(scenario, agent, seed):
        naive = check_agreement(scenario, agent(), seed, scenario.episode_hours)
        cases_with.update({each.event for each in naive.events} | set(+naive.rules_applied))

    check()
    assert {name for name in EVERY_EVENT | EVERY_RULE if not cases_with[name]} == set()


@pytest.mark.parametrize(
    ("preset", "changes", "hours"),
    [
        ("grid9-dynamic", {"load_erlangs": 3, "n_channels": 3}, 11),
        ("hex-city", {"load_erlangs": 40, "n_channels": 3}, 0.1),
        # Enough calls to outlast the engine's blocks of arrivals and its buffer for the log.
        ("grid4", {"load_erlangs": 3, "n_channels": 2}, 60),
    ],
)
def test_long_runs_agree_call_for_call(preset, changes, hours):
    naive = check_agreement(load_scenario(preset, **changes), WoLFQ(), 0, hours)
    assert naive.rules_applied["admission: dropped"] > 0
