"""File traffic: a rate that follows the SINR, and retries after a back-off."""

import numpy as np

from cellular_dsa_env.engine.counting import count_for_file
from cellular_dsa_env.engine.draws import subkey, uniform
from cellular_dsa_env.engine.extensions import (
    ARRIVED,
    COMPLETED,
    DELIVERED_MBIT,
    GAVE_UP,
    TRANSFER_S,
)
from cellular_dsa_env.engine.timers import schedule_end_or_move, set_timer
from cellular_dsa_env.engine.world import NONE, Timer, World
from cellular_dsa_env.jit.compiling import inlined, outlined
from cellular_dsa_env.jit.lowering import invoke


@outlined
def begin_file(world: World, index: int, station: int) -> None:
    """Make a new connection a file, with all its bits to go."""
    transfer = world.files.transfers[index]
    transfer.arrived_s = transfer.updated_s = world.now_s
    transfer.left_mbit = transfer.unreported_mbit = world.files.size_mbit
    transfer.rate_mbps, transfer.attempts = 0.0, 0
    count_for_file(world, index, station, ARRIVED, 1.0)


@inlined
def update_rates(world: World, channel: int) -> None:
    """Set each file's rate: efficiency x bandwidth x log2(1 + SINR), with the SINR capped."""
    files, first, first_end_s = world.files, NONE, np.inf
    for each in world.transmissions[channel, : world.n_transmissions[channel]]:
        index = each.connection
        if index >= world.n_incumbents:
            sinr = min(each.signal / (1.0 + each.interference), files.max_sinr)
            rate_mbps = files.mbps_per_nat * np.log(1.0 + sinr)
            set_rate(world, index, rate_mbps)
            end_s = world.now_s + files.transfers[index].left_mbit / max(rate_mbps, 1e-300)
            if end_s < first_end_s:
                first, first_end_s = index, end_s
    _schedule_first_end(world, channel, first, first_end_s)


@inlined
def _schedule_first_end(world: World, channel: int, first: int, first_end_s: float) -> None:
    """Time only the first end on a channel, since the others' rates change then."""
    for each in world.transmissions[channel, : world.n_transmissions[channel]]:
        index = each.connection
        end_s = first_end_s if index == first else np.inf
        if index >= world.n_incumbents and world.connections[index].end_s != end_s:
            world.connections[index].end_s = end_s
            schedule_end_or_move(world, index)


@inlined
def set_rate(world: World, index: int, rate_mbps: float) -> None:
    """Deliver what the old rate has carried until now, and go on at a new one."""
    transfer = world.files.transfers[index]
    carried_mbit = transfer.rate_mbps * (world.now_s - transfer.updated_s)
    transfer.left_mbit = max(transfer.left_mbit - carried_mbit, 0.0)
    transfer.updated_s, transfer.rate_mbps = world.now_s, rate_mbps


@outlined
def end_attempt(world: World, index: int, complete: bool) -> None:
    """A file has left its channel. Count the bits of this attempt, and tell its station."""
    call, files = world.connections[index], world.files
    transfer, decider = files.transfers[index], world.deciders[call.station]
    left_mbit = 0.0 if complete else transfer.left_mbit
    mbit, transfer.unreported_mbit = transfer.unreported_mbit - left_mbit, left_mbit
    seconds = world.now_s - transfer.arrived_s
    count_for_file(world, index, call.station, DELIVERED_MBIT, mbit)
    if decider.external:
        delivery = files.deliveries[world.n_deliveries]
        world.n_deliveries += 1
        delivery.station, delivery.mbit, delivery.seconds = call.station, mbit, seconds
        delivery.channel = call.channel if complete else NONE
    if complete:
        count_for_file(world, index, call.station, COMPLETED, 1.0)
        count_for_file(world, index, call.station, TRANSFER_S, seconds)
        if decider.on_complete:
            bits = 1e6 * files.size_mbit
            invoke(decider.on_complete, (decider.memory, np.int64(call.channel), bits, seconds))


@outlined
def back_off(world: World, index: int, station: int) -> bool:
    """After a failed attempt a file waits to try again, or gives up. Says whether it waits."""
    call, files = world.connections[index], world.files
    transfer = files.transfers[index]
    transfer.attempts += 1
    if transfer.attempts == files.max_attempts:
        count_for_file(world, index, station, GAVE_UP, 1.0)
        count_for_file(world, index, station, TRANSFER_S, world.now_s - transfer.arrived_s)
        return False
    draw = uniform(subkey(files.backoff_key, call.number), transfer.attempts)
    call.station = NONE
    set_timer(world, index, world.now_s + draw * files.max_backoff_s, Timer.RETRY.value)
    return True
