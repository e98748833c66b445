"""What a station observes. `Call` is the one table of it, from which all else follows."""

import copy
import functools
import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from cellular_dsa_env.arrays import Floats32, Ints
from cellular_dsa_env.errors import AgentError, suggestion
from cellular_dsa_env.jit.views import Part, ViewType
from cellular_dsa_env.scenario import Scenario, Timetable

MAX_DB = 256.0  # levels are clipped, so that observation spaces have finite bounds
DB_PER_UNIT = 32.0  # keeps levels near 1 for networks; a power of two, so nothing is rounded
DECIBELS = -MAX_DB, MAX_DB, DB_PER_UNIT
CHANNELS, STATIONS, NEIGHBOURS = ("n_channels",), ("n_stations",), ("n_neighbours",)
ASSIGNMENTS = ("refuse",)  # every action but the refusal: each channel at each level of power
OUTCOMES = ("n_outcomes",)
MAX_SINCE_S, SECONDS_PER_UNIT = 512.0, 64.0


@dataclass
class Field[Value]:
    """An attribute of a `Call`, and its slice of a flat row.

    Args:
        shape: The sizes along its axes, or the type of a single value.
        high: Its greatest value in a `Call`, or the size that gives it.
        unit: What 1 in a flat row stands for.
        need: The block that reveals it.
        slice_name: If not the attribute's name.
        track: The first track of the leaderboard that allows its block.
    """

    shape: tuple[str, ...] | type[Value]
    low: float = 0.0
    high: float | str = 1.0
    unit: float = 1.0
    need: str | None = None
    slice_name: str = ""
    track: str = "global"

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.slice_name = name, self.slice_name or name
        self.axes = self.shape if isinstance(self.shape, tuple) else ()
        self.is_per_action = self.axes in (CHANNELS, ASSIGNMENTS)
        self.kind: Any = float if self.axes else self.shape

    @overload
    def __get__(self, call: None, owner: type) -> Field[Value]: ...
    @overload
    def __get__(self, call: Call, owner: type) -> Value: ...
    def __get__(self, call: Any, owner: type) -> Any:
        if call is None:
            return self
        if self.need and self.need not in call._needs:
            raise AgentError(undeclared(self.name))
        values = call._row[call._layout.slices[self.slice_name]]
        if not self.axes:
            return self.kind(values.item() * self.unit)
        if len(self.axes) > 1:
            values = values.reshape(-1, call.n_channels)
        return values if self.unit == 1 else values * np.float32(self.unit)


