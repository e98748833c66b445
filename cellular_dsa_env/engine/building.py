"""Allocating a world, and making room in it for more calls."""

import functools

import numpy as np
from numba import types

from cellular_dsa_env.arrays import Ints, Records
from cellular_dsa_env.engine import building_extensions as extensions
from cellular_dsa_env.engine.counting import (
    HISTOGRAM_REACH_DB,
    HISTOGRAM_STEP_DB,
)
from cellular_dsa_env.engine.extensions import Files, Flags, Incumbents, Reports
from cellular_dsa_env.engine.loop import run_events
from cellular_dsa_env.engine.timers import build_timers
from cellular_dsa_env.engine.world import (
    ARRIVAL,
    CONNECTION,
    DROP,
    LAST_CALL,
    LOG_ENTRY,
    N_TALLIES,
    NONE,
    TRANSMISSION,
    Decider,
    Timer,
    World,
)
from cellular_dsa_env.generation.calls import BLOCK_SIZE
from cellular_dsa_env.generation.power import power_control_factors
from cellular_dsa_env.generation.propagation import linear
from cellular_dsa_env.generation.streams import random_key
from cellular_dsa_env.jit.compiling import address_of
from cellular_dsa_env.jit.methods import NO_METHOD
from cellular_dsa_env.jit.structs import Struct
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.scenario import (
    Network,
    Scenario,
    Stream,
    draw_network,
    load_scenario,
    random_stream,
)

# Both are doubled on demand, which keeps the timer tree shallow and the channels close together.
FIRST_RECORDS = 32
FIRST_SLOTS = 4
FIRST_LOG_ENTRIES = 16_384
N_SAMPLES = 256
# With more offered, keeping each station's sum of interference costs less than adding it up.
CROWDED_CALLS_PER_CHANNEL = 200


