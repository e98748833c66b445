"""A model's folder as an agent. This reads JSON and plain arrays, and never a pickle."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from cellular_dsa_agents import LinkAware, SensingLinkAware
from cellular_dsa_agents.link_aware import Weights
from cellular_dsa_baselines.training.card import CARD, read_card
from cellular_dsa_baselines.training.migration import upgraded_weights
from cellular_dsa_baselines.training.policies import TrainedNetwork
from cellular_dsa_baselines.training.settings import ModelError
from cellular_dsa_env import Agent

WEIGHTS = "weights.npz"


def load_model(folder: str | Path) -> Agent:
    """Load the agent that `train` left in a folder. If it was cut short, its name says so."""
    card = read_card(folder)
    if not card.curve:
        raise ModelError(f"the training in {folder} has not reached its first checkpoint")
    settings, path = card.settings, Path(folder, WEIGHTS)
    name = settings.name if card.finished else f"{settings.name} (unfinished)"
    try:
        weights = read_arrays(path)
        if settings.network is not None:
            return TrainedNetwork(name, settings, upgraded_weights(weights, settings.sensing))
        if "scores" not in weights:
            raise KeyError("scores")
    except KeyError as error:
        raise ModelError(f"{path} does not belong to its {CARD}: it lacks {error}") from None
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    agent = (SensingLinkAware if settings.sensing else LinkAware)(weights, card.layout)
    vars(agent)["name"] = name
    return agent


def read_arrays(path: Path) -> Weights:
    """Read an archive of arrays, none of which may be a pickle."""
    try:
        with path.open("rb") as file:
            return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(f"this is not an archive of plain arrays ({error})") from None
