"""IPPO and MAPPO on their own, as a researcher who has copied the file would use them."""

import pytest
import torch

import cellular_dsa_env as dsa
from cellular_dsa_baselines.training.curriculum import Curriculum
from cellular_dsa_baselines.training.features import OBSERVABLE
from cellular_dsa_baselines.training.multi_agent_ppo import Hyperparameters, MultiAgentPPO, Rollout
from cellular_dsa_baselines.training.settings import with_defaults


def learner_of(centralised, **hyperparameters):
    torch.manual_seed(0)
    envs = dsa.VectorEnv("grid4", 32, observe="station_id", autoreset_mode="SameStep", hours=0.2)
    actor = torch.nn.Linear(envs.layout.size, envs.layout.n_actions)
    return MultiAgentPPO(envs, actor, centralised, Hyperparameters(**hyperparameters))


def test_any_actor_learns_from_the_envs_own_rewards_and_takes_no_busy_channel():
    learner = learner_of(centralised=False, learning_rate=0.02, gamma=0.5)
    learner.actor.bias.data[-1] = 4.0  # it refuses most calls
    updates = learner.learn(30_000, seed=0)
    next(updates)
    before = learner.collect()
    assert list(updates)[-1] == learner.steps >= 30_000
    after = learner.collect()
    assert (before.actions == learner.envs.layout.refuse).float().mean() > 0.4
    assert (after.actions == learner.envs.layout.refuse).float().mean() < 0.05
    assert after.masks.gather(2, after.actions[..., None]).all()


@pytest.mark.parametrize("centralised", [False, True])
def test_only_mappos_values_depend_on_other_stations(centralised, monkeypatch):
    def values(state_factor):
        learner = learner_of(centralised)
        list(learner.learn(3000, seed=0))
        state = learner.envs.busy_channels
        monkeypatch.setattr(learner.envs, "busy_channels", lambda: state_factor * state())
        rollout = learner.collect()
        return rollout.returns - rollout.advantages

    assert torch.allclose(values(1), values(0)) != centralised


def test_mappos_critic_sees_the_state_of_the_very_step():
    learner = learner_of(centralised=True)
    next(learner.learn(1, seed=0))
    rollout, layout = learner.collect(), learner.envs.layout
    is_caller = rollout.critic_inputs[..., layout.n_channels + 2 :][..., :4]
    fullness = rollout.critic_inputs[..., -4:]
    own_fullness = rollout.observations[..., layout["busy"]].mean(dim=-1)
    assert torch.allclose((is_caller * fullness).sum(dim=-1), own_fullness)


@pytest.mark.parametrize("mode", ["NextStep", "Disabled"])
def test_envs_whose_steps_are_not_all_decisions_are_refused(mode):
    envs = dsa.VectorEnv("grid4", 2, autoreset_mode=mode)
    with pytest.raises(ValueError, match='autoreset_mode="SameStep"'):
        MultiAgentPPO(envs, torch.nn.Identity(), centralised=False)


def test_actions_follow_the_policy_and_carry_its_log_probabilities():
    learner = learner_of(centralised=False, learning_rate=0, n_steps=200)
    learner.actor.bias.data.normal_(std=2)
    next(learner.learn(1, seed=0))
    rollout = Rollout(*(column.flatten(0, 1) for column in learner.collect()))
    log_policy = learner.log_policy(rollout.observations, rollout.masks).detach()
    taken = log_policy.gather(1, rollout.actions[:, None]).squeeze(1)
    assert torch.allclose(rollout.log_probabilities, taken, atol=1e-5)
    shares = rollout.actions.bincount(minlength=log_policy.shape[1]) / len(taken)
    assert torch.allclose(shares, log_policy.exp().mean(dim=0), atol=0.02)


@pytest.mark.parametrize(
    ("observe", "station_id", "is_blind"),
    [
        ([], True, False),
        ([], False, False),
        (["sensing"], True, True),
        (OBSERVABLE[:-1], True, False),
    ],
)
def test_a_frozen_network_scores_as_the_one_in_torch(observe, station_id, is_blind):
    scenario = dsa.load_scenario("grid9", load_erlangs=40)
    settings = with_defaults(scenario, "ippo", observe, seed=0, station_id=station_id)
    curriculum = Curriculum(scenario, settings)
    network = curriculum.new_network()
    network.set_stage(is_blind)
    for parameter in network.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    envs = dsa.VectorEnv(scenario, 16, observe=curriculum.layout.blocks)
    envs.reset(seed=0)
    for step in range(60):
        rows = torch.from_numpy(envs.step([step % 20] * 16)[0])
    assert torch.allclose(network.frozen()(rows), network(rows), atol=1e-4)


def test_advantages_worked_by_hand():
    learner = learner_of(centralised=False, gamma=0.5, gae_lambda=0.5)
    rewards, values = torch.tensor([1.0, 2, 3]), torch.tensor([4.0, 2, 8, 6])
    advantages = learner.advantages(rewards, values, torch.tensor([False, True, False]))
    assert advantages.tolist() == [(1 + 1 - 4) + 0.25 * 1, 2 + 1 - 2, 3 + 3 - 8]
