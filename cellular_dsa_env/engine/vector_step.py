"""The entry points that step or observe many worlds in one call."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Floats32, Ints, Masks, Records
from cellular_dsa_env.engine.loop import WAITING, check_action, decide, pass_turn
from cellular_dsa_env.engine.observing import copy_into, write_row
from cellular_dsa_env.engine.prefetching import prefetch_worlds
from cellular_dsa_env.engine.rewards import write_feedback
from cellular_dsa_env.engine.stepping import Interface, report_caller
from cellular_dsa_env.engine.world import NONE, World, observation_of
from cellular_dsa_env.jit.compiling import entry_point, inlined, long_entry_point
from cellular_dsa_env.jit.structs import Struct


class Worlds(Struct):
    """Worlds that take their steps together. Each thread steps those from `start` to `stop`."""

    worlds: tuple[World, ...]
    interface: Interface
    resting: NDArray[np.bool_]  # (world,) sits the next step out
    status: Ints  # (world,) why its loop returned
    callers: Ints  # (world,) the station of its last observation


@long_entry_point
def step_worlds(
    batch: Worlds,
    start: int,
    stop: int,
    actions: Ints,
    rows: Floats32,
    masks: Masks,
    feedback: Records,
    rewards: Floats,
    costs: Floats,
) -> int:
    """Step some worlds, and return how many are not WAITING. Python runs those on."""
    for index, action in enumerate(actions):  # all first, so that a bad one changes nothing
        if not 0 <= action < masks.shape[1]:
            check_action(batch.worlds[index], action)
    worlds, n_interrupted = batch.worlds[:stop], 0
    for index in range(start, stop):
        prefetch_worlds(worlds, actions, index)
        world, status = worlds[index], WAITING
        if batch.resting[index]:
            pass_turn(world)
        else:
            status = decide(world, actions[index])
        batch.status[index] = status
        n_interrupted += status != WAITING
        _report_step(batch, index, rows, masks, feedback, rewards, costs)
    return n_interrupted


def _write_step(
    batch: Worlds,
    index: int,
    rows: Floats32,
    masks: Masks,
    feedback: Records,
    rewards: Floats,
    costs: Floats,
) -> None:
    """Write what one world's step has given."""
    entry = feedback[index]
    _report_world(batch, index, rows, masks)
    write_feedback(batch.worlds[index], batch.interface.prices, NONE, entry)
    rewards[index], costs[index] = entry.reward, entry.drops_suffered


_report_step, report_step = inlined(_write_step), entry_point(_write_step)


@entry_point
def report_worlds(batch: Worlds, chosen: Ints, rows: Floats32, masks: Masks) -> None:
    """Observe the caller in each of the chosen worlds."""
    for index in chosen:
        _report_world(batch, index, rows, masks)


@inlined
def _report_world(batch: Worlds, index: int, rows: Floats32, masks: Masks) -> None:
    summary = report_caller(batch.worlds[index], batch.interface, rows[index], masks[index])
    batch.callers[index] = summary[0]


@entry_point
def observe_worlds(batch: Worlds, interface: Interface, chosen: Ints, rows: Floats32) -> None:
    """Observe each of the interface's stations in the chosen worlds."""
    for slot, index in enumerate(chosen):
        write_rows(batch.worlds[index], interface, rows[slot])


@entry_point
def observe_busy(batch: Worlds, busy: Floats32) -> None:
    """Copy out which channels are in use, by world, station and channel."""
    for index, world in enumerate(batch.worlds):
        for station in range(busy.shape[1]):
            copy_into(observation_of(world, station).busy, busy[index, station])


@inlined
def write_rows(world: World, interface: Interface, rows: Floats32) -> None:
    """Fill a row for each of the interface's stations."""
    for slot, station in enumerate(interface.stations):
        write_row(world, station, interface.offsets, interface.scale, rows[slot])


@entry_point
def feedback_by_station(batch: Worlds, chosen: Ints, feedback: Records) -> None:
    """Fill a FEEDBACK record for each station of the chosen worlds."""
    prices = batch.interface.prices
    for slot, index in enumerate(chosen):
        for station in range(feedback.shape[1]):
            write_feedback(batch.worlds[index], prices, station, feedback[slot, station])
