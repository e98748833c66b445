"""A claim of a paper, the checks that test it, and the rule that gives a verdict."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cellular_dsa_baselines.intervals import Floats
from cellular_dsa_baselines.papers.curves import Curve, middle_range

AGREES, SOME_RUNS, UNDECIDED, DIFFERS = "agrees", "fits some runs", "undecided", "differs"
DEPENDS = "depends on the reading"
VERDICTS = AGREES, DEPENDS, SOME_RUNS, UNDECIDED, DIFFERS  # from the best to the worst
RARELY = 0.05


class Between(NamedTuple):
    """The range, with its ends, in which a statement puts a value."""

    least: float = -math.inf
    most: float = math.inf

    def holds(self, values: Any) -> Any:
        return (self.least <= values) & (values <= self.most)


# In the papers' own curves, every change that they call significant is over a fifth, and the one
# that they call insignificant is under it.
SIGNIFICANT = Between(least=0.2)
INSIGNIFICANT = Between(most=SIGNIFICANT.least)
POSITIVE, NONE = Between(least=0), Between(0, 0)


class Unit(NamedTuple):
    """How a value is written."""

    scale: float
    decimals: int
    suffix: str = ""


SHARE, RATE, POINTS = Unit(100, 0, "%"), Unit(100, 2, "%"), Unit(100, 1, " points")
COUNT, PLAIN = Unit(1, 1), Unit(1, 2)


class Check(NamedTuple):
    """One statistic, taken of the paper's curves and of ours.

    Attributes:
        measure: The statistic in words.
        statistic: Gets an array for each of `curves`, with the points along its last axis.
        needed: The range that the claim needs, or the number that the paper prints.
    """

    measure: str
    statistic: Callable[..., Any]
    curves: Sequence[Curve]
    needed: Between | float
    unit: Unit = SHARE

    @property
    def of_one_run(self) -> bool:
        return self.curves[0].of_one_run

    @property
    def paper(self) -> float:
        return float(self.statistic(*(curve.paper for curve in self.curves)))

    @property
    def ours(self) -> float:
        if self.of_one_run:
            return float(self.draws.mean())
        return float(self.statistic(*(curve.ours for curve in self.curves)))

    @property
    def draws(self) -> Floats:
        return np.asarray(self.statistic(*(curve.draws for curve in self.curves)), float)

    @property
    def verdict(self) -> str:
        draws = self.draws
        if np.isnan(draws).any():  # such as a limit that the curves do not always cross
            return UNDECIDED
        if isinstance(self.needed, Between):
            share = self.needed.holds(draws).mean()
            if RARELY <= share < 1 - RARELY:
                return SOME_RUNS if self.of_one_run else UNDECIDED
            return AGREES if share > RARELY else DIFFERS
        if not Between(*middle_range(draws)).holds(self.needed):
            return DIFFERS
        is_typical = Between(*middle_range(draws, tail=0.25)).holds(self.needed)
        return AGREES if is_typical or not self.of_one_run else SOME_RUNS


class Claim(NamedTuple):
    """`as_written` repeats the checks as the paper's text has them, where its curves disagree."""

    statement: str
    checks: Sequence[Check]
    as_written: Sequence[Check] = ()

    @property
    def deciding_checks(self) -> list[Check]:
        """The first of its worst checks, under each reading."""
        readings = filter(None, (self.checks, self.as_written))
        return [max(checks, key=lambda each: VERDICTS.index(each.verdict)) for checks in readings]

    @property
    def verdict(self) -> str:
        """That of its worst check."""
        verdicts = {check.verdict for check in self.deciding_checks}
        return verdicts.pop() if len(verdicts) == 1 else DEPENDS


def reduction(before: Floats, after: Floats) -> Floats:
    """Compute the share of `before` that `after` saves. Nothing can be saved of zero."""
    return np.asarray((before - after) / np.maximum(before, 1e-12))
