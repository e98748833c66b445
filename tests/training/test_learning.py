"""Training learns, and the compiled agent is the policy that was trained."""

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import cellular_dsa_env as dsa
from cellular_dsa_agents import RandomChoice
from cellular_dsa_baselines.training import load_model, read_card, train
from cellular_dsa_baselines.training.rewards import Rewards

GRID9 = dsa.load_scenario("grid9", load_erlangs=25)
CITY = dsa.load_scenario(
    "hex-city",
    rows=2,
    columns=3,
    n_users=150,
    n_channels=6,
    load_erlangs=12,
    power_levels_db=[0, -6],
)
FEW_ENVS = {"num_envs": 16}


@pytest.fixture(scope="module", params=["maskable-ppo", "mappo"])
def trained(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("model")
    return folder, train(GRID9, folder, algo=request.param, steps=300_000, seed=0)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_short_training_clearly_beats_random(trained, seed):
    ours, chance = (dsa.simulate(GRID9, each, seed=seed) for each in (trained[1], RandomChoice()))
    assert ours.blocking < 0.6 * chance.blocking
    assert ours.dropping < 0.6 * chance.dropping


def test_the_curve_shows_the_load_and_the_penalty_adapting(trained):
    folder, _ = trained
    card = read_card(folder)
    first, last = card.curve[0], card.curve[-1]
    assert first.load == 25 != last.load
    assert first.drop_penalty != last.drop_penalty
    assert 0.025 < last.blocking < 0.1
    assert 0.0025 < last.dropping < 0.01
    assert card.finished
    assert 300_000 <= card.steps < 310_000
    lines = (folder / "curve.csv").read_text().splitlines()
    assert lines[0] == "steps,cpu_seconds,load_erlangs,blocking,dropping,drop_penalty"
    assert [int(line.split(",")[0]) for line in lines[1:]] == [each.steps for each in card.curve]
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_tensorboard_reads_the_curve(trained):
    folder, _ = trained
    events, curve = EventAccumulator(str(folder)).Reload(), read_card(folder).curve
    for name in ("blocking", "dropping"):
        assert [each.step for each in events.Scalars(name)] == [each.steps for each in curve]
        values = [getattr(each, name) for each in curve]
        assert [each.value for each in events.Scalars(name)] == pytest.approx(values)


def test_a_model_plays_alike_through_simulate_and_an_env(trained):
    env = dsa.parallel_env(GRID9, hours=1, observe="station_id")
    played, simulated = (
        dsa.play(env, trained[1], seed=3),
        dsa.simulate(GRID9, trained[1], hours=1, seed=3),
    )
    assert np.array_equal(played.by_station.counts, simulated.by_station.counts)
    assert simulated.needs == ("station_id",)


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        (MaskablePPO, {"algo": "maskable-ppo"}),
        (MaskablePPO, {"algo": "maskable-ppo", "network": "per-station", "neighbours": True}),
        (MaskablePPO, {"algo": "maskable-ppo", "network": "mlp", "sensing": True}),
        (PPO, {"algo": "ppo", "sensing": True, "station_id": False}),
        (DQN, {"algo": "dqn"}),
        (DQN, {"algo": "dqn", "network": "mlp", "station_id": False}),
    ],
)
def test_the_compiled_agent_chooses_as_sb3s_policy_does(tmp_path, algorithm, settings):
    # A high rate, so that every weight has moved and the choices vary
    rate = 0.002 if settings.get("network") == "mlp" else 0.02
    sb3 = FEW_ENVS | {"learning_rate": rate, "batch_size": 256}
    agent = train(CITY, tmp_path, steps=8192, sb3=sb3, **settings)
    model = algorithm.load(tmp_path / "sb3.zip")
    env = dsa.SingleAgentEnv(
        CITY, observe={*agent.needs, "sensing"}, max_cycles=400, log_calls=True
    )
    observation, _ = env.reset(seed=5)
    actions, ended = set(), False
    while not ended:
        masks = {"action_masks": env.action_masks()} if algorithm is MaskablePPO else {}
        action, _ = model.predict(observation, deterministic=True, **masks)
        actions.add(int(action))
        observation, _, _, ended, _ = env.step(action)
    compiled = dsa.simulate(CITY, agent, max_cycles=400, seed=5, log_calls=True)
    assert compiled.events.equals(env.result().events)
    assert len(actions) > 1
    assert compiled.handovers > 0


