"""A recorded list of calls."""

from typing import Any

import numpy as np

from cellular_dsa_env.importers.data import MAX_INLINE_VALUES, Data, digest_of
from cellular_dsa_env.importers.reading import Header, read_table
from cellular_dsa_env.importers.source import Source
from cellular_dsa_env.importers.tables import inline_table
from cellular_dsa_env.limits import MAX_USERS

COLUMNS = ("time_s", "user", "duration_s")
HEADER = Header(
    set(COLUMNS).issubset,
    "time_s, user and duration_s",
    '{ time_s = "...", user = "...", duration_s = "..." }',
)
MAX_SECONDS = 1e9  # 31 years, and less than any present-day Unix time


class Trace(Data):
    """Calls in order of time. Calls at one instant keep the order in which they were given."""

    def __init__(self, given: Any) -> None:
        source = Source.parse(given, COLUMNS)
        if source.file is None:
            table = inline_table(source.data, COLUMNS, COLUMNS)
        else:
            table = read_table(source.file, source, HEADER)
        columns = [table.use(c, name) for name in COLUMNS if (c := table.find(name)) is not None]
        if len(columns) < len(COLUMNS):
            raise table.error(f"each call needs {HEADER.wanted}")
        time_s, user, duration_s = table.numbers(columns).T
        in_run = (time_s >= 0) & (time_s < MAX_SECONDS)
        table.check(in_run, columns[0], "is not a time in seconds from the start of the run")
        is_user = (user >= 0) & (user < MAX_USERS) & (user == np.floor(user))
        table.check(is_user, columns[1], "is not a user's number, counted from 0")
        lasts = (duration_s > 0) & (duration_s < MAX_SECONDS)
        table.check(lasts, columns[2], f"is not above 0 and below {MAX_SECONDS:g}")

        order = np.argsort(time_s, kind="stable")
        self._source = given if table.path else None
        self.time_s = time_s[order]
        self.user = user[order].astype(np.int32)
        self.duration_s = duration_s[order]
        first_h, last_h = self.time_s[[0, -1]] / 3600
        span = f"The trace's calls arrive from hour {first_h:.4g} to hour {last_h:.4g}."
        self.notes = (*table.report("calls"), span)
        self.digest = digest_of(self.time_s, self.user, self.duration_s)

    @property
    def load_erlangs(self) -> float:
        """The mean load that is offered from time 0 until the last call would end."""
        return float(self.duration_s.sum() / (self.time_s + self.duration_s).max())

    def as_setting(self) -> Any:
        if self._source and len(COLUMNS) * len(self.user) > MAX_INLINE_VALUES:
            return self._source
        rows = zip(self.time_s.tolist(), self.user.tolist(), self.duration_s.tolist(), strict=True)
        return [dict(zip(COLUMNS, row, strict=True)) for row in rows]
