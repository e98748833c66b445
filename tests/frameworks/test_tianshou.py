"""Run by `make test-frameworks`."""

import numpy as np
import pytest

import cellular_dsa_env as dsa

pytest.importorskip("tianshou", reason="run by make test-frameworks")


@pytest.fixture(scope="module")
def trained(train):
    return train("tianshou_dqn.py", "scenario", "agent", "buffer")


def test_dqn_clearly_beats_random_play(trained, check_against_random_play):
    scenario, agent, _ = trained
    check_against_random_play(scenario, agent)


def test_dqn_never_takes_a_masked_action(trained):
    scenario, agent, buffer = trained
    steps, _ = buffer.sample(0)  # all of them, exploration included
    busy = steps.obs.obs[:, dsa.env(scenario).layout["busy"]] == 1
    assert busy.any(axis=1).mean() > 0.5
    assert (steps.obs.mask[:, :-1] == ~busy).all()
    assert steps.obs.mask[np.arange(len(steps)), steps.act].all()
    assert dsa.simulate(scenario, agent, hours=4).blocked_by_cause["busy"] == 0
