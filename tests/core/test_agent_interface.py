"""What someone who writes an agent can rely on."""

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import QCAC, RandomChoice, Sensing, WoLFQ


def counts(result):
    return result.by_station.counts.tolist()


class Curious(dsa.Agent):
    """Its choice depends on everything that an agent can be shown or told."""

    needs = ("sensing", "would_drop", "topology", "drops_caused")
    rate = 0.1

    def start(self, station):
        self.values = np.zeros(station.n_channels)
        self.scores = np.zeros(station.n_channels)
        self.heard = 0.0

    def choose(self, call, rng):
        for channel in range(call.n_channels):
            seen = float(call.recent_outcomes[channel]) - float(call.recent_drops[channel])
            risk = float(call.would_drop[channel]) + float(call.interference_db[channel]) / 64
            self.scores[channel] = self.values[channel] + seen - risk / 8 + rng.random()
        return dsa.best_free_channel(self.scores, call.busy, rng)

    def learn(self, call, channel, outcome):
        self.heard += call.snr_db + call.recent_blocking + call.handover + call.pattern
        self.heard += float(call.stations_on[1]) + call.drops_caused
        if channel != call.refuse:
            self.values[channel] += self.rate * (outcome == dsa.Outcome.ACCEPTED)

    def on_drop(self, channel):
        self.values[channel] -= 1.0


class CompiledCurious(Curious, dsa.CompiledAgent):
    pass


@pytest.fixture(scope="module")
def busy():
    phases = [{"hours": 0.2}, {"hours": 0.1, "off": [1], "calls": "hand-over"}]
    return dsa.load_scenario(
        "grid9", n_channels=4, load_erlangs=14, speed_kmh=60, phases=phases, episode_hours=1
    )


def test_a_table_on_the_class_belongs_to_one_station_and_one_run():
    class Counting(dsa.Agent):
        calls = np.zeros(1)

        def choose(self, call, rng):
            self.calls[0] += 1
            return call.refuse

    result = dsa.simulate("grid4", Counting(), hours=0.1)
    assert [agent.calls[0] for agent in result.agents] == result.by_station.offered.tolist()
    assert Counting.calls[0] == 0


def test_one_rule_does_the_same_in_python_and_compiled_in_simulate_and_in_play(busy):
    results = [
        run
        for agent in (Curious(), CompiledCurious())
        for run in (
            dsa.simulate(busy, agent, seed=3),
            dsa.play(dsa.parallel_env(busy, observe=Curious.needs), agent, seed=3),
        )
    ]
    first = results[0]
    assert first.dropped > first.failed_handovers > 0
    for result in results[1:]:
        assert counts(result) == counts(first)
        assert result.needs == first.needs == ("sensing", "topology", "would_drop", "drops_caused")
        for agent, expected in zip(result.agents, first.agents, strict=True):
            assert agent.heard == pytest.approx(expected.heard)
            assert agent.values.tolist() == expected.values.tolist()


def test_python_and_compiled_agents_can_share_a_network(busy):
    def team(curious):
        return [curious, WoLFQ(), Sensing()] * 3

    mixed = dsa.simulate(busy, team(Curious()))
    assert counts(mixed) == counts(dsa.simulate(busy, team(CompiledCurious())))
    assert mixed.stations["agent"].tolist() == ["Curious", "wolf", "sensing"] * 3


def test_the_original_is_untouched_and_each_station_learns_for_itself():
    original = WoLFQ()
    result = dsa.simulate("grid9", original, hours=2)
    assert not hasattr(original, "q")
    assert len({agent.q.tobytes() for agent in result.agents}) == 9


def test_agents_go_on_from_what_they_have_learned():
    scenario = dsa.load_scenario("grid9", layout_seed=0)
    trained = dsa.simulate(scenario, QCAC(), hours=20).agents
    arrivals = trained[0].arrivals
    again = dsa.simulate(scenario, trained, hours=1, seed=1)
    assert again.agents[0].arrivals == arrivals + again.by_station.offered[0]
    assert trained[0].arrivals == arrivals
    with pytest.raises(dsa.AgentError, match="learned with 20 channels, not 8"):
        dsa.simulate(scenario.with_changes(n_channels=8), trained)


@pytest.mark.parametrize("base", [dsa.Agent, dsa.CompiledAgent])
def test_a_shared_array_is_one_for_all_stations(base):
    class Counting(base):
        shared = ("calls",)

        def __init__(self):
            self.calls = np.zeros(1)

        def choose(self, call, rng):
            self.calls[0] += 1
            return 0

    original = Counting()
    result = dsa.simulate("grid4", original, max_cycles=50)
    assert [agent.calls[0] for agent in result.agents] == [50] * 4
    assert original.calls[0] == 0


