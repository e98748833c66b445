"""Text files, workbooks and map layers, each as sheets: numbered rows of cells."""

import csv
import struct
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from cellular_dsa_env.extras import needs_extra

DELIMITERS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAPS = (".geojson", ".json", ".geojsonl", ".kml", ".gpkg", ".shp", ".gpx", ".gml", ".fgb")
TEXTS = (".csv", ".tsv", ".txt")
SAMPLE_BYTES = 100_000
WKB_POINT_BYTES = 21, 30  # a point, and a collection of one point
# The headings under which a map layer's points join its attributes.
POINT_HEADINGS = ["point_longitude", "point_latitude"]

Row = tuple[int, Sequence[str]]


class Sheet(NamedTuple):
    """One way to read a file or a part of it. A text file has one for each delimiter."""

    name: str
    rows: Callable[[int], Iterator[Row]]  # those after so many lines
    row_word: str = "line"
    delimiter: str = ","
    notes: tuple[str, ...] = ()


class RowError(Exception):
    """The arguments are the number of a row that cannot be split into cells, and the cause."""


def is_text(file: Path) -> bool:
    return file.suffix.lower() not in WORKBOOKS + MAPS


def sheets_in(file: Path, encoding: str | None) -> list[Sheet]:
    """The sheets of a plain file, whose kind is told by the ending of its name."""
    if not is_text(file):
        with warnings.catch_warnings(action="ignore"):  # of styles and shapes that are not read
            return _map_sheets(file) if file.suffix.lower() in MAPS else _workbook_sheets(file)
    notes: tuple[str, ...] = ()
    if encoding is None:
        encoding = _encoding_of(file)
        if not encoding.lower().startswith("utf"):
            notes = (f"{file.name} was read as {encoding}. If names look wrong, give `encoding`.",)
    return [
        Sheet(file.name, partial(_text_rows, file, encoding, delimiter), "line", delimiter, notes)
        for delimiter in DELIMITERS
    ]


def _encoding_of(file: Path) -> str:
    import chardet

    with file.open("rb") as stream:  # a long file's first accent may come late
        blocks = iter(lambda: stream.read(SAMPLE_BYTES) + stream.readline(SAMPLE_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    era = chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(sample, ignore_threshold=True, encoding_era=era)
    # The fewer its accents, the more code pages fit a text. Excel's Western one is the commonest.
    odds = {"Windows-1252": 1 + 4 / max(1, sum(byte > 127 for byte in set(sample)))}
    best = max(guesses, key=lambda each: each["confidence"] * odds.get(str(each["encoding"]), 1))
    if best["encoding"] is None:
        raise ValueError("it is not text; end its name as its format does, as in .gz or .xlsx")
    return best["encoding"]


def _text_rows(file: Path, encoding: str, delimiter: str, start: int) -> Iterator[Row]:
    with file.open(encoding=encoding, newline="") as stream:
        lines = (line.removeprefix("\ufeff") for line in islice(stream, start, None))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        number = start + 1
        try:
            for cells in reader:
                yield number, cells
                number = start + reader.line_num + 1
        except csv.Error as error:
            raise RowError(number, str(error)) from None


def _listed_rows(rows: list[list[str]], first_number: int, start: int) -> Iterator[Row]:
    return enumerate(rows[start:], first_number + start)


def _workbook_sheets(file: Path) -> list[Sheet]:
    import pandas as pd

    frames = pd.read_excel(
        file, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine"
    )
    return [
        Sheet(name, partial(_listed_rows, frame.fillna("").to_numpy().tolist(), 1), "row")
        for name, frame in frames.items()
    ]


def _map_sheets(file: Path) -> list[Sheet]:
    with needs_extra("geo"):
        import pyogrio

    layers = {name: _features(file, name) for name, _ in pyogrio.list_layers(file)}
    if file.suffix.lower() == ".kml":  # its layers are only the folders of one list
        layers = {file.name: [{**f, "folder": name} for name in layers for f in layers[name]]}
    sheets = []
    for name, features in layers.items():
        headings = list(dict.fromkeys(key for feature in features for key in feature))
        rows = [headings, *([feature.get(key, "") for key in headings] for feature in features)]
        sheets.append(Sheet(name, partial(_listed_rows, rows, 0), "feature"))
    return sheets


def _features(file: Path, layer: str) -> list[dict[str, str]]:
    """Each feature's attributes and, if it is a point, its position in WGS 84."""
    from pyogrio.raw import read
    from pyproj import Transformer

    about, _, shapes, columns = read(file, layer=layer, force_2d=True, datetime_as_string=True)
    features = [
        dict(zip(about["fields"], map(_as_text, values), strict=True))
        for values in zip(*(column.tolist() for column in columns), strict=True)
    ]
    if shapes is None:
        return features
    features = features or [{} for _ in shapes]
    to_degrees = about["crs"] and Transformer.from_crs(about["crs"], 4326, always_xy=True)
    for feature, shape in zip(features, shapes, strict=True):
        if shape is not None and len(shape) in WKB_POINT_BYTES:
            point = struct.unpack("<2d" if shape[0] else ">2d", shape[-16:])
            headings = POINT_HEADINGS if to_degrees else ["x", "y"]
            point = to_degrees.transform(*point) if to_degrees else point
            feature.update(zip(headings, map(_as_text, point), strict=True))
    return features


def _as_text(value: Any) -> str:
    text = "" if value is None else str(value)
    if isinstance(value, float):  # a column of whole numbers with gaps arrives as floats
        return "" if text == "nan" else text.removesuffix(".0")
    return text
