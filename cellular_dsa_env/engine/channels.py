"""A call joins or leaves a channel, and all that depends on that channel follows."""

from cellular_dsa_env.engine.harm import update_harm
from cellular_dsa_env.engine.radio import ends_of, gain, start_transmitting, stop_transmitting
from cellular_dsa_env.engine.reports import note_change, note_departure
from cellular_dsa_env.engine.transfers import set_rate, update_rates
from cellular_dsa_env.engine.world import World, observation_of
from cellular_dsa_env.jit.compiling import inlined, outlined


@inlined
def join_channel(world: World, index: int, interference: float) -> bool:
    """Start to transmit, amid this much interference. Says if any call may now be too weak."""
    call = world.connections[index]
    ends = ends_of(world, call.position, call.station)
    signal = call.power * gain(world, ends[0], ends[1])
    any_weak = start_transmitting(world, index, call.channel, ends, signal, interference)
    observation_of(world, call.station).busy[call.channel] = 1
    if world.has_extensions:
        if world.has_flags:
            _change_flag(world, index, 1)
        channel_changed(world, call.channel)
    return any_weak


@inlined
def leave_channel(world: World, index: int) -> None:
    """Stop transmitting."""
    call = world.connections[index]
    stop_transmitting(world, index, call.channel, ends_of(world, call.position, call.station)[0])
    observation_of(world, call.station).busy[call.channel] = 0
    if world.has_extensions:
        _after_leaving(world, index)


@outlined
def _after_leaving(world: World, index: int) -> None:
    call = world.connections[index]
    if world.has_reports:
        note_departure(world, call.station, call.channel)
    if world.has_flags:
        _change_flag(world, index, -1)
    if world.has_files:
        set_rate(world, index, 0.0)
    channel_changed(world, call.channel)


@outlined
def channel_changed(world: World, channel: int) -> None:
    """Update all that depends on the interference on a channel."""
    if world.n_incumbents:
        update_harm(world, channel)
    if world.has_reports:
        note_change(world, channel)
    if world.has_files:
        update_rates(world, channel)


@outlined
def _change_flag(world: World, index: int, change: int) -> None:
    """A call at high power raises (+1) or lowers (-1) its channel's flag, at all who hear it."""
    call, flags = world.connections[index], world.flags
    if call.power >= flags.least_power[call.station]:
        flagged, hears = flags.flagged[call.channel], flags.heard_by[call.station]
        for other in range(flagged.size):
            flagged[other] += change * hears[other]
