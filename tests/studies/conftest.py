import sys

import pytest

AGENT_FILE = """
from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

import {name}_helpers as helpers
from cellular_dsa_env import Agent, CompiledAgent, compiled

Step = Annotated[int, Field(ge=1)]


@compiled
def after(channel, step, n_channels):
    return (channel + step) % n_channels


class Cycling(CompiledAgent):
    step: Step = 1

    def start(self, station):
        self.channel = station.index

    def choose(self, call, rng):
        self.channel = after(self.channel, self.step, call.n_channels)
        return self.channel


class Careless(Agent):
    def start(self, station):
        print("starting")

    def choose(self, call, rng):
        return helpers.pick(np.random.rand(), call.n_channels)


class Late(Agent):
    def choose(self, call, rng):
        from {name}_helpers import pick

        return pick(rng.random(), call.n_channels)
"""
HELPERS_FILE = """
SPREAD = 1.0


def loss(distance_m, frequency_ghz):
    return 95 + SPREAD * distance_m / 100


def pick(draw, n_channels):
    return int(SPREAD * draw * n_channels)
"""


@pytest.fixture
def agent_file(tmp_path, monkeypatch):
    """A user's file of agents, beside a module of helpers that it imports."""
    name = f"agents_{tmp_path.name}"
    (tmp_path / f"{name}_helpers.py").write_text(HELPERS_FILE)
    (tmp_path / f"{name}.py").write_text(AGENT_FILE.format(name=name))
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return tmp_path / f"{name}.py"
