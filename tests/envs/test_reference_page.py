"""The tables of docs/environments.md say what the envs do."""

import inspect
import re
from pathlib import Path

import gymnasium
import pytest

import cellular_dsa_env as dsa
from cellular_dsa_env.envs.sb3 import SB3VecEnv
from cellular_dsa_env.observation import BLOCKS

PAGE = (Path(__file__).parents[2] / "docs" / "environments.md").read_text(encoding="utf-8")


def table_rows(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return "\n".join(re.findall(r"^\|.*", section, re.MULTILINE))


def test_each_id_has_its_row():
    for env_id in dsa.ENV_IDS.values():
        env = gymnasium.make(env_id)
        sizes = env.scenario.n_stations, env.action_space.n, env.layout.size
        row = "| `{}` | {} | {} | {} | {:g} |".format(env_id, *sizes, env.scenario.episode_hours)
        assert row in table_rows("Ids")


def test_the_slices_are_listed_in_order_with_their_lengths():
    slices = dsa.SingleAgentEnv("grid9", observe=BLOCKS, power_levels_db=[0, -6]).layout.slices
    symbols = {20: "C", 40: "A", 9: "S", 8: "K", 160: "KC", 1: "1", 4: "4"}
    expected = [(name, symbols[part.stop - part.start]) for name, part in slices.items()]
    assert re.findall(r"\| `(\w+)` \| ([ACKS14]+) \|", table_rows("Observations")) == expected


def test_every_argument_is_listed():
    arguments = set(inspect.signature(dsa.parallel_env).parameters) - {"overrides"}
    assert arguments <= set(re.findall(r"`(\w+)`", table_rows("Arguments")))


@pytest.mark.parametrize("make", [dsa.env, dsa.SingleAgentEnv, dsa.VectorEnv, SB3VecEnv])
def test_every_env_shows_the_same_arguments_with_the_same_defaults(make):
    common = inspect.signature(dsa.parallel_env).parameters.values()
    assert set(common) <= set(inspect.signature(make).parameters.values())


def test_each_slice_has_the_range_that_the_page_gives():
    layout = dsa.SingleAgentEnv("grid9-dynamic", observe=BLOCKS).layout
    symbols = {"S": 9, "P": 3}
    rows = re.findall(r"`(\w+)` \| \w+ \| (-?\d+)(?:,| to) (\w+) \|", table_rows("Observations"))
    stated = {name: (int(low), symbols.get(high) or int(high)) for name, low, high in rows}
    actual = {name: (layout.low[at][0], layout.high[at][0]) for name, at in layout.slices.items()}
    assert stated == actual
