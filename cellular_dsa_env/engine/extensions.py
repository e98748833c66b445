"""The state of the parts of the model that a scenario may leave out. Unused, they are empty."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Floats32, Ints32, Records
from cellular_dsa_env.jit.structs import Struct

INCUMBENT = np.dtype(
    [
        ("mean_on_s", np.float64),
        ("mean_off_s", np.float64),
        ("signal", np.float64),  # such that it would "drop" where its protection is exceeded
        ("since_s", np.float64),  # the two totals are counted up to this time
        ("on_s", np.float64),
        ("harmed_s", np.float64),
        ("n_harmed_channels", np.int32),
        ("on", np.bool_),
        ("vacating", np.bool_),  # calls are being asked to leave its channels
        ("waking", np.bool_),  # the calls on its channels are yet to be judged
    ],
    align=True,
)
# What a file has beyond its connection
TRANSFER = np.dtype(
    [
        ("arrived_s", np.float64),
        ("updated_s", np.float64),  # when `left_mbit` was true
        ("left_mbit", np.float64),
        ("unreported_mbit", np.float64),  # what was left when this attempt began
        ("rate_mbps", np.float64),
        ("attempts", np.int64),
    ]
)
# The end of an attempt that got a channel. `seconds` is the file's whole time, once it is complete.
DELIVERY = np.dtype(
    [("mbit", np.float64), ("seconds", np.float64), ("station", np.int32), ("channel", np.int32)]
)
# A station that the user of a call reported, and the inverse of its SNR there at full power
HEARD = np.dtype([("station", np.int32), ("loss", np.float32)])
# The columns of the sums over files
ARRIVED, COMPLETED, GAVE_UP, DELIVERED_MBIT, TRANSFER_S = range(N_FILE_SUMS := 5)


class Incumbents(Struct):
    """Incumbent `i` has connection `i` for its timer, and a row and a column of the gains."""

    records: Records  # INCUMBENT
    channels: NDArray[np.bool_]  # (incumbent, channel)
    shared: NDArray[np.bool_]  # (channel,) whether any incumbent uses it
    harmed: NDArray[np.bool_]  # (incumbent, channel)
    vacate: bool
    rng: np.random.Generator


class Reports(Struct):
    """What callers report of other stations, and what those stations say of their channels."""

    strongest: Ints32  # (user, n_neighbours + 1) among the stations that are on
    graph: Ints32  # (station, n_neighbours) for a station that has no caller to report
    no_snr_db: Floats32  # (n_neighbours,) zeros, for the same
    error_db: float
    rng: np.random.Generator
    loss: float  # the chance that a report leaves a neighbour out
    loss_key: int

    # The waiting call's report
    stations: Ints32  # (n_neighbours,)
    snr_db: Floats32  # (n_neighbours,) at its power
    errors_db: Floats  # (n_neighbours,) those that it holds
    power: float = 1.0  # that power, as a share of the full power
    kept: Records  # HEARD (channel, station, n_neighbours); only for clearances on the downlink

    # The last messages. They stay linear until read, since decibels cost less a row at a time.
    period_s: float
    last_period: float = 0.0
    changed: NDArray[np.bool_]  # (channel,) since then
    headroom: Floats32  # (station, channel) inf without a call, as in the last row, for NONE
    bearable: Floats32  # (channel, station) the most power that the others' users can bear
    clearance: Floats32  # (channel,) scratch; like `headroom`, padded with spare channels


class Flags(Struct):
    """ICIC: a station flags the channels on which it uses much power."""

    least_power: Floats32  # (station,) that is flagged
    heard_by: Floats32  # (station, station) 1 where the second hears the first
    flagged: Floats32  # (channel, station) how many flags that station hears


class Files(Struct):
    """File traffic."""

    size_mbit: float
    mbps_per_nat: float  # the rate is this times ln(1 + SINR)
    max_sinr: float
    max_backoff_s: float
    max_attempts: int
    backoff_key: int
    transfers: Records  # TRANSFER, one for each connection
    deliveries: Records  # DELIVERY, at external deciders since the last external decision
    station_sums: Floats  # (station, N_FILE_SUMS)
    user_sums: Floats
    timeline_sums: Floats