class Call:
    """A channel request, as the station sees it. `learn` sees what `choose` saw.

    Attributes:
        n_channels: The number of channels.
        refuse: The action that refuses the call. It equals `n_channels`, unless the agent sets
            the power: then an action is `level * n_channels + channel`, and this follows them.
    """

    __slots__ = ("_drops_caused", "_layout", "_needs", "_row", "n_channels", "refuse")

    busy = Field[Floats32](CHANNELS)
    """For each channel, 1 if it is in use at this station, else 0."""
    recent_outcomes = Field[Floats32](CHANNELS, low=-1)
    """For each channel, a fading average of +1 accepted and -1 low SINR here."""
    recent_drops = Field[Floats32](CHANNELS)
    """For each channel, a fading average of 1 dropped and 0 accepted here."""
    call_waiting = Field(bool)
    """Whether this station has the call. For an agent, it always has."""
    station_on = Field(bool)
    """Whether this station is switched on."""
    handover = Field(bool)
    """Whether the call is in progress: it comes from another station, or has lost its channel."""
    snr_db = Field(float, *DECIBELS, slice_name="snr")
    """The caller's signal-to-noise ratio."""
    recent_blocking = Field(float)
    """A fading average of 1 blocked and 0 accepted, over new calls here."""
    interference_db = Field[Floats32](
        CHANNELS, 0, MAX_DB, DB_PER_UNIT, "sensing", "sensing", track="sensing"
    )
    """Needs `sensing`. For each channel, interference plus noise over noise, so that the call's
    SINR would be `snr_db - interference_db[channel]`."""
    would_drop = Field[Floats32](ASSIGNMENTS, high="n_stations", need="would_drop")
    """Needs `would_drop`. For each action on a free channel, how many calls it would push off."""
    station_id = Field[Floats32](STATIONS, need="station_id", track="local")
    """Needs `station_id`. For each station, 1 if it is this one."""
    stations_on = Field[Floats32](STATIONS, need="topology", track="neighbours")
    """Needs `topology`. For each station, 1 if it is on."""
    pattern = Field(int, high="n_patterns", need="topology", track="neighbours")
    """Needs `topology`. The number of the on/off pattern."""
    neighbours = Field[Floats32](
        NEIGHBOURS, -1, "n_stations", need="neighbours", track="neighbours"
    )
    """Needs `neighbours`. The numbers of the other stations that the caller hears best, strongest
    first, and -1 where there are no more."""
    neighbour_snr_db = Field[Floats32](
        NEIGHBOURS, *DECIBELS, "neighbours", "neighbour_snr", track="neighbours"
    )
    """Needs `neighbours`. The caller's SNR to each of them, as reported with an error."""
    neighbour_busy = Field[Floats32](NEIGHBOURS + CHANNELS, need="neighbours", track="neighbours")
    """Needs `neighbours`. By neighbour and channel, 1 if it is in use there."""
    neighbour_headroom_db = Field[Floats32](
        NEIGHBOURS + CHANNELS, *DECIBELS, "neighbours", "neighbour_headroom", track="neighbours"
    )
    """Needs `neighbours`. By neighbour and channel, how much more interference, over the noise,
    the call there can bear. 0 where there is no call."""
    would_harm = Field[Floats32](
        ASSIGNMENTS, need="incumbents", slice_name="incumbents", track="local"
    )
    """Needs `incumbents`. For each action, 1 if the database says that it would harm one."""
    flagged = Field[Floats32](
        CHANNELS, need="icic_flags", slice_name="icic_flags", track="neighbours"
    )
    """Needs `icic_flags`. For each channel, 1 if a station within hearing flags high power."""
    clearance_db = Field[Floats32](
        CHANNELS, *DECIBELS, "clearance", "clearance", track="neighbours"
    )
    """Needs `clearance`. For each channel, how far this call's power could rise before it would
    drop a neighbour's call, as far as the reports tell. `MAX_DB` if they tell of none."""
    last_action = Field[Floats32](ASSIGNMENTS, need="last_call", track="local")
    """Needs `last_call`. For each action but the refusal, 1 if it was this station's last."""
    last_outcome = Field[Floats32](OUTCOMES, need="last_call", track="local")
    """Needs `last_call`. For each `Outcome` of a request, 1 if it was that of the last action."""
    since_last_call_s = Field(
        float, 0, MAX_SINCE_S, SECONDS_PER_UNIT, "last_call", "since_last_call", track="local"
    )
    """Needs `last_call`. The time since that action, up to `MAX_SINCE_S`. 0 before the first."""

    def __init__(self, row: Floats32, layout: ObservationLayout, needs: Collection[str]) -> None:
        self._row, self._layout, self._needs, self._drops_caused = row, layout, needs, 0
        self.n_channels, self.refuse = layout.n_channels, layout.refuse

    @property
    def drops_caused(self) -> int:
        """Needs `drops_caused`. In `learn`, how many calls this decision cost their channel."""
        if "drops_caused" not in self._needs:
            raise AgentError(undeclared("drops_caused"))
        return self._drops_caused


FIELDS = [field for field in vars(Call).values() if isinstance(field, Field)]
BLOCKS = tuple(dict.fromkeys(field.need for field in FIELDS if field.need))
FIELD_NEEDS = {f.name: f.need for f in FIELDS if f.need} | {"drops_caused": "drops_caused"}
_SIZES = ("n_channels", "refuse", "n_stations", "n_neighbours", "n_outcomes")
_FLAGS = {f"with_{need}": need for need in (*BLOCKS, "drops_caused")}


