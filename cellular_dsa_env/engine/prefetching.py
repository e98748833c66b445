"""Loading what is needed soon into the processor's cache. Nothing here changes a result."""

from typing import Any

from numpy.typing import NDArray

from cellular_dsa_env.arrays import Ints
from cellular_dsa_env.engine.counting import time_bin
from cellular_dsa_env.engine.timers import ROOT
from cellular_dsa_env.engine.world import N_TALLIES, NONE, World
from cellular_dsa_env.jit.compiling import inlined
from cellular_dsa_env.jit.lowering import prefetch, prefetch_struct

LINE_BYTES = 64
MOST_LINES = 12
LINE_ITEMS = 16  # of four bytes each, in a cache line
MOST_ITEMS = 64  # the processor follows a longer row by itself


@inlined
def prefetch_row(row: NDArray[Any]) -> None:
    """Load the start of a row."""
    line_items = LINE_BYTES // row.itemsize
    for item in range(0, min(row.size, MOST_LINES * line_items), line_items):
        prefetch(row, item)
    prefetch(row, row.size - 1)


@inlined
def prefetch_user(world: World, user: int) -> None:
    """Hide the cache misses of a user's call behind the work on the call before."""
    for station in range(0, min(world.n_columns, MOST_ITEMS), LINE_ITEMS):
        prefetch(world.gains, user * world.n_columns + station)
    prefetch(world.user_counts, user * N_TALLIES)
    prefetch(world.serving_station, user)


@inlined
def prefetch_worlds(worlds: tuple[World, ...], actions: Ints, index: int) -> None:
    """Many worlds overflow the cache. Each stage finds its addresses in what the last loaded."""
    if index + 4 < len(worlds):
        prefetch_struct(worlds[index + 4])
        _prefetch_heads(worlds[index + 3], actions[index + 3])
        _prefetch_calls(worlds[index + 2])
        _prefetch_links(worlds[index + 1], actions[index + 1])


@inlined
def _prefetch_heads(world: World, action: int) -> None:
    prefetch(world.arrival_s, world.next_arrival)
    prefetch(world.arrival_user, world.next_arrival)
    prefetch(world.arrival_duration_s, world.next_arrival)
    prefetch(world.arrival_leg, world.next_arrival)
    prefetch(world.samples, world.n_samples)
    prefetch(world.due_s, ROOT)
    prefetch(world.due_connection, ROOT)
    prefetch(world.n_transmissions, action)
    prefetch(world.transmissions, action * world.transmissions.shape[1])
    prefetch(world.transmissions, action * world.transmissions.shape[1] + 2)
    prefetch(world.connections, world.waiting_connection)
    prefetch(world.station_counts, world.waiting_station * N_TALLIES)
    prefetch(world.timeline_counts, time_bin(world) * N_TALLIES)
    _prefetch_station(world, world.waiting_station)
    _prefetch_timer(world, world.waiting_connection)


@inlined
def _prefetch_calls(world: World) -> None:
    prefetch(world.connections, world.due_connection[ROOT])
    _prefetch_timer(world, world.due_connection[ROOT])
    if world.next_arrival < world.arrival_user.size:
        prefetch(world.serving_station, world.arrival_user[world.next_arrival])


@inlined
def _prefetch_links(world: World, action: int) -> None:
    if world.waiting_connection == NONE or action >= world.n_transmissions.size:
        return
    ending = world.connections[world.due_connection[ROOT]]
    prefetch_user(world, world.connections[world.waiting_connection].position)
    prefetch_user(world, ending.position)
    prefetch(world.transmissions, ending.channel * world.transmissions.shape[1])
    prefetch(world.transmissions, ending.channel * world.transmissions.shape[1] + 2)
    prefetch(world.observations, ending.station * world.observations.shape[1] + ending.channel)
    for slot in range(world.n_transmissions[action]):
        prefetch(world.gains, world.transmissions[action, slot].transmitter + world.waiting_station)
    if world.next_arrival < world.arrival_user.size:
        user = world.arrival_user[world.next_arrival]
        station = world.serving_station[user]
        prefetch(world.gains, user * world.n_columns + station)
        prefetch(world.deciders, station)
        _prefetch_station(world, station)


@inlined
def _prefetch_timer(world: World, index: int) -> None:
    node = world.due_s.size // 2 + index
    while node >= LINE_ITEMS // 2:  # the nodes above share the root's line
        prefetch(world.due_s, node)
        prefetch(world.due_connection, node)
        node //= 2


@inlined
def _prefetch_station(world: World, station: int) -> None:
    size = world.observations.shape[1]
    for item in range(0, min(size + LINE_ITEMS - 1, 3 * MOST_ITEMS), LINE_ITEMS):
        prefetch(world.observations, station * size + item)
