"""The entry points of those who decide outside the loop: a step, and what they see after it."""

import numpy as np

from cellular_dsa_env.arrays import Floats32, Ints, Masks, Records
from cellular_dsa_env.engine.loop import decide
from cellular_dsa_env.engine.observing import write_mask, write_row
from cellular_dsa_env.engine.rewards import (
    Prices,
    aftermath_reward,
    decision_reward,
    delivered_mbit,
    write_feedback,
)
from cellular_dsa_env.engine.world import NONE, World
from cellular_dsa_env.jit.compiling import entry_point, inlined
from cellular_dsa_env.jit.structs import Struct

ALL_AS_ONE = np.array([NONE])  # the `stations` of feedback for a policy that they all share

# The next caller; then the last step's outcome, reward, drops caused and suffered, and deliveries
Summary = tuple[int, int, float, int, int, int]


class Interface(Struct):
    """Which stations decide outside the loop, what they observe, and how they are rewarded."""

    stations: Ints
    offsets: Ints
    scale: Floats32
    prices: Prices


@entry_point
def step_world(
    world: World, interface: Interface, action: int, row: Floats32, mask: Masks
) -> tuple[int, Summary]:
    """Decide, and observe the next caller. Unless the status is WAITING, Python has a chore."""
    return decide(world, action), report_caller(world, interface, row, mask)


@entry_point
def report_caller(world: World, interface: Interface, row: Floats32, mask: Masks) -> Summary:
    """Observe the station with the call or, once there is none, the one that had the last."""
    station = world.waiting_station
    if station == NONE or not world.deciders[station].external:
        station = interface.stations[0] if world.decided_station == NONE else world.decided_station
    write_row(world, station, interface.offsets, interface.scale, row)
    write_mask(world, station, mask)
    return _summary(world, interface, station)


@entry_point
def report_stations(world: World, interface: Interface, rows: Floats32, masks: Masks) -> Summary:
    """Observe each of the interface's stations."""
    for index, station in enumerate(interface.stations):
        write_row(world, station, interface.offsets, interface.scale, rows[index])
        write_mask(world, station, masks[index])
    return _summary(world, interface, world.waiting_station)


@entry_point
def report_feedback(world: World, interface: Interface, stations: Ints, feedback: Records) -> None:
    """Write what the last step meant for each of `stations`."""
    for index, station in enumerate(stations):
        write_feedback(world, interface.prices, station, feedback[index])


@inlined
def _summary(world: World, interface: Interface, caller: int) -> Summary:
    outcome, caused, suffered = world.decided_outcome, world.drops_caused, world.n_reported_drops
    earned = aftermath_reward(interface.prices, suffered, delivered_mbit(world, NONE))
    earned += decision_reward(world, interface.prices)
    return caller, outcome, earned, caused, suffered, world.n_deliveries
