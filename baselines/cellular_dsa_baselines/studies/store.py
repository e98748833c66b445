"""A study's folder. Its runs are in SQLite, which makes each write whole and admits one writer."""

import contextlib
import json
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cellular_dsa_baselines.folders import claim
from cellular_dsa_baselines.studies.runs import Record

FORMAT_VERSION = 1
DATABASE = "runs.sqlite"
MANIFEST = "manifest.json"


class StudyError(ValueError):
    """A study cannot be run, resumed or read. The message is one line."""


class Key(NamedTuple):
    """Names a run within its study. `point` is the load and the swept values, as JSON."""

    agent: str
    point: str
    seed: int


class Store:
    """The database holds the manifest too, so that editing the file cannot relabel any run."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def manifest(self) -> dict[str, Any] | None:
        """What the stored runs were made with."""
        row = self._database.execute("SELECT json FROM manifest").fetchone()
        return None if row is None else checked_version(json.loads(row[0]))

    def records(self) -> dict[Key, Record]:
        rows = self._database.execute("SELECT agent, point, seed, record FROM runs")
        return {Key(*row[:3]): Record.from_bytes(row[3]) for row in rows}

    def set_manifest(self, manifest: dict[str, Any]) -> None:
        self._database.execute("REPLACE INTO manifest VALUES (0, ?)", [json.dumps(manifest)])

    def add(self, key: Key, record: Record) -> None:
        self._database.execute("INSERT INTO runs VALUES (?, ?, ?, ?)", [*key, record.to_bytes()])


@contextlib.contextmanager
def opened(folder: Path, writing: bool) -> Iterator[Store]:
    """A writer has the folder to itself until it ends, however it ends."""
    path = folder / DATABASE
    if not writing and not path.exists():
        raise StudyError(f"{folder} holds no study: it has no {DATABASE}")
    if writing:
        claim(folder, DATABASE, StudyError)
    try:
        with contextlib.closing(
            sqlite3.connect(path, timeout=0.5, isolation_level=None)
        ) as database:
            if writing:
                _prepare(database)
            yield Store(database)
            if writing:
                database.execute("PRAGMA journal_mode = DELETE")  # one file, readable anywhere
    except (sqlite3.Error, zlib.error) as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
            raise StudyError(f"{folder} is in use by another process") from None
        raise OSError(f"{path}: {error}") from error


def checked_version(manifest: Any) -> dict[str, Any]:
    """The manifest, if this release can read it."""
    if not isinstance(manifest, dict) or "format_version" not in manifest:
        raise StudyError("this is not a study's manifest: it has no format_version")
    if (version := manifest["format_version"]) != FORMAT_VERSION:
        raise StudyError(
            f"the study's format_version is {version!r}, but this release reads version "
            f"{FORMAT_VERSION}; a newer study needs a newer cellular-dsa-env"
        )
    return manifest


def _prepare(database: sqlite3.Connection) -> None:
    # With an exclusive lock the log needs no shared memory, which network drives lack.
    database.executescript("""
        PRAGMA locking_mode = EXCLUSIVE;
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        BEGIN EXCLUSIVE;
        CREATE TABLE IF NOT EXISTS manifest (id INTEGER PRIMARY KEY, json TEXT);
        CREATE TABLE IF NOT EXISTS runs (agent TEXT, point TEXT, seed INTEGER, record BLOB);
        COMMIT;
    """)
