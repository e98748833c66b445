"""`model.json`: what a model is, and how it was trained."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from cellular_dsa_baselines.deep.settings import ModelError, Settings

FORMAT_VERSION = 2  # version 1 lacks only what has a default here
CARD = "model.json"


class Point(BaseModel):
    """One round of training. Steps and CPU time are totals so far. None does not apply.

    The rates are of the policy at the round's end, without exploration. For link-aware, and in
    format 1, they are of the round itself.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    steps: int
    cpu_seconds: float
    load_erlangs: float | None = None
    offered_mbps: float | None = None
    blocking: float
    dropping: float
    retransmission: float | None = None
    harm: float | None = None
    drop_penalty: float | None = None

    @property
    def load(self) -> float:
        """In Erlangs, or for files in Mbit/s."""
        return self.load_erlangs or self.offered_mbps or 0.0


class Card(BaseModel):
    """A model's description.

    Attributes:
        command: Trains the model again, given an `--out`.
        scenario: The name of the scenario that it was trained on.
        scenario_fingerprint: Only this scenario can resume the training.
        layout_seed: The one layout that it was trained on, or None if those were drawn afresh.
        layout: For link-aware, the digest of that layout.
        versions: Of the packages that trained it.
        curve: The rounds so far.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    format_version: int = FORMAT_VERSION
    command: str
    settings: Settings
    scenario: str
    scenario_fingerprint: str
    load_erlangs: float | None = None
    offered_mbps: float | None = None
    layout_seed: int | None
    layout: str = ""
    versions: dict[str, str]
    finished: bool = False
    curve: tuple[Point, ...] = ()

    @property
    def algo(self) -> str:
        return self.settings.algo

    @property
    def needs(self) -> tuple[str, ...]:
        return self.settings.needs

    @property
    def steps(self) -> int:
        """The decisions that it has been trained on."""
        return self.curve[-1].steps if self.curve else 0

    @property
    def cpu_seconds(self) -> float:
        """What those have cost."""
        return self.curve[-1].cpu_seconds if self.curve else 0.0


def read_card(folder: str | Path) -> Card:
    """The description of the model in a folder."""
    path = Path(folder, CARD)
    if not path.is_file():
        raise ModelError(f"{folder} holds no trained model: it has no {CARD}")
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise ModelError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(document, dict) or "format_version" not in document:
        raise ModelError(f"{path} does not describe a model: it has no format_version")
    if (version := document["format_version"]) not in range(1, FORMAT_VERSION + 1):
        raise ModelError(
            f"{path} has format_version {version!r}, but this release reads up to version "
            f"{FORMAT_VERSION}; a newer model needs a newer cellular-dsa-env"
        )
    try:
        return Card.model_validate(document)
    except ValidationError as error:
        raise ModelError.of(error, f"{path}: ") from None
