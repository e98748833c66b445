"""The folders that keep one JSON file for each row."""

import contextlib
import json
import re
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from cellular_dsa_baselines.folders import write_text
from cellular_dsa_baselines.leaderboard.migration import upgraded_row
from cellular_dsa_baselines.leaderboard.protocol import PROTOCOLS
from cellular_dsa_baselines.leaderboard.rows import NAME, Row

SHIPPED = Path(__file__).parent / "results"
EARLIER = "earlier"  # in a scenario's folder, for the rows whose place a new one has taken


class StoredRows(NamedTuple):
    """The rows of today's protocol, and those of others."""

    current: list[Row]
    earlier: list[Row]


def check_name(name: str) -> None:
    """Refuse what cannot be a row's name."""
    if not re.fullmatch(NAME, name):
        raise ValueError(f"a row's name is up to 60 letters, digits and ._+-, not {name!r:.80}")


def current_row(folder: Path, scenario: str, name: str) -> Row | None:
    """Read this row, if the folder has it and it was scored by today's protocol."""
    path = _row_path(folder, scenario, name)
    return row if path.exists() and (row := _read_row(path)).is_current else None


def save_row(folder: Path, row: Row) -> None:
    """Store a row. One of another protocol cannot be scored again, so it is moved aside."""
    path = _row_path(folder, row.scenario, row.name)
    with contextlib.suppress(FileNotFoundError, ValueError):  # there is none, or it is damaged
        if not _read_row(path).is_current:
            aside = path.parent / EARLIER / path.name
            aside.parent.mkdir(exist_ok=True)
            while aside.exists():
                aside = aside.with_stem(f"{aside.stem}+")
            path.rename(aside)
    write_text(path, row.model_dump_json(indent=1, exclude_none=True) + "\n")


def read_rows(folder: Path | None = None) -> StoredRows:
    """Read the shipped rows and those in `folder`, which replace any of the same name."""
    rows = [
        _read_row(path)
        for root in filter(None, (SHIPPED, folder))
        for scenario in PROTOCOLS
        for place in (scenario, f"{scenario}/{EARLIER}")
        for path in sorted(root.glob(f"{place}/[!.]*.json"))
    ]
    current = {(row.scenario, row.name): row for row in rows if row.is_current}
    return StoredRows([*current.values()], [row for row in rows if not row.is_current])


def _row_path(folder: Path, scenario: str, name: str) -> Path:
    return folder / scenario / f"{name}.json"


def _read_row(path: Path) -> Row:
    try:
        return Row.model_validate(upgraded_row(json.loads(path.read_bytes())))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
    except (ValueError, KeyError, TypeError) as error:
        cause = repr(error)
    raise ValueError(f"{path} is not a leaderboard row of this version: {cause}")
