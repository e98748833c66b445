"""The folders that keep one JSON file for each row."""

import re
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from cellular_dsa_baselines.folders import write_text
from cellular_dsa_baselines.leaderboard.protocol import PROTOCOLS
from cellular_dsa_baselines.leaderboard.rows import NAME, EarlierRow, Row

SHIPPED = Path(__file__).parent / "results"
EARLIER = "earlier"  # in a scenario's folder, for the rows whose place a new one has taken
ANY_ROW = TypeAdapter[Row | EarlierRow](
    Annotated[Row | EarlierRow, Field(discriminator="format_version")]
)


class StoredRows(NamedTuple):
    """The rows of today's protocol, and those of the earlier one."""

    current: list[Row]
    earlier: list[EarlierRow]


def check_name(name: str) -> None:
    """Refuse what cannot be a row's name."""
    if not re.fullmatch(NAME, name):
        raise ValueError(f"a row's name is up to 60 letters, digits and ._+-, not {name!r:.80}")


def has_row(folder: Path, scenario: str, name: str) -> bool:
    """Whether the folder has this row, scored by today's protocol."""
    path = _row_path(folder, scenario, name)
    return path.exists() and isinstance(_read_row(path), Row)


def save_row(folder: Path, row: Row) -> None:
    """A row of the earlier protocol cannot be scored again, so it is moved aside and kept."""
    path = _row_path(folder, row.scenario, row.name)
    if path.exists() and re.search(rb'"format_version"\s*:\s*1\b', path.read_bytes()):
        aside = path.parent / EARLIER / path.name
        aside.parent.mkdir(exist_ok=True)
        while aside.exists():
            aside = aside.with_stem(f"{aside.stem}+")
        path.rename(aside)
    write_text(path, row.model_dump_json(indent=1, exclude_none=True) + "\n")


def read_rows(folder: Path | None = None) -> StoredRows:
    """The shipped rows and those in `folder`, which take the place of any with the same name."""
    rows = [
        _read_row(path)
        for root in filter(None, (SHIPPED, folder))
        for scenario in PROTOCOLS
        for place in (scenario, f"{scenario}/{EARLIER}")
        for path in sorted(root.glob(f"{place}/[!.]*.json"))
    ]
    current = {(row.scenario, row.name): row for row in rows if isinstance(row, Row)}
    return StoredRows([*current.values()], [row for row in rows if isinstance(row, EarlierRow)])


def _row_path(folder: Path, scenario: str, name: str) -> Path:
    return folder / scenario / f"{name}.json"


def _read_row(path: Path) -> Row | EarlierRow:
    try:
        return ANY_ROW.validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"][1:]), fault["msg"].removeprefix("Value error, ")])
        raise ValueError(f"{path} is not a leaderboard row of this version: {cause}") from None
