"""The one protocol by which every agent is scored. A change here outdates every stored row."""

from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict

from cellular_dsa_baselines.loads import full_load
from cellular_dsa_env import FIELDS, load_scenario, suggestion
from cellular_dsa_env.scenario import ScoringWindow

BASELINE, TUNED_BASELINE = "wolf", "wolf-tuned"
# Of the full load. In overload, the retries of files make runs very slow.
MAX_LOAD_SHARES = {"load_erlangs": 1.0, "offered_mbps": 0.6}
# Far above the seeds that people type, and under 2**32, from which on the trainers draw theirs
SEEDS = tuple(range(3_700_000_001, 3_700_000_007))

TRACKS = ("local", "sensing", "neighbours", "global")  # from the least known to the most
NEED_TRACKS = {field.need: field.track for field in FIELDS if field.need} | {"site_plan": "local"}


class Protocol(BaseModel):
    """A run lasts `hours`, of which the first half is warm-up. Each seed is a layout."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    hours: float
    seeds: tuple[int, ...]
    tolerance: float

    @property
    def window(self) -> ScoringWindow:
        return ScoringWindow(self.hours, self.hours / 2)

    @property
    def counted_hours(self) -> str:
        return f"{self.hours / 2:g} to {self.hours:g}"


LEADING_SCENARIOS = ("grid49", "urban", "urban-downlink")  # the page ranks all their rows
DEFAULT_SCENARIOS = ("grid49", "grid9", "grid9-dynamic")  # for a user's agent
SCENARIOS = {
    name: load_scenario(name)
    for name in (
        *LEADING_SCENARIOS,
        *("grid9", "grid9-dynamic", "hex-city", "daily-cycle", "stadium"),
        *("macro", "shared-band", "arena"),
    )
}
PROTOCOLS = {
    name: Protocol(hours=scenario.scoring_window().hours, seeds=SEEDS, tolerance=0.025)
    for name, scenario in SCENARIOS.items()
}


def track_of(needs: Iterable[str]) -> str:
    """Find the first track that allows all these needs. One that names no track is global."""
    tracks = (NEED_TRACKS.get(need, "global") for need in needs)
    return max(tracks, key=TRACKS.index, default=TRACKS[0])


def max_load(scenario: str) -> float:
    """Give the highest load to try."""
    preset = SCENARIOS[scenario]
    return float(f"{full_load(preset) * MAX_LOAD_SHARES[preset.load_key]:.5g}")


def check_scenarios(names: Iterable[str]) -> None:
    """Refuse a scenario that is not on the leaderboard."""
    for name in set(names) - set(PROTOCOLS):
        hint = suggestion(name, PROTOCOLS) or f"; it has {', '.join(PROTOCOLS)}"
        raise ValueError(f"the leaderboard has no scenario {name!r}{hint}")
