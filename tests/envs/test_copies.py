"""A copy or a pickle made in mid-episode continues identically."""

import copy
import pickle

import cloudpickle
import pytest
from numpy.testing import assert_equal

from cellular_dsa_agents import WoLFQ
from envs.views import EVERY_BLOCK, SCENARIOS, VIEWS, counts, episode, fussy_reward, go_on

COPIERS = {
    "deepcopy": copy.deepcopy,
    "pickle": lambda env: pickle.loads(pickle.dumps(env)),
    "cloudpickle": lambda env: pickle.loads(cloudpickle.dumps(env)),
}
PARTIAL = {"controlled": [0, 4, 5], "others": WoLFQ(), "observe": EVERY_BLOCK}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("clone", COPIERS.values(), ids=COPIERS)
@pytest.mark.parametrize("arguments", [{}, PARTIAL | {"reward_fn": fussy_reward}])
def test_a_copy_continues_identically_and_apart(view, clone, arguments):
    original = view(SCENARIOS["outages"], speed_kmh=50, **arguments)
    episode(original, 0, steps=12)
    twin = clone(original)
    assert go_on(original) == go_on(twin)
    assert counts(original.result()) == counts(twin.result())
    assert episode(original, None, steps=5) == episode(twin, None, steps=5)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("mode", ["rgb_array", "ansi", "human"])
def test_a_copy_made_after_a_render_continues_and_renders_identically(view, mode):
    original, unseen = view(SCENARIOS["moving"], render_mode=mode), view(SCENARIOS["moving"])
    assert episode(original, 0, steps=50) == episode(unseen, 0, steps=50)

    def render(view):
        return getattr(view.env, "get_images", view.env.render)()

    render(original)
    twin = COPIERS["pickle"](original)
    assert go_on(original, 20) == go_on(twin, 20) == go_on(unseen, 20)
    assert_equal(render(original), render(twin))


@pytest.mark.parametrize("view", VIEWS)
def test_copies_of_an_env_that_was_never_reset_meet_different_traffic(view):
    original = view(SCENARIOS["static"])
    first, second = (COPIERS["cloudpickle"](original) for _ in range(2))
    assert episode(first, None, steps=3) != episode(second, None, steps=3)
