"""Writing a model's folder, so that a kill at any moment leaves a run that can be resumed."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from cellular_dsa_agents.link_aware import Weights
from cellular_dsa_baselines.deep.card import CARD, Card, Point, read_card
from cellular_dsa_baselines.deep.loading import WEIGHTS
from cellular_dsa_baselines.deep.settings import ModelError
from cellular_dsa_baselines.folders import claim, replacing, write_text


class Folder:
    """Each file is replaced whole, and the card last: it never claims what is not on disk."""

    def __init__(self, path: Path, card: Card) -> None:
        self.path, self.card = path, card

    def add_round(self, point: Point, weights: Weights) -> None:
        """Store a checkpoint."""
        arrays: dict[str, Any] = weights
        with replacing(self.path / WEIGHTS) as draft:
            np.savez_compressed(draft, **arrays)
        curve = (*self.card.curve, point)
        rows = [Point.model_fields, *(each.model_dump().values() for each in curve)]
        write_text(self.path / "curve.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))
        self.update_card(curve=curve)

    def update_card(self, **changes: Any) -> None:
        """Change the card, here and on disk."""
        self.card = self.card.model_copy(update=changes)
        write_text(self.path / CARD, self.card.model_dump_json(indent=1) + "\n")


@contextlib.contextmanager
def opened(path: Path, card: Card) -> Iterator[Folder]:
    """The folder for this run alone, holding what an earlier try at the same run has left."""
    claim(path, CARD)
    try:
        lock = FileLock(path / ".lock").acquire(blocking=False)
    except Timeout:
        raise ModelError(f"{path} is in use by another training") from None
    with lock:
        if (path / CARD).exists() and (stored := read_card(path)).curve:
            _check_same_run(path, stored, card)
            card = stored
        yield Folder(path, card)


def _check_same_run(path: Path, stored: Card, card: Card) -> None:
    before, now = (
        each.settings.model_dump() | each.model_dump(include={"scenario", "load_erlangs"})
        for each in (stored, card)
    )
    changes = [f"{key} {before[key]!r}, not {now[key]!r}" for key in now if now[key] != before[key]]
    if stored.scenario_fingerprint != card.scenario_fingerprint:
        changes.append("other scenario settings (see its scenario.toml)")
    if changes:
        raise ModelError(f"{path} holds a run with {changes[0]}: choose a new folder")
