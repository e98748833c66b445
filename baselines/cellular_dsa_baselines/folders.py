"""Writing to a folder of results, so that a kill or a second process loses nothing."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from cellular_dsa_env.scenario import check_output

if TYPE_CHECKING:
    from pandas import DataFrame

FORMULA_START = r"^(?=[=+\-@\t\r])"  # a spreadsheet would run a cell that starts so


def claim(folder: Path, marker: str, error: type[Exception] = ValueError) -> None:
    """Make the folder, unless it holds files and lacks the one that marks it as ours."""
    folder.mkdir(parents=True, exist_ok=True)
    names = [path.name for path in folder.iterdir() if not path.name.startswith(".")]
    if names and marker not in names:
        raise error(f"{folder} holds other files, such as {min(names)}: choose a new folder")


@contextlib.contextmanager
def locked(folder: Path, marker: str, error: type[Exception]) -> Iterator[None]:
    """Claim the folder, and keep other writers out until this one ends, however it ends."""
    claim(folder, marker, error)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise error(f"{folder} is in use by another process") from None
    with lock:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # Windows removes it on release
                (folder / ".lock").unlink()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` only once it is whole."""
    check_output(path)
    draft = path.with_name(f".draft-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_version(document: object, newest: int, what: str, error: type[Exception]) -> None:
    """Refuse a stored document that has no version, or one that no migration knows."""
    if not isinstance(document, dict) or "format_version" not in document:
        raise error(f"this is not {what}: it has no format_version")
    if (version := document["format_version"]) not in range(1, newest + 1):
        raise error(
            f"{what} has format_version {version!r}, but this release reads up to version "
            f"{newest}; a newer one needs a newer cellular-dsa-env"
        )


def write_text(path: Path, text: str) -> None:
    """Write a file whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_tables(folder: Path, tables: Mapping[str, DataFrame]) -> None:
    """Write CSV files in which text stays text, even in a spreadsheet."""
    for name, table in tables.items():
        texts = table.select_dtypes(include=["object", "string"])
        safe = {str(k): texts[k].replace(FORMULA_START, "'", regex=True) for k in texts}
        text = table.assign(**safe).to_csv(index=False, lineterminator="\n")
        write_text(folder / f"{name}.csv", text)
