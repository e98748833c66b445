"""Times as people write them, as seconds."""

import re
import warnings
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import listing
from cellular_dsa_env.importers.source import SeriesSource
from cellular_dsa_env.importers.tables import Table, has_word

Seconds = NDArray[np.float64]
Numbers = NDArray[np.intp]

TIME_ROLES = ("time", "time_day", "time_h", "time_min", "time_s")
DATE_WORDS = ("date", "datum", "fecha", "day", "weekday")
TIME_WORDS = (
    *("time", "timestamp", "datetime", "ts", "hour", "hours", "thour", "minute", "period"),
    *("interval", "zeit", "uhrzeit", "heure", "hora"),
)
UNIT_WORDS = {
    1: ("s", "sec", "second", "seconds"),
    60: ("min", "minute", "minutes"),
    3600: ("h", "hr", "hour", "hours", "heure", "stunde", "hora"),
    86_400: ("day", "days"),
}
# Unix times of 2001 to 2033 are told by their size: in seconds, in milliseconds, and so on.
UNIX_TICKS_PER_S = 1, 10**3, 10**6, 10**9
CLOCK = re.compile(
    r"(\d{1,2})(?:[:h](\d\d)(?::(\d\d(?:\.\d+)?))?|h|(?=\s*[ap]))\s*(?:([ap])\.?m\.?)?"
    r"(?:\s*[-\u2013]\s*\d.*)?",  # a period, such as 08:00-09:00, counts from its start
    re.IGNORECASE,
)
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAY_AND_CLOCK = re.compile(rf"(\d{{1,3}}|{'|'.join(WEEKDAYS)})[a-z]* (\d+:.*)", re.IGNORECASE)
PERIOD_END = re.compile(r" [-\u2013] \d.*")
ZONE_NAME = re.compile(r" (\(.*\)|[A-Z]{2,4}T)$")
# pandas takes GMT+0100 as POSIX does, for an hour behind.
BEFORE_OFFSET = re.compile(r"(?:GMT|UTC) ?([-+]\d[\d:]*).*")
OFFSET = re.compile(r":\d\d[\d.]* ?(Z|UTC|[-+]\d[\d:]*)$")
NUMBER = re.compile(r"\d+([.,]\d+)?(e[-+]?\d+)?")
YEAR_LAST = re.compile(r"\d{1,2}[-./]\d{1,2}[-./]\d{2,4}\b")
GIVE_ZONE = 'give the place of these local times, as in time_zone = "Europe/Berlin"'
MEND = 'give time_format, as in "%d/%m/%Y %H:%M"'


def is_about_time(heading: str) -> bool:
    return has_word(heading, TIME_WORDS + DATE_WORDS)


def with_one_time_column(table: Table) -> tuple[Table, int]:
    """Return the table and its column of times, to which any separate dates have been joined."""
    headings, named = table.plain_headings, table.roles.values()
    found = [column for column, heading in enumerate(headings) if is_about_time(heading)]
    if not found:
        raise table.error(f"give a time, under one of {', '.join(TIME_ROLES)}")
    time = min(found, key=lambda i: (not has_word(headings[i], TIME_WORDS), i not in named))
    dates = [i for i in found if i != time and has_word(headings[i], DATE_WORDS)]
    cells = table.columns[time]
    is_hour = all(cell.isdigit() and int(cell) <= 24 for cell in cells)
    if not dates or not (is_hour or CLOCK.fullmatch(cells[0])):
        return table, table.use(time, "time")
    parts = [min(dates, key=lambda i: (i not in named, "day" in headings[i]))]
    if {"year", "month", "day"} <= set(headings):
        parts = [headings.index(heading) for heading in ("year", "month", "day")]
    days = map("-".join, table.columns[[table.use(part, "date") for part in parts]].T)
    midnight = " 00:00:00"  # which a workbook adds to a date
    pairs = zip(days, cells, strict=True)
    stamps = [f"{day.removesuffix(midnight)} {at}{':00' * is_hour}" for day, at in pairs]
    return table.with_column(time, stamps), table.use(time, "time")


def read_times(table: Table, column: int, source: SeriesSource, series: Numbers) -> Seconds:
    """Return each row's time in seconds from a common origin. `series` tells each row's series."""
    cells, form = table.columns[column], source.time_format
    texts = list(dict.fromkeys(cells))
    if form is None and all(map(NUMBER.fullmatch, texts)):
        return _from_numbers(table, column, source.strict)
    if form is None and np.isfinite(_clock_s(texts[0])):
        seconds = np.array([_clock_s(text) for text in texts])
    else:
        seconds = _from_dates(table, column, texts, source)
    by_text = dict(zip(texts, seconds.tolist(), strict=True))
    time_s = np.array([by_text[cell] for cell in cells])
    table.check(np.isfinite(time_s), column, f"is not a time like the others; {MEND}")
    if source.time_zone is not None:
        time_s = _from_local(table, time_s, source.time_zone, series)
        table.check(np.isfinite(time_s), column, f"does not occur in {source.time_zone}")
    return time_s


