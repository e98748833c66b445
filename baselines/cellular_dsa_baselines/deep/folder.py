"""Writing a model's folder, so that a kill at any moment leaves a run that can be resumed."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from cellular_dsa_agents.link_aware import Weights
from cellular_dsa_baselines.deep.card import CARD, Card, Point, read_card
from cellular_dsa_baselines.deep.loading import WEIGHTS
from cellular_dsa_baselines.deep.settings import ModelError
from cellular_dsa_baselines.folders import replacing, write_text


class ModelFolder:
    """Each file is replaced whole, and the card last: it never claims what is not on disk."""

    def __init__(self, path: Path, card: Card, progress: Callable[[Card], None] | None) -> None:
        self.path, self.card, self._progress = path, card, progress
        self._start_s = time.process_time() - card.cpu_seconds

    def add_round(
        self, steps: int, load_erlangs: float, blocking: float, dropping: float, weights: Weights
    ) -> None:
        """Store a checkpoint, with the steps so far and what its round came to."""
        point = Point(
            steps=steps,
            cpu_seconds=round(time.process_time() - self._start_s, 2),
            load_erlangs=round(load_erlangs, 3),
            blocking=round(np.nan_to_num(blocking), 6),
            dropping=round(np.nan_to_num(dropping), 6),
        )
        arrays: dict[str, Any] = weights
        with replacing(self.path / WEIGHTS) as draft:
            np.savez_compressed(draft, **arrays)
        curve = (*self.card.curve, point)
        rows = [Point.model_fields, *(each.model_dump().values() for each in curve)]
        write_text(self.path / "curve.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))
        self.update_card(curve=curve)
        if self._progress is not None:
            self._progress(self.card)

    def update_card(self, **changes: Any) -> None:
        """Change the card, here and on disk."""
        self.card = self.card.model_copy(update=changes)
        write_text(self.path / CARD, self.card.model_dump_json(indent=1) + "\n")


def card_so_far(path: Path, card: Card) -> Card:
    """The card that an earlier try at the same run has left, or else the new one."""
    if not ((path / CARD).exists() and (stored := read_card(path)).curve):
        return card
    before, now = (
        each.settings.model_dump() | each.model_dump(include={"scenario", "load_erlangs"})
        for each in (stored, card)
    )
    changes = [f"{key} {before[key]!r}, not {now[key]!r}" for key in now if now[key] != before[key]]
    if stored.scenario_fingerprint != card.scenario_fingerprint:
        changes.append("other scenario settings (see its scenario.toml)")
    if changes:
        raise ModelError(f"{path} holds a run with {changes[0]}: choose a new folder")
    return stored
