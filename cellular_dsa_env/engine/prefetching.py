"""Loading what is needed soon into the processor's cache. Nothing here changes a result."""

from cellular_dsa_env.arrays import Ints
from cellular_dsa_env.engine.counting import time_bin
from cellular_dsa_env.engine.timers import ROOT
from cellular_dsa_env.engine.world import N_TALLIES, NONE, World
from cellular_dsa_env.jit.compiling import inlined
from cellular_dsa_env.jit.lowering import prefetch, prefetch_struct

LINE_ITEMS = 16  # of four bytes each, in a cache line
MOST_ITEMS = 64  # the processor follows a longer row by itself


@inlined
def prefetch_user(world: World, user: int) -> None:
    """Hide the cache misses of a user's call behind the work on the call before."""
    n_stations = world.snr.shape[1]
    for station in range(0, min(n_stations, MOST_ITEMS), LINE_ITEMS):
        prefetch(world.snr, user * n_stations + station)
    prefetch(world.user_counts, user * N_TALLIES)
    prefetch(world.serving_station, user)


@inlined
def prefetch_worlds(worlds: tuple[World, ...], actions: Ints, index: int) -> None:
    """Many worlds overflow the cache. Each stage finds its addresses in what the last loaded."""
    if index + 4 < len(worlds):
        prefetch_struct(worlds[index + 4])
        _prefetch_heads(worlds[index + 3])
        _prefetch_calls(worlds[index + 2], actions[index + 2])
        _prefetch_links(worlds[index + 1], actions[index + 1])


@inlined
def _prefetch_heads(world: World) -> None:
    prefetch(world.arrival_s, world.next_arrival)
    prefetch(world.arrival_user, world.next_arrival)
    prefetch(world.arrival_duration_s, world.next_arrival)
    prefetch(world.arrival_leg, world.next_arrival)
    prefetch(world.due_s, ROOT)
    prefetch(world.due_call, ROOT)
    prefetch(world.first_on_channel, 0)
    prefetch(world.calls, world.waiting_call)
    prefetch(world.recent_blocking, world.waiting_station)
    prefetch(world.station_counts, world.waiting_station * N_TALLIES)
    prefetch(world.timeline_counts, time_bin(world) * N_TALLIES)
    _prefetch_station(world, world.waiting_station)


@inlined
def _prefetch_calls(world: World, action: int) -> None:
    prefetch(world.calls, world.due_call[ROOT])
    if action < world.first_on_channel.size:
        prefetch(world.calls, world.first_on_channel[action])
    if world.next_arrival < world.arrival_user.size:
        _prefetch_station(world, world.serving_station[world.arrival_user[world.next_arrival]])


@inlined
def _prefetch_links(world: World, action: int) -> None:
    if world.waiting_call == NONE or action == world.first_on_channel.size:
        return
    calls, n_stations = world.calls, world.snr.shape[1]
    prefetch_user(world, calls[world.waiting_call].position)
    prefetch_user(world, calls[world.due_call[ROOT]].position)
    index = world.first_on_channel[action]
    while index != NONE:
        prefetch(world.snr, calls[index].position * n_stations + world.waiting_station)
        index = calls[index].next
    if world.next_arrival < world.arrival_user.size:
        user = world.arrival_user[world.next_arrival]
        prefetch(world.snr, user * n_stations + world.serving_station[user])


@inlined
def _prefetch_station(world: World, station: int) -> None:
    n_channels = world.busy.shape[1]
    for channel in range(0, min(n_channels + LINE_ITEMS - 1, MOST_ITEMS), LINE_ITEMS):
        prefetch(world.busy, station * n_channels + channel)
        prefetch(world.recent_outcomes, station * n_channels + channel)
        prefetch(world.recent_drops, station * n_channels + channel)
