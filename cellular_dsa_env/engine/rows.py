"""Observations as flat rows of float32: writing them, and reading one back as a `Call`."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.engine.observing import caller_snr_db, foresee_drops, sense
from cellular_dsa_env.engine.world import NONE, Call, World
from cellular_dsa_env.jit.compiling import inlined
from cellular_dsa_env.jit.lowering import aim
from cellular_dsa_env.jit.structs import Struct

DB_PER_UNIT = 32.0  # keeps levels near 1 for networks; a power of two, so nothing is rounded


class Offsets(Struct):
    """Where each part of a row starts. NONE marks a block that is left out."""

    size: int
    busy: int
    recent_outcomes: int
    recent_drops: int
    call_waiting: int
    station_on: int
    handover: int
    snr: int
    recent_blocking: int
    sensing: int = NONE
    would_drop: int = NONE
    station_id: int = NONE
    stations_on: int = NONE
    pattern: int = NONE


@inlined
def write_row(world: World, at: Offsets, station: int, row: Floats32) -> None:
    """Fill all of `row` with what `station` observes."""
    n_stations, n_channels = world.busy.shape
    calling = station == world.waiting_station
    _copy(world.busy[station], row[at.busy :])
    _copy(world.recent_outcomes[station], row[at.recent_outcomes :])
    _copy(world.recent_drops[station], row[at.recent_drops :])
    row[at.call_waiting] = calling
    row[at.station_on] = world.stations_on[station]
    row[at.handover] = calling and world.waiting_handover
    row[at.snr] = caller_snr_db(world) / DB_PER_UNIT if calling else 0.0
    row[at.recent_blocking] = world.recent_blocking[station]
    if at.sensing != NONE:
        levels = row[at.sensing : at.sensing + n_channels]
        sense(world, station, levels)
        for channel in range(n_channels):
            levels[channel] *= np.float32(1 / DB_PER_UNIT)
    if at.would_drop != NONE:
        row[at.would_drop : at.would_drop + n_channels] = 0
        if calling:
            foresee_drops(world, row[at.would_drop : at.would_drop + n_channels])
    if at.station_id != NONE:
        row[at.station_id : at.station_id + n_stations] = 0
        row[at.station_id + station] = 1
    if at.stations_on != NONE:
        _copy(world.stations_on, row[at.stations_on :])
        row[at.pattern] = world.pattern


@inlined
def write_mask(world: World, station: int, mask: NDArray[np.int8]) -> None:
    """The caller may take a free channel. Every station may refuse."""
    busy = world.busy[station]
    calling = station == world.waiting_station
    for channel in range(busy.size):
        mask[channel] = calling & (busy[channel] == 0)
    mask[busy.size] = 1


@inlined
def read_row(row: Floats32, at: Offsets, call: Call, interference_db: Floats32) -> None:
    """Point `call` at a caller's row, which must outlive its use."""
    n_channels = call.n_channels
    aim(call, "busy", row[at.busy : at.busy + n_channels])
    aim(call, "recent_outcomes", row[at.recent_outcomes : at.recent_outcomes + n_channels])
    aim(call, "recent_drops", row[at.recent_drops : at.recent_drops + n_channels])
    call.snr_db = row[at.snr] * DB_PER_UNIT
    call.recent_blocking = row[at.recent_blocking]
    call.handover = row[at.handover] != 0
    if at.sensing != NONE:
        for channel in range(n_channels):
            interference_db[channel] = row[at.sensing + channel] * DB_PER_UNIT
        aim(call, "interference_db", interference_db)
    if at.would_drop != NONE:
        aim(call, "would_drop", row[at.would_drop : at.would_drop + n_channels])
    if at.stations_on != NONE:
        aim(call, "stations_on", row[at.stations_on : at.pattern])
        call.pattern = int(row[at.pattern])


@inlined
def _copy(source: Floats32, target: Floats32) -> None:
    for index in range(source.size):  # a slice assignment would check for overlap
        target[index] = source[index]
