"""What stations learn of one another: callers' reports, load messages and ICIC flags."""

from typing import Any

import numpy as np

from cellular_dsa_env.engine.radio import decibels, snr_at
from cellular_dsa_env.engine.world import NONE, World, known_at
from cellular_dsa_env.jit.compiling import inlined, outlined
from cellular_dsa_env.observation import MAX_DB


@outlined
def take_report(world: World, position: int, station: int, power: float) -> None:
    """The caller reports its SNR to the strongest other stations, each with an error."""
    reports, rank = world.reports, 0
    strongest = reports.strongest[position]
    for place in range(reports.stations.size):
        rank += strongest[rank] == station
        other = reports.stations[place] = strongest[rank]
        rank += 1
        error_db = reports.error_db * reports.rng.standard_normal()
        reports.snr_db[place] = 0.0
        if other != NONE:
            snr_db = float(decibels(np.float32(power * snr_at(world, position, other))))
            reports.snr_db[place] = min(max(snr_db + error_db, -MAX_DB), MAX_DB)


@inlined
def fill_neighbours(world: World, station: int, call: Any) -> None:
    """The `neighbours` block. Without a caller, a station's neighbours are those of the graph."""
    reports, calling = world.reports, station == world.waiting_station
    stations = reports.stations if calling else reports.graph[station]
    for place, other in enumerate(stations):
        call.neighbours[place] = other
        call.neighbour_snr_db[place] = reports.snr_db[place] if calling else 0.0
        busy, headroom_db = call.neighbour_busy[place], call.neighbour_headroom_db[place]
        if other == NONE:
            busy[:], headroom_db[:] = 0, 0
            continue
        their_busy, their_headroom_db = known_at(world, other).busy, reports.headroom_db[other]
        for channel in range(busy.size):
            busy[channel] = their_busy[channel]
        for channel in range(busy.size):
            headroom_db[channel] = their_headroom_db[channel]


@inlined
def update_headroom(world: World, channel: int) -> None:
    """How much more interference each call on a channel can bear before it drops."""
    for each in world.transmissions[channel, : world.n_transmissions[channel]]:
        if each.connection >= world.n_incumbents:
            headroom = max(each.signal / world.drop_sinr - 1.0 - each.interference, 0.0)
            station = each.transmitter if world.downlink else each.receiver
            world.reports.headroom_db[station, channel] = decibels(np.float32(headroom))


@outlined
def change_flag(world: World, index: int, change: int) -> None:
    """A call at high power raises (+1) or lowers (-1) its channel's flag, at all who hear it."""
    call, flags = world.connections[index], world.flags
    if call.power >= flags.least_power[call.station]:
        flagged, hears = flags.flagged[call.channel], flags.heard_by[call.station]
        for other in range(flagged.size):
            flagged[other] += change * hears[other]
