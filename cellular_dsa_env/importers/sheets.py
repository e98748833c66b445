"""Text files, workbooks and map layers, each as sheets: numbered rows of cells."""

import csv
import struct
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from cellular_dsa_env.extras import needs_extra
from cellular_dsa_env.importers.source import Source

DELIMITERS = "\t;|,"  # of two that fit a row alike, the comma is the decimal mark
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAPS = (".geojson", ".json", ".geojsonl", ".kml", ".gpkg", ".shp", ".gpx", ".gml", ".fgb")
TEXTS = (".csv", ".tsv", ".txt")
SAMPLE_BYTES = 100_000
WKB_POINT_BYTES = 21, 30  # a point, and a collection of one point
POINT_HEADINGS = "point_longitude", "point_latitude"  # under which a map's points join its columns

Rows = Iterator[tuple[int, list[str]]]


class Sheet(NamedTuple):
    """One way to read a file or a part of it. A text file has one for each delimiter."""

    name: str
    rows: Callable[[int], Rows]  # those after so many lines
    row_word: str
    delimiter: str = ","
    remark: str = ""  # for the report
    hint: str = ""  # for the error, if it has no header


def sheets_in(file: Path, source: Source) -> list[Sheet]:
    """Return the sheets of a plain file, whose kind is told by the ending of its name."""
    with warnings.catch_warnings(action="ignore"):  # of styles and shapes that are not read
        if file.suffix.lower() in MAPS:
            return _map_sheets(file, keeps_coordinates=bool(getattr(source, "crs", None)))
        if file.suffix.lower() in WORKBOOKS:
            return _workbook_sheets(file)
    encoding, remark = source.encoding or _encoding_of(file), ""
    if not source.encoding and not encoding.lower().startswith("utf"):
        remark = f"The text was read as {encoding}. If names look wrong, give `encoding`."
    return [
        Sheet(file.name, partial(_text_rows, file, encoding, delimiter), "line", delimiter, remark)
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


def _text_rows(file: Path, encoding: str, delimiter: str, start: int) -> Rows:
    # Not pandas, which joins the rows between two stray quotes, and does not number lines.
    with file.open(encoding=encoding, newline="") as stream:
        lines = map(_tidied, islice(stream, start, None))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        number = start + 1
        try:
            for cells in reader:
                yield number, list(map(str.strip, cells))
                number = start + reader.line_num + 1
        except csv.Error as error:
            raise csv.Error(f"line {number}: {error}") from None


def _listed_rows(rows: list[list[Any]], first_number: int, start: int) -> Rows:
    return enumerate((list(map(_as_text, row)) for row in rows[start:]), first_number + start)


def _tidied(text: str) -> str:
    """Return a text without what is invisible, but would make equal names compare unequal."""
    return text if text.isascii() else normalize("NFC", text.lstrip("\ufeff").replace("\xa0", " "))


def _as_text(value: Any) -> str:
    text = "" if value is None else _tidied(str(value)).strip()
    if isinstance(value, float):  # a column of whole numbers with gaps arrives as floats
        return "" if text == "nan" else text.removesuffix(".0")
    return text


def _workbook_sheets(file: Path) -> list[Sheet]:
    import pandas as pd

    frames = pd.read_excel(
        file, sheet_name=None, header=None, dtype=str, na_filter=False, engine="calamine"
    )
    return [
        Sheet(name, partial(_listed_rows, frame.to_numpy().tolist(), 1), "row")
        for name, frame in frames.items()
    ]


def _map_sheets(file: Path, keeps_coordinates: bool) -> list[Sheet]:
    with needs_extra("geo"):
        import pyogrio

    names = pyogrio.list_layers(file)[:, 0]
    layers = {name: _features(file, name, keeps_coordinates) for name in names}
    if file.suffix.lower() == ".kml":  # its layers are only the folders of one list
        layers = {file.name: [{**f, "folder": name} for name in layers for f in layers[name]]}
    sheets = []
    for name, features in layers.items():
        headings = list(dict.fromkeys(key for feature in features for key in feature))
        rows: list[Any] = [
            headings,
            *([feature.get(key) for key in headings] for feature in features),
        ]
        has_points = {POINT_HEADINGS[0], "x_m", "x"} & set(headings)
        hint = "" if has_points else "It has no points; export polygons as their centroids."
        sheets.append(Sheet(name, partial(_listed_rows, rows, 0), "feature", hint=hint))
    return sheets


def _features(file: Path, layer: str, keeps_coordinates: bool) -> list[dict[str, Any]]:
    """Return each feature's attributes and point, in WGS 84 if the map's own system is to hold."""
    from pyogrio.raw import read
    from pyproj import Transformer

    about, _, shapes, columns = read(file, layer=layer, force_2d=True, datetime_as_string=True)
    crs = None if keeps_coordinates else about["crs"]
    to_degrees = crs and Transformer.from_crs(crs, 4326, always_xy=True)
    headings = POINT_HEADINGS if crs else ("x_m", "y_m") if keeps_coordinates else ("x", "y")
    shapes = [None] * len(columns[0]) if shapes is None else shapes
    features = []
    for shape, *values in zip(shapes, *(column.tolist() for column in columns), strict=True):
        features.append(dict(zip(about["fields"], values, strict=True)))
        if shape is not None and len(shape) in WKB_POINT_BYTES:
            point = struct.unpack("<2d" if shape[0] else ">2d", shape[-16:])
            point = to_degrees.transform(*point) if to_degrees else point
            features[-1].update(zip(headings, point, strict=True))
    return features
