"""Describing a world (`Scenario`) and drawing it (`draw_network`, `CallSource`, `Timetable`)."""

from .calls import CallBlock, CallSource
from .errors import ScenarioError
from .keys import parse_setting
from .loading import PRESETS, load_scenario
from .model import Scenario
from .network import Network, draw_network
from .streams import Stream, random_stream
from .timetable import Fate, Phase, Timetable

__all__ = [
    "PRESETS",
    "CallBlock",
    "CallSource",
    "Fate",
    "Network",
    "Phase",
    "Scenario",
    "ScenarioError",
    "Stream",
    "Timetable",
    "draw_network",
    "load_scenario",
    "parse_setting",
    "random_stream",
]
