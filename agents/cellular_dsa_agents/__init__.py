"""The reference agents. They use only what a user's agent may use."""

from cellular_dsa_agents.all_knowing import AllKnowing
from cellular_dsa_agents.case_based import CaseBasedQ
from cellular_dsa_agents.completion_q import CompletionQ
from cellular_dsa_agents.coordinated import Coordinated, CoordinatedDatabase
from cellular_dsa_agents.database import Database
from cellular_dsa_agents.diaq import DIAQ
from cellular_dsa_agents.first_free import FirstFree
from cellular_dsa_agents.fixed_reuse import FixedReuse
from cellular_dsa_agents.guard_channel import GuardChannel
from cellular_dsa_agents.icic import ICIC
from cellular_dsa_agents.link_aware import LinkAware, SensingLinkAware
from cellular_dsa_agents.partitioning import ReusePartitioning
from cellular_dsa_agents.qcac import QCAC
from cellular_dsa_agents.random_choice import RandomChoice
from cellular_dsa_agents.segregation import Segregation
from cellular_dsa_agents.sensing import Sensing
from cellular_dsa_agents.thompson import ThompsonSampling
from cellular_dsa_agents.ucb import DiscountedUCB
from cellular_dsa_agents.wolf import WoLFQ
from cellular_dsa_env import Agent

# The link-aware agents are not among these, since they come only from training.
AGENTS: dict[str, type[Agent]] = {
    agent.name: agent
    for agent in (
        *(WoLFQ, QCAC, CaseBasedQ, Sensing, RandomChoice),
        *(FirstFree, FixedReuse, GuardChannel, Segregation, DiscountedUCB, ThompsonSampling),
        *(ReusePartitioning, AllKnowing, ICIC, CompletionQ, DIAQ),
        *(Coordinated, CoordinatedDatabase, Database),
    )
}

__all__ = [
    "AGENTS",
    "DIAQ",
    "ICIC",
    "QCAC",
    "AllKnowing",
    "CaseBasedQ",
    "CompletionQ",
    "Coordinated",
    "CoordinatedDatabase",
    "Database",
    "DiscountedUCB",
    "FirstFree",
    "FixedReuse",
    "GuardChannel",
    "LinkAware",
    "RandomChoice",
    "ReusePartitioning",
    "Segregation",
    "Sensing",
    "SensingLinkAware",
    "ThompsonSampling",
    "WoLFQ",
]
