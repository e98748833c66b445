"""The search for the hardest setting at which one network is serviceable.

Quality need not fall steadily with load: admission control holds BP near its limit at any load,
and a learner that sees few calls stays cold. So a failure at one load rules out no higher one.
The search climbs a ladder until the network is plainly overloaded, and then bisects above the
highest rung that was serviceable. The rungs are ever higher loads, or ever fewer channels.
"""

import itertools
import math
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any, NamedTuple

from cellular_dsa_baselines.studies.database import Key
from cellular_dsa_baselines.studies.design import point_key
from cellular_dsa_baselines.studies.runs import Record
from cellular_dsa_env import FileTally

RUNG = math.sqrt(2)
MIN_CALLS = 200  # fewer cannot show a DP of 0.5%, and would pass by luck
WORSENING = 1.1  # by at least this factor from one rung to the next
COLLAPSE = 0.5  # once this share of attempts fail, retries outnumber files, and runs grow long


class Bracket(NamedTuple):
    """The hardest value that passed, and the next, which failed."""

    serviceable: float
    failing: float


class Ladder(NamedTuple):
    """The values of a setting that a search may try."""

    key: str
    harder: Iterator[float]  # from the start
    easier: Iterator[float]
    difficulty: Callable[[float], float]
    between: Callable[[float, float], float | None]  # None once the two are close enough
    unknown: Bracket  # what stands for an end that no run shows


def load_ladder(point: Mapping[str, Any], options: Mapping[str, Any]) -> Ladder:
    """From the point's load up to `max_load`, and down without end."""
    [(key, start)], ceiling = point.items(), options["max_load"]
    start = min(start, ceiling)
    n_rungs = math.ceil(math.log(ceiling / start, RUNG) - 1e-3)

    def between(low: float, high: float) -> float | None:
        is_wide = low * (1 + options["tolerance"]) < high < math.inf
        return _tidy(math.sqrt(low * high)) if is_wide else None

    higher = iter([*(_tidy(start * RUNG**rung) for rung in range(n_rungs)), ceiling])
    lower = (_tidy(start / RUNG**rung) for rung in itertools.count(1))
    return Ladder(key, higher, lower, float, between, Bracket(0.0, math.inf))


def channel_ladder(point: Mapping[str, Any], options: Mapping[str, Any]) -> Ladder:
    """From the point's channels down to `min_channels`, and up to `max_channels`."""
    fewest, most = options["min_channels"], options["max_channels"]
    start = min(max(point["n_channels"], fewest), most)
    n_rungs = math.ceil(math.log(most / fewest, RUNG)) + 1
    rungs = {round(start * RUNG**rung) for rung in range(-n_rungs, n_rungs + 1)}
    counts = sorted({min(max(count, fewest), most) for count in rungs})

    def between(enough: float, too_few: float) -> float | None:
        return (enough + too_few) // 2 if enough - too_few > 1 else None

    place = counts.index(start)
    fewer, more = iter(counts[place::-1]), iter(counts[place + 1 :])
    return Ladder("n_channels", fewer, more, lambda n: -n, between, Bracket(math.inf, fewest - 1))


class Search:
    """One agent's search on one seed. It waits for the last of its `keys`, or has its `bracket`."""

    def __init__(self, label: str, seed: int, point: Mapping[str, Any], ladder: Ladder) -> None:
        self.keys: list[Key] = []
        self.bracket: Bracket | None = None
        self._label, self._seed, self._point, self._varied = label, seed, point, ladder.key
        self._search = _search(ladder)
        self._wait_for(next(self._search))

    def advance(self, records: Mapping[Key, Record]) -> None:
        """Go on as far as these records allow."""
        try:
            while self.keys[-1] in records:
                self._wait_for(self._search.send(records[self.keys[-1]]))
        except StopIteration as end:
            self.bracket = end.value

    def _wait_for(self, value: float) -> None:
        point = point_key({**self._point, self._varied: value})
        self.keys.append(Key(self._label, point, self._seed))


def _search(ladder: Ladder) -> Generator[float, Record, Bracket]:
    """Yields each value to try, and is sent the record of its run."""
    tried: dict[float, Record] = {}

    def in_order() -> list[float]:
        return sorted(tried, key=ladder.difficulty)

    def any_passed() -> bool:
        return any(map(_passed, tried.values()))

    for value in ladder.harder:
        tried[value] = yield value
        if _has_collapsed(tried[value]) or _is_overloaded(list(tried.values())):
            break
    for value in ladder.easier:
        if any_passed() or tried[in_order()[0]].total.offered < MIN_CALLS:
            break
        tried[value] = yield value
    for value in () if any_passed() else ladder.harder:
        if _has_collapsed(tried[in_order()[-1]]):
            break
        tried[value] = yield value
    if not any_passed():
        return ladder.unknown._replace(failing=in_order()[0])

    values = [*in_order(), ladder.unknown.failing]
    place = max(place for place, value in enumerate(values[:-1]) if _passed(tried[value]))
    passed, failed = values[place : place + 2]
    while (middle := ladder.between(passed, failed)) is not None:
        passed, failed = (middle, failed) if _passed((yield middle)) else (passed, middle)
    return Bracket(passed, failed)


def _passed(record: Record) -> bool:
    return record.serviceable and bool(record.total.offered >= MIN_CALLS)


def _has_collapsed(record: Record) -> bool:
    total = record.total
    if not isinstance(total, FileTally) or record.serviceable:
        return False
    return bool(total.files >= MIN_CALLS and total.retransmission > COLLAPSE)


def _is_overloaded(climb: list[Record]) -> bool:
    """The last two rungs fail, and more calls are lost at the harder."""
    if len(climb) < 2 or any(record.serviceable for record in climb[-2:]):
        return False
    before, after = (record.total for record in climb[-2:])
    rates = ["retransmission"] if isinstance(after, FileTally) else ["blocking", "dropping"]
    is_worse = any(getattr(after, rate) > WORSENING * getattr(before, rate) for rate in rates)
    return is_worse and bool(before.offered >= MIN_CALLS)


def _tidy(load: float) -> float:
    return float(f"{load:.5g}")