def _from_local(table: Table, clock_s: Seconds, zone: str, series: Numbers) -> Seconds:
    """Return Unix times. When clocks go back, a series' earlier row is the one in summer time."""
    import pandas as pd

    is_rising = clock_s[0] <= clock_s[-1]
    rows = pd.DataFrame({"series": series, "clock_s": clock_s})
    is_summer = ~rows.duplicated(keep="first" if is_rising else "last").to_numpy()
    try:
        times = pd.to_datetime(clock_s, unit="s").tz_localize(zone, is_summer, "NaT")
    except KeyError, ValueError:
        raise table.error(f"time_zone {zone!r} is not known; {GIVE_ZONE}") from None
    return np.asarray((times - pd.Timestamp(0, tz="UTC")).total_seconds())


def _from_numbers(table: Table, column: int, is_strict: bool) -> Seconds:
    values = table.numbers([column])[:, 0]
    for ticks in UNIX_TICKS_PER_S:
        if 1e9 <= values.min() / ticks <= values.max() / ticks < 2e9:
            return values / ticks
    if is_strict and column not in table.roles.values():
        _refuse_rival_time(table, column)
    for unit_s, words in UNIT_WORDS.items():
        if has_word(table.plain_headings[column], words) and values.max() * unit_s < 1e9:
            return values * unit_s
    heading = table.headings[column]
    raise table.error(
        f'{heading!r} has no unit; give headings = {{ time_h = "{heading}" }}, or time_min, '
        f"time_s or time_day (as a spreadsheet counts dates), or for other dates {MEND}"
    )


def _refuse_rival_time(table: Table, column: int) -> None:
    """Ask which is the time, where numbers such as 'calls per hour' would displace the dates."""
    own_words = {*TIME_WORDS, *DATE_WORDS, *chain(*UNIT_WORDS.values())}
    if own_words.issuperset(table.plain_headings[column].split("_")):
        return
    for other, heading in enumerate(table.plain_headings):
        if other != column and is_about_time(heading):
            ours, theirs = table.headings[column], table.headings[other]
            raise table.error(
                f"is the time under {theirs!r} or {ours!r}? Name the columns, as in "
                f'headings = {{ time = "{theirs}", load = "{ours}" }}'
            )


def _clock_s(text: str) -> float:
    """Return a time of day, perhaps after a weekday or a day's number."""
    if match := DAY_AND_CLOCK.fullmatch(text):
        day = int(match[1]) if match[1].isdigit() else WEEKDAYS.index(match[1].lower())
        return 86_400 * day + _clock_s(match[2])
    if (match := CLOCK.fullmatch(text)) is None:
        return np.nan
    hours, minutes, seconds = (float(part or 0) for part in match.groups()[:3])
    if match[4]:
        hours = hours % 12 + 12 * (match[4].lower() == "p")
    return 3600 * hours + 60 * minutes + seconds


def _from_dates(table: Table, column: int, texts: Sequence[str], source: SeriesSource) -> Seconds:
    if (form := source.time_format) is None:
        texts = [BEFORE_OFFSET.sub(r"\1", PERIOD_END.sub("", text)) for text in texts]
        zones = {match[1] for match in map(ZONE_NAME.search, texts) if match}
        if len(zones) > 1 and source.time_zone is None:  # one alone shifts all times alike
            raise table.error(f"it names the zones {listing(sorted(zones))}; {GIVE_ZONE}")
        texts = [ZONE_NAME.sub("", text) for text in texts]
    if source.time_zone is not None and OFFSET.search(texts[0]):
        raise table.cell_error(0, column, "states its offset from UTC, so it takes no time_zone")
    if form is not None or not YEAR_LAST.match(texts[0]):
        return _parsed(table, texts, form or "mixed", day_first=False)
    first, second, third = np.array([_date_numbers(text) for text in texts]).T
    if third.max() < 100 and np.ptp(third) > 0 and np.ptp(first) == 0:
        raise table.cell_error(0, column, f"may have the year first; {MEND}")
    day_first, month_first = (_parsed(table, texts, "mixed", order) for order in (True, False))
    if first.max() > 12 or "." in texts[0][:3]:  # nobody writes month.day.year
        return np.where(second > 12, np.nan, day_first)
    if second.max() > 12 or np.ptp(np.nan_to_num(day_first - month_first)) == 0:
        return month_first
    raise table.cell_error(0, column, f"may have the day or the month first; {MEND}")


def _date_numbers(text: str) -> list[int]:
    return (
        [int(part) for part in re.findall(r"\d+", text)[:3]] if YEAR_LAST.match(text) else [0] * 3
    )


def _parsed(table: Table, texts: Sequence[str], form: str, day_first: bool) -> Seconds:
    import pandas as pd

    try:
        with warnings.catch_warnings(action="ignore"):  # older pandas warns where newer gives NaT
            times = pd.to_datetime(
                pd.Series(texts), format=form, dayfirst=day_first, utc=True, errors="coerce"
            )
    except (ValueError, re.error) as error:
        raise table.error(f"time_format: {error}") from None
    return np.asarray((times - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), np.float64)
