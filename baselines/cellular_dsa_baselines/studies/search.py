"""The search for the hardest setting at which one agent keeps one network serviceable.

Short runs first guess where that is. Full runs then decide: they step from the guess until one
passes, and on until its neighbour fails and the network is plainly overloaded beyond.

Quality need not fall steadily with load: admission control holds BP near its limit at any load,
and a learner that sees few calls stays cold. So a failure at one load rules out no higher one.
"""

import math
from collections.abc import Generator, Iterable, Mapping
from itertools import takewhile, zip_longest
from typing import NamedTuple, Self

from cellular_dsa_baselines.studies.database import Bracket
from cellular_dsa_baselines.studies.ladders import RUNG, Ladder
from cellular_dsa_baselines.studies.runs import Record
from cellular_dsa_env import FileTally, Measure

MIN_CALLS = 200  # fewer cannot show a DP of 0.5%, and would pass by luck
COLLAPSE = 0.5  # once this share of attempts fail, retries outnumber files, and runs grow long
# These are logarithms of factors, as a verdict's excess is.
LEAST_EXCESS, MOST_EXCESS = -3.0, 5.0
WORSE, BETTER, NEAR_MISS = 0.1, 0.05, 0.4
USUAL_SLOPE, LEAST_SLOPE = 2.0, 1.0  # of the excess over the ladder's levels


class Verdict(NamedTuple):
    """What one run says. `excess` is the logarithm of its worst measure over that one's limit."""

    passed: bool
    excess: float
    has_calls: bool
    has_collapsed: bool

    @classmethod
    def of(cls, record: Record, limits: Mapping[Measure, float]) -> Self:
        total = record.total
        ratios = [record.measures[each.name] / max(limit, 1e-9) for each, limit in limits.items()]
        excess = math.log(max((ratio for ratio in ratios if ratio > 0), default=1e-9))
        has_calls, has_collapsed = bool(total.offered >= MIN_CALLS), False
        if isinstance(total, FileTally) and not record.serviceable:
            has_collapsed = bool(total.files >= MIN_CALLS and total.retransmission > COLLAPSE)
        excess = min(max(excess, LEAST_EXCESS), MOST_EXCESS)
        return cls(record.serviceable and has_calls, excess, has_calls, has_collapsed)


# Yields the place to run now, then those that may well be next. Is sent the first one's verdict.
Steps = Generator[list[int], Verdict]


