"""Allocating a world, and making room in it for more calls."""

import numpy as np

from cellular_dsa_env.arrays import Records
from cellular_dsa_env.engine.counting import LOG_FLUSH_ENTRIES
from cellular_dsa_env.engine.timers import build_timers
from cellular_dsa_env.engine.world import (
    CONNECTION,
    DROP,
    LOG_ENTRY,
    N_TALLIES,
    NONE,
    TRANSMISSION,
    Decider,
    World,
)
from cellular_dsa_env.observation import ObservationLayout
from cellular_dsa_env.scenario import Network, Scenario

# Both are doubled on demand, which keeps the timer tree shallow and the channels close together.
FIRST_RECORDS = 32
FIRST_SLOTS = 4


def build_world(
    scenario: Scenario,
    network: Network,
    deciders: tuple[Decider, ...],
    rng: np.random.Generator,
    *,
    layout: ObservationLayout,
    logging: bool,
) -> World:
    """An idle network that can fill the blocks of `layout`. It has no arrivals or phases yet."""
    n_users, n_stations = network.snr.shape
    n_channels = scenario.n_channels
    due_s, due_connection = build_timers(np.full(FIRST_RECORDS, np.inf))
    return World(
        admission_sinr=_linear(scenario.radio.admission_sinr_db),
        drop_sinr=_linear(scenario.radio.drop_sinr_db),
        gains=network.snr.ravel(),
        n_columns=n_stations,
        transmissions=np.zeros((n_channels, FIRST_SLOTS), TRANSMISSION),
        n_transmissions=np.zeros(n_channels, np.int32),
        sensed=np.zeros((n_channels if "sensing" in layout.blocks else 0, n_stations)),
        connections=_spare_records(FIRST_RECORDS),
        due_s=due_s,
        due_connection=due_connection,
        arrival_s=np.empty(0),
        arrival_user=np.empty(0, np.int32),
        arrival_duration_s=np.empty(0),
        arrival_leg=np.empty(0, np.int32),
        serving_station=np.full(n_users, NONE, np.int32),
        observations=np.zeros((n_stations, layout.default_size), np.float32),
        offsets=layout.offsets(()),
        full_row=np.zeros(layout.size + 1, np.float32),
        stations_on=np.zeros(n_stations, np.float32),
        deciders=deciders,
        rng=rng,
        drop_report=np.zeros(FIRST_RECORDS, DROP),
        station_counts=np.zeros((n_stations, N_TALLIES), np.int64),
        user_counts=np.zeros((n_users, N_TALLIES), np.int64),
        timeline_counts=np.zeros((1, N_TALLIES), np.int64),
        # One event logs at most a request, and a drop at every station.
        log=np.zeros(LOG_FLUSH_ENTRIES + n_stations + 2 if logging else 0, LOG_ENTRY),
        fate=np.zeros(n_stations, np.int8),
        hysteresis=_linear(scenario.mobility.hysteresis_db),
        leg_duration_s=network.leg_duration_s,
        leg_end_user=network.leg_end_user,
        leg_next=network.leg_next,
    )


def make_room(world: World) -> None:
    """Double whichever is full: the records of the connections, or a channel's slots."""
    world.needs_room = False
    if world.n_transmissions.max() == world.transmissions.shape[1]:
        world.transmissions = _doubled(world.transmissions, np.zeros_like(world.transmissions))
    if world.connections_used == (size := len(world.connections)):
        world.connections = _doubled(world.connections, _spare_records(size))
        world.drop_report = _doubled(world.drop_report, np.zeros(size, DROP))
        leaves_s = np.append(world.due_s[size:], [np.inf] * size)
        world.due_s, world.due_connection = build_timers(leaves_s)


def _doubled(records: Records, spare: Records) -> Records:
    return np.concatenate([records, spare], axis=-1, dtype=records.dtype)


def _spare_records(count: int) -> Records:
    calls = np.zeros(count, CONNECTION)
    calls["station"] = NONE
    return calls


def _linear(level_db: float) -> float:
    return float(10 ** (level_db / 10))
