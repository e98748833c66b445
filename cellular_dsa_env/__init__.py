"""Dynamic spectrum access in cellular networks."""

from cellular_dsa_env.agent import Agent, CompiledAgent, SitePlan, Station
from cellular_dsa_env.engine.choice import best_free_channel
from cellular_dsa_env.engine.loop import InvalidActionError
from cellular_dsa_env.engine.transitions import Transitions
from cellular_dsa_env.engine.world import Outcome
from cellular_dsa_env.envs.aec import AECEnv
from cellular_dsa_env.envs.base import ResetNeededError
from cellular_dsa_env.envs.parallel import ParallelEnv
from cellular_dsa_env.envs.playing import play
from cellular_dsa_env.envs.registry import ENV_IDS, register_envs
from cellular_dsa_env.envs.single import SingleAgentEnv
from cellular_dsa_env.envs.vector import VectorEnv
from cellular_dsa_env.errors import AgentError, suggestion
from cellular_dsa_env.extras import needs_extra
from cellular_dsa_env.jit.compiling import compiled
from cellular_dsa_env.observation import BLOCKS, DB_PER_UNIT, FIELDS, Call, ObservationLayout
from cellular_dsa_env.policy import Batch, Policy
from cellular_dsa_env.results.distribution import Distribution
from cellular_dsa_env.results.geojson import write_geojson
from cellular_dsa_env.results.measures import (
    MEASURES,
    WORST_SERVED_SHARE,
    Measure,
    limits_of,
    main_measures_of,
    measures_of,
)
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.results.tally import FileTally, Tally
from cellular_dsa_env.running.agent_copies import needs_of
from cellular_dsa_env.scenario import PRESETS, Scenario, ScenarioError, load_scenario
from cellular_dsa_env.simulation import simulate, simulate_many

# The names by which PettingZoo knows the two kinds of env in a module
parallel_env = ParallelEnv
env = AECEnv

register_envs()

__all__ = [
    "BLOCKS",
    "DB_PER_UNIT",
    "ENV_IDS",
    "FIELDS",
    "MEASURES",
    "PRESETS",
    "WORST_SERVED_SHARE",
    "AECEnv",
    "Agent",
    "AgentError",
    "Batch",
    "Call",
    "CompiledAgent",
    "Distribution",
    "FileTally",
    "InvalidActionError",
    "Measure",
    "ObservationLayout",
    "Outcome",
    "ParallelEnv",
    "Policy",
    "ResetNeededError",
    "Result",
    "Scenario",
    "ScenarioError",
    "SingleAgentEnv",
    "SitePlan",
    "Station",
    "Tally",
    "Transitions",
    "VectorEnv",
    "best_free_channel",
    "compiled",
    "env",
    "limits_of",
    "load_scenario",
    "main_measures_of",
    "measures_of",
    "needs_extra",
    "needs_of",
    "parallel_env",
    "play",
    "simulate",
    "simulate_many",
    "suggestion",
    "write_geojson",
]
