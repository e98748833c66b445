"""The state of one simulated network. Powers are linear, in units of the noise power."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Floats32, Ints, Ints32, Records
from cellular_dsa_env.jit.structs import Struct

NONE = -1  # no call, station, channel or leg


class Outcome(IntEnum):
    """What became of a channel request."""

    ACCEPTED = 0
    LOW_SINR = 1
    BUSY = 2  # the chosen channel, or every channel, is in use at this station
    REFUSED = 3
    IDLE = 4  # in step reports: this station had no request


class Event(IntEnum):
    """What is counted and logged. A new call's event has the number of its `Outcome`."""

    ACCEPTED = 0
    LOW_SINR = 1
    BUSY = 2
    REFUSED = 3
    NO_STATION = 4  # every station is off
    DROPPED = 5
    HANDED_OVER = 6
    HANDOVER_FAILED = 7
    FINISHED = 8


N_TALLIES = int(Event.FINISHED)  # finished calls are only totalled, so a tally is one cache line

CALL = np.dtype(
    [
        ("number", np.int64),  # in order of arrival
        ("end_s", np.float64),
        ("move_s", np.float64),  # when it reaches the end of its leg
        ("signal", np.float64),
        ("interference", np.float64),  # the running sum over the other calls on its channel
        ("user", np.int32),  # who placed it
        ("position", np.int32),  # the user whose place it has moved to
        ("leg", np.int32),
        ("station", np.int32),
        ("next", np.int32),  # the next call on its channel, or the next spare record
        ("channel", np.int16),
        ("counted", np.bool_),  # it arrived after the warm-up
        ("doomed", np.bool_),  # its SINR has just fallen below the drop threshold
    ],
    align=True,
)
DROP = np.dtype([("station", np.int32), ("channel", np.int32)])
LOG_ENTRY = np.dtype(
    [
        ("time_s", np.float64),
        ("call", np.int64),
        ("sinr", np.float32),
        ("user", np.int32),
        ("station", np.int32),
        ("channel", np.int16),
        ("event", np.int8),
    ],
    align=True,
)


class Call(Struct):
    """A channel request, as the station sees it. `learn` sees what `choose` saw.

    Attributes:
        n_channels: The number of channels.
        refuse: The action that refuses the call. It equals `n_channels`.
        busy: For each channel, 1 if it is in use at this station, else 0.
        recent_outcomes: For each channel, a fading average of +1 accepted and -1 low SINR here.
        recent_drops: For each channel, a fading average of 1 dropped and 0 accepted here.
        snr_db: The caller's signal-to-noise ratio.
        recent_blocking: A fading average of 1 blocked and 0 accepted, over new calls here.
        handover: Whether the call comes from another station.
        interference_db: Needs `sensing`. For each channel, interference plus noise over noise,
            so that the call's SINR would be `snr_db - interference_db[channel]`.
        would_drop: Needs `would_drop`. For each free channel, how many calls would drop.
        stations_on: Needs `topology`. For each station, 1 if it is on.
        pattern: Needs `topology`. The number of the on/off pattern.
        drops_caused: Needs `drops_caused`. In `learn`, how many calls this decision dropped.
    """

    n_channels: int
    refuse: int
    busy: Floats32
    recent_outcomes: Floats32
    recent_drops: Floats32
    snr_db: float = 0.0
    recent_blocking: float = 0.0
    handover: bool = False
    interference_db: Floats32
    would_drop: Floats32
    stations_on: Floats32
    pattern: int = 0
    drops_caused: int = 0


class Blocks(Struct):
    """Which optional fields of its `Call` a compiled agent is shown."""

    sensing: bool = False
    would_drop: bool = False
    topology: bool = False
    drops_caused: bool = False


class Decider(Struct):
    """Who decides at a station: a compiled agent, or whoever steps the engine from outside."""

    external: bool
    choose: Any  # the addresses of the agent's compiled methods; 0 for one that it lacks
    learn: Any
    on_drop: Any
    memory: Any  # the address of their `self`
    call: Call
    needs: Blocks


class World(Struct):
    """Everything that the event loop reads and writes."""

    now_s: float = 0.0
    pause_s: float = 0.0  # the loop returns to Python at this time
    steps: int = 0
    step_limit: int = 0
    every_request_is_a_step: bool = False  # otherwise only those at external deciders are

    # The request that awaits a decision
    waiting_call: int = NONE
    waiting_station: int = NONE
    waiting_handover: bool = False

    # The last decision that was made outside
    decided_station: int = NONE
    decided_outcome: int = Outcome.IDLE.value
    decided_handover: bool = False
    decided_snr_db: float = 0.0
    drops_caused: int = 0

    # Radio
    admission_sinr: float
    drop_sinr: float
    snr: Floats32  # (user, station)
    first_on_channel: Ints32  # (channel,) heads the list of calls on it
    sensed: Floats  # (channel, station) total interference; empty unless someone senses

    # Calls in progress, and a tournament tree of their next ends or moves
    calls: Records  # CALL
    first_spare_call: int = NONE
    records_used: int = 0
    due_s: Floats
    due_call: Ints32

    # The current block of arrivals
    next_arrival: int = 0
    calls_arrived: int = 0
    arrival_s: Floats
    arrival_user: Ints32
    arrival_duration_s: Floats
    arrival_leg: Ints32
    serving_station: Ints32  # (user,)

    # What stations observe
    busy: Floats32  # (station, channel)
    recent_outcomes: Floats32  # (station, channel)
    recent_drops: Floats32  # (station, channel)
    recent_blocking: Floats32  # (station,)
    stations_on: Floats32  # (station,)
    pattern: int = 0

    # Who decides
    deciders: tuple[Decider, ...]  # (station,)
    rng: np.random.Generator
    drop_report: Records  # DROP, at external deciders since the last external decision
    n_reported_drops: int = 0

    # Counts by `Event`
    counting: bool = False  # the warm-up is over
    station_counts: Ints  # (station, event)
    user_counts: Ints  # (user, event)
    timeline_counts: Ints  # (bin, event)
    timeline_start_s: float = 0.0
    timeline_bin_s: float = 3600.0
    finished: int = 0
    log: Records  # LOG_ENTRY; empty unless asked for
    n_logged: int = 0

    # Outages and movement
    evicting: bool = False  # stations in an outage may still carry calls
    fate: NDArray[np.int8]  # (station,) a `Fate` for calls at a station that is off
    hysteresis: float
    leg_duration_s: Floats
    leg_end_user: Ints32
    leg_next: Ints32

    # Room for the blocks that compiled agents ask for
    interference_db: Floats32  # (channel,)
    would_drop: Floats32  # (channel,)
