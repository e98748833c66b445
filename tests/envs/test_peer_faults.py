"""Faults that other cellular and spectrum envs have shipped with."""

import subprocess
import sys
from functools import partial

import gymnasium
import pettingzoo
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_agents import AGENTS
from envs.views import CROWDED, VIEWS, episode

HEAVY = {"torch", "tensorflow", "pandas", "matplotlib", "PIL"}
TOOLKITS = {"tkinter", "pygame", "PyQt5", "PyQt6", "PySide6", "gi", "wx", "matplotlib.pyplot"}


@pytest.mark.parametrize("view", VIEWS)
def test_a_seed_decides_the_episode_whatever_came_before(view):
    view = view(CROWDED, max_cycles=10)
    first, other, again = (episode(view, seed) for seed in (0, 1, 0))
    assert first == again != other


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_the_seed_reaches_every_env_of_a_batch(mode):
    envs = gymnasium.make_vec(dsa.ENV_IDS["grid9"], 3, vectorization_mode=mode)
    envs.reset(seed=10)
    results = envs.call("result") if mode == "sync" else envs.results()
    assert [result.seed for result in results] == [10, 11, 12]


@pytest.mark.parametrize(
    "make",
    [
        gymnasium.make,
        gymnasium.make_vec,
        *(
            partial(pettingzoo.make, kind)
            for kind in ("parallel", "aec")
            if hasattr(pettingzoo, "make")
        ),
    ],
)
def test_through_a_registry_a_setting_holds_and_a_misspelt_one_is_refused(make):
    env = make(dsa.ENV_IDS["grid9"], n_channels=7, load_erlangs=3)
    assert (env.layout.n_channels, env.scenario.load_erlangs) == (7, 3)
    with pytest.raises(ValueError, match="load_erlangs"):
        make(dsa.ENV_IDS["grid9"], load_erlang=3)


@pytest.mark.parametrize("name", AGENTS)
def test_no_channel_count_crashes_an_agent(name):
    for n_channels in (1, 2, 7, 65, 257):
        scenario = CROWDED.with_changes(n_channels=n_channels)
        result = dsa.simulate(scenario, AGENTS[name](), log_calls=True)
        assert result.offered == dsa.simulate(scenario, AGENTS["random"]()).offered
        assert result.accepted == result.finished + result.dropped + result.active
        assert result.events["channel"].dropna().between(0, n_channels - 1).all()
    assert result.blocking < 0.9  # with the most channels


def test_a_scenario_file_is_data_and_is_never_evaluated(tmp_path):
    path = tmp_path / "scenario.toml"
    path.write_text('extends = "grid9"\nload_erlangs = "2 + 3"\n')
    with pytest.raises(dsa.ScenarioError, match="load_erlangs"):
        dsa.parallel_env(path)


def test_a_headless_run_imports_no_toolkit_and_close_waits_for_no_key():
    script = """
import sys, cellular_dsa_env as dsa
for mode in ("ansi", "rgb_array", "human"):
    env = dsa.parallel_env("grid4", render_mode=mode)
    env.reset(), env.step({env.caller: 0}), env.render(), env.close()
    print("imported", *sys.modules)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:  # its input stays open and silent, so a prompt would wait for ever
        lines = process.stdout.read().splitlines()
    after_text, after_frame, _ = (set(line.split()) for line in lines if "imported" in line)
    assert process.returncode == 0
    assert not after_text & (HEAVY | TOOLKITS)
    assert not after_frame & TOOLKITS
