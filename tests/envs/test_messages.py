"""Stations that pass their memory to their neighbours."""

import numpy as np
import pytest
import torch

import cellular_dsa_env as dsa
from envs.views import CROWDED, counts

TWO_SHORT = CROWDED.with_changes(n_neighbours=10)  # each station has only eight


def avoid_neighbours(masks, heard):
    """Take the free channel that the fewest neighbours took last, and tell them."""
    actions = np.where(masks[:, :-1], heard.sum(axis=1), 99).argmin(axis=1)
    return actions, np.eye(CROWDED.n_channels)[actions]


def talker(batch):
    actions, batch.memory = avoid_neighbours(batch.masks, batch.neighbour_memory)
    return actions


TALKER = dsa.Policy(talker, "neighbours", memory=CROWDED.n_channels)


def test_a_station_hears_what_each_neighbour_last_left():
    left, n_heard = np.zeros(CROWDED.n_stations + 1), []

    def act(batch):
        neighbours = batch.observations[0, batch.layout["neighbours"]].astype(int)
        if batch.memory[0, 0] == left[batch.stations[0]]:  # and not a later check of a copy
            assert neighbours[-2:].tolist() == [-1, -1]
            assert batch.neighbour_memory[0, :, 0].tolist() == left[neighbours].tolist()
            n_heard.append(np.count_nonzero(batch.neighbour_memory))
        batch.memory += 1
        left[batch.stations[0]] = batch.memory[0, 0]
        return batch.masks.argmax(axis=1)

    envs = dsa.VectorEnv(TWO_SHORT, observe="neighbours")
    envs.reset(seed=0)
    policy = dsa.Policy(act, "neighbours", memory=1)
    for _ in range(100):
        envs.step(envs.act(policy))
    assert (len(n_heard), n_heard[0], n_heard[-1]) == (100, 0, 8)


def test_messages_need_only_the_neighbours_and_do_not_depend_on_other_runs():
    together = dsa.simulate_many([(TWO_SHORT, seed) for seed in range(3)], TALKER)
    for seed, result in enumerate(together):
        assert result.needs == ("neighbours",)
        assert counts(result) == counts(dsa.simulate(TWO_SHORT, TALKER, seed=seed))


def test_a_training_loop_passes_the_messages_that_simulate_does():
    envs = dsa.VectorEnv(TWO_SHORT, 2, observe="neighbours")
    observations, infos = envs.reset(seed=0)
    memory = np.zeros((2, CROWDED.n_stations, CROWDED.n_channels))
    while envs.last_results[1] is None:
        heard = envs.neighbour_memory(memory, observations)
        actions, memory[range(2), envs.caller] = avoid_neighbours(infos["action_mask"], heard)
        observations, _, _, _, infos = envs.step(actions)
    assert counts(envs.last_results[1]) == counts(dsa.simulate(TWO_SHORT, TALKER, seed=1))


@pytest.mark.parametrize(("step_seconds", "n_rows"), [(None, 2), (60, 18)])
def test_gradients_flow_back_to_each_neighbour(step_seconds, n_rows):
    envs = dsa.VectorEnv(TWO_SHORT, 2, observe="neighbours", step_seconds=step_seconds)
    memory = torch.zeros(2, CROWDED.n_stations, 3, requires_grad=True)
    envs.neighbour_memory(memory, envs.reset(seed=0)[0]).sum().backward()
    assert memory.grad.sum() == n_rows * 8 * 3


@pytest.mark.parametrize(
    "arguments",
    [
        {"memory": 1},
        {"observe": "neighbours"},
        {"observe": "neighbours", "memory": 1, "memory_per": "run"},
    ],
)
def test_messages_need_neighbours_and_a_memory_for_each_station(arguments):
    with pytest.raises(dsa.AgentError, match="observes 'neighbours' and has a memory"):
        dsa.simulate(CROWDED, dsa.Policy(talker, **arguments))
