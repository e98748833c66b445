"""A curve of a paper, beside our runs at the same points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cellular_dsa_baselines.intervals import TAIL, Floats

RESAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Curve:
    """`runs` has a row for each layout. `of_one_run` is whether the paper plots a single run.

    `paper` is NaN where we have no value of the paper's.
    """

    name: str
    metric: str
    x: Floats
    paper: Floats
    runs: Floats
    of_one_run: bool

    @property
    def ours(self) -> Floats:
        """Our typical run where the paper plots one run, and our mean where it plots a mean."""
        return np.asarray((np.median if self.of_one_run else np.mean)(self.runs, axis=0))

    @cached_property
    def draws(self) -> Floats:
        """What the paper could have plotted: our single runs, or a bootstrap of their mean.

        Every curve resamples the same layouts, so comparisons stay paired.
        """
        if self.of_one_run:
            return self.runs
        layouts = len(self.runs)
        counts = np.random.default_rng(0).multinomial(layouts, [1 / layouts] * layouts, RESAMPLES)
        return np.asarray(counts @ self.runs / layouts)

    def averaged(self) -> Self:
        """Give the same curve, for a statement about the mean of many runs."""
        return replace(self, of_one_run=False)

    def table(self) -> pd.DataFrame:
        """Make a row for each point."""
        low, high = middle_range(self.draws)
        names = {"curve": self.name, "metric": self.metric, "x": self.x}
        values = {"paper": self.paper, "ours": self.ours, "low": low, "high": high}
        return pd.DataFrame(names | values)


class Points:
    """The plotted points of one paper."""

    def __init__(self, file: Path, of_one_run: bool) -> None:
        self._curves = pd.read_csv(file, comment="#").groupby(["figure", "curve", "metric"])
        self._of_one_run = of_one_run

    def curve(self, figure: str, name: str, metric: str, x: Any, runs: Floats) -> Curve:
        """Pair our runs at `x` with the paper's values, which skip points on straight lines."""
        points = self._curves.get_group((figure, name, metric))
        paper = np.interp(x, points["x"], points["value"])
        return Curve(name, metric, np.asarray(x, float), paper, runs, self._of_one_run)


def by_layout(table: pd.DataFrame, column: str, *axes: str, **where: Any) -> Floats:
    """Arrange a column of a study's table by layout, and then by each of `axes`, rising."""
    for name, value in where.items():
        table = table[table[name] == value]
    order = ["seed", *axes]
    return table.sort_values(order)[column].to_numpy(float).reshape(*table[order].nunique())


def agreement(points: pd.DataFrame) -> dict[str, float]:
    """Measure how near we come to the paper's points, but for zeros, which have no logarithm."""
    points = points[points["paper"] > 0]
    with np.errstate(divide="ignore"):
        errors = np.abs(np.log(points["ours"] / points["paper"]))
    return {
        "points": len(points),
        "median_error": float(np.median(errors)),
        "share_inside": float(points["paper"].between(points["low"], points["high"]).mean()),
    }


def chance_error(curves: Sequence[Curve]) -> float:
    """Find the median error between two of our draws, as an identical simulator would show."""
    draws = np.hstack([curve.draws for curve in curves])
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.nanmedian(np.abs(np.log(draws[1:] / draws[:-1]))))


def middle_range(draws: Floats, tail: float = TAIL) -> Floats:
    """Find the two ends of the range that holds the middle 95% of the draws."""
    return np.asarray(np.quantile(draws, [tail, 1 - tail], axis=0, method="nearest"))
