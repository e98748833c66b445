"""What a network is told of each action, each on a scale near 1.

An action here is a channel at a level of power. `fill_features` serves both the compiled agent,
which has a `Call`, and training, which has the envs' flat rows.
"""

import functools
from collections import namedtuple
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_baselines.training.kernels import (
    ONE,
    ZERO,
    Floats32,
    batch_kernel,
    copy_scaled,
    kernel,
)
from cellular_dsa_env import DB_PER_UNIT, FIELDS, ObservationLayout, Scenario

DESIGNED = (
    "busy",
    "recent_outcomes",  # no new network takes it
    "recent_drops",
    "sensing",
    "relative_outcomes",  # over the largest, since the averages take days to settle
    "power",
    "too_weak",  # the call would be blocked
    "fragility",  # how near it would be to that
    "danger",  # whether a neighbour's call would drop, allowing for the report's error
    "crowding",  # how much of that call's headroom it would take
    "clearance_danger",  # the same two, from the clearance
    "clearance_crowding",
)
BUSY, OUTCOMES, DROPS, SENSING, RELATIVE, POWER, TOO_WEAK, FRAGILITY = range(8)
DANGER, CROWDING, CLEARANCE_DANGER, CLEARANCE_CROWDING = range(8, len(DESIGNED))
SENSED = ("sensing", "too_weak", "fragility")
DESIGNED_FOR = {
    "sensing": SENSED,
    "neighbours": ("danger", "crowding"),
    "clearance": ("clearance_danger", "clearance_crowding"),
}
# Any other block's values for each channel or action are features as they are.
PLAIN = [f for f in FIELDS if f.is_per_action and f.need not in (None, *DESIGNED_FOR)]
FEATURES = (*DESIGNED, *(field.name for field in PLAIN))
OBSERVABLE = tuple(dict.fromkeys([*DESIGNED_FOR, *(str(f.need) for f in PLAIN), "station_id"]))
SCALARS = ("handover", "snr", "recent_blocking")
POWER_UNIT_DB = np.float32(10)
SAFE_MARGIN_DB = np.float32(20)  # over the admission threshold
DANGER_DB, CROWDING_DB = np.float32(5), np.float32(25)  # under a headroom, where each begins


def features_for(scenario: Scenario, needs: Collection[str], sees_busy: bool) -> list[str]:
    """List the features that a new network takes."""
    names = {"busy"} if sees_busy else set()
    if "station_id" not in needs:  # it must find the channels that others learn in training
        names |= {"recent_drops", "relative_outcomes"}
    if len(scenario.radio.power_levels_db) > 1:
        names.add("power")
    names |= {name for need in needs for name in DESIGNED_FOR.get(need, ())}
    names |= {field.name for field in PLAIN if field.need in needs}
    return [name for name in FEATURES if name in names]


@kernel
def _copy_nothing(features: Floats32, call: Any) -> None:
    pass


def _also_copying(copy_others: Any, field: Any) -> Any:
    """Extend a kernel by one field, since compiled code must name each attribute it reads."""
    name, row, scale = field.name, FEATURES.index(field.name), np.float32(1 / field.unit)

    @kernel
    def copy_fields(features: Floats32, call: Any) -> None:
        copy_others(features, call)
        values = getattr(call, name, features[row, :0])
        first = 0
        while len(values) and first < features.shape[1]:  # a channel's value serves each level
            copy_scaled(values, features[row, first:], scale)
            first += len(values)

    return copy_fields


_copy_plain_fields = functools.reduce(_also_copying, PLAIN, _copy_nothing)


@kernel
def fill_features(
    features: Floats32, call: Any, snr_db: float, levels_db: Floats32, admission_db: float
) -> None:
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
        bearable_db = np.float32(snr_db + level_db - admission_db)
        _sense(features, first, getattr(call, "interference_db", no_values), bearable_db)
        _hear_neighbours(
            features[DANGER, first : first + n_channels],
            features[CROWDING, first : first + n_channels],
            getattr(call, "neighbour_snr_db", no_values),
            getattr(call, "neighbour_busy", no_rows),
            getattr(call, "neighbour_headroom_db", no_rows),
            level_db,
        )
        danger, crowding = features[CLEARANCE_DANGER, first:], features[CLEARANCE_CROWDING, first:]
        for channel, clearance_db in enumerate(getattr(call, "clearance_db", no_values)):
            danger[channel], crowding[channel] = _graded(min(clearance_db - level_db, CROWDING_DB))
    _copy_plain_fields(features, call)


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
    """Grade each channel by the neighbour whose call has the least headroom to spare."""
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
        danger[channel], crowding[channel] = _graded(least_db[channel])


@kernel
def _graded(spare_db: np.float32) -> tuple[Any, Any]:
    """Turn the decibels that a neighbour's call has to spare into the danger and the crowding."""
    spare_db = max(spare_db, -DANGER_DB)
    return max(ONE - spare_db / DANGER_DB, ZERO), ONE - spare_db / CROWDING_DB


_ARRAYS = [field for field in FIELDS if field.axes and "n_stations" not in field.axes]
# Views of one row in a `Call`'s units. A block that is not observed is empty.
_RowAsCall = namedtuple("_RowAsCall", [field.name for field in _ARRAYS])  # type: ignore[misc]


class BatchFeatures:
    """Turns the envs' observations into some features, by feature, observation and action."""

    def __init__(self, scenario: Scenario, layout: ObservationLayout, names: Sequence[str]) -> None:
        self.names, self._layout, self._radio = names, layout, scenario.radio
        self._levels_db = np.array(scenario.radio.power_levels_db, np.float32)
        self._units = np.reciprocal(layout.scale)

    def __call__(self, observations: Floats32) -> Floats32:
        layout = self._layout
        row = np.empty(layout.size, np.float32)
        views = [row[layout.slices.get(field.slice_name, slice(0))] for field in _ARRAYS]
        call = _RowAsCall._make(
            view.reshape(-1, layout.n_channels) if len(field.axes) > 1 else view
            for field, view in zip(_ARRAYS, views, strict=True)
        )
        features = np.empty((len(self.names), len(observations), layout.refuse), np.float32)
        scratch = np.zeros((len(FEATURES), layout.refuse), np.float32)
        radio = self._levels_db, float(self._radio.admission_sinr_db)
        one_row = row, self._units, row[layout["snr"]], call
        chosen = np.array([FEATURES.index(name) for name in self.names], np.int64)
        _fill_batch(features, chosen, scratch, observations, *one_row, *radio)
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
    call: Any,
    levels_db: Floats32,
    admission_db: float,
) -> None:
    for index in range(len(observations)):
        for column in range(len(row)):
            row[column] = observations[index, column] * units[column]
        fill_features(scratch, call, snr_db[0], levels_db, admission_db)
        for place, feature in enumerate(chosen):
            copy_scaled(scratch[feature], features[place, index], ONE)
