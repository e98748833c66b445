"""Compressed files and archives, unpacked up to a limit on their size."""

import zipfile
from pathlib import Path

from cellular_dsa_env.errors import ScenarioError

COMPRESSED = (".gz", ".bz2", ".xz")
ZIPPED = (".zip", ".kmz")
ZIPPED_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".ods")
BLOCK_BYTES = 2**22


def unpack(path: Path, folder: Path, limit_bytes: int) -> list[Path]:
    """Return the plain files that this one holds. Packed ones are written to the folder."""
    check_size(path, limit_bytes)
    if path.suffix.lower() in ZIPPED:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
    elif path.suffix.lower() in COMPRESSED:
        from pandas.io.common import get_handle

        packed = get_handle(path, "rb", compression="infer", is_text=False)
        with packed, (folder / path.stem).open("wb") as plain:
            while plain.write(packed.handle.read(BLOCK_BYTES)):
                check_size(path, limit_bytes, plain.tell())
    else:
        return [path]
    return sorted(file for file in folder.rglob("[!.]*") if file.is_file())  # a Mac zips dot files


def check_size(file: Path, limit_bytes: int, size_bytes: int | None = None) -> None:
    """Refuse a file that is, or that as an archive holds, more than the limit."""
    if size_bytes is None and file.suffix.lower() in ZIPPED + ZIPPED_WORKBOOKS:
        with zipfile.ZipFile(file) as archive:  # it reads no more of a member than its stated size
            size_bytes = sum(member.file_size for member in archive.infolist())
    if (size_bytes or file.stat().st_size) > limit_bytes:
        raise ScenarioError(f"{file.name} holds more than the limit of {limit_bytes // 10**6} MB")
