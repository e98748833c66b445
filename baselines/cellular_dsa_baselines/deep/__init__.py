"""Training agents, and running the trained ones. Only training with SB3 imports torch."""

from cellular_dsa_baselines.deep.card import Card, Point, read_card
from cellular_dsa_baselines.deep.loading import load_model
from cellular_dsa_baselines.deep.settings import ModelError, Settings
from cellular_dsa_baselines.deep.training import train

__all__ = ["Card", "ModelError", "Point", "Settings", "load_model", "read_card", "train"]
