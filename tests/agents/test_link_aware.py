"""The link-aware agents and their training."""

import numpy as np
import pytest

from cellular_dsa_agents import LinkAware, SensingLinkAware, WoLFQ
from cellular_dsa_baselines.training.link_aware import train_link_aware
from cellular_dsa_env import AgentError, load_scenario, simulate

LAYOUT, STEPS = 77, 1_000_000
GRID = load_scenario("grid9", load_erlangs=24)


@pytest.fixture(scope="module", params=[False, True], ids=["blind", "sensing"])
def training(request):
    rounds = []
    options = {"sensing": request.param, "seed": LAYOUT, "steps": STEPS}
    return train_link_aware(GRID, on_round=rounds.append, **options), rounds, options


def same_weights(one, other):
    return all(np.array_equal(one.weights[name], other.weights[name]) for name in one.weights)


def test_it_serves_a_load_that_wolf_cannot_and_shuts_no_user_out(training):
    agent, _, options = training
    own, wolf = (
        simulate(GRID, a, hours=100, warmup_hours=50, seed=LAYOUT) for a in (agent, WoLFQ())
    )
    assert own.serviceable
    assert wolf.dropping > 0.0075
    assert own.by_user.blocking.max() < 0.5
    assert own.needs == (("sensing",) if options["sensing"] else ())


def test_a_trained_agent_is_frozen(training):
    agent = training[0]
    assert same_weights(simulate(GRID, agent, hours=5, seed=LAYOUT).agents[0], agent)


def test_a_resumed_training_ends_as_an_unbroken_one(training):
    agent, rounds, options = training
    assert (rounds[-1].steps, rounds[-1].agent) == (STEPS, agent)
    assert not same_weights(rounds[-7].agent, agent)
    assert same_weights(train_link_aware(GRID, resume=rounds[-7].agent, **options), agent)


def test_a_checkpoint_resumes_only_its_own_training(training):
    agent, _, options = training
    with pytest.raises(ValueError, match="cannot be resumed as"):
        train_link_aware(GRID, resume=agent, **options | {"sensing": not options["sensing"]})
    with pytest.raises(AgentError, match="another layout"):
        train_link_aware(GRID, resume=agent, **options | {"seed": 1})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layout_seed": 1}, "another layout.*layout_seed=77"),
        ({"spacing_m": 1000}, "another layout"),
        ({"rows": 4}, "another layout"),
        ({"n_channels": 21}, "20 channels, not 21"),
    ],
)
def test_it_refuses_another_network(training, changes, message):
    with pytest.raises(AgentError, match=message):
        simulate(GRID.with_changes(**changes), training[0], hours=1, seed=LAYOUT)


def test_it_takes_any_traffic_on_its_own_layout(training):
    scenario = GRID.with_changes(layout_seed=LAYOUT, load_erlangs=5)
    assert simulate(scenario, training[0], hours=5, seed=3).accepted > 1000


@pytest.mark.parametrize(
    ("changes", "steps", "message"),
    [({}, 0, "at least 1"), ({"load_erlangs": 0}, 10, "a load above 0")],
)
def test_training_refuses_bad_input(changes, steps, message):
    with pytest.raises(ValueError, match=message):
        train_link_aware(GRID.with_changes(**changes), steps=steps)


def test_training_copes_with_one_channel_and_with_every_station_off():
    phases = [{"hours": 0.2}, {"hours": 0.2, "on": []}]
    scenario = load_scenario("grid4", n_channels=1, phases=phases)
    agent = train_link_aware(scenario, sensing=True, steps=4000)
    assert all(np.isfinite(values).all() for values in agent.weights.values())


def by_hand(kind, scores, interference_scores=((0, 0), (0, 0))):
    """An agent for any layout of two stations, with classes that meet at 20 dB."""
    weights = {
        "class_edges_db": np.array([20], np.float32),
        "scores": np.array([scores, scores], np.float32),
        "interference_scores": np.array(interference_scores, np.float32),
    }
    agent = kind(weights, "")
    agent.check_fit = lambda scenario, seed: None
    return agent


def test_the_class_of_the_caller_picks_the_row_of_scores(replay):
    agent = by_hand(LinkAware, [[-1, -3, -2], [1, 3, 2]])
    calls = [(0, 0, 0.5), (1, 1, 99), (2, 1, 99)]
    assert replay(agent, [[19.9, 0], [20.1, 0]], calls, 3).calls["channel"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(("penalty", "channel"), [(-0.5, 0), (-1.5, 1)])
def test_sensing_adds_the_score_of_the_interference(replay, penalty, channel):
    agent = by_hand(SensingLinkAware, [[0, 0], [2, 1]], [[0, 0], [0, penalty]])
    log = replay(agent, [[30, 10], [0, 30]], [(0, 0, 9), (1, 1, 9)], 2).calls
    assert log["channel"].tolist() == [0, channel]


def test_sensing_may_refuse_a_new_call_but_never_a_handover(replay):
    agent = by_hand(SensingLinkAware, [[-1], [1]])
    outage = {"start_hours": 1, "stations": [0], "calls": "hand-over"}
    result = replay(agent, [[30, 10]], [(3000, 0, 1000), (5000, 0, 9)], outages=[outage])
    assert result.calls["outcome"].tolist() == ["accepted", "refused"]
    assert (result.handovers, result.dropped) == (1, 0)