def build_world(
    scenario: Scenario,
    network: Network,
    deciders: tuple[Decider, ...],
    seed: int,
    *,
    layout: ObservationLayout,
    logging: bool,
) -> World:
    """An idle network that can fill the blocks of `layout`. It has no arrivals or phases yet."""
    n_users, n_stations = network.snr.shape
    radio, n_channels, listed = scenario.radio, scenario.n_channels, scenario.sharing.incumbents
    incumbents, reports, flags, files = _placeholders()
    connections = _spare_records(FIRST_RECORDS << (len(listed) // 16).bit_length())
    leaves_s = np.full(len(connections), np.inf)
    if listed:
        incumbents = extensions.build_incumbents(scenario, seed)
        leaves_s[: len(listed)] = extensions.first_wakings_s(incumbents)
        connections["timer"][: len(listed)] = Timer.SWITCH
        connections["power"][: len(listed)] = [
            linear(each.power_dbm - radio.tx_power_dbm) for each in listed
        ]
    if has_reports := "neighbours" in layout.blocks or "clearance" in layout.blocks:
        reports = extensions.build_reports(scenario, network, seed, "clearance" in layout.blocks)
    if has_flags := "icic_flags" in layout.blocks:
        flags = extensions.build_flags(scenario, network)
    if scenario.has_files:
        files = extensions.build_files(scenario, seed, len(connections))
    due_s, due_connection = build_timers(leaves_s)
    is_crowded = min(scenario.load_erlangs / n_channels, n_stations) > CROWDED_CALLS_PER_CHANNEL
    reads_sums = radio.link == "uplink" and is_crowded
    senses = reads_sums or ("sensing" in layout.blocks and radio.link == "uplink")
    sensing_error_db = scenario.reports.sensing_error_db
    varies = (
        radio.p0_dbm is not None or len(radio.power_levels_db) > 1 or network.cells.differ_in_power
    )
    # One event logs at most a request, and a drop of every call that it can reach.
    log_margin = n_stations * (n_channels if listed else 1) + 2
    world = World(
        run_events=NO_METHOD,
        admission_sinr=linear(scenario.radio.admission_sinr_db),
        drop_sinr=linear(scenario.radio.drop_sinr_db),
        gains=network.gains.ravel(),
        n_columns=network.gains.shape[1],
        downlink=radio.link == "downlink",
        power_levels=np.array([linear(each) for each in radio.power_levels_db], np.float32),
        power_control=power_control_factors(radio, network.cells.power_dbm),
        alpha=radio.alpha,
        full_power_mw=(10 ** (network.cells.power_dbm / 10))[: None if varies else 0].astype(
            np.float32
        ),
        transmissions=np.zeros((n_channels, FIRST_SLOTS), TRANSMISSION),
        n_transmissions=np.zeros(n_channels, np.int32),
        sensed=np.zeros((n_channels if senses else 0, n_stations)),
        reads_sums=reads_sums,
        sensing_error_db=sensing_error_db,
        sensing_key=random_key(seed, Stream.SENSING) if sensing_error_db else 0,
        reassigns=radio.reassign,
        connections=connections,
        connections_used=len(listed),
        due_s=due_s,
        due_connection=due_connection,
        arrivals=np.zeros(BLOCK_SIZE + 1, ARRIVAL),
        serving_station=np.full(n_users, NONE, np.int32),
        observations=np.zeros((n_stations, layout.default_size), np.float32),
        offsets=_shared(*layout.offsets(())),
        full_row=np.zeros(layout.size + 1, np.float32),
        stations_on=np.zeros(n_stations, np.float32),
        last_calls=np.full(n_stations if "last_call" in layout.blocks else 0, NONE, LAST_CALL),
        deciders=deciders,
        rng=random_stream(seed, Stream.AGENTS),
        drop_report=np.zeros(len(connections), DROP),
        station_counts=np.zeros((n_stations, N_TALLIES), np.int64),
        user_counts=np.zeros((n_users, N_TALLIES), np.int64),
        timeline_counts=np.zeros((1, N_TALLIES), np.int64),
        samples=np.zeros((2, N_SAMPLES), np.float32),
        histograms=np.zeros((2, round(2 * HISTOGRAM_REACH_DB / HISTOGRAM_STEP_DB) + 1), np.int64),
        log=np.zeros(FIRST_LOG_ENTRIES + log_margin if logging else 0, LOG_ENTRY),
        log_limit=FIRST_LOG_ENTRIES,
        weak_calls=np.zeros(n_stations, np.int32),
        fate=np.zeros(n_stations, np.int8),
        hysteresis=linear(scenario.mobility.hysteresis_db),
        leg_duration_s=network.leg_duration_s.ravel(),
        leg_end_user=network.leg_end_user.ravel(),
        leg_next=network.leg_next.ravel(),
        has_extensions=bool(listed) or has_reports or has_flags or scenario.has_files,
        n_incumbents=len(listed),
        incumbents=incumbents,
        has_reports=has_reports,
        delays_messages=has_reports and scenario.reports.message_period_s > 0,
        reports=reports,
        has_flags=has_flags,
        flags=flags,
        has_files=scenario.has_files,
        files=files,
    )
    world.run_events = address_of(run_events, world._numba_type_, types.int64)
    return world


@functools.cache
def _placeholders() -> tuple[Incumbents, Reports, Flags, Files]:
    """Return stand-ins for the parts that a world leaves out. The engine never writes to them."""
    scenario = load_scenario("grid4", rows=1, columns=1, n_users=1, n_channels=1)
    network = draw_network(scenario, 0)
    return (
        extensions.build_incumbents(scenario, 0),
        extensions.build_reports(scenario, network, 0, False),
        extensions.build_flags(scenario, network),
        extensions.build_files(scenario, 0, 0),
    )


@functools.cache
def _shared(*numbers: int) -> Ints:
    """Return one array for all the worlds that ask, so that it stays in the processor's cache."""
    return np.array(numbers).ravel()


def structs_of(world: World) -> list[Struct]:
    """List a world and those of its optional parts that it has."""
    parts = world.incumbents, world.reports, world.flags, world.files
    return [world, *(part for part in parts if part not in _placeholders())]


def make_room(world: World) -> None:
    """Double whichever is full: the records of the connections, or a channel's slots."""
    world.needs_room = False
    if world.n_transmissions.max() == world.transmissions.shape[1]:
        world.transmissions = _doubled(world.transmissions, np.zeros_like(world.transmissions))
    if world.connections_used == (size := len(world.connections)):
        world.connections = _doubled(world.connections, _spare_records(size))
        world.drop_report = _doubled(world.drop_report, np.zeros(size, DROP))
        if world.has_files:
            files = world.files
            files.transfers = _doubled(files.transfers, np.zeros_like(files.transfers))
            files.deliveries = _doubled(files.deliveries, np.zeros_like(files.deliveries))
        leaves_s = np.append(world.due_s[size:], [np.inf] * size)
        world.due_s, world.due_connection = build_timers(leaves_s)


def lengthen_log(world: World, n_entries: int) -> None:
    """Let the log hold so many entries. Memory that is never written to costs nothing."""
    log = np.zeros(n_entries + len(world.log) - world.log_limit, LOG_ENTRY)
    log[: world.n_logged].view(np.uint8)[:] = world.log[: world.n_logged].view(np.uint8)
    world.log, world.log_limit = log, n_entries


def _doubled(records: Records, spare: Records) -> Records:
    return np.concatenate([records, spare], axis=-1, dtype=records.dtype)


def _spare_records(count: int) -> Records:
    calls = np.zeros(count, CONNECTION)
    calls["station"] = NONE
    return calls
