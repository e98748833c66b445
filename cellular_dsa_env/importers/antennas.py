"""The cells of a site list: where each antenna points, its height, its gain and its power."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError, listing
from cellular_dsa_env.importers.tables import Table, has_word

Values = NDArray[np.float64]


class Cells(NamedTuple):
    """One entry for each cell, mast by mast, with NaN where the list says nothing."""

    site: NDArray[np.intp]  # the index of its mast
    names: tuple[str, ...]
    azimuth_deg: Values  # clockwise from north, from 0 up to 360
    height_m: Values
    gain_dbi: Values
    power_dbm: Values


class Quantity(NamedTuple):
    """The words that tell a quantity's column, and the range of its values."""

    words: tuple[str, ...]
    lowest: float
    highest: float


QUANTITIES = {
    "azimuth_deg": Quantity(
        ("azimuth", "azimut", "azimute", "azymut", "azi", "az", "bearing"), -360, 360
    ),
    "height_m": Quantity(
        ("height", "hauteur", "höhe", "hoehe", "altura", "altezza", "hoogte", "ht", "agl"), 0, 1000
    ),
    "gain_dbi": Quantity(("gain", "gewinn", "ganancia"), -30, 60),
    "power_dbm": Quantity(("power", "pwr", "puissance", "leistung", "potencia"), -100, 90),
}
# By a word of the heading, how a value in another unit becomes one in the quantity's own.
CONVERSIONS: dict[str, dict[str, Callable[[Values], Values]]] = {
    "height_m": dict.fromkeys(("ft", "feet"), lambda feet: 0.3048 * feet),
    "gain_dbi": {"dbd": lambda dbd: dbd + 2.15},
    "power_dbm": {
        "dbm": lambda dbm: dbm,
        "dbw": lambda dbw: dbw + 30,
        **dict.fromkeys(("w", "watt", "watts"), lambda watts: 10 * np.log10(watts) + 30),
    },
}
OTHER_THINGS = ("rx", "sea", "amsl", "asl", "eirp", "erp", "unit", "type", "source", "supply")
ANTENNA_WORDS = ("tx", "ant", "antenna", "antenne")
CELL_NAMES = ("cell_name", "cellname", "sector_name", "cell_id", "cell", "sector_id")
CELL_KEYS = ("cell_name", *QUANTITIES)
CELL_ROLES = (*CELL_KEYS, "height_ft", "gain_dbd", "power_w", "power_dbw")


class Antennas(NamedTuple):
    """By quantity, the headings that a list has for it, and why it cannot be read, if it cannot."""

    cells: Cells | None
    headings: dict[str, list[str]]
    faults: dict[str, str]


def read_antennas(
    table: Table, site_of_row: NDArray[np.intp], site_names: Sequence[str]
) -> Antennas:
    """A bad column reads as NaN, for it matters only to a scenario that uses it."""
    values = np.full((len(QUANTITIES), len(table)), np.nan)
    headings, faults = {}, {}
    for key, columns in _antenna_columns(table).items():
        headings[key] = [table.headings[column] for column in columns]
        try:
            values[list(QUANTITIES).index(key)] = _read_quantity(table, key, columns)
        except ScenarioError as error:
            faults[key] = str(error)
    if np.isnan(values).all() or "azimuth_deg" in faults:
        return Antennas(None, headings, faults)
    return Antennas(_distinct_cells(table, values, site_of_row, site_names), headings, faults)


def _antenna_columns(table: Table) -> dict[str, list[int]]:
    """For each quantity that the table has, the columns that are likeliest to hold it."""
    headings = table.plain_headings
    found = {}
    for key, quantity in QUANTITIES.items():
        columns = [
            column
            for column, heading in enumerate(headings)
            if has_word(heading, quantity.words) and not has_word(heading, OTHER_THINGS)
        ]
        named = [each for each in columns if each in table.roles.values()]
        columns = named or [each for each in columns if table.filled(each).any()]
        exact = [each for each in columns if headings[each] == key]
        of_antenna = [each for each in columns if has_word(headings[each], ANTENNA_WORDS)]
        if columns:
            found[key] = exact or of_antenna or columns
    return found


def _distinct_cells(
    table: Table, values: Values, site_of_row: NDArray[np.intp], site_names: Sequence[str]
) -> Cells:
    """Rows of one mast with one azimuth are one cell, which has the first row's values."""
    values[0] %= 360
    identity = np.column_stack([site_of_row, np.nan_to_num(values[0], nan=-1)])
    rows = np.sort(np.unique(identity, axis=0, return_index=True)[1])
    rows = rows[site_of_row[rows].argsort(kind="stable")]
    site, kept = site_of_row[rows], values[:, rows]
    kept.flags.writeable = site.flags.writeable = False
    names = _given_names(table, rows) or _names_by_azimuth(site, kept[0], site_names)
    return Cells(site, names, *kept)


def cell_rows(cells: Cells) -> list[dict[str, Any]]:
    """Each cell under the keys that rows given in line take."""
    return [
        {"cell_name": name}
        | {key: float(v) for key, v in zip(QUANTITIES, values, strict=True) if not np.isnan(v)}
        for name, *values in zip(*cells[1:], strict=True)
    ]


def _read_quantity(table: Table, key: str, columns: list[int]) -> Values:
    if len(columns) > 1:
        found = listing(table.headings[each] for each in columns)
        raise table.error(f'which of {found} is {key}? Give headings = {{ {key} = "..." }}')
    (column,), quantity = columns, QUANTITIES[key]
    units = CONVERSIONS.get(key, {})
    unit = next((word for word in table.plain_headings[column].split("_") if word in units), None)
    if key == "power_dbm" and unit is None:  # 40 is as likely in watts as in dBm
        heading = table.headings[column]
        raise table.error(
            f'{heading!r} has no unit; give headings = {{ power_dbm = "{heading}" }}, or power_w'
        )
    needless = re.compile(rf"^(omni.*|nd)$|\s*(°|{unit or key.rpartition('_')[2]})$", re.IGNORECASE)
    bare = [needless.sub("", cell) for cell in table.columns[column]]
    values = table.with_column(column, bare).numbers_or_nan(column, small=True)
    is_blank = np.isnan(values)
    with np.errstate(all="ignore"):
        values = units[unit](values) if unit else values
    in_range = (values >= quantity.lowest) & (values <= quantity.highest)
    complaint = f"is not a value of {key} from {quantity.lowest} to {quantity.highest}"
    table.check(is_blank | in_range, column, complaint)
    return values


def _given_names(table: Table, rows: NDArray[np.intp]) -> tuple[str, ...]:
    """From the first column that tells all cells apart, if any does."""
    headings = table.plain_headings
    for column in (headings.index(heading) for heading in CELL_NAMES if heading in headings):
        names = tuple(table.columns[column][row] for row in rows)
        if all(names) and len(set(names)) == len(names):
            return names
    return ()


def _names_by_azimuth(
    site: NDArray[np.intp], azimuth_deg: Values, site_names: Sequence[str]
) -> tuple[str, ...]:
    is_alone = np.bincount(site)[site] == 1
    ends = ["/omni" if np.isnan(angle) else f"/{angle:.10g}" for angle in azimuth_deg]
    return tuple(site_names[mast] + ("" if is_alone[i] else ends[i]) for i, mast in enumerate(site))
