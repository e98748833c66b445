"""Following each station of many worlds from one of its calls to its next."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats, Floats32, Ints, Masks, Records
from cellular_dsa_env.engine.observing import copy_into, write_mask, write_row
from cellular_dsa_env.engine.prefetching import prefetch_row
from cellular_dsa_env.engine.rewards import TOTALS, Prices, add_earnings
from cellular_dsa_env.engine.vector_step import Worlds
from cellular_dsa_env.engine.world import Outcome
from cellular_dsa_env.jit.compiling import entry_point, inlined
from cellular_dsa_env.jit.structs import Struct

# What a station has earned since its last call. `step` is that of its action, or 0 before it.
ENTRY = np.dtype([*TOTALS.descr, ("began_s", "f8"), ("step", "i8"), ("action", "i8")], align=True)
LOOK_AHEAD = 4  # worlds


class Transitions(NamedTuple):
    """Arrays with a row for each transition.

    Attributes:
        rewards: All that the station earned from the action until its next call.
        next_observations: At the station's next call or, if `truncated`, at the episode's end.
        truncated: The episode ended before the station could act again.
        n_steps: How many steps the transition spans; 1 if the action was that of the last step.
        seconds: How much simulated time it spans.
        costs: How many calls the station lost in that time.
    """

    observations: Floats32
    masks: Masks
    actions: Ints
    rewards: Floats
    next_observations: Floats32
    next_masks: Masks
    truncated: NDArray[np.bool_]
    envs: Ints
    stations: Ints
    n_steps: Ints
    seconds: Floats
    costs: Floats

    @classmethod
    def join(cls, parts: Iterable[Transitions]) -> Transitions:
        """Put the transitions of several steps end to end."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Ledger(Struct):
    """By world and station, the transition that its last call began."""

    entries: Records  # ENTRY
    rows: Floats32
    masks: Masks
    prices: Prices
    n_steps: int = 0


@entry_point
def open_transitions(
    batch: Worlds, ledger: Ledger, chosen: Ints, rows: Floats32, masks: Masks
) -> None:
    """Begin a transition for the caller of each chosen world."""
    for index in chosen:
        _open(batch, ledger, index, rows[index], masks[index])


@entry_point
def follow_step(
    batch: Worlds, ledger: Ledger, actions: Ints, rows: Floats32, masks: Masks, out: Transitions
) -> int:
    """Enter the step just taken. Each caller completes a transition, if any, and begins the next.

    Returns:
        How many rows of `out` are filled.
    """
    ledger.n_steps += 1
    count = 0
    for index, world in enumerate(batch.worlds):
        _prefetch_ledger(batch, ledger, min(index + LOOK_AHEAD, len(actions) - 1))
        entries, station = ledger.entries[index], batch.callers[index]
        if world.decided_outcome != Outcome.IDLE.value:
            entries[world.decided_station].action = actions[index]
            entries[world.decided_station].step = ledger.n_steps
        add_earnings(world, ledger.prices, entries)
        if batch.resting[index]:
            continue
        if entries[station].step:
            copy_into(rows[index], out.next_observations[count])
            copy_into(masks[index], out.next_masks[count])
            _complete(batch, ledger, index, station, out, count)
            count += 1
        _open(batch, ledger, index, rows[index], masks[index])
    return count


@entry_point
def complete_all(batch: Worlds, ledger: Ledger, index: int, out: Transitions) -> int:
    """Complete every transition of a world whose episode is over, and return how many."""
    world, interface, count = batch.worlds[index], batch.interface, 0
    for station, entry in enumerate(ledger.entries[index]):
        if entry.step:
            row = out.next_observations[count]
            write_row(world, station, interface.offsets, interface.scale, row)
            write_mask(world, station, out.next_masks[count])
            _complete(batch, ledger, index, station, out, count)
            count += 1
    return count


@inlined
def _prefetch_ledger(batch: Worlds, ledger: Ledger, index: int) -> None:
    station = batch.callers[index]
    prefetch_row(ledger.rows[index, station])
    prefetch_row(ledger.masks[index, station])
    prefetch_row(ledger.entries[index, station : station + 1])


@inlined
def _open(batch: Worlds, ledger: Ledger, index: int, row: Floats32, mask: Masks) -> None:
    station = batch.callers[index]
    copy_into(row, ledger.rows[index, station])
    copy_into(mask, ledger.masks[index, station])
    entry = ledger.entries[index, station]
    entry.reward, entry.drops_suffered, entry.began_s = 0.0, 0, batch.worlds[index].now_s


@inlined
def _complete(
    batch: Worlds, ledger: Ledger, index: int, station: int, out: Transitions, slot: int
) -> None:
    entry = ledger.entries[index, station]
    copy_into(ledger.rows[index, station], out.observations[slot])
    copy_into(ledger.masks[index, station], out.masks[slot])
    out.actions[slot] = entry.action
    out.rewards[slot] = entry.reward
    out.costs[slot] = entry.drops_suffered
    out.truncated[slot] = batch.resting[index]
    out.envs[slot], out.stations[slot] = index, station
    out.n_steps[slot] = ledger.n_steps + 1 - entry.step
    out.seconds[slot] = batch.worlds[index].now_s - entry.began_s
    entry.step = 0
