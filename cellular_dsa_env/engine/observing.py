"""What a station knows: its fading averages, and the `Call` that its agent is shown."""

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.engine.radio import count_victims
from cellular_dsa_env.engine.world import Blocks, Call, Outcome, World
from cellular_dsa_env.jit.compiling import inlined, outlined
from cellular_dsa_env.jit.lowering import aim

# The weight of the newest event in each fading average. Bad news counts for more, as in WoLF.
ACCEPTANCE_WEIGHT = 0.01
FAILURE_WEIGHT = 0.05
DROP_WEIGHT = 0.1
BLOCKING_WEIGHT = 0.01

# Observed levels are clipped, so that observation spaces have finite bounds.
MAX_DB = 256.0


@inlined
def note_request(
    world: World, station: int, channel: int, outcome: Outcome, handover: bool
) -> None:
    """Fade a decision's outcome into the station's averages."""
    accepted = outcome == Outcome.ACCEPTED
    if accepted:
        _fade(world.recent_outcomes[station], channel, 1.0, ACCEPTANCE_WEIGHT)
        _fade(world.recent_drops[station], channel, 0.0, ACCEPTANCE_WEIGHT)
    elif outcome == Outcome.LOW_SINR:
        _fade(world.recent_outcomes[station], channel, -1.0, FAILURE_WEIGHT)
    if not handover:
        _fade(world.recent_blocking, station, 0.0 if accepted else 1.0, BLOCKING_WEIGHT)


@inlined
def note_drop(world: World, station: int, channel: int) -> None:
    """Fade a drop into the station's averages."""
    _fade(world.recent_drops[station], channel, 1.0, DROP_WEIGHT)


@inlined
def _fade(averages: Floats32, index: int, value: float, weight: float) -> None:
    faded = averages[index] + weight * (value - averages[index])
    averages[index] = faded if abs(faded) > 1e-20 else 0.0  # subnormal numbers are slow


@inlined
def show_request(world: World, call: Call, needs: Blocks) -> None:
    """Point `call` at what the waiting station knows, with only the blocks that it needs."""
    station = world.waiting_station
    aim(call, "busy", world.busy[station])
    aim(call, "recent_outcomes", world.recent_outcomes[station])
    aim(call, "recent_drops", world.recent_drops[station])
    call.snr_db = float(caller_snr_db(world))
    call.recent_blocking = world.recent_blocking[station]
    call.handover = world.waiting_handover
    if needs.sensing:
        sense(world, station, world.interference_db)
        aim(call, "interference_db", world.interference_db)
    if needs.would_drop:
        foresee_drops(world, world.would_drop)
        aim(call, "would_drop", world.would_drop)
    if needs.topology:
        aim(call, "stations_on", world.stations_on)
        call.pattern = world.pattern


@inlined
def caller_snr_db(world: World) -> np.float32:
    """The SNR of the waiting call."""
    return _decibels(np.float32(world.calls[world.waiting_call].signal))


@outlined
def sense(world: World, station: int, interference_db: Floats32) -> None:
    """Measure interference plus noise, over noise, on every channel."""
    sensed = world.sensed
    for channel in range(interference_db.size):
        interference_db[channel] = 1.0 + max(sensed[channel, station], 0.0)
    for channel in range(interference_db.size):  # a loop of its own, so that it is vectorised
        interference_db[channel] = _decibels(interference_db[channel])


@outlined
def foresee_drops(world: World, would_drop: Floats32) -> None:
    """For each free channel, how many calls the waiting call would drop."""
    position, busy = world.calls[world.waiting_call].position, world.busy[world.waiting_station]
    for channel in range(would_drop.size):
        would_drop[channel] = 0 if busy[channel] else count_victims(world, position, channel)


@inlined
def _decibels(ratio: np.float32) -> np.float32:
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
