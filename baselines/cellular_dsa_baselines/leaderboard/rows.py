"""A row of the leaderboard, as it is stored: today's format, and the first release's."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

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

    offered: int
    accepted: int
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

    format_version: Literal[2]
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

    @model_validator(mode="after")
    def _check_protocol(self) -> Self:
        if self.protocol != PROTOCOLS.get(self.scenario):
            raise ValueError("it was scored by another protocol, so score it again")
        if {len(scores) for scores in self.scores} != {len(self.protocol.seeds)}:
            raise ValueError("it needs one score for each seed")
        return self


class EarlierProtocol(Protocol):
    """Release 0.1.0's seeds, which a training could meet."""

    seeds: tuple[int, ...] = (0, 1, 2, 3, 4, 5)
    tolerance: float = 0.025


class EarlierScore(Stored):
    """From `offered` on, all is at the preset's load. The worst users have the highest BP."""

    usable_erlangs: Amount
    failing_erlangs: Amount | None
    worst_users_blocking_at_usable: Share | None
    offered: int
    accepted: int
    blocking: Share
    dropping: Share | None
    serviceable_share: Share
    worst_users_blocking: Share


class EarlierRow(Stored):
    """A row of release 0.1.0, with a score for each layout. It is shown, but never ranked."""

    format_version: Literal[1]
    name: Name
    scenario: str
    protocol: EarlierProtocol
    agent: str
    needs: tuple[str, ...]
    training: Training | None
    scores: Annotated[tuple[EarlierScore, ...], Field(min_length=1)]