class ObservationLayout:
    """Where everything is in an observation: `observation[layout["busy"]]`.

    Attributes:
        n_actions: The number of actions, of which the last is `refuse`.
        blocks: The optional blocks that are included.
        slices: The slice of each part, by name and in order.
        low: The least value of each element.
        high: The greatest value of each element.
        scale: What each element of a `Call` is multiplied by in a flat row.
    """

    def __init__(self, scenario: Scenario, observe: str | Collection[str] = ()) -> None:
        observe = [observe] if isinstance(observe, str) else observe
        for block in set(observe) - set(BLOCKS):
            hint = suggestion(str(block), BLOCKS) or f"; the blocks are {', '.join(BLOCKS)}"
            raise ValueError(f"there is no block {block!r} to observe{hint}")
        self.blocks = tuple(block for block in BLOCKS if block in observe)
        self.n_channels = scenario.n_channels
        self.refuse = scenario.n_channels * len(scenario.radio.power_levels_db)
        self.n_actions = self.refuse + 1
        self._sizes = sizes = {
            "n_channels": scenario.n_channels,
            "refuse": self.refuse,
            "n_stations": scenario.n_stations,
            "n_neighbours": scenario.reports.n_neighbours,
            "n_outcomes": 4,  # every `Outcome` but IDLE
            "n_patterns": len(Timetable(scenario).patterns) if "topology" in observe else 0,
        }
        fields = [field for field in FIELDS if field.need in (None, *self.blocks)]
        lengths = [math.prod(sizes[axis] for axis in field.axes) for field in fields]
        self.size, self.slices = 0, dict[str, slice]()
        for field, length in zip(fields, lengths, strict=True):
            self.slices[field.slice_name] = slice(self.size, self.size + length)
            self.size += length
        self.default_size = sum(n for f, n in zip(fields, lengths, strict=True) if not f.need)
        highs = [sizes[f.high] if isinstance(f.high, str) else f.high for f in fields]
        self.scale: Floats32 = np.repeat([1 / f.unit for f in fields], lengths).astype(np.float32)
        self.low: Floats32 = np.repeat([f.low for f in fields], lengths).astype("f") * self.scale
        self.high: Floats32 = np.repeat(highs, lengths).astype(np.float32) * self.scale

    def __getitem__(self, name: str) -> slice:
        return self.slices[name]

    def for_agent(self, sets_power: bool) -> ObservationLayout:
        """Return the layout that an agent sees: only the first level, unless it sets the power."""
        if sets_power or self.refuse == self.n_channels:
            return self
        plain = copy.copy(self)
        plain.refuse, plain._sizes = self.n_channels, self._sizes | {"refuse": self.n_channels}
        by_action = {field.slice_name for field in FIELDS if field.axes == ASSIGNMENTS}
        plain.slices = {
            name: slice(part.start, part.start + self.n_channels) if name in by_action else part
            for name, part in self.slices.items()
        }
        return plain

    def offsets(self, needs: Collection[str]) -> Ints:
        """Return a view's offsets for the blocks of `needs`. `drops_caused` follows the row."""
        starts = [self.slices.get(field.slice_name, slice(0, 0)).start for field in FIELDS]
        flags = [need in needs for need in _FLAGS.values()]
        return np.array([*map(self._sizes.get, _SIZES), *flags, *starts, self.size], np.int64)


@functools.cache
def call_type(needs: frozenset[str] | None = None) -> ViewType:
    """`Call` in compiled code: as an agent with these needs may read it, or as the engine does."""
    parts = [Part(field.name, field.axes, field.kind) for field in FIELDS]
    layout = (*_SIZES, *_FLAGS), (*parts, Part("drops_caused", (), int))
    if needs is None:
        return ViewType("Call", *layout)
    hidden = [name for name, need in FIELD_NEEDS.items() if need not in needs]
    return ViewType("Call", *layout, {*hidden, *_FLAGS, *_SIZES} - {*Call.__slots__}, readonly=True)


def undeclared(field: str) -> str:
    """What to say to an agent that reads a field without declaring its need."""
    return f"call.{field} is there only if the agent declares needs = ({FIELD_NEEDS[field]!r},)"
