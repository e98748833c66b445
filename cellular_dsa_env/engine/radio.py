"""Co-channel interference: SINR = signal / (1 + interference), in units of the noise power.

Each transmission keeps a running sum of the interference that it suffers, so joining or leaving a
channel takes time linear in the transmissions on that channel.
"""

import numpy as np

from cellular_dsa_env.engine.world import World, known_at
from cellular_dsa_env.jit.compiling import inlined


@inlined
def ends_of(world: World, position: int, station: int) -> tuple[int, int]:
    """The transmitter and the receiver of a link, as offsets whose sum is its place in `gains`."""
    return position * world.n_columns, station


@inlined
def gain(world: World, transmitter: int, receiver: int) -> float:
    """What the receiver gets, over the noise, while the transmitter is at full power."""
    return np.float64(world.gains[np.uint64(transmitter + receiver)])


@inlined
def snr_at(world: World, position: int, station: int) -> float:
    """The SNR of a link at full power."""
    transmitter, receiver = ends_of(world, position, station)
    return gain(world, transmitter, receiver)


@inlined
def reaches(signal: float, interference: float, sinr: float) -> bool:
    """Whether a link has at least this SINR."""
    return signal >= sinr * (1.0 + interference)


@inlined
def interference_at(world: World, position: int, station: int, channel: int) -> float:
    """The power that a link's receiver gets from all the transmissions on `channel`."""
    _, receiver = ends_of(world, position, station)
    total = 0.0
    for other in world.transmissions[channel, : world.n_transmissions[channel]]:
        total += other.power * gain(world, other.transmitter, receiver)
    return total


@inlined
def count_victims(world: World, channel: int) -> int:
    """How many calls would drop if the waiting one joined `channel`."""
    waiting = world.connections[world.waiting_connection]
    transmitter, _ = ends_of(world, waiting.position, world.waiting_station)
    victims = 0
    for other in world.transmissions[channel, : world.n_transmissions[channel]]:
        added = waiting.power * gain(world, transmitter, other.receiver)
        victims += not reaches(other.signal, other.interference + added, world.drop_sinr)
    return victims


@inlined
def join_channel(world: World, index: int, interference: float) -> bool:
    """Start to transmit, amid this much interference. Says if any call is now too weak."""
    connection, drop_sinr = world.connections[index], world.drop_sinr
    channel, power = connection.channel, connection.power
    transmitter, receiver = ends_of(world, connection.position, connection.station)
    signal = power * gain(world, transmitter, receiver)
    any_weak = not reaches(signal, interference, drop_sinr)
    for other in world.transmissions[channel, : world.n_transmissions[channel]]:
        other.interference += power * gain(world, transmitter, other.receiver)
        any_weak |= not reaches(other.signal, other.interference, drop_sinr)

    slot = world.n_transmissions[channel]
    world.n_transmissions[channel] = slot + 1
    world.needs_room |= slot + 1 == world.transmissions.shape[1]
    own = world.transmissions[channel, slot]
    own.transmitter, own.receiver, own.power = transmitter, receiver, power
    own.signal, own.interference, own.connection = signal, interference, index
    known_at(world, connection.station).busy[channel] = 1
    _update_sensed(world, channel, transmitter, power)
    return any_weak


@inlined
def leave_channel(world: World, index: int) -> None:
    """Stop transmitting. The channel's last transmission takes the slot."""
    connection = world.connections[index]
    channel, power = connection.channel, connection.power
    transmitter, _ = ends_of(world, connection.position, connection.station)
    everyone, own_slot = world.transmissions[channel, : world.n_transmissions[channel]], 0
    for slot, other in enumerate(everyone):
        other.interference -= power * gain(world, transmitter, other.receiver)
        own_slot += slot if other.connection == index else 0
    everyone[own_slot] = everyone[len(everyone) - 1]
    world.n_transmissions[channel] -= 1
    known_at(world, connection.station).busy[channel] = 0
    _update_sensed(world, channel, transmitter, -power)


@inlined
def _update_sensed(world: World, channel: int, transmitter: int, power: float) -> None:
    if world.sensed.size:
        sensed, gains = world.sensed[channel], world.gains[transmitter:]
        # An empty channel reads exactly zero, whatever rounding has left behind.
        in_use = 1.0 if world.n_transmissions[channel] else 0.0
        for station in range(sensed.size):
            sensed[station] = in_use * (sensed[station] + np.float64(power) * gains[station])