class Search:
    """First follow the steps of `scout` with short runs, and then those of `settle` with full ones.

    The answer depends only on the runs that it is sent, so running others early changes nothing.

    Attributes:
        full: The verdicts of the full runs, by place, in the order in which they were asked for.
    """

    def __init__(self, ladder: Ladder) -> None:
        self.ladder = ladder
        self.full: dict[int, Verdict] = {}
        self._short: dict[int, Verdict] = {}
        self._slope = USUAL_SLOPE

    def scout(self) -> Steps:
        """Take long steps up until the network is overloaded, and down until a run passes."""
        ladder, short = self.ladder, self._short
        harder, easier = ladder.rungs(ladder.start, 1), ladder.rungs(ladder.start, -1)
        last = short[ladder.start] = yield [ladder.start, *_alternating(harder, easier)]
        for number, place in enumerate(harder):
            if last.has_collapsed:
                break
            before, last = last, (yield harder[number:])
            short[place] = last
            if not last.passed and before.has_calls and last.excess > before.excess + WORSE:
                break
        for number, place in enumerate(easier):
            if _hardest_passed(short) is not None or not short[min(short)].has_calls:
                break
            short[place] = yield easier[number:]

    def settle(self) -> Steps:
        """Run the scenario's own value and the guess, and go on until the answer is bracketed."""
        ladder, full = self.ladder, self.full
        guess, self._slope = self._guess()
        had_hope = _hardest_passed(self._short) is not None
        others = self._around(guess) if had_hope else ladder.rungs(guess, -1)
        full[ladder.start] = yield [ladder.start, guess, *others]
        if guess > ladder.start or not full[ladder.start].passed:
            yield from self._run(guess)
        yield from self._descend(guess)
        yield from self._climb(guess)
        while (place := self._next_above_a_pass()) is not None:
            yield from self._run(place)

    def bracket(self) -> Bracket:
        """Give the answer, once `settle` has ended."""
        values, beyond = self.ladder.values, self.ladder.beyond
        if (passed := _hardest_passed(self.full)) is None:
            return beyond._replace(failing=values[min(self.full)])
        is_top = passed == self.ladder.top
        return Bracket(values[passed], beyond.failing if is_top else values[passed + 1])

    def _guess(self) -> tuple[int, float]:
        """Say where the short runs reach their limit, and how steeply."""
        short, levels = self._short, self.ladder.levels
        if (passed := _hardest_passed(short)) is None or passed == self.ladder.top:
            return self.ladder.start if passed is None else passed, USUAL_SLOPE
        failed = min(place for place in short if place > passed)
        slope = (short[failed].excess - short[passed].excess) / (levels[failed] - levels[passed])
        return self.ladder.nearest(self._crossing(short, passed, failed)), max(slope, LEAST_SLOPE)

    def _run(self, place: int, others: Iterable[int] | None = None) -> Steps:
        if place not in self.full:
            self.full[place] = yield [place, *(self._around(place) if others is None else others)]

    def _around(self, place: int) -> list[int]:
        return _alternating(range(place + 1, self.ladder.top + 1), range(place - 1, -1, -1))

    def _descend(self, place: int) -> Steps:
        """Step down until a run passes, or has too few calls to."""
        full, n_steps = self.full, 0
        while _hardest_passed(full) is None and full[place].has_calls and place > 0:
            distance = self._distance(full[place], n_steps)
            place, n_steps = self.ladder.moved(place, -distance), n_steps + 1
            yield from self._run(place, self.ladder.rungs(place, -1) if distance == RUNG else None)

    def _climb(self, place: int) -> Steps:
        """If nothing has passed, take long steps up for as long as there is hope."""
        full = self.full
        for harder in self.ladder.rungs(place, 1):
            if _hardest_passed(full) is not None:
                return
            last = full[place]
            before = full[max((each for each in full if each < place), default=place)]
            gain = before.excess - last.excess if before.has_calls else 0.0
            has_hope = gain > BETTER or (last.excess < NEAR_MISS and gain > -WORSE)
            if last.has_collapsed or (last.has_calls and not has_hope):
                return
            yield from self._run(place := harder, ())

    def _next_above_a_pass(self) -> int | None:
        """Choose the next place to try, or None if the search is over."""
        ladder, full = self.ladder, self.full
        if (passed := _hardest_passed(full)) is None or passed == ladder.top:
            return None
        if not (above := [place for place in full if place > passed]):
            return ladder.moved(passed, self._distance(full[passed], self._streak() - 1))
        if (failed := min(above)) > passed + 1:
            level = self._crossing(full, passed, failed)
            if self._streak() > 2:  # a curve that is far from straight
                level = (ladder.levels[passed] + ladder.levels[failed]) / 2
            return ladder.nearest(level, passed + 1, failed - 1)
        is_overloaded = any(full[place].excess > WORSE for place in above)
        if is_overloaded or max(above) == ladder.top:
            return None
        gap = ladder.levels[max(above)] - ladder.levels[passed]
        return ladder.moved(max(above), min(max(gap, WORSE / self._slope), RUNG))

    def _streak(self) -> int:
        """Count the last runs that all passed, or all failed."""
        passes = [verdict.passed for verdict in reversed(self.full.values())]
        return len(list(takewhile(passes[0].__eq__, passes)))

    def _distance(self, verdict: Verdict, n_steps: int) -> float:
        """Estimate how far off the limit is. Steps that keep falling short grow."""
        growth = 2 ** max(n_steps - 1, 0)
        return min(max(abs(verdict.excess) / self._slope, 0.01) * growth, RUNG)

    def _crossing(self, verdicts: Mapping[int, Verdict], passed: int, failed: int) -> float:
        """Interpolate the level at which the excess is 0."""
        under, over = -verdicts[passed].excess, max(verdicts[failed].excess, 1e-9)
        low, high = self.ladder.levels[[passed, failed]]
        return float(low + (high - low) * under / (under + over))


def _hardest_passed(verdicts: Mapping[int, Verdict]) -> int | None:
    return max((place for place, verdict in verdicts.items() if verdict.passed), default=None)


def _alternating(first: Iterable[int], second: Iterable[int]) -> list[int]:
    pairs = zip_longest(first, second)
    return [place for pair in pairs for place in pair if place is not None]
