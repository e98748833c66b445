"""What a paper's module is made of: experiments, and the figures that are found in them."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from cellular_dsa_baselines.papers.claims import Claim
from cellular_dsa_baselines.papers.curves import Curve
from cellular_dsa_baselines.studies.comparison import Comparison, compare
from cellular_dsa_baselines.studies.database import StudyError
from cellular_dsa_env import load_scenario

LIMITS = {"bp": 0.05, "dp": 0.005, "retransmission": 0.05}  # the most that the papers accept


@dataclass(frozen=True, eq=False)
class Experiment:
    """The arguments of one `compare`. One with long runs takes at most `max_seeds` layouts."""

    name: str
    preset: str
    agents: Sequence[str] | Mapping[str, str]
    loads: Sequence[float]
    hours: float
    warmup_hours: float = 0.0
    bin_hours: float | None = None
    sweep: Mapping[str, Sequence[float]] = field(default_factory=dict)
    max_seeds: int | None = field(default=None, repr=False)

    def layouts(self, seeds: int) -> int:
        """Count the layouts that it takes, of those that were asked for."""
        return min(seeds, self.max_seeds or seeds)

    def cost(self, seeds: int) -> float:
        """Count the calls or files that it simulates, in proportion to which it takes time."""
        preset = load_scenario(self.preset)
        runs = self.layouts(seeds) * len(self.agents) * math.prod(map(len, self.sweep.values()))
        erlangs = sum(self.loads) * preset.load_erlangs / preset.load
        return runs * self.hours * 3600 * erlangs / preset.traffic.mean_holding_s

    def run(self, seeds: int, folder: Path, **how: Any) -> Comparison:
        """Run the study, in a folder that only these settings and this release use."""
        scenario, seeds = load_scenario(self.preset), self.layouts(seeds)
        identity = self, seeds, scenario.fingerprint(), version("cellular-dsa-env")
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()
        study = compare(
            scenario,
            self.agents,
            loads=self.loads,
            sweep=self.sweep,
            seeds=seeds,
            hours=self.hours,
            warmup_hours=self.warmup_hours,
            bin_hours=self.bin_hours,
            out=folder / f"{self.name}-{digest[:8]}",
            plots=False,
            **how,
        )
        if len(study.failures):
            raise StudyError(f"runs of {self.name} failed: run the command again to retry them")
        return study


class Plot(NamedTuple):
    """Curves of one metric on one pair of axes. Without an `x_label` they are stations' CDFs."""

    title: str
    curves: Sequence[Curve]
    x_label: str | None = None


class Map(NamedTuple):
    """A preset's network, in one of its on/off patterns."""

    title: str
    preset: str
    pattern: int | None = None


class Findings(NamedTuple):
    """A figure's panels, and the claims that rest on them.

    Attributes:
        other_reading: Some of the curves again, under the figure's other reading.
        remark: A paragraph on what was measured.
    """

    panels: Sequence[Plot | Map]
    claims: Sequence[Claim] = ()
    other_reading: Sequence[Plot] = ()
    remark: str = ""


Find = Callable[..., Findings]


class Figure(NamedTuple):
    """`find` gets the study of each of the `experiments` or, without any, the number of seeds.

    Its docstring tells the report's readers how we measured. `other_reading` names a second way to
    read the paper, if the figure shows one. A scored figure has a row in the table of agreement.
    """

    title: str
    experiments: Sequence[Experiment]
    find: Find
    other_reading: str = ""
    is_scored: bool = True


@dataclass(frozen=True)
class Paper:
    """`introduction` cites the paper, and gives the methods that hold for all its figures."""

    title: str
    introduction: str
    figures: dict[str, Figure] = field(default_factory=dict)

    def figure(
        self, name: str, title: str, *needs: Experiment, **how: Any
    ) -> Callable[[Find], Find]:
        """Make a decorator that adds a `Figure`, under the name that `--figure` takes."""
        return lambda find: self.figures.setdefault(name, Figure(title, needs, find, **how)).find