@pytest.mark.parametrize("algo", ["maskable-ppo", "ippo"])
def test_sensing_is_learned_last_and_leaves_the_reuse_plan_alone(tmp_path, algo):
    rounds = []

    def keep(card):
        rounds.append(load_model(tmp_path).weights)

    agent = train(GRID9, tmp_path, algo=algo, steps=180_000, sensing=True, progress=keep)
    blind, first, last = rounds[-3:]
    assert not blind["feature_weight"].any()
    assert not np.array_equal(blind["table"], first["table"])
    assert np.array_equal(first["table"], last["table"])
    assert not np.array_equal(first["output_weight"], agent.weights["output_weight"])


def test_a_seed_fixes_the_weights(tmp_path):
    first, again, other = (
        train(GRID9, tmp_path / name, steps=1, seed=seed, sb3=FEW_ENVS | {"n_steps": 128})
        for name, seed in (("first", 0), ("again", 0), ("other", 1))
    )
    assert np.array_equal(first.weights["table"], again.weights["table"])
    assert not np.array_equal(first.weights["table"], other.weights["table"])


def test_training_meets_every_phase_and_no_evaluation_seed(tmp_path, monkeypatch):
    envs, reset = [], dsa.VectorEnv.reset
    monkeypatch.setattr(dsa.VectorEnv, "reset", lambda s, **k: envs.append(s) or reset(s, **k))
    train("grid9-dynamic", tmp_path, algo="ippo", steps=16_384, ppo={"num_envs": 8})
    finished = envs[0].last_results
    assert all(result.hours == result.scenario.episode_hours for result in finished)
    seeds = [result.seed for result in (*finished, *envs[0].results())]
    assert len(set(seeds)) == 16
    assert min(seeds) >= 2**32


def play_at_random(scenario, n_steps, refuse_handovers=False):
    """Each step's observations and costs, with a drop penalty of 10, and then the results."""
    layout = dsa.ObservationLayout(scenario, "sensing")
    rewards, rng = Rewards(scenario, layout, 4, [0.5, 1.0]), np.random.default_rng(0)
    rewards.drop_penalty = 10
    envs = dsa.VectorEnv(scenario, 4, observe="sensing", reward_fn=rewards, max_cycles=10**6)
    rows, steps = envs.reset(seed=0)[0], []
    for _ in range(n_steps):
        is_handover = rows[:, layout["handover"].start] == 1
        actions = rng.integers(scenario.n_channels, size=4)
        actions[is_handover & refuse_handovers] = layout.refuse
        rewards.expect(rows, actions)
        rows, reward, *_ = envs.step(actions)
        steps.append((is_handover, -12 * reward))
    return *map(np.array, zip(*steps, strict=True)), envs.results()


@pytest.mark.parametrize(("reassign", "share"), [(False, 1), (True, 1 / 3)])
def test_crowding_costs_less_where_calls_can_move(reassign, share):
    scenario = dsa.load_scenario("grid4", reassign=reassign)
    layout = dsa.ObservationLayout(scenario, "sensing")
    rewards = Rewards(scenario, layout, 1, [0.5, 1.0])
    rewards.senses = True
    envs = dsa.VectorEnv(scenario, 1, observe="sensing", reward_fn=rewards)
    rewards.expect(envs.reset(seed=0)[0], [0])
    [reward_of_a_silent_channel] = envs.step([0])[1]
    assert -2 * reward_of_a_silent_channel == pytest.approx(0.6 * share)
    assert rewards.least_penalty == pytest.approx(2 * share)


def test_a_failed_handover_is_charged_once():
    scenario = dsa.load_scenario("grid4", speed_kmh=2000, load_erlangs=5)
    is_handover, costs, _ = play_at_random(scenario, 300, refuse_handovers=True)
    assert set(costs[is_handover].round()) == {12}


def test_a_drop_is_charged_to_its_culprit_and_to_admissions_like_its_victims():
    _, costs, results = play_at_random(GRID9.with_changes(n_channels=6), 10_000)
    blocked, dropped = (sum(getattr(r, name) for r in results) for name in ("blocked", "dropped"))
    # A little under twice, since each kind of admission starts with a clean record
    assert 1.6 < (costs.sum() - 2 * blocked) / (10 * dropped) <= 2
