"""What callers report of other stations, and what stations tell one another of their calls."""

from typing import Any

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.engine.draws import subkey, uniform
from cellular_dsa_env.engine.radio import decibels, snr_at
from cellular_dsa_env.engine.world import NONE, World
from cellular_dsa_env.jit.compiling import inlined, outlined
from cellular_dsa_env.observation import MAX_DB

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
    if reports.kept.size:
        reports.power_db = float(decibels(np.float32(power)))


@outlined
def keep_report(world: World, station: int, channel: int) -> None:
    """Remember what the user of a downlink call hears of each station at its full power."""
    reports = world.reports
    for place, kept in enumerate(reports.kept[channel, station]):
        kept.station = reports.stations[place]
        kept.snr_db = reports.snr_db[place] - reports.power_db


@inlined
def note_departure(world: World, station: int, channel: int) -> None:
    """Withdraw a call's headroom, unless that must wait for the next messages."""
    if not world.delays_messages:
        world.reports.headroom_db[station, channel] = np.inf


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
                reports.headroom_db[:, channel] = np.inf
                _send_messages(world, channel)


@inlined
def _send_messages(world: World, channel: int) -> None:
    """Each station says how much more interference its call on a channel can bear."""
    for each in world.transmissions[channel, : world.n_transmissions[channel]]:
        if each.connection >= world.n_incumbents:
            headroom = max(each.signal / world.drop_sinr - 1.0 - each.interference, 0.0)
            station = each.transmitter if world.downlink else each.receiver
            world.reports.headroom_db[station, channel] = decibels(np.float32(headroom))
    if world.reports.kept.size:
        _tell_bearable_powers(world, channel)


@outlined
def _tell_bearable_powers(world: World, channel: int) -> None:
    """Each station tells those that its user reported how much of their power that user bears."""
    reports = world.reports
    bearable_db = reports.bearable_db[channel]
    bearable_db[:] = np.inf
    for each in world.transmissions[channel, : world.n_transmissions[channel]]:
        if each.connection >= world.n_incumbents:
            headroom_db = reports.headroom_db[each.transmitter, channel]
            for kept in reports.kept[channel, each.transmitter]:
                if kept.station != NONE:
                    power_db = headroom_db - kept.snr_db
                    bearable_db[kept.station] = min(bearable_db[kept.station], power_db)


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
        clearance_db = call.clearance_db
        if world.downlink:
            power_db = reports.power_db if calling else 0.0
            for channel in range(clearance_db.size):
                clearance_db[channel] = reports.bearable_db[channel, station] - power_db
        else:
            _find_uplink_clearances(world, stations, snr_db, clearance_db)
        for channel in range(clearance_db.size):
            clearance_db[channel] = min(max(clearance_db[channel], -_MAX_DB), _MAX_DB)


@inlined
def _fill_neighbours(world: World, stations: Any, snr_db: Floats32, call: Any) -> None:
    for place, other in enumerate(stations):
        call.neighbours[place], call.neighbour_snr_db[place] = other, snr_db[place]
        busy, headroom_db = call.neighbour_busy[place], call.neighbour_headroom_db[place]
        told_db = world.reports.headroom_db[other]
        for channel in range(busy.size):
            busy[channel] = told_db[channel] <= _MAX_DB
        for channel in range(busy.size):
            headroom_db[channel] = told_db[channel] if told_db[channel] <= _MAX_DB else 0


@inlined
def _find_uplink_clearances(
    world: World, stations: Any, snr_db: Floats32, clearance_db: Floats32
) -> None:
    """For each channel, the least that a neighbour's call can bear beyond the caller's report."""
    clearance_db[:] = np.inf
    for place, other in enumerate(stations):
        told_db, reported_db = world.reports.headroom_db[other], snr_db[place]
        for channel in range(clearance_db.size):
            spare_db, least_db = told_db[channel] - reported_db, clearance_db[channel]
            clearance_db[channel] = spare_db if spare_db < least_db else least_db
