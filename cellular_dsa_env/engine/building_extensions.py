"""Allocating the parts of the model that a scenario may leave out."""

import math

import numpy as np

from cellular_dsa_env.engine.extensions import (
    DELIVERY,
    HEARD,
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
from cellular_dsa_env.generation.streams import random_key
from cellular_dsa_env.scenario import Network, Scenario, Stream, random_stream

VECTOR_ITEMS = 8  # a loop over a multiple of this needs no slow pass over its last few items


def build_incumbents(scenario: Scenario, seed: int) -> Incumbents:
    """Allocate the incumbents, which are off until their timers say otherwise."""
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
    """Draw when each first comes on, from its steady state: at once, or after a while."""
    times_s = []
    for on_s, off_s in incumbents.records[["mean_on_s", "mean_off_s"]].tolist():
        is_off = incumbents.rng.random() < off_s / (on_s + off_s)
        times_s.append(-off_s * math.log1p(-incumbents.rng.random()) if is_off else 0.0)
    return times_s


def build_reports(scenario: Scenario, network: Network, seed: int, for_clearance: bool) -> Reports:
    """Allocate the reports of an idle network. `strongest` is set at each change of phase."""
    settings, n_channels, n_stations = scenario.reports, scenario.n_channels, scenario.n_stations
    count = settings.n_neighbours
    n_kept = n_channels if for_clearance and scenario.radio.link == "downlink" else 0
    width = -(-n_channels // VECTOR_ITEMS) * VECTOR_ITEMS
    return Reports(
        strongest=np.zeros((0, count + 1), np.int32),
        graph=network.station_graph(count).neighbours,
        no_snr_db=np.zeros(count, np.float32),
        error_db=settings.report_error_db,
        rng=random_stream(seed, Stream.REPORTS),
        loss=settings.report_loss,
        loss_key=random_key(seed, Stream.REPORT_LOSS),
        stations=np.zeros(count, np.int32),
        snr_db=np.zeros(count, np.float32),
        errors_db=np.zeros(count),
        kept=np.zeros((n_kept, n_stations, count), HEARD),
        period_s=settings.message_period_s,
        changed=np.zeros(n_channels, np.bool_),
        headroom=np.full((n_stations + 1, width), np.inf, np.float32),
        bearable=np.full((n_kept, n_stations), np.inf, np.float32),
        clearance=np.ones(width, np.float32),
    )


def build_flags(scenario: Scenario, network: Network) -> Flags:
    """Allocate the ICIC flags, with none raised."""
    least_power, heard_by = flag_rules(scenario, network)
    flagged = np.zeros((scenario.n_channels, scenario.n_stations), np.float32)
    return Flags(least_power=least_power, heard_by=heard_by, flagged=flagged)


def build_files(scenario: Scenario, seed: int, n_connections: int) -> Files:
    """Allocate the state of file traffic. The timeline's sums are sized when it is opened."""
    settings = scenario.files
    return Files(
        size_mbit=settings.file_mbit,
        mbps_per_nat=settings.efficiency * settings.channel_khz / 1000 / math.log(2),
        max_sinr=linear(settings.max_sinr_db),
        max_backoff_s=settings.max_backoff_s,
        max_attempts=settings.max_attempts,
        backoff_key=random_key(seed, Stream.BACKOFF),
        transfers=np.zeros(n_connections, TRANSFER),
        deliveries=np.zeros(n_connections, DELIVERY),
        station_sums=np.zeros((scenario.n_stations, N_FILE_SUMS)),
        user_sums=np.zeros((scenario.n_users, N_FILE_SUMS)),
        timeline_sums=np.zeros((1, N_FILE_SUMS)),
    )
