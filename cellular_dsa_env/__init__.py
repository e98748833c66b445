"""Dynamic spectrum access in cellular networks."""

from cellular_dsa_env.agent import Agent, CompiledAgent, SitePlan, Station
from cellular_dsa_env.engine.choice import best_free_channel
from cellular_dsa_env.engine.compiling import compiled
from cellular_dsa_env.engine.loop import InvalidActionError
from cellular_dsa_env.engine.methods import AgentError
from cellular_dsa_env.engine.world import Call, Outcome
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.result import Result
from cellular_dsa_env.scenario import PRESETS, Scenario, ScenarioError, load_scenario
from cellular_dsa_env.simulation import simulate
from cellular_dsa_env.tally import Tally

__all__ = [
    "PRESETS",
    "Agent",
    "AgentError",
    "Call",
    "CompiledAgent",
    "InvalidActionError",
    "ObservationLayout",
    "Outcome",
    "Result",
    "Scenario",
    "ScenarioError",
    "SitePlan",
    "Station",
    "Tally",
    "best_free_channel",
    "compiled",
    "load_scenario",
    "simulate",
]
