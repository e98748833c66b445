"""Compressed files and archives, unpacked up to a limit on their size."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from cellular_dsa_env.errors import ScenarioError

COMPRESSED = (".gz", ".bz2", ".xz")
ZIPPED = (".zip", ".kmz")
ZIPPED_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".ods")
BLOCK_BYTES = 2**22


@contextmanager
def unpacked(path: Path, limit_bytes: int) -> Iterator[list[Path]]:
    """The plain files that this one holds, which last as long as the context."""
    check_size(path, path.stat().st_size, limit_bytes)
    if path.suffix.lower() not in COMPRESSED + ZIPPED:
        yield [path]
        return
    with TemporaryDirectory() as name:
        folder = Path(name)
        if path.suffix.lower() in ZIPPED:
            with zipfile.ZipFile(path) as archive:
                check_size(path, _bytes_in(archive), limit_bytes)
                archive.extractall(folder)
        else:
            _decompress(path, folder / path.stem, limit_bytes)
        # A Mac adds a hidden twin of each file that it zips.
        yield sorted(file for file in folder.rglob("[!.]*") if file.is_file())


def plain_size(file: Path) -> int:
    """The bytes that a reader of this file must get through. A workbook is itself an archive."""
    if file.suffix.lower() not in ZIPPED_WORKBOOKS:
        return file.stat().st_size
    with zipfile.ZipFile(file) as archive:
        return _bytes_in(archive)


def check_size(path: Path, size_bytes: int, limit_bytes: int) -> None:
    if size_bytes > limit_bytes:
        raise ScenarioError(f"{path} holds more than the limit of {limit_bytes // 10**6} MB")


def _bytes_in(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())  # zipfile reads no further


def _decompress(path: Path, target: Path, limit_bytes: int) -> None:
    from pandas.io.common import get_handle

    with get_handle(path, "rb", compression="infer", is_text=False) as handles:
        packed: IO[bytes] = handles.handle
        with target.open("wb") as plain:
            while block := packed.read(BLOCK_BYTES):
                check_size(path, plain.tell() + len(block), limit_bytes)
                plain.write(block)
