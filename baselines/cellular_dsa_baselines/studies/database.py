"""A study's folder. Its runs are in SQLite, which makes each write whole."""

import contextlib
import json
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cellular_dsa_baselines.folders import check_version, locked, write_text
from cellular_dsa_baselines.studies.migration import (
    FORMAT_VERSION,
    implied_answers,
    upgraded_manifest,
    upgraded_records,
)
from cellular_dsa_baselines.studies.runs import Record

DATABASE = "runs.sqlite"
MANIFEST = "manifest.json"
# With an exclusive lock the log needs no shared memory, which network drives lack.
SET_UP = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS manifest (id INTEGER PRIMARY KEY, json TEXT);
    CREATE TABLE IF NOT EXISTS runs (agent TEXT, point TEXT, seed INTEGER, record BLOB);
    CREATE TABLE IF NOT EXISTS found (agent TEXT, seed INTEGER, json TEXT, UNIQUE (agent, seed));
"""
SHORT_SHARE = "share_of_hours"  # in the point of a search's short run

Manifest = dict[str, Any]
SearchName = tuple[str, int]  # an agent and a seed


class StudyError(ValueError):
    """A study cannot be run, resumed or read. The message is one line."""


class OtherStudyError(StudyError):
    """A folder holds the runs of another study than the one asked for."""


class Key(NamedTuple):
    """Names a run within its study. `point` is the load and the swept values, as JSON."""

    agent: str
    point: str
    seed: int


class Bracket(NamedTuple):
    """The hardest value that passed, and the next, which failed."""

    serviceable: float
    failing: float


class Found(NamedTuple):
    """A search's answer, and the points of the runs that it rests on."""

    bracket: Bracket
    points: list[str]


class Contents(NamedTuple):
    """What the stored runs were made with, the runs, and the answers of finished searches."""

    manifest: Manifest | None
    records: dict[Key, Record]
    found: dict[SearchName, Found]


class Store(NamedTuple):
    """The database holds the manifest too, so that editing the file cannot relabel any run."""

    folder: Path
    database: sqlite3.Connection

    def contents(self) -> Contents:
        """Read everything."""
        row = self.database.execute("SELECT json FROM manifest").fetchone()
        if row is None:
            return Contents(None, {}, {})
        manifest = read_manifest(row[0])
        rows = self.database.execute("SELECT agent, point, seed, record FROM runs").fetchall()
        fields = upgraded_records([json.loads(zlib.decompress(row[3])) for row in rows])
        records = {Key(*row[:3]): _record(each) for row, each in zip(rows, fields, strict=True)}
        for name, (ends, points) in implied_answers(json.loads(row[0]), records).items():
            self.add_found(name, Found(Bracket(*ends), points))
        found = {}
        for agent, seed, text in self.database.execute("SELECT agent, seed, json FROM found"):
            ends, points = json.loads(text)
            found[agent, seed] = Found(Bracket(*ends), points)
        return Contents(manifest, records, found)

    def set_manifest(self, manifest: Manifest) -> None:
        self.database.execute("REPLACE INTO manifest VALUES (0, ?)", [json.dumps(manifest)])
        write_text(self.folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")

    def add(self, key: Key, record: Record) -> None:
        fields = vars(record) | {"format_version": FORMAT_VERSION}
        stored = zlib.compress(json.dumps(fields, default=np.ndarray.tolist).encode(), level=1)
        self.database.execute("INSERT INTO runs VALUES (?, ?, ?, ?)", [*key, stored])

    def add_found(self, name: SearchName, found: Found) -> None:
        self.database.execute("REPLACE INTO found VALUES (?, ?, ?)", [*name, json.dumps(found)])


def _record(fields: dict[str, Any]) -> Record:
    arrays: dict[str, Any] = {
        name: np.array(each) for name, each in fields.items() if isinstance(each, list)
    }
    return Record(**fields | arrays)


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Open the folder's store, for this writer alone."""
    with locked(folder, DATABASE, StudyError), _connected(folder, folder) as store:
        yield store
        store.database.execute("PRAGMA journal_mode = DELETE")  # one file, readable anywhere


def read_folder(folder: Path) -> Contents:
    """Read a store's contents, from a copy, which needs neither a lock nor the right to write."""
    path = folder / DATABASE
    if not path.exists():
        raise StudyError(f"{folder} holds no study: it has no {DATABASE}")
    while True:
        with tempfile.TemporaryDirectory() as copy:
            changed_ns = path.stat().st_mtime_ns
            for name in (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-journal"):
                with contextlib.suppress(FileNotFoundError):
                    shutil.copyfile(folder / name, Path(copy, name))
            # A writer only appends to the log, except when it moves the log into the database.
            if path.stat().st_mtime_ns == changed_ns:
                with _connected(Path(copy), folder) as store:
                    return store.contents()


def read_manifest(text: str | bytes) -> Manifest:
    """Parse a manifest of this release or an earlier one."""
    manifest = json.loads(text)
    check_version(manifest, FORMAT_VERSION, "a study's manifest", StudyError)
    return upgraded_manifest(manifest)


@contextlib.contextmanager
def _connected(place: Path, folder: Path) -> Iterator[Store]:
    try:
        database = sqlite3.connect(place / DATABASE, timeout=0.5, isolation_level=None)
        with contextlib.closing(database):
            database.executescript(SET_UP)
            yield Store(folder, database)
    except (sqlite3.Error, zlib.error) as error:
        raise OSError(f"{folder / DATABASE}: {error}") from error
