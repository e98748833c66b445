"""The libraries' own checks, on every id. Any warning of theirs is an error."""

import functools
import types

import gymnasium
import pettingzoo
import pettingzoo.test as zoo
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from pettingzoo.utils import parallel_to_aec
from stable_baselines3.common.env_checker import check_env as sb3_check

import cellular_dsa_env as dsa
from cellular_dsa_agents import WoLFQ
from envs.views import EVERY_BLOCK

IDS = list(dsa.ENV_IDS.values())
OPTIONS = {"observe": EVERY_BLOCK, "controlled": [0, 3], "others": WoLFQ(), "drop_penalty": 2}
cases = pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        *(pytest.param(env_id, {}, id=env_id) for env_id in IDS),
        pytest.param(dsa.ENV_IDS["grid4"], OPTIONS, id="options"),
    ],
)


def maker(kind, env_id, arguments):
    make = {"parallel": dsa.parallel_env, "aec": dsa.env}[kind]
    return functools.partial(make, **gymnasium.spec(env_id).kwargs | {"max_cycles": 30} | arguments)


def test_every_preset_has_a_versioned_id_in_each_registry():
    assert [f"cellular_dsa/{preset}-v0" for preset in dsa.PRESETS] == IDS
    for preset, env_id in dsa.ENV_IDS.items():
        envs = {
            dsa.SingleAgentEnv: gymnasium.make(env_id),
            dsa.VectorEnv: gymnasium.make_vec(env_id, num_envs=2),
        }
        if hasattr(pettingzoo, "make"):
            envs[dsa.ParallelEnv] = pettingzoo.make("parallel", env_id)
            envs[dsa.AECEnv] = pettingzoo.make("aec", env_id)
        for kind, env in envs.items():
            assert type(env) is kind
            assert env.scenario == dsa.load_scenario(preset)


@cases
def test_gymnasium(env_id, arguments):
    gymnasium_check(gymnasium.make(env_id, **arguments))


@cases
def test_sb3(env_id, arguments):
    sb3_check(gymnasium.make(env_id, render_mode="rgb_array", **arguments), skip_render_check=False)


def test_dict_observations_pass_the_checkers():
    env_id = dsa.ENV_IDS["grid9"]
    gymnasium_check(gymnasium.make(env_id, dict_observations=True))
    sb3_check(gymnasium.make(env_id, dict_observations=True))
    zoo.parallel_api_test(dsa.parallel_env("grid9", dict_observations=True), 30)
    zoo.seed_test(lambda: dsa.env("grid9", dict_observations=True), 3)


@cases
def test_pettingzoo_parallel(env_id, arguments):
    make = maker("parallel", env_id, arguments)
    zoo.parallel_api_test(make(), 30)
    zoo.parallel_seed_test(make)


@cases
def test_pettingzoo_aec(env_id, arguments):
    make = maker("aec", env_id, arguments)
    zoo.api_test(make(max_cycles=None), num_cycles=5)
    # To the end, at an hour when all are on: it warns of zeros from a station that never was.
    load_key = make().unwrapped.scenario.load_key
    zoo.api_test(make(max_cycles=None, hours=11, **{load_key: 0.03}))
    zoo.seed_test(make)


@cases
def test_pettingzoo_state(env_id, arguments):
    zoo.state_test(maker("aec", env_id, arguments)(), maker("parallel", env_id, arguments)())


@cases
def test_pettingzoo_render(env_id, arguments):
    zoo.render_test(maker("aec", env_id, arguments))


@cases
def test_pettingzoo_max_cycles(env_id, arguments):
    """It counts round-robin turns, which only the converted parallel env takes."""
    make = maker("parallel", env_id, arguments)
    module = types.SimpleNamespace(parallel_env=make, env=lambda **kw: parallel_to_aec(make(**kw)))
    zoo.max_cycles_test(module)
