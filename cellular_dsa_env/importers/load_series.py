"""Load over time, for the whole network or for each station."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError, listing
from cellular_dsa_env.importers.data import MAX_INLINE_VALUES, Data, digest_of
from cellular_dsa_env.importers.reading import Header, read_table
from cellular_dsa_env.importers.source import SeriesSource, names_a_file
from cellular_dsa_env.importers.tables import Table, inline_table
from cellular_dsa_env.importers.timestamps import (
    TIME_ROLES,
    is_about_time,
    read_times,
    with_one_time_column,
)
from cellular_dsa_env.limits import MAX_SERIES_VALUES

Values = NDArray[np.float64]

ROLES = (*TIME_ROLES, "date", "station", "load")
STATION_WORDS = ("station", "site", "cell", "sector", "bs", "node", "enodeb", "name")
NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
HEADER = Header(
    lambda headings: len(headings) > 1 and any(map(is_about_time, headings)),
    "a time and a load",
    '{ time = "...", load = "..." }',
)
NAME_THE_LOAD = 'name the load, as in {{ file = "...", headings = {{ load = "{}" }} }}'


class LoadSeries(Data):
    """`loads[period, column]` holds from `edges_s[period]` to the next edge. Then all repeats.

    `stations` names the columns. Without names, the one column is the whole network's.
    """

    def __init__(self, source: Any) -> None:
        self._source, time_format = None, None
        if names_a_file(source):
            options = SeriesSource.parse(source, ROLES)
            table, time_format = read_table(options, HEADER), options.time_format
            self._source = source
        else:
            table = inline_table(source, (*TIME_ROLES, "station", "load"), ("time_h", "load"))
        table, clock_columns = with_one_time_column(table)
        time_s = read_times(table, clock_columns[0], time_format)
        starts_s, period = np.unique(time_s, return_inverse=True)
        if len(starts_s) < 2:
            raise table.error("a load series needs two or more times")
        self.stations, load = _read_loads(table, clock_columns, period)
        self._is_wide = set(self.stations) <= set(table.headings)
        steps_s = np.diff(starts_s)
        step_s = np.sort(steps_s)[(len(steps_s) - 1) // 2]
        self.edges_s: Values = np.append(starts_s, starts_s[-1] + step_s) - starts_s[0]
        self.loads = _filled_forward(load)
        if not self.loads.any():
            raise table.error("a load series needs a value above 0")
        self.edges_s.flags.writeable = self.loads.flags.writeable = False
        self.digest = digest_of(self.edges_s, self.loads, repr(self.stations))
        first = table.columns[clock_columns[0]][int(time_s.argmin())]
        self.notes = (
            *table.notes,
            f"The load series starts the run at {first} and repeats after {self.hours:.4g} hours.",
        )
        if gaps := int(np.isnan(load).sum() + (steps_s > 1.5 * step_s).sum()):
            self.notes += (f"The load series has {gaps:,} gaps, in which the last value holds.",)

    @property
    def hours(self) -> float:
        return float(self.edges_s[-1]) / 3600

    def columns_of(self, *labels: Sequence[str]) -> NDArray[np.intp]:
        """Each station's column, by the first of its labels that heads one, or else -1."""
        if not self.stations:
            return np.zeros(len(labels[0]), np.intp)
        columns = {name: column for column, name in enumerate(self.stations)}
        own_labels = zip(*labels, strict=True)
        return np.array([next((columns[n] for n in own if n in columns), -1) for own in own_labels])

    def shared_among(self, column_of_station: NDArray[np.intp]) -> Values:
        """The loads of the distinct columns, in order. A station without one has the mean load."""
        is_listed = column_of_station >= 0
        load = self.loads[:, np.unique(column_of_station[is_listed])]
        if is_listed.all():
            return load
        return np.column_stack([load.sum(axis=1) * (~is_listed).sum() / is_listed.sum(), load])

    def check_columns(self, column_of_station: NDArray[np.intp], names: Sequence[str]) -> None:
        if column_of_station.max() < 0:
            mend = f" or, for the whole network, {NAME_THE_LOAD.format(self.stations[0])}"
            raise ScenarioError(
                f"traffic.load_series has {listing(self.stations)}, but the stations are "
                f"{listing(names, 3)}. Use the stations' names{mend if self._is_wide else ''}"
            )
        if not self.shared_among(column_of_station).any():
            raise ScenarioError("traffic.load_series has no value above 0 for these stations")

    def notes_on(self, column_of_station: NDArray[np.intp], load_key: str) -> Iterator[str]:
        peak = self.shared_among(column_of_station).sum(axis=1).max()
        yield f"The load series peaks at {peak:.6g}, which stands for {load_key}."
        used = set(column_of_station.tolist())
        if unused := [name for column, name in enumerate(self.stations) if column not in used]:
            yield f"These names in the load series are no station's: {listing(unused)}."
        if unlisted := int((column_of_station < 0).sum()):
            yield f"The load series omits {unlisted} of the stations, which get the others' mean."

    def as_setting(self) -> Any:
        if self._source and 3 * self.loads.size > MAX_INLINE_VALUES:
            return self._source
        labels: list[Mapping[str, str]] = [{"station": name} for name in self.stations] or [{}]
        return [
            {"time_s": time_s, **label, "load": load}
            for time_s, loads in zip(self.edges_s.tolist(), self.loads.tolist(), strict=False)
            for label, load in zip(labels, loads, strict=True)
        ]


