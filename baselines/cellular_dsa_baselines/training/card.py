"""`model.json`: what a model is, and how it was trained."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from cellular_dsa_baselines.folders import check_version
from cellular_dsa_baselines.training.migration import FORMAT_VERSION, upgraded_card
from cellular_dsa_baselines.training.settings import ModelError, Settings
from cellular_dsa_env import MEASURES

CARD = "model.json"


class _Round(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    steps: int
    cpu_seconds: float
    load_erlangs: float | None = None
    offered_mbps: float | None = None
    blocking: float
    dropping: float

    @property
    def load(self) -> float:
        """In Erlangs, or for files in Mbit/s."""
        return self.load_erlangs or self.offered_mbps or 0.0


_ROUND = """One round of training. Steps and CPU time are totals so far. None does not apply.

It has BP, DP, each other measure that the scenario limits, and the `drop_penalty`. The measures
are of the policy at the round's end, without exploration or, for link-aware, of the round itself.
"""
_OPTIONAL: dict[str, Any] = {
    name: (float | None, None)
    for name in (*(each.name for each in MEASURES.values() if each.has_limit), "drop_penalty")
    if name not in _Round.model_fields
}
if TYPE_CHECKING:

    class TrainingRound(_Round):
        drop_penalty: float | None = None
else:
    TrainingRound = create_model("TrainingRound", __base__=_Round, __doc__=_ROUND, **_OPTIONAL)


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
    curve: tuple[TrainingRound, ...] = ()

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
    """Read the description of the model in a folder."""
    path = Path(folder, CARD)
    if not path.is_file():
        raise ModelError(f"{folder} holds no trained model: it has no {CARD}")
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise ModelError(f"{path} is not valid JSON: {error}") from None
    check_version(document, FORMAT_VERSION, f"a model's card ({path})", ModelError)
    try:
        return Card.model_validate(upgraded_card(document))
    except ValidationError as error:
        raise ModelError.of(error, f"{path}: ") from None
