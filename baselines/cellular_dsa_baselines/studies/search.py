"""The search for one network's highest serviceable load.

Quality need not fall steadily with load: admission control holds BP near its limit at any load,
and a learner that sees few calls stays cold. So a failure at one load rules out no higher one.
The search climbs a ladder of loads until the network is plainly overloaded, and then bisects above
the highest rung that was serviceable.
"""

import itertools
import math
from collections.abc import Generator, Mapping
from typing import Any, NamedTuple

from cellular_dsa_baselines.studies.design import point_key
from cellular_dsa_baselines.studies.runs import Record
from cellular_dsa_baselines.studies.store import Key
from cellular_dsa_env import FileTally

RUNG = math.sqrt(2)
MIN_CALLS = 200  # fewer cannot show a DP of 0.5%, and would pass by luck
WORSENING = 1.1  # by at least this factor from one rung to the next
COLLAPSE = 0.5  # once this share of attempts fail, retries outnumber files, and runs grow long


class Bracket(NamedTuple):
    """The highest load that passed, or 0 if none did, and the next that failed, or inf."""

    serviceable: float
    failing: float


class LoadSearch:
    """One agent's search on one seed. It waits for the last of its `keys`, or has its `bracket`."""

    def __init__(
        self, label: str, seed: int, point: Mapping[str, Any], options: Mapping[str, Any]
    ) -> None:
        self.label, self.seed = label, seed
        [(self._load_key, start)] = point.items()
        self.keys: list[Key] = []
        self.bracket: Bracket | None = None
        self._search = _search(start, options["max_load"], options["tolerance"])
        self._wait_for(next(self._search))

    def advance(self, records: Mapping[Key, Record]) -> None:
        """Go on as far as these records allow."""
        try:
            while self.keys[-1] in records:
                self._wait_for(self._search.send(records[self.keys[-1]]))
        except StopIteration as end:
            self.bracket = end.value

    def _wait_for(self, load: float) -> None:
        self.keys.append(Key(self.label, point_key({self._load_key: load}), self.seed))


def _search(start: float, ceiling: float, tolerance: float) -> Generator[float, Record, Bracket]:
    """Yields each load to try, and is sent the record of its run."""
    tried: dict[float, Record] = {}
    start = min(start, ceiling)
    n_rungs = math.ceil(math.log(ceiling / start, RUNG) - 1e-3)
    upwards = iter([*(_tidy(start * RUNG**rung) for rung in range(n_rungs)), ceiling])

    def any_passed() -> bool:
        return any(map(_passed, tried.values()))

    for load in upwards:
        tried[load] = yield load
        if _has_collapsed(tried[load]) or _is_overloaded(list(tried.values())):
            break
    for load in (_tidy(start / RUNG**rung) for rung in itertools.count(1)):
        if any_passed() or tried[min(tried)].total.offered < MIN_CALLS:
            break
        tried[load] = yield load
    for load in upwards if not any_passed() else ():
        if _has_collapsed(tried[max(tried)]):
            break
        tried[load] = yield load
    if not any_passed():
        return Bracket(0.0, min(tried))

    low = max(load for load, record in tried.items() if _passed(record))
    high = min((load for load in tried if load > low), default=math.inf)
    while low * (1 + tolerance) < high < math.inf:
        middle = _tidy(math.sqrt(low * high))
        low, high = (middle, high) if _passed((yield middle)) else (low, middle)
    return Bracket(low, high)


def _passed(record: Record) -> bool:
    return record.serviceable and bool(record.total.offered >= MIN_CALLS)


def _has_collapsed(record: Record) -> bool:
    total = record.total
    if not isinstance(total, FileTally) or record.serviceable:
        return False
    return bool(total.files >= MIN_CALLS and total.retransmission > COLLAPSE)


def _is_overloaded(climb: list[Record]) -> bool:
    """The last two loads fail, and more calls are lost at the heavier."""
    if len(climb) < 2 or any(record.serviceable for record in climb[-2:]):
        return False
    before, after = (record.total for record in climb[-2:])
    rates = ["retransmission"] if isinstance(after, FileTally) else ["blocking", "dropping"]
    is_worse = any(getattr(after, rate) > WORSENING * getattr(before, rate) for rate in rates)
    return is_worse and bool(before.offered >= MIN_CALLS)


def _tidy(load: float) -> float:
    return float(f"{load:.5g}")
