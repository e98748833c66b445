"""The state of one simulated network. Powers are linear, in units of the noise power."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Floats32, Ints, Ints32, Records
from cellular_dsa_env.engine.extensions import Files, Flags, Incumbents, Reports
from cellular_dsa_env.jit.compiling import inlined
from cellular_dsa_env.jit.structs import Struct
from cellular_dsa_env.jit.views import view_maker
from cellular_dsa_env.observation import call_type

NONE = -1  # no connection, station, channel or leg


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
    OUT_OF_REACH = 8  # blocked, and too weak to be admitted even on a silent channel
    REASSIGNED = 9  # a call that had become too weak got another channel
    FINISHED = 10


N_TALLIES = int(Event.FINISHED)  # finished calls are only totalled


class Timer(IntEnum):
    """What happens to a connection when its timer is due."""

    END = 0
    MOVE = 1
    RETRY = 2  # a file that was blocked or interrupted tries again
    SWITCH = 3  # an incumbent comes on, or goes off


ARRIVAL = np.dtype(
    [
        ("time_s", np.float64),
        ("duration_s", np.float64),
        ("user", np.int32),
        ("first_leg", np.int32),
    ]
)
# A call or a file, from its arrival until it ends
CONNECTION = np.dtype(
    [
        ("number", np.int64),  # in order of arrival
        ("end_s", np.float64),
        ("move_s", np.float64),  # when it reaches the end of its leg
        ("reassigned_s", np.float64),  # when it last had to ask for another channel
        ("user", np.int32),  # who placed it
        ("position", np.int32),  # the user whose place it has moved to
        ("leg", np.int32),
        ("next", np.int32),  # in the list of spare records, or in that of displaced calls
        ("power", np.float32),  # as a share of the full power
        ("level", np.float32),  # the factor in that power which its station chose
        ("station", np.int16),  # NONE unless it holds a channel, or is between two
        ("channel", np.int16),
        ("timer", np.int8),  # a `Timer`
        ("counted", np.bool_),  # it arrived after the warm-up
        ("asked", np.bool_),  # to leave a channel, in the vacating that is under way
    ],
    align=True,
)
# A connection while it is on the air. `radio.gain` takes the transmitter and the receiver.
TRANSMISSION = np.dtype(
    [
        ("signal", np.float64),
        ("interference", np.float64),  # the running sum over the others on its channel
        ("power", np.float32),  # as a share of the full power
        ("transmitter", np.int32),
        ("receiver", np.int32),
        ("connection", np.int32),
    ],
    align=True,
)
# `action` is NONE for a refusal, and `outcome` before the first request
LAST_CALL = np.dtype([("time_s", np.float64), ("action", np.int32), ("outcome", np.int32)])
DROP = np.dtype([("station", np.int32), ("channel", np.int32)])
LOG_ENTRY = np.dtype(
    [
        ("time_s", np.float64),
        ("call", np.int64),
        ("sinr", np.float32),
        ("power_mw", np.float32),  # NaN where it never varies
        ("user", np.int32),
        ("station", np.int32),
        ("channel", np.int16),
        ("event", np.int8),
    ],
    align=True,
)


class Decider(Struct):
    """Who decides at a station: a compiled agent, or whoever steps the engine from outside."""

    external: bool
    choose: Any  # the addresses of the agent's compiled methods; 0 for one that it lacks
    learn: Any
    on_drop: Any
    on_complete: Any
    memory: Any  # the address of their `self`
    offsets: Ints  # of the `Call` that it is shown
    needs_more: bool  # than the default observation


class World(Struct):
    """Everything that the event loop reads and writes."""

    run_events: Any  # the address of the loop
    now_s: float = 0.0
    pause_s: float = 0.0  # the loop returns to Python at this time
    steps: int = 0
    step_limit: int = 0
    n_decided: int = 0  # requests, whoever decided them
    every_request_is_a_step: bool = False  # otherwise only those at external deciders are

    # The request that awaits a decision
    waiting_connection: int = NONE
    waiting_station: int = NONE
    waiting_handover: bool = False
    request: int = 0  # which keys its draws; a new call's is the same whatever was decided
    barred_channel: int = NONE  # a displaced call's old one, which shows as busy
    barred_was_free: bool = False
    waiting_in_reach: bool = False  # a silent channel would admit it
    tried_interference: float = 0.0  # on the channel that was chosen for it
    tried_signal: float = 0.0

    # The last decision that was made outside
    decided_station: int = NONE
    decided_outcome: int = Outcome.IDLE.value
    decided_handover: bool = False
    decided_snr_db: float = 0.0
    drops_caused: int = 0
    harm_caused: int = 0

    # Radio
    admission_sinr: float
    drop_sinr: float
    gains: Floats32  # the SNR of each link at full power: a table by user and station, flattened
    n_columns: int  # of that table
    downlink: bool
    power_levels: Floats32  # (level,) factors of the power
    power_control: Floats  # (station,) the share of the full power is this times SNR ** -alpha
    alpha: float
    full_power_mw: Floats32  # (station,) empty where every transmission has the same power
    transmissions: Records  # TRANSMISSION (channel, slot); the first of each row are in use
    n_transmissions: Ints32  # (channel,)
    sensed: Floats  # (channel, station) total interference; on the uplink, if it is needed
    reads_sums: bool  # in place of adding up a channel's transmissions
    sensing_error_db: float
    sensing_key: int

    # Calls in progress, and a tournament tree of their timers
    connections: Records  # CONNECTION
    first_spare: int = NONE
    connections_used: int = 0
    needs_room: bool = False  # `connections` or a row of `transmissions` is full
    due_s: Floats
    due_connection: Ints32

    # The current block of arrivals
    next_arrival: int = 0
    calls_arrived: int = 0
    n_arrivals: int = 0
    arrivals: Records  # ARRIVAL; there is always one more, which may be read but means nothing
    serving_station: Ints32  # (user,)

    # What stations observe
    observations: Floats32  # (station, element) without the optional blocks, in a `Call`'s units
    offsets: Ints  # of those rows
    full_row: Floats32  # room for one with blocks
    stations_on: Floats32  # (station,)
    pattern: int = 0
    last_calls: Records  # LAST_CALL (station,); empty unless it is observed

    # Who decides
    deciders: tuple[Decider, ...]  # (station,)
    rng: np.random.Generator
    drop_report: Records  # DROP, at external deciders since the last external decision
    n_reported_drops: int = 0
    n_deliveries: int = 0

    # Counts by `Event`
    counting: bool = False  # the warm-up is over
    station_counts: Ints  # (station, event)
    user_counts: Ints  # (user, event)
    timeline_counts: Ints  # (bin, event)
    timeline_start_s: float = 0.0
    timeline_bin_s: float = 3600.0
    finished: int = 0
    histograms: Ints  # (2, level) of the SINR and of the power of the attempts
    samples: Floats32  # (2, sample) the same, linear, until they are binned
    n_samples: int = 0
    log: Records  # LOG_ENTRY; empty unless asked for
    n_logged: int = 0
    log_limit: int  # past it there is room for one more event's entries

    # Reassignment, outages and movement
    reassigns: bool
    first_displaced: int = NONE  # the oldest call that has lost its channel, and is yet to ask
    evicting: bool = False  # stations in an outage may still carry calls
    fate: NDArray[np.int8]  # (station,) a `Fate` for calls at a station that is off
    weak_calls: Ints32  # (station,) room for those that drop together
    hysteresis: float
    leg_duration_s: Floats
    leg_end_user: Ints32
    leg_next: Ints32

    # What a scenario may leave out
    has_extensions: bool  # any of the four, each of which follows the changes on a channel
    n_incumbents: int
    vacating: bool = False  # some incumbent is vacating, or waking
    incumbents: Incumbents
    has_reports: bool
    delays_messages: bool
    reports: Reports
    has_flags: bool
    flags: Flags
    has_files: bool
    files: Files


call_view = view_maker(call_type())
"""`call_view(offsets, row)` is that row as a `Call` whose every field may be read and written."""


@inlined
def observation_of(world: World, station: int) -> Any:
    """Return a station's default observation, which the engine keeps up to date."""
    return call_view(world.offsets, world.observations[station])
