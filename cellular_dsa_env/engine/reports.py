"""What callers report of other stations, and what stations tell one another of their calls."""

from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.engine.draws import subkey, uniform
from cellular_dsa_env.engine.radio import decibels, snr_at
from cellular_dsa_env.engine.world import NONE, World
from cellular_dsa_env.jit.compiling import inlined, outlined
from cellular_dsa_env.observation import MAX_DB

_MAX_HEADROOM = 1e30  # finite in 32 bits, since inf stands for no call
_MAX_DB = np.float32(MAX_DB)


@outlined
def take_report(world: World, position: int, station: int, power: float) -> None:
    """The caller reports its SNR to the strongest other stations, with errors and omissions."""
    reports, rank, n_reported = world.reports, 0, 0
    stations, snr_db, errors_db = reports.stations, reports.snr_db, reports.errors_db
    strongest, loss_key = reports.strongest[position], subkey(reports.loss_key, world.request)
    for place in range(stations.size):
        rank += strongest[rank] == station
        other = strongest[rank]
        rank += 1
        errors_db[n_reported] = reports.error_db * reports.rng.standard_normal()
        if other != NONE and not (reports.loss and uniform(loss_key, place) < reports.loss):
            stations[n_reported], snr_db[n_reported] = other, power * snr_at(world, position, other)
            n_reported += 1
    for place in range(stations.size):  # a loop of its own, so that it is vectorised
        level_db = np.float32(decibels(snr_db[place]) + errors_db[place])
        snr_db[place] = min(max(level_db, -_MAX_DB), _MAX_DB)
    for place in range(n_reported, stations.size):
        stations[place], snr_db[place] = NONE, 0.0
    reports.power = power


@inlined
def _loss(snr_db: float) -> np.float32:
    """Return the power, as a share of that which was reported, that arrives at the noise level."""
    return np.exp(np.float32(-np.log(10) / 10) * np.float32(snr_db))  # type: ignore[no-any-return]


@outlined
def keep_report(world: World, station: int, channel: int) -> None:
    """Remember what the user of a downlink call hears of each station at its full power."""
    reports = world.reports
    for place, kept in enumerate(reports.kept[channel, station]):
        kept.station = reports.stations[place]
        kept.loss = reports.power * _loss(reports.snr_db[place])


@inlined
def note_departure(world: World, station: int, channel: int) -> None:
    """Withdraw a call's headroom, unless that must wait for the next messages."""
    if not world.delays_messages:
        world.reports.headroom[station, channel] = np.inf


@inlined
def note_change(world: World, channel: int) -> None:
    """Tell the neighbours of a change on a channel, at once or with the next messages."""
    if world.delays_messages:
        world.reports.changed[channel] = True
    else:
        _send_messages(world, channel)


@outlined
def send_messages_if_due(world: World) -> None:
    """Send them if the clock has reached a new multiple of their period, before any event there."""
    reports = world.reports
    period = np.floor(world.now_s / reports.period_s)
    if period > reports.last_period:
        reports.last_period = period
        for channel, changed in enumerate(reports.changed):
            if changed:
                reports.changed[channel] = False
                reports.headroom[:, channel] = np.inf
                _send_messages(world, channel)


@inlined
def _send_messages(world: World, channel: int) -> None:
    """Each station says how much more interference its call on a channel can bear."""
    told, downlink, n_incumbents = world.reports.headroom, world.downlink, world.n_incumbents
    drop_sinr = world.drop_sinr
    for each in world.transmissions[channel, : world.n_transmissions[channel]]:
        if each.connection >= n_incumbents:
            headroom = max(each.signal / drop_sinr - 1.0 - each.interference, 0.0)
            station = each.transmitter if downlink else each.receiver
            told[station, channel] = min(headroom, _MAX_HEADROOM)
    if world.reports.kept.size:
        _tell_bearable_powers(world, channel)


@outlined
def _tell_bearable_powers(world: World, channel: int) -> None:
    """Each station tells those that its user reported how much of their power that user bears."""
    reports = world.reports
    bearable = reports.bearable[channel]
    bearable[:] = np.inf
    for each in world.transmissions[channel, : world.n_transmissions[channel]]:
        if each.connection >= world.n_incumbents:
            headroom = reports.headroom[each.transmitter, channel]
            for kept in reports.kept[channel, each.transmitter]:
                if kept.station != NONE:
                    bearable[kept.station] = min(bearable[kept.station], headroom * kept.loss)


@inlined
def fill_reports(world: World, station: int, call: Any) -> None:
    """Write the `neighbours` and `clearance` blocks, where this view has them.

    Without a caller, a station's neighbours are those of the graph, each with an SNR of 0 dB.
    """
    reports, calling = world.reports, station == world.waiting_station
    stations = reports.stations if calling else reports.graph[station]
    snr_db = reports.snr_db if calling else reports.no_snr_db
    if call.with_neighbours:
        _fill_neighbours(world, stations, snr_db, call)
    if call.with_clearance:
        clearance, clearance_db = reports.clearance, call.clearance_db
        if world.downlink:
            power = reports.power if calling else 1.0
            for channel in range(clearance_db.size):
                clearance[channel] = reports.bearable[channel, station] / power
        else:
            _find_uplink_clearances(world, stations, snr_db, clearance)
        for channel in range(clearance.size):
            clearance[channel] = decibels(clearance[channel])
        for channel in range(clearance_db.size):
            clearance_db[channel] = clearance[channel]


@inlined
def _fill_neighbours(world: World, stations: Any, snr_db: Floats32, call: Any) -> None:
    for place, other in enumerate(stations):
        call.neighbours[place], call.neighbour_snr_db[place] = other, snr_db[place]
        told, headroom = world.reports.headroom[other], call.neighbour_headroom_db[place]
        for channel in range(headroom.size):
            headroom[channel] = told[channel]
    busy, headroom = call.neighbour_busy.flat, call.neighbour_headroom_db.flat
    for index in range(len(busy)):
        is_busy, level_db = headroom[index] < np.float32(np.inf), decibels(headroom[index])
        busy[index], headroom[index] = is_busy, level_db if is_busy else np.float32(0)


@inlined
def _find_uplink_clearances(
    world: World, stations: Any, snr_db: Floats32, clearance: Floats32
) -> None:
    """For each channel, the least of the neighbours' headrooms over the caller's report of them."""
    clearance[:] = np.inf
    least = clearance.view(np.int32)  # positive floats order as their bits do, with no test for NaN
    for place, other in enumerate(stations):
        told, loss = world.reports.headroom[other], _loss(snr_db[place])
        for channel in range(clearance.size):
            bits = np.float32(told[channel] * loss).view(np.int32)
            least[channel] = min(least[channel], bits)
