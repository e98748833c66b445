"""What a network is told of each action, each on a scale near 1.

An action here is a channel at a level of power. `fill_features` serves both the compiled agent,
which has a `Call`, and training, which has the envs' flat rows.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_baselines.deep.kernels import (
    ONE,
    ZERO,
    Floats32,
    batch_kernel,
    copy_scaled,
    kernel,
)
from cellular_dsa_baselines.deep.settings import Settings
from cellular_dsa_env import DB_PER_UNIT, ObservationLayout, Scenario

FEATURES = (
    "busy",
    "recent_outcomes",  # only in models of format 1
    "recent_drops",
    "sensing",
    "relative_outcomes",  # over the largest, since the averages take days to settle
    "power",
    "too_weak",  # the call would be blocked
    "fragility",  # how near it would be to that
    "danger",  # whether a neighbour's call would drop, allowing for the report's error
    "crowding",  # how much of that call's headroom it would take
    "would_harm",  # an incumbent
)
BUSY, OUTCOMES, DROPS, SENSING, RELATIVE, POWER, TOO_WEAK, FRAGILITY, DANGER, CROWDING, HARM = (
    range(len(FEATURES))
)
SENSED = ("sensing", "too_weak", "fragility")
SCALARS = ("handover", "snr", "recent_blocking")
POWER_UNIT_DB = np.float32(10)
SAFE_MARGIN_DB = np.float32(20)  # over the admission threshold
DANGER_DB, CROWDING_DB = np.float32(5), np.float32(25)  # under a headroom, where each begins


def features_for(scenario: Scenario, settings: Settings) -> list[str]:
    """The features that a new network takes."""
    wanted = {
        "busy": not settings.masked or settings.network == "mlp",
        # A station that knows its number learns its channels in training. Others must find them.
        "recent_drops relative_outcomes": not settings.station_id,
        " ".join(SENSED): settings.sensing,
        "power": len(scenario.radio.power_levels_db) > 1,
        "danger crowding": settings.neighbours,
        "would_harm": settings.incumbents,
    }
    return [name for names, is_wanted in wanted.items() if is_wanted for name in names.split()]


@kernel
def fill_features(features: Floats32, call: Any, levels_db: Floats32, admission_db: float) -> None:
    """Write `features`, by feature and action. Those of a block that `call` lacks stay 0."""
    n_channels, no_values, no_rows = len(call.busy), levels_db[:0], features[:0]
    largest = np.float32(0.01)  # what one acceptance adds
    for outcome in call.recent_outcomes:
        largest = max(largest, abs(outcome))
    for level, level_db in enumerate(levels_db):
        first = level * n_channels
        copy_scaled(call.busy, features[BUSY, first:], ONE)
        copy_scaled(call.recent_outcomes, features[OUTCOMES, first:], ONE)
        copy_scaled(call.recent_outcomes, features[RELATIVE, first:], ONE / largest)
        copy_scaled(call.recent_drops, features[DROPS, first:], ONE)
        features[POWER, first : first + n_channels] = level_db / POWER_UNIT_DB
        bearable_db = np.float32(call.snr_db + level_db - admission_db)
        _sense(features, first, getattr(call, "interference_db", no_values), bearable_db)
        _hear_neighbours(
            features[DANGER, first : first + n_channels],
            features[CROWDING, first : first + n_channels],
            getattr(call, "neighbour_snr_db", no_values),
            getattr(call, "neighbour_busy", no_rows),
            getattr(call, "neighbour_headroom_db", no_rows),
            level_db,
        )
    copy_scaled(getattr(call, "would_harm", no_values), features[HARM], ONE)


@kernel
def _sense(features: Floats32, first: int, interference_db: Floats32, bearable_db: Any) -> None:
    copy_scaled(interference_db, features[SENSING, first:], np.float32(1 / DB_PER_UNIT))
    too_weak, fragility = features[TOO_WEAK, first:], features[FRAGILITY, first:]
    for channel in range(len(interference_db)):
        margin_db = bearable_db - interference_db[channel]
        too_weak[channel] = margin_db < 0
        fragility[channel] = min(max(ONE - margin_db / SAFE_MARGIN_DB, ZERO), ONE)


@kernel
def _hear_neighbours(
    danger: Floats32,
    crowding: Floats32,
    snr_db: Floats32,
    busy: Floats32,
    headroom_db: Floats32,
    level_db: np.float32,
) -> None:
    """For each channel, from the neighbour whose call has the least headroom to spare."""
    if len(snr_db) == 0:
        return
    least_db = crowding
    least_db[:] = CROWDING_DB
    for neighbour in range(len(snr_db)):
        arriving_db = snr_db[neighbour] + level_db
        for channel in range(len(least_db)):
            spare_db = headroom_db[neighbour, channel] - arriving_db
            spare_db = spare_db if busy[neighbour, channel] else CROWDING_DB
            least_db[channel] = min(least_db[channel], spare_db)
    for channel in range(len(least_db)):
        spare_db = max(least_db[channel], -DANGER_DB)
        danger[channel] = max(ONE - spare_db / DANGER_DB, ZERO)
        crowding[channel] = ONE - spare_db / CROWDING_DB


class _RowAsCall(NamedTuple):
    """Views of one row in a `Call`'s units. A block that is not observed is empty."""

    snr_db: float
    busy: Floats32
    recent_outcomes: Floats32
    recent_drops: Floats32
    interference_db: Floats32
    neighbour_snr_db: Floats32
    would_harm: Floats32
    neighbour_busy: Floats32
    neighbour_headroom_db: Floats32


class BatchFeatures:
    """Turns the envs' observations into some features, by feature, observation and action."""

    def __init__(self, scenario: Scenario, layout: ObservationLayout, names: Sequence[str]) -> None:
        self.names, self._layout, self._radio = names, layout, scenario.radio
        self._chosen = np.array([FEATURES.index(name) for name in names], np.int64)
        self._levels_db = np.array(scenario.radio.power_levels_db, np.float32)
        self._units = np.reciprocal(layout.scale)

    def __call__(self, observations: Floats32) -> Floats32:
        layout = self._layout
        row = np.empty(layout.size, np.float32)
        parts = {name: row[part] for name, part in layout.slices.items()}
        flat = ("busy", "recent_outcomes", "recent_drops", "sensing", "neighbour_snr", "incumbents")
        views = [parts.get(name, row[:0]) for name in flat]
        for name in ("neighbour_busy", "neighbour_headroom"):
            views.append(parts.get(name, row[:0]).reshape(-1, layout.n_channels))
        features = np.empty((len(self.names), len(observations), layout.refuse), np.float32)
        scratch = np.zeros((len(FEATURES), layout.refuse), np.float32)
        radio = self._levels_db, float(self._radio.admission_sinr_db)
        one_row = row, self._units, parts["snr"], tuple(views[:6]), tuple(views[6:])
        _fill_batch(features, self._chosen, scratch, observations, *one_row, *radio)
        return features


@batch_kernel
def _fill_batch(
    features: Floats32,
    chosen: NDArray[np.int64],
    scratch: Floats32,
    observations: Floats32,
    row: Floats32,
    units: Floats32,
    snr_db: Floats32,
    flat_views: Any,
    neighbour_views: Any,
    levels_db: Floats32,
    admission_db: float,
) -> None:
    for index in range(len(observations)):
        for column in range(len(row)):
            row[column] = observations[index, column] * units[column]
        call = _RowAsCall(snr_db[0], *flat_views, *neighbour_views)
        fill_features(scratch, call, levels_db, admission_db)
        for place, feature in enumerate(chosen):
            copy_scaled(scratch[feature], features[place, index], ONE)
