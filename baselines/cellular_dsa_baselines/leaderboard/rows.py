"""A row of the leaderboard, as it is stored."""

from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from cellular_dsa_baselines.intervals import Floats
from cellular_dsa_baselines.leaderboard.migration import FORMAT_VERSION
from cellular_dsa_baselines.leaderboard.protocol import PROTOCOLS, Protocol, track_of
from cellular_dsa_env import MEASURES

NAME = r"[A-Za-z0-9][A-Za-z0-9._+-]{0,59}"  # safe in a path and in Markdown

Name = Annotated[str, Field(pattern=f"^{NAME}$")]
Amount = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Training(Stored):
    """What an agent's training was allowed to see, and the mean cost of one training."""

    saw: str
    steps: float | None = None
    cpu_seconds: float | None = None


class Counts(Stored):
    """The calls of one run, and its files if it had any."""

    offered: int | None = None
    accepted: int | None = None
    files: int | None = None


_MEASURE_FIELDS: dict[str, Any] = {
    name: ((Share if measure.is_share else Amount) | None, None)
    for name, measure in MEASURES.items()
}
if TYPE_CHECKING:
    Quality = Counts
else:  # with a field for each measure, which is None if the run lacks it or had no calls
    Quality = create_model("Quality", __base__=Counts, **_MEASURE_FIELDS)


class Score(Stored):
    """One layout: the highest load that passed, or 0, and the next, which failed, if any did."""

    usable_load: Amount
    failing_load: Amount | None = None
    at_usable: Quality | None = None
    at_preset: Quality


class Row(Stored):
    """One agent on one scenario. `scores` are by trained copy, and then by layout."""

    format_version: int = Field(default=FORMAT_VERSION, ge=FORMAT_VERSION, le=FORMAT_VERSION)
    name: Name
    scenario: str
    protocol: Protocol
    agent: str
    needs: tuple[str, ...]
    in_sample: bool
    training: Training | None = None
    scores: tuple[tuple[Score, ...], ...]

    @property
    def track(self) -> str:
        return track_of(self.needs)

    @property
    def is_current(self) -> bool:
        """Whether it was scored by today's protocol, and so can be ranked."""
        return self.protocol == PROTOCOLS.get(self.scenario)

    def values(self, path: str) -> Floats:
        """Gather one field of the scores, such as `at_usable.harm`, by copy and layout."""
        part, value = attrgetter(path.partition(".")[0]), attrgetter(path)
        return np.array([[part(s) and value(s) for s in copy] for copy in self.scores], float)

    @property
    def brackets(self) -> tuple[Floats, Floats]:
        """By copy and layout, the loads that passed and those that failed, which may be inf."""
        failed = self.values("failing_load")
        return self.values("usable_load"), np.where(np.isnan(failed), np.inf, failed)

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        if {len(scores) for scores in self.scores} != {len(self.protocol.seeds)}:
            raise ValueError("it needs one score for each seed")
        return self
