"""The cells of a site list: where each antenna points, its height, its gain and its power."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError, listing
from cellular_dsa_env.importers.source import SiteSource
from cellular_dsa_env.importers.tables import Table, Values, has_word, plain_heading


class Quantity(NamedTuple):
    """The words that tell a quantity's column, its setting's range, and what else it could be."""

    words: tuple[str, ...]
    usual: tuple[float, float]
    possible: tuple[float, float] | None = None


MECHANICAL = ("m", "mech", "mechanical", "mtilt")
ELECTRICAL = ("e", "elec", "electrical", "etilt", "ret")
QUANTITIES = {
    "azimuth_deg": Quantity(
        ("azimuth", "azimut", "azimute", "azymut", "azi", "az", "bearing"), (-360, 360)
    ),
    "height_m": Quantity(
        ("height", "hauteur", "höhe", "hoehe", "altura", "altezza", "hoogte", "ht", "agl"),
        usual=(2, 150),
        possible=(0, 1000),
    ),
    "gain_dbi": Quantity(("gain", "gewinn", "ganancia"), (-30, 60)),
    "power_dbm": Quantity(
        ("power", "pwr", "puissance", "leistung", "potencia"), usual=(-100, 70), possible=(-100, 90)
    ),
    "tilt_deg": Quantity(("tilt", "downtilt", "mtilt", "etilt"), (-90, 90)),
    "cell_power_dbm": Quantity((), usual=(-100, 70), possible=(-100, 90)),
}
# By a word of the heading, how a value in another unit becomes one in the quantity's own.
CONVERSIONS: dict[str, dict[str, Callable[[Values], Values]]] = {
    "height_m": {"ft": lambda feet: 0.3048 * feet},
    "gain_dbi": {"dbd": lambda dbd: dbd + 2.15},
    "power_dbm": {
        "dbm": lambda dbm: dbm,
        "dbw": lambda dbw: dbw + 30,
        "w": lambda watts: 10 * np.log10(watts) + 30,
    },
}
UNIT_NAMES = {"feet": "ft", "watt": "w", "watts": "w"}
OTHER_THINGS = ("rx", "sea", "amsl", "asl", "eirp", "erp", "unit", "type", "source", "supply")
ANTENNA_WORDS = ("tx", "ant", "antenna", "antenne")
# Any further word may change a heading's meaning, as in 'ground height' or 'azimuth beamwidth'.
HARMLESS_WORDS = {*ANTENNA_WORDS, "cell", "sector", "deg", "degrees", "m", "db", "dbi"}
CELL_NAMES = ("cell_name", "cellname", "sector_name", "cell_id", "cell", "sector_id")
CELL_KEYS = ("cell_name", *QUANTITIES)
CELL_ROLES = (*CELL_KEYS, "height_ft", "gain_dbd", "power_w", "power_dbw")


class Cells(NamedTuple):
    """One entry for each cell, mast by mast, with NaN where the list says nothing."""

    site: NDArray[np.intp]  # the index of its mast
    names: tuple[str, ...]
    azimuth_deg: Values  # clockwise from north, from 0 up to 360
    height_m: Values
    gain_dbi: Values
    power_dbm: Values  # on each channel
    tilt_deg: Values
    cell_power_dbm: Values  # on all channels together

    def rows(self) -> list[dict[str, Any]]:
        """Return each cell under the keys that rows given in line take."""
        return [
            {"cell_name": name}
            | {key: float(v) for key, v in zip(QUANTITIES, values, strict=True) if not np.isnan(v)}
            for name, *values in zip(*self[1:], strict=True)
        ]

    def are_usual(self) -> bool:
        """Return whether every value is within the range of its setting."""
        return not any(_outside(getattr(self, k), q.usual).any() for k, q in QUANTITIES.items())


class Antennas(NamedTuple):
    """By quantity, the headings that a list has for it, or why it cannot be read."""

    cells: Cells | None
    headings: dict[str, list[str]]
    faults: dict[str, str]


def read_antennas(
    table: Table, source: SiteSource, site_of_row: NDArray[np.intp], site_names: Sequence[str]
) -> Antennas:
    """Read the cells. A bad column reads as NaN: it matters only to a scenario that uses it."""
    values = {key: np.full(len(table), np.nan) for key in QUANTITIES}
    headings, faults = {}, {}
    for key in QUANTITIES:
        try:
            if source.headings.get(key) != "" and (columns := _columns_of(table, key, source)):
                meaning, numbers = _read_quantity(table, key, columns, source)
                values[meaning] = numbers
                headings[meaning] = [table.headings[table.use(each, meaning)] for each in columns]
        except ScenarioError as error:
            faults[key] = str(error)
    if not headings or "azimuth_deg" in faults:
        return Antennas(None, headings, faults)
    cells = _distinct_cells(table, np.array(list(values.values())), site_of_row, site_names)
    return Antennas(cells, headings, faults)


def _columns_of(table: Table, key: str, source: SiteSource) -> list[int]:
    """Return the column of a quantity, if there is one, or the two whose sum is the tilt."""
    words, headings = QUANTITIES[key].words, table.plain_headings
    columns = [
        column
        for column, heading in enumerate(headings)
        if heading == key or (has_word(heading, words) and not has_word(heading, OTHER_THINGS))
        if (heading == key or heading not in QUANTITIES) and table.filled(column).any()
    ]
    if named := [each for each in columns if each in table.roles.values() or headings[each] == key]:
        columns = [each for each in named if each in table.roles.values()] or named
    known = {*words, *HARMLESS_WORDS, *UNIT_NAMES, *CONVERSIONS.get(key, ())}
    if key == "tilt_deg":
        known |= {*MECHANICAL, *ELECTRICAL}
        parts = [[c for c in columns if has_word(headings[c], w)] for w in (MECHANICAL, ELECTRICAL)]
        if len(columns) == 2 and parts in ([columns[:1], columns[1:]], [columns[1:], columns[:1]]):
            return columns
    columns = [each for each in columns if has_word(headings[each], ANTENNA_WORDS)] or columns
    bare = [re.sub("_above_ground(_level)?", "", heading) for heading in headings]
    sure = (named and columns) or [each for each in columns if known >= set(bare[each].split("_"))]
    likely = sure if source.strict else sure or columns
    if columns and len(likely) != 1:
        found = [table.headings[each] for each in columns]
        raise table.error(
            f"is the antenna's {key} under {listing(found)}? Name its column, as in "
            f'{_naming(key, found[0])}, or give {{ {key} = "" }} for none'
        )
    return likely


def _unit_in(heading: str, key: str) -> str | None:
    words = (UNIT_NAMES.get(word, word) for word in plain_heading(heading).split("_"))
    return next((word for word in words if word in CONVERSIONS.get(key, ())), None)


def _naming(key: str, heading: str) -> str:
    """Return the option that names this column, by the key for the unit that its heading states."""
    if unit := _unit_in(heading, key):
        key = f"{key.partition('_')[0]}_{unit}"
    return f'headings = {{ {key} = "{heading}" }}'


def _read_quantity(
    table: Table, key: str, columns: list[int], source: SiteSource
) -> tuple[str, Values]:
    """Return the quantity that these columns turn out to hold, and its values in its own unit."""
    units, heading = CONVERSIONS.get(key, {}), table.headings[columns[0]]
    unit = _unit_in(table.plain_headings[columns[0]], key)
    if source.strict and _unit_in(heading, key) not in (None, unit):
        raise table.error(f"{heading!r} states another unit; give {_naming(key, heading)}")
    if key == "power_dbm" and table.path:
        key = _kind_of_power(table, heading, unit, source)
    symbols = [unit or key.rpartition("_")[2], *(n for n in UNIT_NAMES if UNIT_NAMES[n] == unit)]
    needless = re.compile(rf"^(omni.*|nd)$|\s*(°|{'|'.join(symbols)})$", re.IGNORECASE)
    parts = np.array([_numbers(table, column, needless) for column in columns])
    is_blank = np.isnan(parts).all(axis=0)
    with np.errstate(all="ignore"):
        values = np.where(is_blank, np.nan, np.nansum(parts, axis=0))
        values = units[unit](values) if unit else values
    quantity = QUANTITIES[key]
    low, high = quantity.usual if source.strict else quantity.possible or quantity.usual
    mend = "; if it is right, give strict = false" if source.strict and quantity.possible else ""
    is_valid = is_blank | ((values >= low) & (values <= high))
    table.check(is_valid, columns[0], f"is not a value of {key} from {low} to {high}{mend}")
    return key, values


def _numbers(table: Table, column: int, needless: re.Pattern[str]) -> Values:
    bare = [needless.sub("", cell) for cell in table.columns[column]]
    return table.with_column(column, bare).numbers_or_nan(column, small=True)


def _outside(values: Values, bounds: tuple[float, float]) -> NDArray[np.bool_]:
    return (values < bounds[0]) | (values > bounds[1])


def _kind_of_power(table: Table, heading: str, unit: str | None, source: SiteSource) -> str:
    if unit is None:  # 40 is as likely in watts as in dBm
        raise table.error(
            f"{heading!r} has no unit; give {_naming('power_dbm', heading)} or power_w"
        )
    if unit == "dbm" and source.power_per is None:  # watts are always a whole transmitter's
        raise table.error(
            f"is {heading!r} the whole cell's power, or that on each channel? "
            'Give power_per = "cell" or "channel"'
        )
    return "power_dbm" if source.power_per == "channel" else "cell_power_dbm"


def _distinct_cells(
    table: Table, values: Values, site_of_row: NDArray[np.intp], site_names: Sequence[str]
) -> Cells:
    """Return a cell for each mast and azimuth, with the values of its first row."""
    values[0] %= 360
    identity = np.column_stack([site_of_row, np.nan_to_num(values[0], nan=-1)])
    rows = np.sort(np.unique(identity, axis=0, return_index=True)[1])
    rows = rows[site_of_row[rows].argsort(kind="stable")]
    site, kept, headings = site_of_row[rows], values[:, rows], table.plain_headings
    kept.flags.writeable = site.flags.writeable = False
    for column in (headings.index(heading) for heading in CELL_NAMES if heading in headings):
        if len(set(given := tuple(table.columns[column, rows])) - {""}) == len(rows):
            table.uses.setdefault(column, "cell_name")
            return Cells(site, given, *kept)
    ends = np.array(["/omni" if np.isnan(angle) else f"/{angle:.10g}" for angle in kept[0]], object)
    ends[np.bincount(site)[site] == 1] = ""
    return Cells(site, tuple(np.array(site_names, object)[site] + ends), *kept)
