"""The values of a setting that a search may try, from the easiest to the hardest."""

import math
from collections.abc import Sequence

import numpy as np

from cellular_dsa_baselines.studies.database import Bracket

RUNG = math.log(2) / 2  # a long step multiplies the load, or divides the channels, by 1.41
LOWEST_SHARE = 1e-9  # of the first load
DIGITS = 5


class Ladder:
    """Values by their places. A search ends at two neighbours, of which the easier passed.

    Attributes:
        key: The setting.
        start: The place of the scenario's own value.
        levels: The logarithm of each value, with the sign by which it rises with the place.
        beyond: What stands for the values before the first and after the last.
    """

    def __init__(self, key: str, values: Sequence[float], start: float, beyond: Bracket) -> None:
        self.key, self.values, self.beyond = key, values, beyond
        self.start, self.top = values.index(start), len(values) - 1
        self.levels = np.log(values) * (1 if values[0] < values[-1] else -1)

    def nearest(self, level: float, first: int = 0, last: int | None = None) -> int:
        """Find the place from `first` to `last` that is nearest to a level."""
        place = round(float(np.interp(level, self.levels, np.arange(len(self.levels)))))
        return min(max(place, first), self.top if last is None else last)

    def moved(self, place: int, distance: float) -> int:
        """Go this far in level, and at least one place, but no further than the end."""
        level = self.levels[place] + distance
        if distance > 0:
            return self.nearest(level, first=place + 1)
        return self.nearest(level, last=max(place - 1, 0))

    def rungs(self, place: int, direction: int) -> list[int]:
        """List the places that long steps reach, upwards (1) or downwards (-1)."""
        places = [place]
        while places[-1] != (self.top if direction > 0 else 0):
            places.append(self.moved(places[-1], direction * RUNG))
        return places[1:]


def load_ladder(key: str, start: float, max_load: float, tolerance: float) -> Ladder:
    """Make a ladder of loads, each within the share `tolerance` of the one before."""
    start, step = min(start, max_load), 1 + tolerance - 2 * 10 ** (1 - DIGITS)  # room to round
    powers = range(int(math.log(LOWEST_SHARE, step)), math.ceil(math.log(max_load / start, step)))
    loads = {float(f"{start * step**power:.{DIGITS}g}") for power in powers if power}
    loads = {load for load in loads if load < max_load} | {start, max_load}
    return Ladder(key, sorted(loads), start, Bracket(0.0, math.inf))


def channel_ladder(start: int, fewest: int, most: int) -> Ladder:
    """Make a ladder of ever fewer channels."""
    counts, beyond = range(most, fewest - 1, -1), Bracket(math.inf, fewest - 1)
    return Ladder("n_channels", counts, min(max(start, fewest), most), beyond)
