"""The reference agents. They use only what a user's agent may use."""

from cellular_dsa_agents.case_based import CaseBasedQ
from cellular_dsa_agents.qcac import QCAC
from cellular_dsa_agents.random_choice import RandomChoice
from cellular_dsa_agents.sensing import Sensing
from cellular_dsa_agents.wolf import WoLFQ
from cellular_dsa_env import Agent

AGENTS: dict[str, type[Agent]] = {
    agent.name: agent for agent in (WoLFQ, QCAC, CaseBasedQ, Sensing, RandomChoice)
}

__all__ = ["AGENTS", "QCAC", "CaseBasedQ", "RandomChoice", "Sensing", "WoLFQ"]
