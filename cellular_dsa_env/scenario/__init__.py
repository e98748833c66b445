"""Describing a world (`Scenario`) and drawing it (`draw_network`, `CallSource`, `Timetable`)."""

from cellular_dsa_env.errors import ScenarioError
from cellular_dsa_env.generation.calls import CallBlock, CallSource
from cellular_dsa_env.generation.coupling import link_levels
from cellular_dsa_env.generation.layout import hotspot_centre_m, place_stations
from cellular_dsa_env.generation.network import Network, StationGraph, draw_network
from cellular_dsa_env.generation.power import controlled_snr
from cellular_dsa_env.generation.streams import Stream, random_stream
from cellular_dsa_env.generation.timetable import Fate, Phase, Timetable
from cellular_dsa_env.importers.inputs import check_output, protecting_inputs
from cellular_dsa_env.limits import (
    MAX_CHANNELS,
    MAX_LOAD_ERLANGS,
    MAX_STATION_CHANNELS,
    MAX_STATIONS,
)
from cellular_dsa_env.scenario.keys import SETTING_KEYS, once_each, parse_setting
from cellular_dsa_env.scenario.loading import PRESETS, load_scenario, restore_scenario
from cellular_dsa_env.scenario.model import Scenario
from cellular_dsa_env.scenario.scoring import ScoringWindow
from cellular_dsa_env.settings import TRAFFIC_KINDS

__all__ = [
    "MAX_CHANNELS",
    "MAX_LOAD_ERLANGS",
    "MAX_STATIONS",
    "MAX_STATION_CHANNELS",
    "PRESETS",
    "SETTING_KEYS",
    "TRAFFIC_KINDS",
    "CallBlock",
    "CallSource",
    "Fate",
    "Network",
    "Phase",
    "Scenario",
    "ScenarioError",
    "ScoringWindow",
    "StationGraph",
    "Stream",
    "Timetable",
    "check_output",
    "controlled_snr",
    "draw_network",
    "hotspot_centre_m",
    "link_levels",
    "load_scenario",
    "once_each",
    "parse_setting",
    "place_stations",
    "protecting_inputs",
    "random_stream",
    "restore_scenario",
]
