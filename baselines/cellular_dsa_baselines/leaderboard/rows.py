"""A row of the leaderboard, and the folders that keep one JSON file for each."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from cellular_dsa_baselines.folders import write_text
from cellular_dsa_baselines.leaderboard.protocol import PROTOCOLS, Protocol

SHIPPED = Path(__file__).parent / "results"
NAME = r"[A-Za-z0-9][A-Za-z0-9._+-]{0,59}"  # safe in a path and in Markdown

Erlangs = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Training(Stored):
    """What an agent's training was allowed to see, and the mean cost of one training."""

    saw: str
    steps: float | None = None
    cpu_seconds: float | None = None


class Score(Stored):
    """One layout. From `offered` on, all is at the preset's load. None stands for no such run."""

    usable_erlangs: Erlangs
    failing_erlangs: Erlangs | None
    worst_users_blocking_at_usable: Share | None
    offered: int
    accepted: int
    blocking: Share
    dropping: Share | None
    serviceable_share: Share
    worst_users_blocking: Share


class Row(Stored):
    """One agent on one scenario, with a score for each seed of the protocol."""

    format_version: Literal[1, 2]  # in 1, the worst users are those with the highest BP
    name: Annotated[str, Field(pattern=f"^{NAME}$")]
    scenario: str
    protocol: Protocol
    agent: str
    needs: tuple[str, ...]
    training: Training | None
    scores: tuple[Score, ...]

    @model_validator(mode="after")
    def _check_protocol(self) -> Self:
        if self.protocol != PROTOCOLS.get(self.scenario):
            raise ValueError("it was scored by another protocol, so score it again")
        if len(self.scores) != len(self.protocol.seeds):
            raise ValueError("it needs one score for each seed")
        return self


def check_name(name: str) -> None:
    """Refuse what cannot be a row's name."""
    if not re.fullmatch(NAME, name):
        raise ValueError(f"a row's name is up to 60 letters, digits and ._+-, not {name!r:.80}")


def row_path(folder: Path, scenario: str, name: str) -> Path:
    return folder / scenario / f"{name}.json"


def save_row(folder: Path, row: Row) -> None:
    write_text(row_path(folder, row.scenario, row.name), row.model_dump_json(indent=1) + "\n")


def read_rows(folder: Path | None = None) -> list[Row]:
    """The shipped rows and those in `folder`, which take the place of any with the same name."""
    rows: dict[tuple[str, str], Row] = {}
    for root in filter(None, (SHIPPED, folder)):
        for scenario in PROTOCOLS:
            for path in sorted(root.glob(f"{scenario}/[!.]*.json")):
                row = _read_row(path)
                rows[row.scenario, row.name] = row
    return list(rows.values())


def _read_row(path: Path) -> Row:
    try:
        return Row.model_validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
        raise ValueError(f"{path} is not a leaderboard row of this version: {cause}") from None