def test_learned_state_is_recorded_during_a_run():
    result = dsa.simulate("grid9", QCAC(start_after_calls=100), hours=6, record=["q", "threshold"])
    assert result.recorded_hours.tolist() == [0, 1, 2, 3, 4, 5, 6]
    assert result.recorded["q"].shape == (7, 9, 20)
    assert not result.recorded["q"][0].any()
    halfway = dsa.simulate("grid9", QCAC(start_after_calls=100), hours=3).agents
    assert result.recorded["q"][3].tolist() == [agent.q.tolist() for agent in halfway]
    assert result.recorded["threshold"][3].tolist() == [agent.threshold for agent in halfway]
    assert len(set(result.recorded["threshold"].ravel())) > 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: WoLFQ(sucess_rate=0.1), "no parameter 'sucess_rate'; did you mean 'success_rate'"),
        (lambda: WoLFQ(success_rate=-1), "success_rate should be greater than or equal to 0"),
        (lambda: Sensing(margin_db=float("nan")), "margin_db should be a finite number"),
        (lambda: Curious(rate="fast"), "rate should be a valid number"),
        (lambda: type("Odd", (dsa.Agent,), {"needs": ("sensng",)}), "did you mean 'sensing'"),
        (lambda: dsa.simulate("grid4", WoLFQ), r"not its class: WoLFQ\(\)"),
        (lambda: dsa.simulate("grid4", "wolf"), "'wolf' is not an agent"),
        (lambda: dsa.simulate("grid4", [WoLFQ()]), "4 stations, but 1 agents"),
        (lambda: dsa.simulate("grid4", dsa.Agent()), "has no method choose"),
        (lambda: dsa.play(dsa.parallel_env("grid4"), Sensing()), r"observe=\['sensing'\]"),
    ],
)
def test_a_badly_made_agent_is_told_why(make, message):
    with pytest.raises(dsa.AgentError, match=message):
        make()


def test_changing_a_parameter_keeps_the_others():
    agent = QCAC(gain=3).with_parameters(window_calls=7)
    assert agent.parameters == QCAC().parameters | {"gain": 3, "window_calls": 7}


def too_high(self, call, rng):
    return call.refuse + 1


def negative(self, call, rng):
    return -1


def fraction(self, call, rng):
    return 0.5


def nothing(self, call, rng):
    return None


def beyond_the_end(self, call, rng):
    return int(call.busy[call.n_channels])


def peeks(self, call, rng):
    return int(call.interference_db[0])


def all_nan(self, call, rng):
    return dsa.best_free_channel(self.nans, call.busy, rng)


def agent_with(choose, base):
    def start(self, station):
        self.nans = np.full(station.n_channels, np.nan)

    return type("Faulty", (base,), {"start": start, "choose": choose})()


@pytest.mark.parametrize("base", [dsa.Agent, dsa.CompiledAgent])
@pytest.mark.parametrize(
    ("choose", "error", "message"),
    [
        (too_high, dsa.InvalidActionError, "chose 37.*0 to 35, or 36 to refuse"),
        (negative, dsa.InvalidActionError, "chose -1"),
        (fraction, ValueError, "whole number"),
        (nothing, ValueError, "whole number"),
        (beyond_the_end, IndexError, "out of bounds"),
        (peeks, dsa.AgentError, r"declares needs = \('sensing',\)"),
        (all_nan, ValueError, "NaN"),
    ],
)
def test_nonsense_from_an_agent_raises(base, choose, error, message):
    with pytest.raises(error, match=message):
        dsa.simulate("grid4", agent_with(choose, base), hours=1)


def tampers(self, call, rng):
    call.busy[0] = 0
    return 0


def forgets_to_start(self, call, rng):
    return int(self.values[0])


@pytest.mark.parametrize(
    ("choose", "message"),
    [
        (tampers, "does not compile.*test_agent_interface.py, line"),
        (forgets_to_start, "self.values is not a number or numpy array"),
    ],
)
def test_a_compile_error_is_one_line_with_its_cause(choose, message):
    with pytest.raises(dsa.AgentError, match=message) as caught:
        dsa.simulate("grid4", agent_with(choose, dsa.CompiledAgent), hours=1)
    assert "\n" not in str(caught.value)


def test_a_compiled_agent_may_allocate():
    class Vectorised(dsa.CompiledAgent):
        def choose(self, call, rng):
            return dsa.best_free_channel(np.zeros(call.n_channels) * 2, call.busy, rng)

    assert counts(dsa.simulate("grid4", Vectorised())) == counts(
        dsa.simulate("grid4", RandomChoice())
    )


def test_best_free_channel_takes_a_value_for_each_level_of_power():
    rng, busy = np.random.default_rng(0), np.array([0, 1, 0], np.float32)
    values = np.array([0.0, 9, 1, 2, 9, 1])
    assert dsa.best_free_channel(values, busy, rng) == 3
    assert dsa.best_free_channel(values, busy, rng, at_least=3) == 6
    with pytest.raises(IndexError, match="for each action"):
        dsa.best_free_channel(values[:4], busy, rng)


def test_best_free_channel_agrees_with_numpy_and_breaks_ties_evenly():
    rng = np.random.default_rng(0)
    for _ in range(300):
        values, busy = rng.normal(size=9).round(), (rng.random(9) < 0.7).astype(np.float32)
        allowed = (busy == 0) & (values >= -1)
        best = np.flatnonzero(allowed & (values == values[allowed].max(initial=-9))).tolist()
        assert dsa.best_free_channel(values, busy, rng, -1) in (best or [9])
    values, busy = np.array([0.0, -0.0, 5, -1, 0]), np.array([0, 0, 1, 0, 0], np.float32)
    chosen = np.bincount([dsa.best_free_channel(values, busy, rng) for _ in range(3000)])
    assert chosen == pytest.approx([1000, 1000, 0, 0, 1000], abs=100)
