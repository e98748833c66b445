"""Why a call in progress changes station: it moves, or its station fails."""

import numpy as np

from cellular_dsa_env.engine.channels import join_channel, leave_channel
from cellular_dsa_env.engine.incumbents import vacate_if_harmed
from cellular_dsa_env.engine.lifecycle import drop_weak_calls, hand_over
from cellular_dsa_env.engine.radio import controlled_power, interference_at, snr_at
from cellular_dsa_env.engine.timers import schedule_end_or_move
from cellular_dsa_env.engine.world import NONE, World
from cellular_dsa_env.generation.timetable import Fate
from cellular_dsa_env.jit.compiling import outlined


@outlined
def move(world: World, index: int) -> None:
    """A call reaches the end of its leg. It asks a better station for a channel, or stays."""
    call = world.connections[index]
    leave_channel(world, index)
    call.position = world.leg_end_user[call.leg]
    call.leg = world.leg_next[call.leg]
    call.move_s = np.inf if call.leg == NONE else call.move_s + world.leg_duration_s[call.leg]
    schedule_end_or_move(world, index)

    position, best = call.position, world.serving_station[call.position]
    own_snr = snr_at(world, position, call.station)
    if best != NONE and snr_at(world, position, best) > own_snr * world.hysteresis:
        hand_over(world, index, best)
        return
    call.power = controlled_power(world, position, call.station)
    call.power *= call.level
    channel = call.channel
    if join_channel(world, index, interference_at(world, position, call.station, channel)):
        drop_weak_calls(world, channel)
        vacate_if_harmed(world, channel)


@outlined
def evict_oldest(world: World) -> None:
    """Hand over or drop the oldest call at a station in an outage. The others wait their turn."""
    calls = world.connections
    oldest = NONE
    for index in range(world.connections_used):
        station = calls[index].station
        stranded = station != NONE and world.fate[station] != Fate.FINISH.value
        if stranded and (oldest == NONE or calls[index].number < calls[oldest].number):
            oldest = index
    if oldest == NONE:
        world.evicting = False
        return

    call = calls[oldest]
    leave_channel(world, oldest)
    may_go = world.fate[call.station] == Fate.HAND_OVER.value
    hand_over(world, oldest, world.serving_station[call.position] if may_go else NONE)
