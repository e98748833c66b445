"""What Tianshou needs: the key `observation`, and infos that stack."""

import numpy as np
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import WoLFQ
from envs.views import CROWDED, VIEWS, counts, episode


@pytest.mark.parametrize(("given", "key"), [(True, "observations"), ("observation", "observation")])
def test_the_row_has_the_key_that_was_asked_for(given, key):
    env = dsa.env(CROWDED, dict_observations=given)
    env.reset(seed=0)
    assert set(env.last()[0]) == {key, "action_mask"}
    assert env.last()[0] in env.observation_space(env.caller)


def told_infos(kind, **arguments):
    view, told = kind(CROWDED, observe="drops_caused", **arguments), []
    turn = view.turn
    view.turn = lambda observation, info, *rest: told.append(info) or turn(observation, info, *rest)
    episode(view, seed=0)
    return told


@pytest.mark.parametrize("kind", VIEWS[:3])
def test_fixed_infos_keep_their_shapes_and_say_the_same(kind):
    plain, fixed = told_infos(kind), told_infos(kind, fixed_infos=True)
    assert len({str(sorted((k, np.shape(v)) for k, v in info.items())) for info in fixed}) == 1
    assert any(info["dropped_channels"].any() for info in fixed)
    for one, other in zip(plain, fixed, strict=True):
        channels = np.repeat(range(4), other["dropped_channels"]).tolist()
        assert channels == sorted(one.get("dropped_channels", ()))
        for key in one.keys() - {"dropped_channels"}:
            np.testing.assert_equal(one[key], other[key])


def test_agents_hear_of_drops_through_fixed_infos():
    class Wary(dsa.Agent):
        channel = 0

        def choose(self, call, rng):
            return self.channel

        def on_drop(self, channel):
            self.channel = (channel + 1) % 4

    for agent in Wary(), WoLFQ():
        played = dsa.play(dsa.parallel_env(CROWDED, fixed_infos=True), agent)
        assert counts(played) == counts(dsa.simulate(CROWDED, agent))
