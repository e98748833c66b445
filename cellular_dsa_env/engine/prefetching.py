"""Loading what is needed soon into the processor's cache. Nothing here changes a result."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Ints
from cellular_dsa_env.engine.counting import time_bin
from cellular_dsa_env.engine.timers import ROOT
from cellular_dsa_env.engine.world import N_TALLIES, NONE, Event, Timer, World, observation_of
from cellular_dsa_env.jit.compiling import inlined
from cellular_dsa_env.jit.lowering import prefetch, prefetch_struct, select

LINE_BYTES = 64
LINE_ITEMS = 16  # of four bytes each
MOST_LINES = 12  # the processor follows a longer row by itself
MOST_STATIONS = 64
EARLY_NODES = 8, 16  # this level of the timers' tree holds most of those that are due soon


@inlined
def prefetch_row(row: NDArray[Any]) -> None:
    """Load the start of a row."""
    line_items = LINE_BYTES // row.itemsize
    for item in range(0, min(row.size, MOST_LINES * line_items), line_items):
        prefetch(row, item)
    prefetch(row, row.size - 1)


@inlined
def prefetch_next_caller(world: World) -> None:
    """Hide the cache misses of the next call behind the work on this one."""
    user = world.arrivals[world.next_arrival].user
    _prefetch_gains(world, user)
    prefetch(world.user_counts, user * N_TALLIES)
    prefetch(world.serving_station, user)


@inlined
def prefetch_worlds(worlds: tuple[World, ...], actions: Ints, index: int) -> None:
    """Load the next few worlds. Each stage finds its addresses in what the last has loaded."""
    if index + 4 < len(worlds):
        prefetch_struct(worlds[index + 4])
        _prefetch_heads(worlds[index + 3], actions[index + 3])
        _prefetch_calls(worlds[index + 2], actions[index + 2])
        _prefetch_links(worlds[index + 1], actions[index + 1])


@inlined
def _prefetch_heads(world: World, action: int) -> None:
    prefetch(world.arrivals, world.next_arrival)
    prefetch(world.arrivals, world.next_arrival + 1)
    prefetch(world.samples, world.n_samples)
    prefetch(world.due_s, ROOT)
    prefetch(world.due_s, EARLY_NODES[0])
    prefetch(world.due_connection, ROOT)
    prefetch(world.n_transmissions, 0)
    prefetch(world.n_transmissions, action)
    prefetch(world.n_transmissions, world.n_transmissions.size - 1)
    prefetch(world.connections, world.first_spare)
    prefetch(world.connections, world.waiting_connection)
    _prefetch_counts(world.station_counts, world.waiting_station)
    _prefetch_counts(world.timeline_counts, time_bin(world))
    observed = observation_of(world, world.waiting_station)
    prefetch(observed.busy, action)
    prefetch(observed.recent_outcomes, action)
    prefetch(observed.recent_drops, action)
    prefetch(observed.recent_drops, observed.n_channels)  # the single numbers follow


@inlined
def _prefetch_calls(world: World, action: int) -> None:
    if action < world.n_transmissions.size:
        _prefetch_channel(world, action)
    arrival = world.arrivals[world.next_arrival]
    prefetch(world.serving_station, arrival.user)
    for node in range(*EARLY_NODES):
        due_node = select(world.due_s[node] <= arrival.time_s, node, np.int64(ROOT))
        prefetch(world.connections, world.due_connection[due_node])


@inlined
def _prefetch_links(world: World, action: int) -> None:
    if world.waiting_connection == NONE or action >= world.n_transmissions.size:
        return
    caller = world.connections[world.waiting_connection].position
    _prefetch_gains(world, caller)
    _prefetch_counts(world.user_counts, caller)
    for slot in range(world.n_transmissions[action]):
        prefetch(world.gains, world.transmissions[action, slot].transmitter + world.waiting_station)
    arrival = world.arrivals[world.next_arrival]
    station = world.serving_station[arrival.user]
    prefetch(world.gains, arrival.user * world.n_columns + station)
    prefetch(world.deciders, station)
    prefetch_row(world.observations[station])
    due = 0  # a bit for each node, which spares branches that cannot be foreseen
    for node in range(*EARLY_NODES):
        due |= (world.due_s[node] <= arrival.time_s) << node
    while due:
        _prefetch_ending(world, world.due_connection[trailing_zeros(due)])
        due &= due - 1


@inlined
def _prefetch_ending(world: World, index: int) -> None:
    call = world.connections[index]
    _prefetch_gains(world, call.position)
    _prefetch_channel(world, call.channel)
    prefetch(world.observations, call.station * world.observations.shape[1] + call.channel)
    if call.timer == Timer.MOVE.value:
        prefetch(world.leg_end_user, call.leg)
        prefetch(world.leg_next, call.leg)


@inlined
def _prefetch_gains(world: World, user: int) -> None:
    start, last = user * world.n_columns, min(world.n_columns, MOST_STATIONS) - 1
    for line in range(MOST_STATIONS // LINE_ITEMS + 1):
        prefetch(world.gains, start + min(line * LINE_ITEMS, last))


@inlined
def _prefetch_channel(world: World, channel: int) -> None:
    for slot in range(0, world.n_transmissions[channel] | 7, 2):  # four lines at a time
        prefetch(world.transmissions, channel * world.transmissions.shape[1] + slot)


@inlined
def _prefetch_counts(counts: Ints, row: int) -> None:
    prefetch(counts, row * N_TALLIES)
    prefetch(counts, row * N_TALLIES + Event.REFUSED.value)
