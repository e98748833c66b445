"""Load over time, for the whole network or for each station."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import ScenarioError, listing
from cellular_dsa_env.importers import timestamps
from cellular_dsa_env.importers.data import MAX_INLINE_VALUES, Data, digest_of
from cellular_dsa_env.importers.reading import Header, read_table
from cellular_dsa_env.importers.source import SeriesSource
from cellular_dsa_env.importers.tables import (
    Table,
    Values,
    counted,
    has_word,
    inline_table,
    plain_heading,
)
from cellular_dsa_env.limits import MAX_SERIES_VALUES

ROLES = (*timestamps.TIME_ROLES, "date", "station", "cell", "load")
INLINE_KEYS = (*timestamps.TIME_ROLES, "station", "load")
STATION_WORDS = ("station", "site", "cell", "sector", "bs", "node", "enodeb", "name")
HEADER = Header(
    lambda headings: len(headings) > 1 and any(map(timestamps.is_about_time, headings)),
    "a time and a load",
    '{ time = "...", load = "..." }',
)
NAME_THE_LOAD = 'name the load, as in {{ file = "...", headings = {{ load = "{}" }} }}'


class LoadSeries(Data):
    """`loads[period, column]` holds from `edges_s[period]` to the next edge. Then all repeats.

    `stations` names the columns. Without names, the one column is the whole network's.
    """

    def __init__(self, given: Any) -> None:
        source = SeriesSource.parse(given, ROLES)
        if source.file is None:
            table = inline_table(source.data, INLINE_KEYS, ("time_h", "load"))
        else:
            table = read_table(source.file, source, HEADER)
        self._source, self._is_strict = given if source.file else None, source.strict
        table, time = timestamps.with_one_time_column(table)
        labels = _label_columns(table)
        series = _numbered(list(zip(*table.columns[labels], strict=True)) or [()] * len(table))
        time_s = timestamps.read_times(table, time, source, series)
        starts_s, period = np.unique(time_s, return_inverse=True)
        if len(starts_s) < 2:
            raise table.error("a load series needs two or more times")
        _refuse_repeats(table, time, time_s, series * len(table) + period)
        names, load = _read_loads(table, labels, period, series)
        self.stations = tuple(dict.fromkeys(names))
        self._is_wide = not labels
        steps_s = np.diff(starts_s)
        step_s = np.sort(steps_s)[(len(steps_s) - 1) // 2]
        self.edges_s: Values = np.append(starts_s, starts_s[-1] + step_s) - starts_s[0]
        self.loads = _summed(_filled_forward(load), names)
        if not self.loads.any():
            raise table.error("a load series needs a value above 0")
        self.edges_s.flags.writeable = self.loads.flags.writeable = False
        self.digest = digest_of(self.edges_s, self.loads, repr(self.stations))
        first = table.columns[time, time_s.argmin()]
        whose = counted(len(self.stations), "station") if self.stations else "the network"
        self.notes = (
            *table.report(f"the load of {whose} at {len(starts_s):,} times"),
            f"The load series starts the run at {first} and repeats after {self.hours:.4g} hours.",
        )
        if gaps := int(np.isnan(load).sum() + (steps_s > 1.5 * step_s).sum()):
            self.notes += (f"The load series has {gaps:,} gaps, in which the last value holds.",)

    @property
    def hours(self) -> float:
        return float(self.edges_s[-1]) / 3600

    def columns_of(self, *labels: Sequence[str]) -> NDArray[np.intp]:
        """Return each station's column, by the first of its labels that heads one, or else -1."""
        if not self.stations:
            return np.zeros(len(labels[0]), np.intp)
        columns = {name: column for column, name in enumerate(self.stations)}
        if self._is_strict:
            _refuse_misspelt(self.stations, {label for each in labels for label in each})
        own_labels = zip(*labels, strict=True)
        return np.array([next((columns[n] for n in own if n in columns), -1) for own in own_labels])

    def shared_among(self, column_of_station: NDArray[np.intp]) -> Values:
        """Return the loads of the distinct columns, in order. Unlisted stations have the mean."""
        is_listed = column_of_station >= 0
        load = self.loads[:, np.unique(column_of_station[is_listed])]
        if is_listed.all():
            return load
        return np.column_stack([load.sum(axis=1) * (~is_listed).sum() / is_listed.sum(), load])

    def check_columns(self, column_of_station: NDArray[np.intp], names: Sequence[str]) -> None:
        if column_of_station.max() < 0:
            mend = 'name their column, as in headings = { station = "..." }'
            if self._is_wide:
                mend = f"for the whole network, {NAME_THE_LOAD.format(self.stations[0])}"
            raise ScenarioError(
                f"traffic.load_series has {listing(self.stations)}, but the stations are "
                f"{listing(names, 3)}. Use the stations' names, or {mend}"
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
        rows = [
            {"time_s": time_s, **label, "load": load}
            for time_s, loads in zip(self.edges_s.tolist(), self.loads.tolist(), strict=False)
            for label, load in zip(labels, loads, strict=True)
        ]
        return rows if self._is_strict or not self.stations else {"strict": False, "data": rows}


def _refuse_misspelt(names: Sequence[str], labels: set[str]) -> None:
    """Refuse a name that is a station's but for case or punctuation: its load would be lost."""
    by_letters = {plain_heading(normalize("NFKC", label)): label for label in sorted(labels)}
    for name in names:
        label = by_letters.get(plain_heading(normalize("NFKC", name)))
        if label is not None and name not in labels:
            raise ScenarioError(
                f"traffic.load_series has {name!r}, but the station is {label!r}. "
                "Spell them alike or, if they are different places, give strict = false"
            )


def _label_columns(table: Table) -> list[int]:
    """Return the column of the stations' names, if any, and those that tell their cells apart."""
    headings, words = table.plain_headings, {*STATION_WORDS, "id", "base", "code"}
    about = [n for n, text in enumerate(headings) if has_word(text, STATION_WORDS)]
    # Numbers under 'cell_id' are names, but those under 'cell_load' or 'Site 1' are not.
    names = [n for n in about if words.issuperset(headings[n].split("_"))]
    texts = [n for n in about if table.filled(n).any() and not table.has_numbers(n)]
    found = [n for n in about if n in names or (n in texts and n not in table.uses)]
    if not found:
        return []
    station = table.find("station") if "station" in headings else found[0]
    cells = [n for n in names if n != station and has_word(headings[n], ("cell", "sector"))]
    return [table.use(station or 0, "station"), *(table.use(n, "cells to add up") for n in cells)]


def _refuse_repeats(table: Table, time: int, time_s: Values, slot: NDArray[np.intp]) -> None:
    """Refuse a row that has the slot of an earlier one: the same series at the same time."""
    is_first = np.zeros(len(table), bool)
    is_first[np.unique(slot, return_index=True)[1]] = True
    mend = 'keep one row for each by `where`, or give headings = { station = "...", cell = "..." }'
    repeated_s = time_s[~is_first]
    is_dated = time_s.min() > 366 * 86_400
    if is_dated and len(repeated_s) and np.ptp(repeated_s) < 3600 < np.ptp(time_s):
        mend = f"if the clocks went back, {timestamps.GIVE_ZONE}"
    table.check(is_first, time, f"comes twice; {mend}")


def _read_loads(
    table: Table, labels: list[int], period: NDArray[np.intp], series: NDArray[np.intp]
) -> tuple[list[str], Values]:
    """Return each series' station, if it has one, and their loads by period, with NaN for gaps."""
    columns, first_rows = _load_columns(table), np.unique(series, return_index=True)[1]
    names = [table.headings[column] for column in columns] if len(columns) > 1 else []
    if labels and names:
        raise table.error(f"it has the columns {listing(names)}; {NAME_THE_LOAD.format(names[0])}")
    if (size := (period.max() + 1) * len(first_rows)) > MAX_SERIES_VALUES:
        raise table.error(f"{size:,} times x stations are over the limit of {MAX_SERIES_VALUES:,}")
    load = np.full((period.max() + 1, len(first_rows) * len(columns)), np.nan)
    for place, column in enumerate(columns):
        values = load[period, series + place] = table.numbers_or_nan(table.use(column, "load"))
        table.check(~((values < 0) | (values > 1e18)), column, "is not a load, 0 or more")
    return list(table.columns[labels[0], first_rows]) if labels else names, load


def _load_columns(table: Table) -> list[int]:
    if (column := table.find("load")) is not None:
        return [column]
    columns = [
        column
        for column, heading in enumerate(table.plain_headings)
        if heading not in ("", "index", "unnamed_0") and column not in table.uses
        if table.has_numbers(column)
    ]
    if not columns:
        raise table.error(f"none of {listing(table.headings)} holds plain numbers for the load")
    return columns


def _numbered(keys: Sequence[object]) -> NDArray[np.intp]:
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.fromiter(map(numbers.__getitem__, keys), np.intp, len(keys))


def _summed(load: Values, names: Sequence[str]) -> Values:
    """Add up the columns that have one name."""
    if len(set(names)) == len(names):
        return load
    sums = np.zeros((len(load), len(set(names))))
    np.add.at(sums.T, _numbered(names), load.T)
    return sums


def _filled_forward(load: Values) -> Values:
    """Fill each gap with the value before it, which at the start is the last: a series repeats."""
    known = np.where(np.isnan(load), -1, np.arange(len(load))[:, None])
    latest = np.maximum.accumulate(known)
    rows = np.where(latest < 0, latest[-1], latest)
    return np.ascontiguousarray(np.nan_to_num(np.take_along_axis(load, rows, axis=0)))
