"""Allocating the parts of the model that a scenario may leave out."""

import math

import numpy as np

from cellular_dsa_env.engine.extensions import (
    DELIVERY,
    INCUMBENT,
    N_FILE_SUMS,
    TRANSFER,
    Files,
    Flags,
    Incumbents,
    Reports,
)
from cellular_dsa_env.generation.icic import flag_rules
from cellular_dsa_env.generation.propagation import linear
from cellular_dsa_env.scenario import Network, Scenario, Stream, random_stream


def build_incumbents(scenario: Scenario, seed: int) -> Incumbents:
    """All are off, until their timers say otherwise."""
    listed = scenario.sharing.incumbents
    records = np.zeros(len(listed), INCUMBENT)
    channels = np.zeros((len(listed), scenario.n_channels), np.bool_)
    for record, own_channels, each in zip(records, channels, listed, strict=True):
        record["mean_on_s"], record["mean_off_s"] = each.mean_on_s or np.inf, each.mean_off_s or 0
        record["signal"] = linear(scenario.radio.drop_sinr_db) * (1 + linear(each.protection_db))
        own_channels[list(each.channels)] = True
    return Incumbents(
        records=records,
        channels=channels,
        shared=np.asarray(channels.any(axis=0)),
        harmed=np.zeros_like(channels),
        vacate=scenario.sharing.vacate,
        rng=random_stream(seed, Stream.INCUMBENTS),
    )


def first_wakings_s(incumbents: Incumbents) -> list[float]:
    """Each starts in its steady state: on at once, or off for an exponential time."""
    times_s = []
    for on_s, off_s in incumbents.records[["mean_on_s", "mean_off_s"]].tolist():
        is_off = incumbents.rng.random() < off_s / (on_s + off_s)
        times_s.append(-off_s * math.log1p(-incumbents.rng.random()) if is_off else 0.0)
    return times_s


def build_reports(scenario: Scenario, network: Network, seed: int) -> Reports:
    """`strongest` is set at each change of phase."""
    count = scenario.reports.n_neighbours
    return Reports(
        strongest=np.zeros((0, count + 1), np.int32),
        graph=network.station_graph(count).neighbours,
        error_db=scenario.reports.report_error_db,
        stations=np.zeros(count, np.int32),
        snr_db=np.zeros(count, np.float32),
        headroom_db=np.zeros((scenario.n_stations, scenario.n_channels), np.float32),
        rng=random_stream(seed, Stream.REPORTS),
    )


def build_flags(scenario: Scenario, network: Network) -> Flags:
    """No channel is flagged yet."""
    least_power, heard_by = flag_rules(scenario, network)
    flagged = np.zeros((scenario.n_channels, scenario.n_stations), np.float32)
    return Flags(least_power=least_power, heard_by=heard_by, flagged=flagged)


def build_files(scenario: Scenario, seed: int, n_connections: int) -> Files:
    """The timeline's sums are sized when it is opened."""
    settings = scenario.files
    return Files(
        size_mbit=settings.file_mbit,
        mbps_per_nat=settings.efficiency * settings.channel_khz / 1000 / math.log(2),
        max_sinr=linear(settings.max_sinr_db),
        max_backoff_s=settings.max_backoff_s,
        max_attempts=settings.max_attempts,
        backoff_key=int(random_stream(seed, Stream.BACKOFF).integers(2**63)),
        transfers=np.zeros(n_connections, TRANSFER),
        deliveries=np.zeros(n_connections, DELIVERY),
        station_sums=np.zeros((scenario.n_stations, N_FILE_SUMS)),
        user_sums=np.zeros((scenario.n_users, N_FILE_SUMS)),
        timeline_sums=np.zeros((1, N_FILE_SUMS)),
    )