def _read_loads(
    table: Table, clock_columns: list[int], period: NDArray[np.intp]
) -> tuple[tuple[str, ...], Values]:
    """The stations' names, if any, and their loads in each period, with NaN for a gap."""
    others = [column for column in range(len(table.headings)) if column not in clock_columns]
    station = _station_column(table, others)
    loads = _load_columns(table, [column for column in others if column != station])
    if station is None:
        names = tuple(table.headings[column] for column in loads) if len(loads) > 1 else ()
        return names, _by_period(table, clock_columns[0], loads, period, period.max() + 1)
    if len(loads) > 1:
        found = [table.headings[column] for column in loads]
        raise table.error(f"it has the columns {listing(found)}; {NAME_THE_LOAD.format(found[0])}")
    numbers = {name: i for i, name in enumerate(dict.fromkeys(table.columns[station]))}
    size = (period.max() + 1) * len(numbers)
    if size > MAX_SERIES_VALUES:
        raise table.error(f"{size:,} times x stations are over the limit of {MAX_SERIES_VALUES:,}")
    slot = period * len(numbers) + np.array([numbers[n] for n in table.columns[station]], np.intp)
    load = _by_period(table, clock_columns[0], loads, slot, size)
    return tuple(numbers), load.reshape(-1, len(numbers))


def _station_column(table: Table, columns: list[int]) -> int | None:
    """Numbers under 'cell_id' name stations, but those under 'cell_load' or 'Site 1' do not."""
    headings = table.plain_headings
    if "station" in headings:
        return table.find("station")
    for column in columns:
        words = set(headings[column].split("_"))
        is_label = words <= {*STATION_WORDS, "id", "base", "code"} or not _has_numbers(
            table, column
        )
        if is_label and words & set(STATION_WORDS):
            return column
    return None


def _load_columns(table: Table, columns: list[int]) -> list[int]:
    if (column := table.find("load")) is not None:
        return [column]
    headings = table.plain_headings
    loads = [
        column
        for column in columns
        if headings[column] not in ("", "index", "unnamed_0") and _has_numbers(table, column)
    ]
    if not loads:
        raise table.error(f"none of {listing(table.headings)} holds plain numbers for the load")
    return loads


def _has_numbers(table: Table, column: int) -> bool:
    return any(map(NUMBER.fullmatch, table.columns[column]))


def _by_period(
    table: Table, time: int, columns: list[int], slot: NDArray[np.intp], size: int
) -> Values:
    is_first = np.zeros(len(table), bool)
    is_first[np.unique(slot, return_index=True)[1]] = True
    mend = 'keep one row for each by `where`, or give headings = { station = "..." }'
    table.check(is_first, time, f"comes twice; {mend}")
    load = np.full((size, len(columns)), np.nan)
    for place, column in enumerate(columns):
        values = load[slot, place] = table.numbers_or_nan(column)
        table.check(~((values < 0) | (values > 1e18)), column, "is not a load, 0 or more")
    return load


def _filled_forward(load: Values) -> Values:
    """A gap takes the value before it, which at the start is the last, as the series repeats."""
    known = np.where(np.isnan(load), -1, np.arange(len(load))[:, None])
    latest = np.maximum.accumulate(known)
    rows = np.where(latest < 0, latest[-1], latest)
    return np.ascontiguousarray(np.nan_to_num(np.take_along_axis(load, rows, axis=0)))
