"""A claim of a paper beside what we measured, and the rule that turns the two into a verdict."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from cellular_dsa_baselines.papers.measures import Measured

AGREES, ONE_RUN, UNDECIDED, DIFFERS = "agrees", "fits one run", "undecided", "differs"


class Unit(NamedTuple):
    """How values are written."""

    scale: float
    form: str
    suffix: str = ""

    def number(self, value: float) -> str:
        return "none" if math.isnan(value) else format(self.scale * value, self.form)

    def span(self, low: float, high: float) -> str:
        return "" if math.isnan(low) else f"{self.number(low)} to {self.number(high)}"


SHARE, RATE = Unit(100, ".1f", "%"), Unit(100, ".2f", "%")
POINTS, RATE_POINTS = Unit(100, "+.1f", " points"), Unit(100, "+.3f", " points")
PLAIN, TIMES = Unit(1, "g"), Unit(1, ".2f", " times")


@dataclass(frozen=True)
class Printed:
    """A number in a paper, which stands for anything that rounds to it."""

    value: float
    rounding: float = 0.005
    of_one_run: bool = True

    def text(self, unit: Unit) -> str:
        return f"{unit.scale * self.value:g}{unit.suffix}"

    def verdict(self, ours: Measured) -> str:
        if math.isnan(ours.low + ours.high):
            return UNDECIDED
        least, most = self.value - self.rounding, self.value + self.rounding
        if ours.low <= most and least <= ours.high:
            return AGREES
        fits = self.of_one_run and ours.single_low <= most and least <= ours.single_high
        return ONE_RUN if fits else DIFFERS


@dataclass(frozen=True)
class Between:
    """A statement without a number, as the open range in which it puts a value."""

    least: float = -math.inf
    most: float = math.inf

    def text(self, unit: Unit) -> str:
        least, most = (f"{unit.scale * bound:g}" for bound in (self.least, self.most))
        if math.isinf(self.least):
            return f"under {most}{unit.suffix}"
        return (
            f"over {least}{unit.suffix}"
            if math.isinf(self.most)
            else f"{least} to {most}{unit.suffix}"
        )

    def verdict(self, ours: Measured) -> str:
        if self.least < ours.low and ours.high < self.most:
            return AGREES
        return DIFFERS if ours.high <= self.least or ours.low >= self.most else UNDECIDED


POSITIVE, NEGATIVE = Between(least=0), Between(most=0)
ALL, NONE = Printed(1.0), Printed(0.0)
NO_DIFFERENCE = Printed(0.0, rounding=0.0, of_one_run=False)


class Claim(NamedTuple):
    """What a paper says, and the measure by which we test it."""

    statement: str
    measure: str
    paper: Printed | Between
    ours: Measured
    unit: Unit

    @property
    def verdict(self) -> str:
        return self.paper.verdict(self.ours)
