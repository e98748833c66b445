"""A call joins or leaves a channel, and all that depends on that channel follows."""

from cellular_dsa_env.engine.harm import update_harm
from cellular_dsa_env.engine.neighbours import change_flag, update_headroom
from cellular_dsa_env.engine.radio import ends_of, gain, start_transmitting, stop_transmitting
from cellular_dsa_env.engine.transfers import set_rate, update_rates
from cellular_dsa_env.engine.world import World, known_at
from cellular_dsa_env.jit.compiling import inlined, outlined


@inlined
def join_channel(world: World, index: int, interference: float) -> bool:
    """Start to transmit, amid this much interference. Says if any call may now be too weak."""
    call = world.connections[index]
    ends = ends_of(world, call.position, call.station)
    signal = call.power * gain(world, ends[0], ends[1])
    any_weak = start_transmitting(world, index, call.channel, ends, signal, interference)
    known_at(world, call.station).busy[call.channel] = 1
    if world.has_extensions:
        if world.has_flags:
            change_flag(world, index, 1)
        channel_changed(world, call.channel)
    return any_weak


@inlined
def leave_channel(world: World, index: int) -> None:
    """Stop transmitting."""
    call = world.connections[index]
    stop_transmitting(world, index, call.channel, ends_of(world, call.position, call.station)[0])
    known_at(world, call.station).busy[call.channel] = 0
    if world.has_extensions:
        _after_leaving(world, index)


@outlined
def _after_leaving(world: World, index: int) -> None:
    call = world.connections[index]
    if world.has_reports:
        world.reports.headroom_db[call.station, call.channel] = 0
    if world.has_flags:
        change_flag(world, index, -1)
    if world.has_files:
        set_rate(world, index, 0.0)
    channel_changed(world, call.channel)


@outlined
def channel_changed(world: World, channel: int) -> None:
    """The interference on a channel has changed."""
    if world.n_incumbents:
        update_harm(world, channel)
    if world.has_reports:
        update_headroom(world, channel)
    if world.has_files:
        update_rates(world, channel)
