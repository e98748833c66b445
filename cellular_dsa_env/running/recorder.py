"""Snapshots of what the agents have learned, taken as a run goes on."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.errors import suggestion
from cellular_dsa_env.running.plan import HOUR_S, check_hours
from cellular_dsa_env.running.station_agents import StationAgents

MAX_RECORDED_VALUES = 100_000_000


class Recorder:
    """Records the attributes `names` of every agent, from hour 0."""

    def __init__(self, names: str | Sequence[str] = (), every_hours: float = 1.0) -> None:
        check_hours("record_every_hours", every_hours)
        self._every_hours = every_hours
        names = [names] if isinstance(names, str) else names
        self._snapshots: dict[str, list[NDArray[Any]]] = {name: [] for name in names}
        self.hours: list[float] = []

    @property
    def next_s(self) -> float:
        """When the next snapshot is due."""
        return len(self.hours) * self._every_hours * HOUR_S if self._snapshots else math.inf

    def take(self, station_agents: StationAgents, end_s: float) -> None:
        """Take the snapshot that is due, unless all those until `end_s` would be too many."""
        self.hours.append(self.next_s / HOUR_S)
        agents = station_agents.agents
        for name, snapshots in self._snapshots.items():
            snapshots.append(_snapshot(agents, name))
        count = len(self.hours) if end_s == math.inf else end_s / HOUR_S / self._every_hours
        size = count * sum(snapshots[0].size for snapshots in self._snapshots.values())
        if size > MAX_RECORDED_VALUES:
            raise ValueError(
                f"recording would keep {size:,.0f} values, but its limit is "
                f"{MAX_RECORDED_VALUES:,}: raise record_every_hours"
            )

    def stacked(self) -> dict[str, NDArray[Any]]:
        """For each name, an array by snapshot, then by station."""
        return {name: np.stack(snapshots) for name, snapshots in self._snapshots.items()}


def _snapshot(agents: Sequence[object], name: str) -> NDArray[Any]:
    """One attribute at every station, with NaN where the agent has none of that name."""
    values = [getattr(agent, name, None) for agent in agents]
    present = [value for value in values if value is not None]
    if not present:
        known = {key for agent in agents if agent for key in vars(agent) if key[0] != "_"}
        hint = suggestion(name, known) or f"; there are {', '.join(sorted(known)) or 'none'}"
        raise ValueError(f"no agent has an attribute {name!r} to record{hint}")
    missing = np.full(np.shape(present[0]), np.nan)
    return np.array([missing if value is None else value for value in values])
