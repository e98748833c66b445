"""The named parts of a flat observation."""

from collections.abc import Collection

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.engine.observing import MAX_DB
from cellular_dsa_env.engine.rows import DB_PER_UNIT, Offsets
from cellular_dsa_env.errors import AgentError, suggestion
from cellular_dsa_env.scenario import Scenario, Timetable

BLOCKS = ("sensing", "would_drop", "station_id", "topology")
# What an agent must declare to see each optional field of a `Call`
FIELD_NEEDS = {
    "interference_db": "sensing",
    "would_drop": "would_drop",
    "stations_on": "topology",
    "pattern": "topology",
    "drops_caused": "drops_caused",
}


def undeclared(field: str) -> str:
    """What to say to an agent that reads a field without declaring its need."""
    return f"call.{field} is there only if the agent declares needs = ({FIELD_NEEDS[field]!r},)"


class ObservationLayout:
    """Where everything is in an observation: `observation[layout["busy"]]`.

    Attributes:
        blocks: The optional blocks that are included.
        slices: The slice of each part, by name and in order.
        low: The least value of each element.
        high: The greatest value of each element.
    """

    def __init__(self, scenario: Scenario, observe: str | Collection[str] = ()) -> None:
        observe = [observe] if isinstance(observe, str) else observe
        for block in set(observe) - set(BLOCKS):
            hint = suggestion(str(block), BLOCKS) or f"; the blocks are {', '.join(BLOCKS)}"
            raise ValueError(f"there is no block {block!r} to observe{hint}")
        self.blocks = tuple(block for block in BLOCKS if block in observe)
        self.n_channels = scenario.n_channels
        parts = _parts(scenario, self.blocks)
        lengths, low, high = zip(*parts.values(), strict=True)
        ends = np.cumsum(lengths).tolist()
        self.slices = {
            name: slice(end - length, end)
            for name, length, end in zip(parts, lengths, ends, strict=True)
        }
        self.size: int = ends[-1]
        self.low: Floats32 = np.repeat(low, lengths).astype(np.float32)
        self.high: Floats32 = np.repeat(high, lengths).astype(np.float32)
        starts = {name: part.start for name, part in self.slices.items()}
        self.offsets = Offsets(size=self.size, **starts)

    def __getitem__(self, name: str) -> slice:
        return self.slices[name]


def _parts(scenario: Scenario, blocks: Collection[str]) -> dict[str, tuple[int, float, float]]:
    """The length and the bounds of each part."""
    n_channels, n_stations, top = scenario.n_channels, scenario.n_stations, MAX_DB / DB_PER_UNIT
    parts: dict[str, tuple[int, float, float]] = {
        "busy": (n_channels, 0, 1),
        "recent_outcomes": (n_channels, -1, 1),
        "recent_drops": (n_channels, 0, 1),
        "call_waiting": (1, 0, 1),
        "station_on": (1, 0, 1),
        "handover": (1, 0, 1),
        "snr": (1, -top, top),
        "recent_blocking": (1, 0, 1),
    }
    if "sensing" in blocks:
        parts["sensing"] = (n_channels, 0, top)
    if "would_drop" in blocks:
        parts["would_drop"] = (n_channels, 0, n_stations)
    if "station_id" in blocks:
        parts["station_id"] = (n_stations, 0, 1)
    if "topology" in blocks:
        parts["stations_on"] = (n_stations, 0, 1)
        parts["pattern"] = (1, 0, len(Timetable(scenario).patterns))
    return parts


class ObservedCall:
    """A caller's observation with the fields of a `Call`, for a plain Python agent."""

    __slots__ = ("_drops_caused", "_needs", "_row", "_slices", "busy", "n_channels", "refuse")

    def __init__(self, row: Floats32, layout: ObservationLayout, needs: Collection[str]) -> None:
        self._row, self._slices, self._needs = row, layout.slices, needs
        self._drops_caused = 0
        self.n_channels = self.refuse = layout.n_channels
        self.busy = row[self._slices["busy"]]

    @property
    def recent_outcomes(self) -> Floats32:
        return self._row[self._slices["recent_outcomes"]]

    @property
    def recent_drops(self) -> Floats32:
        return self._row[self._slices["recent_drops"]]

    @property
    def snr_db(self) -> float:
        return self._scalar("snr") * DB_PER_UNIT

    @property
    def recent_blocking(self) -> float:
        return self._scalar("recent_blocking")

    @property
    def handover(self) -> bool:
        return bool(self._scalar("handover"))

    @property
    def interference_db(self) -> Floats32:
        self._require("interference_db")
        return self._row[self._slices["sensing"]] * np.float32(DB_PER_UNIT)

    @property
    def would_drop(self) -> Floats32:
        self._require("would_drop")
        return self._row[self._slices["would_drop"]]

    @property
    def stations_on(self) -> Floats32:
        self._require("stations_on")
        return self._row[self._slices["stations_on"]]

    @property
    def pattern(self) -> int:
        self._require("pattern")
        return int(self._scalar("pattern"))

    @property
    def drops_caused(self) -> int:
        self._require("drops_caused")
        return self._drops_caused

    def _scalar(self, name: str) -> float:
        return self._row.item(self._slices[name].start)

    def _require(self, field: str) -> None:
        if FIELD_NEEDS[field] not in self._needs:
            raise AgentError(undeclared(field))
