"""Every study behind the reproduction, with its settings."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cellular_dsa_baselines.studies.comparison import Comparison, compare
from cellular_dsa_baselines.studies.store import StudyError
from cellular_dsa_env import Scenario, load_scenario

HIGH_LOAD, MEDIUM_LOAD = 100.0, 50.0  # paper A's, on grid49
HEAVY_LOAD, LIGHT_LOAD = 11.25, 4.5  # paper B's, on grid9
GRID9_LOADS = tuple(2.25 * step for step in range(1, 10))
SUCCESS_RATES = (0.0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4)
SIDE_SHARE = 0.4  # of the layouts, for the studies of our assumptions

SCHEMES = ("wolf", "qcac", "sensing")
FIXED_RATES = {
    "fixed 0.05": "wolf,success_rate=0.05,failure_rate=0.05",
    "fixed 0.2": "wolf,success_rate=0.2,failure_rate=0.2",
}
LEARNERS = {"wolf": "wolf"} | FIXED_RATES
DYNAMIC = ("wolf", "case-based")


@dataclass(frozen=True, eq=False)
class Experiment:
    """The arguments of one `compare`. `phases` replaces the stations of phases 1 and 2."""

    name: str
    preset: str
    agents: Sequence[str] | Mapping[str, str]
    hours: float
    warmup_hours: float
    loads: Sequence[float] = ()
    sweep: Mapping[str, Sequence[float]] = field(default_factory=dict)
    phases: Sequence[Sequence[int]] = ()
    share_of_seeds: float = 1.0

    def scenario(self) -> Scenario:
        scenario = load_scenario(self.preset)
        if not self.phases:
            return scenario
        usual = list(dict.fromkeys(phase.on for phase in scenario.schedule.phases))
        instead = dict(zip(usual, self.phases, strict=False))
        return scenario.with_changes(
            phases=[{"hours": p.hours, "on": instead.get(p.on)} for p in scenario.schedule.phases]
        )

    def n_seeds(self, seeds: int) -> int:
        return max(2, round(self.share_of_seeds * seeds))

    def erlang_hours(self, seeds: int) -> float:
        """A measure of how long it takes."""
        runs = self.n_seeds(seeds) * len(self.agents) * math.prod(map(len, self.sweep.values()))
        return runs * self.hours * (sum(self.loads) or self.scenario().load_erlangs)

    def run(self, seeds: int, folder: Path, **how: Any) -> Comparison:
        """Runs of other settings stay in folders of their own."""
        scenario = self.scenario()
        digest = hashlib.sha256(repr([self, seeds, scenario.fingerprint()]).encode()).hexdigest()
        study = compare(
            scenario,
            self.agents,
            loads=self.loads or None,
            sweep=self.sweep,
            seeds=self.n_seeds(seeds),
            hours=self.hours,
            warmup_hours=self.warmup_hours,
            out=folder / f"{self.name}-{digest[:8]}",
            plots=False,
            **how,
        )
        if len(study.failures):
            raise StudyError(f"runs of {self.name} failed: run the command again to retry them")
        return study


RATES = Experiment("rates", "grid4", ["wolf"], 100, 50, sweep={"success_rate": SUCCESS_RATES})
CONTROL = Experiment("control", "grid4", ["qcac"], 100, 50)
HIGH = Experiment("high-load", "grid49", SCHEMES, 100, 50, [HIGH_LOAD])
MEDIUM = Experiment("medium-load", "grid49", SCHEMES, 100, 50, [MEDIUM_LOAD])

LEARNING = Experiment("learning", "grid9", LEARNERS, 24, 0)
STEADY = Experiment("steady-state", "grid9", LEARNERS, 48, 24, GRID9_LOADS)
SWITCHING = Experiment("switching", "grid9-dynamic", DYNAMIC, 90, 0, GRID9_LOADS)

WINDOWS = Experiment(
    "windows",
    "grid49",
    ["qcac"],
    100,
    50,
    [HIGH_LOAD, MEDIUM_LOAD],
    {"window_calls": (200, 1000, 2000)},
    share_of_seeds=SIDE_SHARE,
)
LENGTHS = tuple(
    Experiment(f"{hours}-hours", "grid49", SCHEMES, hours, hours / 2, share_of_seeds=SIDE_SHARE)
    for hours in (50, 200)
)
OTHER_PHASES = {
    description: Experiment(
        f"phases-{number}",
        "grid9-dynamic",
        DYNAMIC,
        90,
        75,
        GRID9_LOADS[1:-1],
        phases=phases,
        share_of_seeds=SIDE_SHARE,
    )
    for number, (description, phases) in enumerate(
        {
            "edges; edges and centre": [(1, 3, 5, 7), (1, 3, 4, 5, 7)],
            "corners; all but the centre": [(0, 2, 6, 8), (0, 1, 2, 3, 5, 6, 7, 8)],
            "middle row; outer rows": [(3, 4, 5), (0, 1, 2, 6, 7, 8)],
        }.items(),
        start=1,
    )
}
