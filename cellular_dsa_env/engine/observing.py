"""Keeping what each station knows up to date, and adding the optional blocks to it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats32, Ints, Masks
from cellular_dsa_env.engine.draws import add_normal_errors, subkey
from cellular_dsa_env.engine.radio import count_victims, decibels, interference_at
from cellular_dsa_env.engine.reports import fill_reports
from cellular_dsa_env.engine.world import NONE, Outcome, World, call_view, observation_of
from cellular_dsa_env.jit.compiling import inlined, outlined
from cellular_dsa_env.observation import MAX_DB, MAX_SINCE_S

# The weight of the newest event in each fading average. Bad news counts for more, as in WoLF.
ACCEPTANCE_WEIGHT = 0.01
FAILURE_WEIGHT = 0.05
DROP_WEIGHT = 0.1
BLOCKING_WEIGHT = 0.01
_MAX_DB = np.float32(MAX_DB)


@inlined
def note_request(world: World, station: int, snr: float, handover: bool) -> None:
    """Show the station that it has a call."""
    observed = observation_of(world, station)
    observed.call_waiting, observed.handover = True, handover
    observed.snr_db = decibels(np.float32(snr))


@inlined
def note_outcome(world: World, station: int, action: int, channel: int, outcome: Outcome) -> None:
    """Fade a decision's outcome into the station's averages."""
    observed, accepted = observation_of(world, station), outcome == Outcome.ACCEPTED
    outcomes, drops = observed.recent_outcomes, observed.recent_drops
    if accepted:
        outcomes[channel] = _faded(outcomes[channel], 1.0, ACCEPTANCE_WEIGHT)
        drops[channel] = _faded(drops[channel], 0.0, ACCEPTANCE_WEIGHT)
    elif outcome == Outcome.LOW_SINR:
        outcomes[channel] = _faded(outcomes[channel], -1.0, FAILURE_WEIGHT)
    if not observed.handover:
        observed.recent_blocking = _faded(observed.recent_blocking, 1.0 - accepted, BLOCKING_WEIGHT)
    observed.call_waiting, observed.handover, observed.snr_db = False, False, 0.0
    if world.last_calls.size:
        last = world.last_calls[station]
        last.time_s, last.outcome = world.now_s, outcome.value
        last.action = NONE if channel == NONE else action


@inlined
def note_drop(world: World, station: int, channel: int) -> None:
    """Fade a drop into the station's averages."""
    drops = observation_of(world, station).recent_drops
    drops[channel] = _faded(drops[channel], 1.0, DROP_WEIGHT)


@inlined
def _faded(average: float, value: float, weight: float) -> float:
    faded = average + weight * (value - average)
    return faded if abs(faded) > 1e-20 else 0.0  # subnormal numbers are slow


@inlined
def write_row(world: World, station: int, offsets: Ints, scale: Floats32, row: Floats32) -> None:
    """Fill a flat row with what `station` observes."""
    observed = world.observations[station]
    for index in range(observed.size):
        row[index] = observed[index] * scale[index]
    if row.size > observed.size:
        fill_blocks(world, station, call_view(offsets, row))
        blocks, block_scale = row[observed.size :], scale[observed.size :]
        for index in range(blocks.size):
            blocks[index] *= block_scale[index]


@inlined
def write_mask(world: World, station: int, mask: Masks) -> None:
    """Allow the refusal and, if the station has the call, each free channel."""
    busy, calling = observation_of(world, station).busy, station == world.waiting_station
    for channel in range(busy.size):
        mask[channel] = calling & (busy[channel] == 0)
    for action in range(busy.size, mask.size - 1):  # the same again at each lower power
        mask[action] = mask[action - busy.size]
    mask[mask.size - 1] = 1


@outlined
def fill_blocks(world: World, station: int, call: Any) -> None:
    """Write the optional fields that this view of a row has."""
    if call.with_sensing:
        _sense(world, station, call.interference_db)
    if call.with_would_drop:
        _fill_would_drop(world, station, call.would_drop, False)
    if call.with_station_id:
        call.station_id[:] = 0
        call.station_id[station] = 1
    if call.with_topology:
        copy_into(world.stations_on, call.stations_on)
        call.pattern = world.pattern
    if call.with_neighbours or call.with_clearance:
        fill_reports(world, station, call)
    if call.with_incumbents:
        _fill_would_drop(world, station, call.would_harm, True)
    if call.with_icic_flags:
        for channel in range(call.n_channels):
            call.flagged[channel] = world.flags.flagged[channel, station] > 0
    if call.with_last_call:
        _fill_last_call(world, station, call)
    if call.with_drops_caused:
        call.drops_caused = 0


@inlined
def copy_into(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Fill the start of `target`. A slice assignment would check for overlap."""
    for index in range(source.size):
        target[index] = source[index]


@inlined
def _fill_last_call(world: World, station: int, call: Any) -> None:
    last = world.last_calls[station]
    call.last_action[:] = call.last_outcome[:] = 0
    call.since_last_call_s = 0.0
    if last.outcome != NONE:
        call.last_outcome[last.outcome] = 1
        call.since_last_call_s = min(world.now_s - last.time_s, MAX_SINCE_S)
    if last.action != NONE:
        call.last_action[last.action] = 1


@inlined
def _sense(world: World, station: int, interference_db: Floats32) -> None:
    """Interference plus noise, over noise, on every channel. On the downlink the user measures."""
    if not world.downlink:
        sensed = world.sensed
        for channel in range(interference_db.size):
            interference_db[channel] = 1.0 + max(sensed[channel, station], 0.0)
    elif station == world.waiting_station:
        position = world.connections[world.waiting_connection].position
        for channel in range(interference_db.size):
            interference_db[channel] = 1.0 + interference_at(world, position, station, channel)
    else:
        interference_db[:] = 0.0
        return
    for channel in range(interference_db.size):  # a loop of its own, so that it is vectorised
        interference_db[channel] = decibels(interference_db[channel])
    if world.sensing_error_db:
        _add_sensing_errors(world, station, interference_db)


@inlined
def _add_sensing_errors(world: World, station: int, interference_db: Floats32) -> None:
    """Add the request's errors or, at a station without one, those of the place and the time."""
    key = subkey(world.sensing_key, world.request)
    if station != world.waiting_station:
        key = subkey(subkey(key, station), int(np.float64(world.now_s).view(np.int64)))
    add_normal_errors(key, world.sensing_error_db, interference_db)
    for channel in range(interference_db.size):
        interference_db[channel] = min(max(interference_db[channel], np.float32(0)), _MAX_DB)


@outlined
def _fill_would_drop(world: World, station: int, by_action: Floats32, of_incumbents: bool) -> None:
    """For each action on a free channel, the calls that it would drop, or whether it would harm."""
    by_action[:] = 0
    if station != world.waiting_station or (of_incumbents and not world.n_incumbents):
        return
    busy, incumbents = observation_of(world, station).busy, world.incumbents
    for level in range(by_action.size // busy.size):
        power = world.connections[world.waiting_connection].power * world.power_levels[level]
        for channel in range(busy.size):
            if not busy[channel] and (not of_incumbents or incumbents.shared[channel]):
                dropped, harmed = count_victims(world, channel, power)
                by_action[level * busy.size + channel] = (
                    min(harmed, 1) if of_incumbents else dropped
                )
