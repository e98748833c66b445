"""Writing a model's folder, so that a kill at any moment leaves a run that can be resumed."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from cellular_dsa_agents.link_aware import Weights
from cellular_dsa_baselines.folders import replacing, write_text
from cellular_dsa_baselines.training.card import CARD, Card, TrainingRound, read_card
from cellular_dsa_baselines.training.loading import WEIGHTS
from cellular_dsa_baselines.training.settings import ModelError
from cellular_dsa_env import Result, measures_of


class ModelFolder:
    """Each file is replaced whole, and the card last: it never claims what is not on disk."""

    def __init__(self, path: Path, card: Card, progress: Callable[[Card], None] | None) -> None:
        self.path, self.card, self._progress = path, card, progress
        self._start_s = time.process_time() - card.cpu_seconds

    def add_round(
        self, steps: int, results: list[Result], weights: Weights, drop_penalty: float | None = None
    ) -> None:
        """Store a checkpoint, with the steps so far and the runs that show how good it is."""
        scenario = results[0].scenario
        names = [measure.name for measure in measures_of(scenario) if measure.has_limit]
        measures = {scenario.load_key: round(scenario.load, 3)}
        for name in names:
            rates = np.nan_to_num([getattr(result, name) for result in results])
            measures[name] = round(rates.mean(), 6)
        cpu_seconds = round(time.process_time() - self._start_s, 2)
        last = TrainingRound(
            steps=steps, cpu_seconds=cpu_seconds, drop_penalty=drop_penalty, **measures
        )
        write_arrays(self.path / WEIGHTS, weights)
        curve = (*self.card.curve, last)
        names = list(last.model_dump(exclude_none=True))
        rows = [names, *([getattr(each, name) for name in names] for each in curve)]
        write_text(self.path / "curve.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))
        self.update_card(curve=curve)
        _log_to_tensorboard(self.path, last)
        if self._progress is not None:
            self._progress(self.card)

    def update_card(self, **changes: Any) -> None:
        """Change the card, here and on disk."""
        self.card = self.card.model_copy(update=changes)
        write_text(self.path / CARD, self.card.model_dump_json(indent=1) + "\n")


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """Write an archive of plain arrays, whole or not at all."""
    with replacing(path) as draft:
        np.savez_compressed(draft, **arrays)


def _log_to_tensorboard(path: Path, last: TrainingRound) -> None:
    """Add a round to the one file of events, which a resumed run carries on."""
    try:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter
    except ModuleNotFoundError:  # link-aware needs no extra
        return
    with (path / "events.out.tfevents.0").open("ab") as file:
        event = Event(wall_time=time.time(), step=last.steps)
        for name, value in last.model_dump(exclude={"steps"}, exclude_none=True).items():
            event.summary.value.add(tag=name, simple_value=value)
        RecordWriter(file).write(event.SerializeToString())


def card_so_far(path: Path, card: Card) -> Card:
    """Return the card that an earlier try at the same run has left, or else the new one."""
    if not ((path / CARD).exists() and (stored := read_card(path)).curve):
        return card
    before, now = (
        each.settings.model_dump()
        | each.model_dump(include={"scenario", "load_erlangs", "offered_mbps"})
        for each in (stored, card)
    )
    changes = [f"{key} {before[key]!r}, not {now[key]!r}" for key in now if now[key] != before[key]]
    if stored.scenario_fingerprint != card.scenario_fingerprint:
        changes.append("other scenario settings (see its scenario.toml)")
    if changes:
        raise ModelError(f"{path} holds a run with {changes[0]}: choose a new folder")
    return stored
