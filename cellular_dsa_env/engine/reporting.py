"""What those who decide outside the loop are told after a step: observations and rewards."""

from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Floats32, Ints, Masks, Records
from cellular_dsa_env.engine.rows import Offsets, write_mask, write_row
from cellular_dsa_env.engine.world import NONE, Outcome, World
from cellular_dsa_env.jit.compiling import entry_point, inlined
from cellular_dsa_env.jit.structs import Struct

FEEDBACK = np.dtype(
    [
        ("reward", np.float64),
        ("snr_db", np.float32),
        ("station", np.int32),
        ("drops_caused", np.int32),
        ("drops_suffered", np.int32),
        ("outcome", np.int8),
        ("handover", np.bool_),
    ],
    align=True,
)

ALL_AS_ONE = np.array([NONE])  # the `stations` of feedback for a policy that they all share

# The next caller; then the last decision's station, outcome, reward, and drops caused and suffered
Summary = tuple[int, int, int, float, int, int]


class View(Struct):
    """The settings of one interface."""

    offsets: Offsets
    stations: Ints  # those that decide outside
    penalty_per_drop_caused: float = 0.0
    penalty_per_drop_suffered: float = 0.0


@entry_point
def report_caller(world: World, view: View, row: Floats32, mask: Masks) -> Summary:
    """Observe the station with the call or, once there is none, the one that had the last."""
    station = world.waiting_station
    if station == NONE or not world.deciders[station].external:
        station = view.stations[0] if world.decided_station == NONE else world.decided_station
    write_row(world, view.offsets, station, row)
    write_mask(world, station, mask)
    return _summary(world, view, station)


@entry_point
def report_stations(world: World, view: View, rows: Floats32, masks: Masks) -> Summary:
    """Observe each of the view's stations."""
    for index, station in enumerate(view.stations):
        write_row(world, view.offsets, station, rows[index])
        write_mask(world, station, masks[index])
    return _summary(world, view, world.waiting_station)


@entry_point
def report_feedback(world: World, view: View, stations: Ints, feedback: Records) -> None:
    """What the last step meant for each of `stations`."""
    for index, station in enumerate(stations):
        write_feedback(world, view, station, feedback[index])


@inlined
def write_feedback(world: World, view: View, station: int, entry: Any) -> None:
    """Fill one FEEDBACK record."""
    decided = station == NONE or station == world.decided_station
    entry.station = world.decided_station if decided else station
    entry.outcome = world.decided_outcome if decided else Outcome.IDLE.value
    entry.handover = decided and world.decided_handover
    entry.snr_db = world.decided_snr_db if decided else 0.0
    entry.drops_caused = world.drops_caused if decided else 0
    entry.drops_suffered = 0
    for drop in range(world.n_reported_drops):
        entry.drops_suffered += station == NONE or station == world.drop_report[drop].station
    entry.reward = _reward(view, entry.outcome, entry.drops_caused, entry.drops_suffered)


@inlined
def _summary(world: World, view: View, caller: int) -> Summary:
    outcome, caused, suffered = world.decided_outcome, world.drops_caused, world.n_reported_drops
    reward = _reward(view, outcome, caused, suffered)
    return caller, world.decided_station, outcome, reward, caused, suffered


@inlined
def _reward(view: View, outcome: int, drops_caused: int, drops_suffered: int) -> float:
    """The papers' reward, +1 accepted and -1 blocked, less any penalty for drops."""
    reward = 1.0 if outcome == Outcome.ACCEPTED.value else -1.0
    if outcome == Outcome.IDLE.value:
        reward = 0.0
    reward -= view.penalty_per_drop_caused * drops_caused
    return reward - view.penalty_per_drop_suffered * drops_suffered
