"""Path-loss models. Distances are horizontal, in metres; frequencies are in GHz."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.settings import Propagation

MIN_DISTANCE_M = 10
MIN_INDOOR_DISTANCE_M = 1
SPEED_OF_LIGHT_M_S = 3e8  # as both standards round it
FREQUENCY_RANGE_GHZ = {"winner-d1": (2.0, 6.0), "uma": (0.5, 100.0), "umi": (0.5, 100.0)}
FREQUENCY_RANGE_GHZ["winner-b3"] = FREQUENCY_RANGE_GHZ["winner-d1"]
STATION_HEIGHT_M = {"uma": 25.0, "umi": 10.0, "winner-b3": 6.0}
RURAL_HEIGHT_M = 32.0  # for the other models
Height = float | Floats32  # one for all stations, or one for each


class Loss(NamedTuple):
    """Each link's median loss, and the standard deviation of the shadowing about it."""

    median_db: Floats32
    spread_db: Floats32 | float


def linear(level_db: float) -> float:
    """The ratio that a level in decibels stands for."""
    return float(10 ** (level_db / 10))


def station_height_m(settings: Propagation) -> float:
    """The height of a station that has none of its own."""
    return settings.station_height_m or STATION_HEIGHT_M.get(settings.model, RURAL_HEIGHT_M)


def path_loss(
    settings: Propagation,
    distance_m: Floats32,
    f_ghz: float,
    draw_uniform: Callable[[], Floats32],
    heights_m: tuple[Height, float] | None = None,
) -> Loss:
    """The chosen model's loss. `draw_uniform` decides line of sight where that is random.

    `heights_m` are those of the stations and of the users, if not the settings' own.
    """
    if settings.model == "winner-b3":
        return Loss(winner_b3_loss_db(np.maximum(distance_m, MIN_INDOOR_DISTANCE_M), f_ghz), 4.0)
    d = np.maximum(distance_m, MIN_DISTANCE_M)
    if settings.function is not None:
        return Loss(settings.function(d, f_ghz), 0.0)
    if settings.model == "papers":
        return Loss(papers_loss_db(d, f_ghz), 4.0)
    model = {"winner-d1": winner_d1, "uma": uma, "umi": umi}[settings.model]
    heights_m = heights_m or (station_height_m(settings), settings.user_height_m)
    clear, obstructed, p_clear = model(d, f_ghz, *heights_m)
    if settings.line_of_sight != "random":
        return clear if settings.line_of_sight == "always" else obstructed
    is_clear = draw_uniform() < p_clear
    return Loss(
        np.where(is_clear, clear.median_db, obstructed.median_db),
        np.where(is_clear, np.float32(clear.spread_db), np.float32(obstructed.spread_db)),
    )


def papers_loss_db(d: Floats32, f_ghz: float) -> Floats32:
    """WINNER II D1's first line-of-sight branch, which the papers use at every distance."""
    return np.float32(21.5) * _log10(d) + np.float32(44.2 + 20 * math.log10(f_ghz / 5))


def winner_d1(d: Floats32, f_ghz: float, h_bs: Height, h_ue: float) -> tuple[Loss, Loss, Floats32]:
    """Rural macro-cell: line of sight, none, and the chance of the first.

    WINNER II D1.1.2, Tables 4-4 and 4-7.
    """
    log_d, log_f = _log10(d), math.log10(f_ghz / 5)
    is_near = d < 4 * h_bs * h_ue * f_ghz * 1e9 / SPEED_OF_LIGHT_M_S
    far_db = 40 * log_d + (10.5 - 18.5 * _log10(h_bs * h_ue) + 1.5 * log_f)
    clear = Loss(
        np.where(is_near, papers_loss_db(d, f_ghz), far_db),
        np.where(is_near, np.float32(4), np.float32(6)),
    )
    obstructed_db = 25.1 * log_d - 0.13 * (h_bs - 25) * (log_d - 2)
    obstructed_db += 55.4 - 0.9 * (h_ue - 1.5) + 21.3 * log_f
    return clear, Loss(np.asarray(obstructed_db), 8.0), np.exp(-d / 1000)


def winner_b3_loss_db(d: Floats32, f_ghz: float) -> Floats32:
    """WINNER II B3 without line of sight: a large hall, or a stadium."""
    return np.float32(37.8) * _log10(d) + np.float32(36.5 + 23 * math.log10(f_ghz / 5))


def uma(d: Floats32, f_ghz: float, h_bs: Height, h_ue: float) -> tuple[Loss, Loss, Floats32]:
    """Urban macro-cell, for outdoor users below 13 m: line of sight, none, and its chance.

    3GPP TR 38.901, Tables 7.4.1-1 and 7.4.2-1.
    """
    log_d3, f_db = _log10(d * d + (h_bs - h_ue) ** 2) / 2, 20 * math.log10(f_ghz)
    is_near, log_breakpoint = _urban_breakpoint(d, f_ghz, h_bs, h_ue)
    far_db = 40 * log_d3 + (28 + f_db - 9 * log_breakpoint)
    clear_db = np.where(is_near, 22 * log_d3 + (28 + f_db), far_db)
    obstructed_db = np.maximum(clear_db, 39.08 * log_d3 + (13.54 + f_db - 0.6 * (h_ue - 1.5)))
    return Loss(clear_db, 4.0), Loss(obstructed_db, 6.0), _urban_chance_of_sight(d, 63)


def umi(d: Floats32, f_ghz: float, h_bs: Height, h_ue: float) -> tuple[Loss, Loss, Floats32]:
    """Urban micro-cell in a street canyon, from the same tables."""
    log_d3, log_f = _log10(d * d + (h_bs - h_ue) ** 2) / 2, math.log10(f_ghz)
    is_near, log_breakpoint = _urban_breakpoint(d, f_ghz, h_bs, h_ue)
    far_db = 40 * log_d3 + (32.4 + 20 * log_f - 9.5 * log_breakpoint)
    clear_db = np.where(is_near, 21 * log_d3 + (32.4 + 20 * log_f), far_db)
    obstructed_db = np.maximum(clear_db, 35.3 * log_d3 + (22.4 + 21.3 * log_f - 0.3 * (h_ue - 1.5)))
    return Loss(clear_db, 4.0), Loss(obstructed_db, 7.82), _urban_chance_of_sight(d, 36)


def _urban_breakpoint(d: Floats32, f_ghz: float, h_bs: Height, h_ue: float) -> tuple[Any, Any]:
    """Whether a link is within the breakpoint, and the log of the squared slant distance to it."""
    breakpoint_m = 4 * (h_bs - 1) * (h_ue - 1) * f_ghz * 1e9 / SPEED_OF_LIGHT_M_S
    return d <= breakpoint_m, _log10(breakpoint_m**2 + (h_bs - h_ue) ** 2)


def _urban_chance_of_sight(d: Floats32, scale_m: float) -> Floats32:
    within_18_m = np.minimum(18 / d, 1)
    return np.asarray(within_18_m + np.exp(-d / scale_m) * (1 - within_18_m))


def _log10(values: Any) -> Floats32:
    """For arrays, three times as fast as `np.log10`, which numpy vectorises on few processors."""
    if not isinstance(values, np.ndarray):
        return cast(Floats32, math.log10(values))  # a Python float keeps arrays in float32
    logs: Floats32 = np.log(values)
    logs *= np.float32(1 / math.log(10))
    return logs
