"""Co-channel interference: SINR = signal / (1 + interference), in units of the noise power.

Each transmission keeps a running sum of the interference that it suffers, so joining or leaving a
channel takes time linear in the transmissions on that channel.
"""

import numpy as np

from cellular_dsa_env.engine.world import World
from cellular_dsa_env.jit.compiling import inlined
from cellular_dsa_env.observation import MAX_DB


@inlined
def ends_of(world: World, position: int, station: int) -> tuple[int, int]:
    """The transmitter and the receiver of a link, as offsets whose sum is its place in `gains`."""
    row, column = position * world.n_columns, station
    return (column, row) if world.downlink else (row, column)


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
def controlled_power(world: World, position: int, station: int) -> float:
    """Fractional power control, P = min(full power, p0 + alpha loss), as a share of the first."""
    if not world.power_control.size:
        return 1.0
    return min(1.0, world.power_control[station] * snr_at(world, position, station) ** -world.alpha)


@inlined
def reaches(signal: float, interference: float, sinr: float) -> bool:
    """Whether a link has at least this SINR."""
    return signal >= sinr * (1.0 + interference)


@inlined
def interference_at(world: World, position: int, station: int, channel: int) -> float:
    """The power that a link's receiver gets from all the transmissions on `channel`."""
    if world.reads_sums and station < world.sensed.shape[1]:
        return max(world.sensed[channel, station], 0.0)
    _, receiver = ends_of(world, position, station)
    total = 0.0
    for other in world.transmissions[channel, : world.n_transmissions[channel]]:
        total += other.power * gain(world, other.transmitter, receiver)
    return total


@inlined
def count_victims(world: World, channel: int, power: float) -> tuple[int, int]:
    """How many calls the waiting one would drop on `channel`, and how many incumbents harm."""
    position = world.connections[world.waiting_connection].position
    transmitter, _ = ends_of(world, position, world.waiting_station)
    calls = incumbents = 0
    for other in world.transmissions[channel, : world.n_transmissions[channel]]:
        added = power * gain(world, transmitter, other.receiver)
        is_victim = not reaches(other.signal, other.interference + added, world.drop_sinr)
        calls += is_victim & (other.connection >= world.n_incumbents)
        incumbents += is_victim & (other.connection < world.n_incumbents)
    return calls, incumbents


@inlined
def start_transmitting(
    world: World,
    index: int,
    channel: int,
    ends: tuple[int, int],
    signal: float,
    interference: float,
) -> bool:
    """Put a connection on the air. Says if any transmission on the channel is now too weak."""
    transmitter, receiver = ends
    power, drop_sinr = world.connections[index].power, world.drop_sinr
    any_weak = not reaches(signal, interference, drop_sinr)
    slot = world.n_transmissions[channel]
    for other in world.transmissions[channel, :slot]:
        other.interference += power * gain(world, transmitter, other.receiver)
        any_weak |= not reaches(other.signal, other.interference, drop_sinr)
    world.n_transmissions[channel] = slot + 1
    world.needs_room |= slot + 1 == world.transmissions.shape[1]
    own = world.transmissions[channel, slot]
    own.transmitter, own.receiver, own.power = transmitter, receiver, power
    own.signal, own.interference, own.connection = signal, interference, index
    _update_sensed(world, channel, transmitter, power)
    return any_weak


@inlined
def stop_transmitting(world: World, index: int, channel: int, transmitter: int) -> None:
    """Take a connection off the air. The channel's last transmission takes its slot."""
    power = world.connections[index].power
    everyone, own_slot = world.transmissions[channel, : world.n_transmissions[channel]], 0
    for slot, other in enumerate(everyone):
        other.interference -= power * gain(world, transmitter, other.receiver)
        own_slot += slot if other.connection == index else 0
    everyone[own_slot] = everyone[len(everyone) - 1]
    world.n_transmissions[channel] -= 1
    _update_sensed(world, channel, transmitter, -power)


@inlined
def _update_sensed(world: World, channel: int, transmitter: int, power: float) -> None:
    if world.sensed.size:
        sensed, gains = world.sensed[channel], world.gains[transmitter:]
        # An empty channel reads exactly zero, whatever rounding has left behind.
        in_use = 1.0 if world.n_transmissions[channel] else 0.0
        for station in range(sensed.size):
            sensed[station] = in_use * (sensed[station] + np.float64(power) * gains[station])


@inlined
def decibels(ratio: np.float32) -> np.float32:
    """10 log10(ratio), good to 0.0001 dB. Unlike the library's logarithm, it vectorises."""
    f = np.float32
    bits = f(ratio).view(np.int32)
    exponent = f(np.int32((bits >> 23) - 127))
    mantissa = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32)
    z = (mantissa - f(1)) / (mantissa + f(1))  # ln(mantissa) = 2 atanh(z)
    zz = z * z
    atanh = z * (f(1) + zz * (f(1 / 3) + zz * (f(1 / 5) + zz * (f(1 / 7) + zz * f(1 / 9)))))
    level_db = f(10 * np.log10(2)) * exponent + f(20 / np.log(10)) * atanh
    return f(min(max(level_db, f(-MAX_DB)), f(MAX_DB)))
