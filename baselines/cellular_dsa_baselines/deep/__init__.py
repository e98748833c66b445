"""Another name for the package `training`, which SB3's files of stored models refer to."""

from cellular_dsa_baselines import training
from cellular_dsa_baselines.training import Card, ModelError, Settings, load_model, read_card, train
from cellular_dsa_baselines.training import TrainingRound as Point

__all__ = ["Card", "ModelError", "Point", "Settings", "load_model", "read_card", "train"]
__path__ = [*__path__, *training.__path__]
