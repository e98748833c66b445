"""Nothing that a user sets on an env is silently ignored."""

import pytest

import cellular_dsa_env as dsa
from cellular_dsa_env.envs.sb3 import SB3VecEnv

every_env = pytest.mark.parametrize(
    "make", [dsa.parallel_env, dsa.env, dsa.SingleAgentEnv, dsa.VectorEnv, SB3VecEnv]
)


@every_env
def test_a_new_scenario_holds_from_the_next_reset(make):
    env = make("grid9", layout_seed=0)
    env.reset()
    env.scenario = other = dsa.load_scenario("grid9", load_erlangs=50, layout_seed=1)
    env.reset()
    result = env.results()[0] if hasattr(env, "results") else env.result()
    assert result.scenario == other
    assert (result.user_xy_m == dsa.scenario.draw_network(other, 0).user_xy_m).all()


@every_env
def test_what_cannot_take_effect_is_refused(make):
    env = make("grid9", observe="station_id")
    for other in "grid4", dsa.load_scenario("grid9", rows=4):
        with pytest.raises(ValueError, match="needs an env of its own"):
            env.scenario = other
    for name in "hours", "drop_penalty", "load_erlangs":
        with pytest.raises(AttributeError, match="fixed"):
            setattr(env, name, 3)
    assert env.scenario.name == "grid9"


def test_the_render_mode_can_be_set_later():
    env = dsa.SingleAgentEnv("grid4")
    env.reset(seed=0)
    env.render_mode = "ansi"
    assert env.render().startswith("grid4 at")


def test_sb3_trains_on_none_of_the_seeds_that_are_scored_and_repeats():
    def seeds(**arguments):
        envs = SB3VecEnv("grid4", 3, **arguments)
        envs.seed(0)
        envs.reset()
        return [result.seed for result in envs.results()]

    assert seeds() == [2**32, 2**32 + 1, 2**32 + 2]
    assert seeds(exact_seeds=True) == [0, 1, 2]


def test_sb3_gives_each_env_its_own_last_result():
    envs = SB3VecEnv("grid4", 3, max_cycles=1)
    envs.reset()
    envs.step([0, 0, 0])
    assert envs.get_attr("last_results", [1]) == [envs.last_results[1]]
    assert envs.last_results[1].offered == 1
