"""Keeping what each station knows up to date, and adding the optional blocks to it."""

from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Floats32, Ints, Masks
from cellular_dsa_env.engine.radio import count_victims
from cellular_dsa_env.engine.world import Outcome, World, call_view, known_at
from cellular_dsa_env.jit.compiling import inlined, outlined
from cellular_dsa_env.observation import MAX_DB

# The weight of the newest event in each fading average. Bad news counts for more, as in WoLF.
ACCEPTANCE_WEIGHT = 0.01
FAILURE_WEIGHT = 0.05
DROP_WEIGHT = 0.1
BLOCKING_WEIGHT = 0.01


@inlined
def note_request(world: World, station: int, snr: float, handover: bool) -> None:
    """Show the station that it has a call."""
    known = known_at(world, station)
    known.call_waiting, known.handover, known.snr_db = True, handover, _decibels(np.float32(snr))


@inlined
def note_outcome(world: World, station: int, channel: int, outcome: Outcome) -> None:
    """Fade a decision's outcome into the station's averages."""
    known, accepted = known_at(world, station), outcome == Outcome.ACCEPTED
    outcomes, drops = known.recent_outcomes, known.recent_drops
    if accepted:
        outcomes[channel] = _faded(outcomes[channel], 1.0, ACCEPTANCE_WEIGHT)
        drops[channel] = _faded(drops[channel], 0.0, ACCEPTANCE_WEIGHT)
    elif outcome == Outcome.LOW_SINR:
        outcomes[channel] = _faded(outcomes[channel], -1.0, FAILURE_WEIGHT)
    if not known.handover:
        known.recent_blocking = _faded(known.recent_blocking, 1.0 - accepted, BLOCKING_WEIGHT)
    known.call_waiting, known.handover, known.snr_db = False, False, 0.0


@inlined
def note_drop(world: World, station: int, channel: int) -> None:
    """Fade a drop into the station's averages."""
    drops = known_at(world, station).recent_drops
    drops[channel] = _faded(drops[channel], 1.0, DROP_WEIGHT)


@inlined
def _faded(average: float, value: float, weight: float) -> float:
    faded = average + weight * (value - average)
    return faded if abs(faded) > 1e-20 else 0.0  # subnormal numbers are slow


@inlined
def write_row(world: World, station: int, offsets: Ints, scale: Floats32, row: Floats32) -> None:
    """Fill a flat row with what `station` observes."""
    known = world.observations[station]
    for index in range(known.size):
        row[index] = known[index] * scale[index]
    if row.size > known.size:
        fill_blocks(world, station, call_view(offsets, row))
        blocks, block_scale = row[known.size :], scale[known.size :]
        for index in range(blocks.size):
            blocks[index] *= block_scale[index]


@inlined
def write_mask(world: World, station: int, mask: Masks) -> None:
    """The caller may take a free channel. Every station may refuse."""
    busy, calling = known_at(world, station).busy, station == world.waiting_station
    for channel in range(busy.size):
        mask[channel] = calling & (busy[channel] == 0)
    mask[busy.size] = 1


@outlined
def fill_blocks(world: World, station: int, call: Any) -> None:
    """Write the optional fields that this view of a row has."""
    calling = station == world.waiting_station
    if call.with_sensing:
        _sense(world, station, call.interference_db)
    if call.with_would_drop:
        for channel, busy in enumerate(call.busy):
            call.would_drop[channel] = count_victims(world, channel) if calling and not busy else 0
    if call.with_station_id:
        call.station_id[:] = 0
        call.station_id[station] = 1
    if call.with_topology:
        copy_into(world.stations_on, call.stations_on)
        call.pattern = world.pattern
    if call.with_drops_caused:
        call.drops_caused = 0


@inlined
def copy_into(source: Floats32, target: Floats32) -> None:
    """Fill the start of `target`. A slice assignment would check for overlap."""
    for index in range(source.size):
        target[index] = source[index]


@inlined
def _sense(world: World, station: int, interference_db: Floats32) -> None:
    """Measure interference plus noise, over noise, on every channel."""
    sensed = world.sensed
    for channel in range(interference_db.size):
        interference_db[channel] = 1.0 + max(sensed[channel, station], 0.0)
    for channel in range(interference_db.size):  # a loop of its own, so that it is vectorised
        interference_db[channel] = _decibels(interference_db[channel])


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
