"""Co-channel interference: SINR = signal / (1 + interference), in units of the noise power.

Each call keeps a running sum of the interference that it suffers, so joining or leaving a
channel takes time linear in the calls on that channel.
"""

from cellular_dsa_env.engine.world import NONE, World
from cellular_dsa_env.jit.compiling import inlined


@inlined
def reaches(signal: float, interference: float, sinr: float) -> bool:
    """Whether a link has at least this SINR."""
    return signal >= sinr * (1.0 + interference)


@inlined
def interference_at(world: World, station: int, channel: int) -> float:
    """The power that `station` receives from all the calls on `channel`."""
    calls, snr = world.calls, world.snr
    total = 0.0
    index = world.first_on_channel[channel]
    while index != NONE:
        total += snr[calls[index].position, station]
        index = calls[index].next
    return total


@inlined
def count_victims(world: World, position: int, channel: int) -> int:
    """How many calls would drop if someone at `position` joined `channel`."""
    victims = 0
    index = world.first_on_channel[channel]
    while index != NONE:
        other = world.calls[index]
        interference = other.interference + world.snr[position, other.station]
        victims += not reaches(other.signal, interference, world.drop_sinr)
        index = other.next
    return victims


@inlined
def join_channel(world: World, index: int) -> bool:
    """Start transmitting. Marks the calls that fall too low as doomed, and says if any did."""
    calls, drop_sinr = world.calls, world.drop_sinr
    call = calls[index]
    received = world.snr[call.position]
    any_doomed = call.doomed = not reaches(call.signal, call.interference, drop_sinr)
    other_index = call.next = world.first_on_channel[call.channel]
    while other_index != NONE:
        other = calls[other_index]
        other.interference += received[other.station]
        other.doomed = not reaches(other.signal, other.interference, drop_sinr)
        any_doomed |= other.doomed
        other_index = other.next
    world.first_on_channel[call.channel] = index
    world.busy[call.station, call.channel] = 1
    _update_sensed(world, call.channel, call.position, 1.0)
    return any_doomed


@inlined
def leave_channel(world: World, index: int) -> None:
    """Stop transmitting."""
    calls = world.calls
    call = calls[index]
    received = world.snr[call.position]
    first = world.first_on_channel[call.channel]
    other_index = world.first_on_channel[call.channel] = call.next if first == index else first
    while other_index != NONE:
        other = calls[other_index]
        other.interference -= received[other.station]
        other_index = other.next = call.next if other.next == index else other.next
    world.busy[call.station, call.channel] = 0
    _update_sensed(world, call.channel, call.position, -1.0)


@inlined
def _update_sensed(world: World, channel: int, position: int, sign: float) -> None:
    if world.sensed.size:
        sensed, received = world.sensed[channel], world.snr[position]
        # An empty channel reads exactly zero, whatever rounding has left behind.
        in_use = 0.0 if world.first_on_channel[channel] == NONE else 1.0
        for station in range(sensed.size):
            sensed[station] = in_use * (sensed[station] + sign * received[station])
