"""Training agents, and running the trained ones. Running one needs no torch."""

from cellular_dsa_baselines.training.card import Card, TrainingRound, read_card
from cellular_dsa_baselines.training.link_aware import train_link_aware
from cellular_dsa_baselines.training.loading import load_model
from cellular_dsa_baselines.training.settings import ModelError, Settings
from cellular_dsa_baselines.training.trainer import train

__all__ = ["Card", "ModelError", "Settings", "TrainingRound"]
__all__ += ["load_model", "read_card", "train", "train_link_aware"]
