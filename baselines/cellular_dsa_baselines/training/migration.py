"""Brings a model that an earlier release stored to today's format, as it is read."""

from typing import Any

import numpy as np

from cellular_dsa_agents.link_aware import Weights

FORMAT_VERSION = 3


def upgraded_card(card: dict[str, Any]) -> dict[str, Any]:
    """Upgrade the contents of `model.json`. What version 1 lacks besides has a default."""
    if card["format_version"] < 3 and isinstance(card.get("settings"), dict):
        card = card | {"settings": upgraded_settings(card["settings"])}
    return card | {"format_version": FORMAT_VERSION}


def upgraded_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Upgrade the settings of versions 1 and 2, which had a switch for each block."""
    blocks = "sensing", "neighbours"
    others = {name: value for name, value in settings.items() if name not in blocks}
    return others | {"observe": [block for block in blocks if settings.get(block)]}


def upgraded_weights(weights: Weights, senses: bool) -> Weights:
    """Upgrade a network's arrays. Version 1 had fixed features, and one level of power."""
    if "features" in weights:
        return weights
    features = ["busy", "recent_outcomes", "recent_drops", *["sensing"] * senses]
    return weights | {"features": np.array(features), "power_levels_db": np.zeros(1, np.float32)}
