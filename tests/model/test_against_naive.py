"""The engine and the naive simulator, given the same decisions, must do the same to every call."""

from collections import Counter
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from by_hand import from_snr
from cellular_dsa_agents import RandomChoice, Sensing, WoLFQ
from cellular_dsa_env import BLOCKS, Agent, load_scenario, simulate
from naive import Event, NaiveSimulator, Request
from strategies import radio_scenarios, scenarios

# Shrinking a failure of these would take many minutes.
SEEDED = settings(
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
HANDOVERS = {"handed_over", "reassigned", "handover_failed"}
DECISIONS = {"accepted", "low_sinr", "busy", "refused"} | HANDOVERS
EVERY_EVENT = DECISIONS - {"reassigned"} | {"no_station", "dropped", "finished"}
EVERY_RULE = {
    *("admission: dropped", "move: dropped", "dropped together"),
    *("move: handed over", "move: handover failed", "held by hysteresis"),
    *("outage: handed over", "outage: handover failed", "dropped in an outage", "left to finish"),
}
EVERY_RADIO_RULE = {
    *("vacating: handed over", "vacating: handover failed", "incumbent: dropped", "harm"),
    *("resumed", "gave up", "flag", "no flag"),
    *("reassigned", "reassignment failed"),
    *("left out of a report", "stale message", "uplink clearance", "downlink clearance"),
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


class FullWitness(Agent):
    """The same, with every block and every level of power."""

    needs = tuple(sorted(set(BLOCKS) - {"station_id", "topology"}))
    sets_power = True

    def start(self, station):
        self.seen, self.actions, self.completions = [], [], []

    def choose(self, call, rng):
        self.seen.append(np.hstack([np.ravel(getattr(call, name)) for name in Request._fields[1:]]))
        self.actions.append(int(rng.integers(call.refuse + 1)))
        return self.actions[-1]

    def on_complete(self, channel, bits, seconds):
        self.completions.append((channel, bits, seconds))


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

    in_full = isinstance(agent, FullWitness)

    def choose(request):
        views[request.station].append(np.hstack(request[1:]))
        channel = next(decisions, None)
        if in_full and channel is not None:
            return result.agents[request.station].actions[len(views[request.station]) - 1]
        return channel

    naive = NaiveSimulator(scenario, seed, choose, in_full)
    actual, expected = in_standard_order(logged), in_standard_order(naive.run(hours))

    assert [each[1:-1] for each in actual] == [each[1:-1] for each in expected]
    # Only rates and incumbents' times involve any rounding.
    exact = not (scenario.has_files or scenario.sharing.incumbents)
    times_s = [[each.time_s for each in events] for events in (actual, expected)]
    np.testing.assert_allclose(*times_s, rtol=0, atol=0 if exact else 1e-3)
    sinr_db = [[each.sinr_db for each in events] for events in (actual, expected)]
    np.testing.assert_allclose(*sinr_db, atol=1e-3)
    check_counts(result, naive)
    check_measures(result, naive)
    if isinstance(agent, Witness | FullWitness):
        for witness, station_views in zip(result.agents, views, strict=True):
            # A headroom far under the noise is the difference of two powers in float32.
            np.testing.assert_allclose(witness.seen, station_views, atol=2e-3, rtol=3e-4)
    if in_full:
        flags = [view[-scenario.n_channels :] for each in views for view in each]
        naive.rules_applied.update({"flag": np.any(flags), "no flag": not np.all(flags)})
    if in_full and scenario.has_files:
        heard_s = sorted(seconds for each in result.agents for *_, seconds in each.completions)
        taken_s = sorted(seconds for _, complete, seconds in naive.files_ended if complete)
        np.testing.assert_allclose(heard_s, taken_s, atol=1e-3)
    return naive


def check_measures(result, naive):
    tried_db = [each.sinr_db for each in naive.events if not np.isnan(each.sinr_db)]
    for spread, levels in (result.sinr_db, tried_db), (result.power_dbm, naive.powers_dbm):
        binned = np.repeat(spread.levels, spread.counts)
        np.testing.assert_allclose(binned, np.sort(levels).clip(-100, 100), atol=0.251)
    if "power_dbm" in result.events:
        np.testing.assert_allclose(result.events["power_dbm"].dropna(), naive.powers_dbm, atol=1e-3)
    harm = [each.harmed_s / each.on_s if each.on_s else np.nan for each in naive.incumbents]
    np.testing.assert_allclose(result.harm_by_incumbent, harm, atol=1e-5)
    naive.rules_applied["harm"] += 0 < result.harm < 1
    if result.scenario.has_files:
        sums = np.zeros((result.scenario.n_users, 3))
        for user, complete, seconds in naive.files_ended:
            sums[user] += complete, not complete, seconds
        users = result.by_user
        actual = np.column_stack([users.completed, users.gave_up, users.transfer_s])
        np.testing.assert_allclose(actual, sums, atol=1e-2)
        assert len(result.calls) == result.offered
        assert (result.calls["ending"] == "finished").sum() == result.finished


def check_counts(result, naive):
    columns = {
        "accepted": {"accepted"},
        "blocked": {"low_sinr", "busy", "refused", "no_station"},
        "dropped": {"dropped"},
        "handovers": HANDOVERS,
        "failed_handovers": {"handover_failed"},
    }
    for column, kinds in columns.items():
        events = [each for each in naive.events if each.event in kinds]
        assert getattr(result, column) == len(events)
        for field, tally in (("station", result.by_station), ("user", result.by_user)):
            counts = Counter(getattr(each, field) for each in events)
            actual = getattr(tally, column).tolist()
            assert actual == [counts[row] for row in range(len(actual))]
    assert result.blocked_by_cause["out_of_reach"] == naive.blocked_out_of_reach
    assert result.active == len(naive.calls)
    assert result.accepted == result.finished + result.dropped + result.active


def test_generated_scenarios_agree_call_for_call():
    cases_with = Counter()
    agents = st.sampled_from([Witness, RandomChoice, WoLFQ, Sensing])

    @settings(SEEDED, max_examples=250)
    @given(scenarios(), agents, st.integers(0, 1000))
    def check(scenario, agent, seed):
        naive = check_agreement(scenario, agent(), seed, scenario.episode_hours)
        cases_with.update({each.event for each in naive.events} | set(+naive.rules_applied))

    check()
    assert {name for name in EVERY_EVENT | EVERY_RULE if not cases_with[name]} == set()


def test_every_mix_of_radio_incumbents_and_files_agrees_call_for_call():
    cases_with = Counter()
    agents = st.sampled_from([FullWitness, FullWitness, WoLFQ, Sensing])

    @settings(SEEDED, max_examples=200)
    @given(radio_scenarios(), agents, st.integers(0, 1000))
    def check(scenario, agent, seed):
        naive = check_agreement(scenario, agent(), seed, scenario.episode_hours)
        cases_with.update(set(+naive.rules_applied))

    check()
    assert {name for name in EVERY_RULE | EVERY_RADIO_RULE if not cases_with[name]} == set()


@pytest.mark.parametrize(
    ("preset", "changes", "hours"),
    [
        ("grid9-dynamic", {"load_erlangs": 3, "n_channels": 3}, 11),
        ("hex-city", {"load_erlangs": 40, "n_channels": 3}, 0.1),
        ("shared-band", {"load_erlangs": 20, "rows": 2, "columns": 2}, 0.25),
        ("arena", {"offered_mbps": 60, "n_channels": 1}, 0.0015),
        # Crowded enough for the engine to keep sums of interference
        ("grid49", {"rows": 15, "columns": 15, "n_channels": 1, "load_erlangs": 210}, 0.01),
        # Enough calls to outlast the engine's blocks of arrivals and its buffer for the log.
        ("grid4", {"load_erlangs": 3, "n_channels": 2}, 60),
    ],
)
def test_long_runs_agree_call_for_call(preset, changes, hours):
    naive = check_agreement(load_scenario(preset, **changes), WoLFQ(), 0, hours)
    assert naive.rules_applied["admission: dropped"] + naive.rules_applied["harm"] > 0


@pytest.mark.parametrize("preset", ["urban", "urban-downlink"])
def test_the_urban_presets_agree_call_for_call(preset):
    crowded = {"tiers": 1, "n_users": 200, "n_channels": 6, "load_erlangs": 150}
    scenario = load_scenario(preset, admission_sinr_db=2, **crowded)
    reckless = Sensing(margin_db=-9)
    assert check_agreement(scenario, reckless, 0, 0.2).rules_applied["displaced in turn"]
    assert check_agreement(scenario, FullWitness(), 0, 0.02).rules_applied["stale message"]


def test_a_call_that_is_displaced_twice_at_one_instant_agrees():
    class Scripted(FullWitness):
        """The first two calls share channel 0 only because the second lowers its power."""

        def choose(self, call, rng):
            super().choose(call, rng)
            self.actions[-1] = 1 if call.handover else 2 * (39 < call.snr_db < 41)
            return self.actions[-1]

    links_db = [[20, -50, -50], [30, 40, -50], [50, 50, 60]]
    calls = [(0, 0, 9), (1, 1, 9), (2, 2, 9)]
    scenario = from_snr(links_db, calls, n_channels=2, reassign=True, power_levels_db=[0, -20])
    events = check_agreement(scenario, Scripted(), 0, 1).events
    assert [(each.call, each.event, each.channel) for each in events[3:6]] == [
        (0, "reassigned", 1),
        (1, "reassigned", 1),
        (0, "dropped", 1),
    ]
