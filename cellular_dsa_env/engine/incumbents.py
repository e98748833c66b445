"""Incumbents come on and go off, and calls may have to vacate their channels."""

import numpy as np

from cellular_dsa_env.engine.channels import channel_changed, leave_channel
from cellular_dsa_env.engine.harm import count_time, set_harmed
from cellular_dsa_env.engine.lifecycle import ask_for_another_channel, drop_weak_calls
from cellular_dsa_env.engine.radio import (
    ends_of,
    gain,
    interference_at,
    start_transmitting,
    stop_transmitting,
)
from cellular_dsa_env.engine.timers import set_timer
from cellular_dsa_env.engine.world import NONE, Timer, World
from cellular_dsa_env.jit.compiling import inlined, outlined


@outlined
def switch_incumbent(world: World, index: int) -> None:
    """An incumbent comes on, or goes off, for an exponential time."""
    incumbents = world.incumbents
    incumbent = incumbents.records[index]
    count_time(world, index)
    incumbent.on = incumbent.waking = not incumbent.on
    incumbent.vacating = incumbent.on and incumbents.vacate
    world.vacating |= incumbent.on
    row, column = _place(world, index)
    ends = ends_of(world, row, column)
    for channel, uses in enumerate(incumbents.channels[index]):
        if uses:
            if incumbent.on:
                interference = interference_at(world, row, column, channel)
                start_transmitting(world, index, channel, ends, incumbent.signal, interference)
            else:
                stop_transmitting(world, index, channel, ends[0])
                set_harmed(world, index, channel, False)
            channel_changed(world, channel)
    mean_s = incumbent.mean_on_s if incumbent.on else incumbent.mean_off_s
    lasts_s = mean_s if mean_s == np.inf else -mean_s * np.log1p(-incumbents.rng.random())
    set_timer(world, index, world.now_s + lasts_s, Timer.SWITCH.value)


@outlined
def vacate_next(world: World) -> None:
    """The loudest call that harms the incumbent asks its own station for another channel.

    Each call is asked once. Only then does a waking incumbent drop the calls that it drowns.
    """
    for index, incumbent in enumerate(world.incumbents.records):
        if incumbent.vacating:
            loudest = _loudest_call(world, index)
            if loudest != NONE:
                world.connections[loudest].asked = True
                leave_channel(world, loudest)
                ask_for_another_channel(world, loudest)
                return
            incumbent.vacating = False
            for call in world.connections[: world.connections_used]:
                call.asked = False
        if incumbent.waking:
            incumbent.waking = False
            for channel, uses in enumerate(world.incumbents.channels[index]):
                if uses:
                    drop_weak_calls(world, channel)
    world.vacating = False


@outlined
def vacate_if_harmed(world: World, channel: int) -> None:
    """Begin vacating for each incumbent that a call has harmed by moving on this channel."""
    incumbents = world.incumbents
    for index, incumbent in enumerate(incumbents.records):
        if incumbents.vacate and incumbents.harmed[index, channel]:
            incumbent.vacating = world.vacating = True


@inlined
def _place(world: World, index: int) -> tuple[int, int]:
    """Return an incumbent's row and column of the gains, after the users' and the stations'."""
    return len(world.serving_station) + index, len(world.stations_on) + index


@inlined
def _loudest_call(world: World, index: int) -> int:
    """Find the loudest call not yet asked, where this incumbent is harmed. Oldest if tied."""
    row, column = _place(world, index)
    _, receiver = ends_of(world, row, column)
    loudest, best = NONE, (0.0, 0)
    for channel, harmed in enumerate(world.incumbents.harmed[index]):
        for each in world.transmissions[channel, : world.n_transmissions[channel] * harmed]:
            call = world.connections[each.connection]
            rank = each.power * gain(world, each.transmitter, receiver), -call.number
            if each.connection >= world.n_incumbents and not call.asked and rank > best:
                loudest, best = each.connection, rank
    return loudest
