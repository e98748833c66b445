"""Training learns, and the compiled agent is the policy that was trained."""

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

import cellular_dsa_env as dsa
from cellular_dsa_agents import RandomChoice
from cellular_dsa_baselines.deep import read_card, train
from cellular_dsa_baselines.deep.settings import with_defaults
from cellular_dsa_baselines.deep.training_env import training_env
from cellular_dsa_env.envs import setup

GRID9 = dsa.load_scenario("grid9", load_erlangs=25)
CITY = dsa.load_scenario("hex-city", rows=2, columns=3, n_users=150, n_channels=6, load_erlangs=12)
FEW_ENVS = {"num_envs": 16}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return folder, train(GRID9, folder, steps=400_000, seed=0)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_short_training_clearly_beats_random(trained, seed):
    ours, chance = (dsa.simulate(GRID9, each, seed=seed) for each in (trained[1], RandomChoice()))
    assert ours.blocking < 0.6 * chance.blocking
    assert ours.dropping < 0.6 * chance.dropping


def test_the_curve_runs_from_random_play_to_better_play(trained):
    folder, _ = trained
    card, chance = read_card(folder), dsa.simulate(GRID9, RandomChoice())
    first, last = card.curve[0], card.curve[-1]
    assert first.dropping == pytest.approx(chance.dropping, rel=0.3)
    assert last.dropping < 0.7 * first.dropping
    assert card.finished
    assert 400_000 <= card.steps < 410_000
    lines = (folder / "curve.csv").read_text().splitlines()
    assert lines[0] == "steps,cpu_seconds,load_erlangs,blocking,dropping"
    assert [int(line.split(",")[0]) for line in lines[1:]] == [each.steps for each in card.curve]
    assert (folder / "curve.png").read_bytes().startswith(b"\x89PNG")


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
        (MaskablePPO, {"algo": "maskable-ppo", "network": "mlp", "sensing": True}),
        (PPO, {"algo": "ppo", "sensing": True, "station_id": False}),
        (DQN, {"algo": "dqn"}),
        (DQN, {"algo": "dqn", "network": "mlp", "station_id": False}),
    ],
)
def test_the_compiled_agent_chooses_as_sb3s_policy_does(tmp_path, algorithm, settings):
    # A high rate, so that every weight has moved and the choices vary
    sb3 = FEW_ENVS | {"learning_rate": 0.02, "batch_size": 256}
    agent = train(CITY, tmp_path, steps=8192, sb3=sb3, **settings)
    model = algorithm.load(tmp_path / "sb3.zip")
    env = dsa.SingleAgentEnv(CITY, observe=agent.needs, max_cycles=400, log_calls=True)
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


def test_a_seed_fixes_the_weights(tmp_path):
    first, again, other = (
        train(GRID9, tmp_path / name, steps=1, seed=seed, sb3=FEW_ENVS | {"n_steps": 128})
        for name, seed in (("first", 0), ("again", 0), ("other", 1))
    )
    assert np.array_equal(first.weights["table"], again.weights["table"])
    assert not np.array_equal(first.weights["table"], other.weights["table"])


def test_training_meets_every_phase_and_no_evaluation_seed(tmp_path, monkeypatch):
    seeds, begin = [], setup.Setup.begin
    monkeypatch.setattr(setup.Setup, "begin", lambda self, s: seeds.append(s) or begin(self, s))
    train("grid9-dynamic", tmp_path, steps=16_384, sb3={"num_envs": 8})
    assert len(seeds) >= 2 * 8  # each env has finished an episode, and with it all the phases
    assert len(set(seeds)) == len(seeds)
    assert min(seeds) >= 2**32


def test_a_failed_handover_is_charged_once():
    scenario = dsa.load_scenario("grid4", speed_kmh=2000, load_erlangs=5)
    settings = with_defaults(scenario, algo="ppo", seed=0, sensing=False, sb3={"num_envs": 4})
    envs, rng = training_env(scenario, settings), np.random.default_rng(0)
    observations, rewards = envs.reset(), set()
    for _ in range(300):
        is_handover = observations[:, envs.layout["handover"]].ravel() == 1
        actions = np.where(is_handover, scenario.n_channels, rng.integers(scenario.n_channels))
        observations, reward, _, _ = envs.step(actions)
        rewards |= set(np.round(12 * reward[is_handover]))
    assert rewards == {-11}
