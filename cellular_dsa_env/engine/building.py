"""Allocating a world, and making room in it for more calls."""

import numpy as np

from cellular_dsa_env.arrays import Records
from cellular_dsa_env.engine.counting import LOG_FLUSH_ENTRIES
from cellular_dsa_env.engine.timers import build_timers
from cellular_dsa_env.engine.world import CALL, DROP, LOG_ENTRY, N_TALLIES, NONE, Decider, World
from cellular_dsa_env.scenario import Network, Scenario

FIRST_RECORDS = 32  # then doubled on demand, which keeps the timer tree shallow


def build_world(
    scenario: Scenario,
    network: Network,
    deciders: tuple[Decider, ...],
    rng: np.random.Generator,
    *,
    sensing: bool,
    logging: bool,
) -> World:
    """An idle network. The caller supplies its arrivals, its phases and its timeline."""
    n_users, n_stations = network.snr.shape
    n_channels = scenario.n_channels
    due_s, due_call = build_timers(np.full(FIRST_RECORDS, np.inf))
    return World(
        admission_sinr=_linear(scenario.radio.admission_sinr_db),
        drop_sinr=_linear(scenario.radio.drop_sinr_db),
        snr=network.snr,
        first_on_channel=np.full(n_channels, NONE, np.int32),
        sensed=np.zeros((n_channels if sensing else 0, n_stations)),
        calls=_spare_records(FIRST_RECORDS),
        due_s=due_s,
        due_call=due_call,
        arrival_s=np.empty(0),
        arrival_user=np.empty(0, np.int32),
        arrival_duration_s=np.empty(0),
        arrival_leg=np.empty(0, np.int32),
        serving_station=np.full(n_users, NONE, np.int32),
        busy=np.zeros((n_stations, n_channels), np.float32),
        recent_outcomes=np.zeros((n_stations, n_channels), np.float32),
        recent_drops=np.zeros((n_stations, n_channels), np.float32),
        recent_blocking=np.zeros(n_stations, np.float32),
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
        interference_db=np.zeros(n_channels, np.float32),
        would_drop=np.zeros(n_channels, np.float32),
    )


def double_records(world: World) -> None:
    """Make room for twice as many calls in progress."""
    size = len(world.calls)
    calls, drop_report = _spare_records(2 * size), np.zeros(2 * size, DROP)
    calls[:size], drop_report[:size] = world.calls, world.drop_report
    world.calls, world.drop_report = calls, drop_report
    world.due_s, world.due_call = build_timers(np.append(world.due_s[size:], [np.inf] * size))


def _spare_records(count: int) -> Records:
    calls = np.zeros(count, CALL)
    calls["station"] = NONE
    return calls


def _linear(level_db: float) -> float:
    return float(10 ** (level_db / 10))
