"""Describing a world (`Scenario`) and drawing it (`draw_network`, `CallSource`, `Timetable`)."""

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.generation.calls import CallBlock, CallSource
from cellular_dsa_env.generation.network import Network, draw_network
from cellular_dsa_env.generation.streams import Stream, random_stream
from cellular_dsa_env.generation.timetable import Fate, Phase, Timetable
from cellular_dsa_env.scenario.keys import once_each, parse_setting
from cellular_dsa_env.scenario.loading import PRESETS, load_scenario
from cellular_dsa_env.scenario.model import Scenario
from cellular_dsa_env.scenario.scoring import ScoringWindow

__all__ = [
    "PRESETS",
    "CallBlock",
    "CallSource",
    "Fate",
    "Network",
    "Phase",
    "Scenario",
    "ScenarioError",
    "ScoringWindow",
    "Stream",
    "Timetable",
    "draw_network",
    "load_scenario",
    "once_each",
    "parse_setting",
    "random_stream",
]
