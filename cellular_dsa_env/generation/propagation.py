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
Height = float | Floats32  # one for all links, or one for each station or user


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
    heights_m: tuple[Height, Height] | None = None,
    indoors_m: Floats32 | float = 0.0,
) -> Loss:
    """Return the model's loss, walls apart. `draw_uniform` decides a random line of sight.

    `heights_m` are those of the stations and of the users, if not the settings' own.
    `indoors_m` is the part of the distance that does not count against a line of sight.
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
    clear, obstructed = model(d, f_ghz, *heights_m)
    if settings.line_of_sight != "random":
        return clear if settings.line_of_sight == "always" else obstructed
    is_clear = draw_uniform() < chance_of_sight(settings.model, d - indoors_m, heights_m[1])
    return Loss(
        np.where(is_clear, clear.median_db, obstructed.median_db),
        np.where(is_clear, np.float32(clear.spread_db), np.float32(obstructed.spread_db)),
    )


def chance_of_sight(model: str, outdoors_m: Any, h_ue: Height) -> Floats32:
    """Return the chance of a line of sight: WINNER II Table 4-7, or TR 38.901 Table 7.4.2-1."""
    if model == "winner-d1":
        return np.asarray(np.exp(-outdoors_m / 1000))
    d = np.maximum(outdoors_m, 18)
    chance = 18 / d + np.exp(-d / (63 if model == "uma" else 36)) * (1 - 18 / d)
    if model == "uma" and np.max(h_ue) > 13:
        high_up = (np.maximum(h_ue - 13, 0) / 10) ** 1.5
        chance *= 1 + 1.25 * high_up * (d / 100) ** 3 * np.exp(-d / 150)
    return np.asarray(chance)


def papers_loss_db(d: Floats32, f_ghz: float) -> Floats32:
    """WINNER II D1's first line-of-sight branch, which the papers use at every distance."""
    return np.float32(21.5) * _log10(d) + np.float32(44.2 + 20 * math.log10(f_ghz / 5))


def winner_d1(d: Floats32, f_ghz: float, h_bs: Height, h_ue: Height) -> tuple[Loss, Loss]:
    """Return the rural loss with and without line of sight: WINNER II D1.1.2, Table 4-4."""
    log_d, log_f = _log10(d), math.log10(f_ghz / 5)
    is_near = d < 4 * h_bs * h_ue * f_ghz * 1e9 / SPEED_OF_LIGHT_M_S
    far_db = 40 * log_d + (10.5 - 18.5 * _log10(h_bs * h_ue) + 1.5 * log_f)
    clear = Loss(
        np.where(is_near, papers_loss_db(d, f_ghz), far_db),
        np.where(is_near, np.float32(4), np.float32(6)),
    )
    obstructed_db = 25.1 * log_d - 0.13 * (h_bs - 25) * (log_d - 2)
    obstructed_db += 55.4 - 0.9 * (h_ue - 1.5) + 21.3 * log_f
    return clear, Loss(np.asarray(obstructed_db), 8.0)


def winner_b3_loss_db(d: Floats32, f_ghz: float) -> Floats32:
    """WINNER II B3 without line of sight: a large hall, or a stadium."""
    return np.float32(37.8) * _log10(d) + np.float32(36.5 + 23 * math.log10(f_ghz / 5))


def uma(d: Floats32, f_ghz: float, h_bs: Height, h_ue: Height) -> tuple[Loss, Loss]:
    """Return the urban macro-cell's loss with and without line of sight: TR 38.901, 7.4.1-1."""
    log_d3, f_db = _log10(d * d + (h_bs - h_ue) ** 2) / 2, 20 * math.log10(f_ghz)
    is_near, log_breakpoint = _urban_breakpoint(d, f_ghz, h_bs, h_ue)
    far_db = 40 * log_d3 + (28 + f_db - 9 * log_breakpoint)
    clear_db = np.where(is_near, 22 * log_d3 + (28 + f_db), far_db)
    obstructed_db = np.maximum(clear_db, 39.08 * log_d3 + (13.54 + f_db - 0.6 * (h_ue - 1.5)))
    return Loss(clear_db, 4.0), Loss(obstructed_db, 6.0)


def umi(d: Floats32, f_ghz: float, h_bs: Height, h_ue: Height) -> tuple[Loss, Loss]:
    """Return the same for the urban micro-cell in a street canyon."""
    log_d3, log_f = _log10(d * d + (h_bs - h_ue) ** 2) / 2, math.log10(f_ghz)
    is_near, log_breakpoint = _urban_breakpoint(d, f_ghz, h_bs, h_ue)
    far_db = 40 * log_d3 + (32.4 + 20 * log_f - 9.5 * log_breakpoint)
    clear_db = np.where(is_near, 21 * log_d3 + (32.4 + 20 * log_f), far_db)
    obstructed_db = np.maximum(clear_db, 35.3 * log_d3 + (22.4 + 21.3 * log_f - 0.3 * (h_ue - 1.5)))
    return Loss(clear_db, 4.0), Loss(obstructed_db, 7.82)


def _urban_breakpoint(d: Floats32, f_ghz: float, h_bs: Height, h_ue: Height) -> tuple[Any, Any]:
    """Whether a link is within the breakpoint, and the log of the squared slant distance to it."""
    breakpoint_m = 4 * (h_bs - 1) * (h_ue - 1) * f_ghz * 1e9 / SPEED_OF_LIGHT_M_S
    return d <= breakpoint_m, _log10(breakpoint_m**2 + (h_bs - h_ue) ** 2)


def _log10(values: Any) -> Floats32:
    """Return the logarithm. For arrays it is three times as fast as `np.log10` on most CPUs."""
    if not isinstance(values, np.ndarray):
        return cast(Floats32, math.log10(values))  # a Python float keeps arrays in float32
    logs: Floats32 = np.log(values)
    logs *= np.float32(1 / math.log(10))
    return logs
