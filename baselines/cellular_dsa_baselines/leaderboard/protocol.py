"""The one protocol by which every agent is scored. A change here outdates every stored row."""

from pydantic import BaseModel, ConfigDict

from cellular_dsa_env import load_scenario, suggestion

BASELINE = "wolf"
MAX_ERLANGS_PER_CHANNEL = 0.6  # of each station: no agent comes near, and overload is slow to run


class Protocol(BaseModel):
    """A run lasts `hours`, of which the first half is warm-up. Each seed is a layout."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    hours: float
    seeds: tuple[int, ...] = (0, 1, 2, 3, 4, 5)
    tolerance: float = 0.025

    @property
    def counted_hours(self) -> str:
        return f"{self.hours / 2:g} to {self.hours:g}"


MAIN_SCENARIOS = ("grid49", "grid9", "grid9-dynamic")
PROTOCOLS = {
    name: Protocol(hours=load_scenario(name).scoring_window().hours)
    for name in (*MAIN_SCENARIOS, "hex-city", "daily-cycle", "stadium")
}


def check_scenarios(names: list[str]) -> None:
    """Refuse a scenario that has no table."""
    for name in set(names) - set(PROTOCOLS):
        hint = suggestion(name, PROTOCOLS) or f"; it has {', '.join(PROTOCOLS)}"
        raise ValueError(f"the leaderboard has no scenario {name!r}{hint}")
