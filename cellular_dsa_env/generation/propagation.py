"""Path-loss models. Distances are horizontal, in metres; frequencies are in GHz."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.settings import Propagation

MIN_DISTANCE_M = 10
SPEED_OF_LIGHT_M_S = 3e8  # as both standards round it
FREQUENCY_RANGE_GHZ = {"winner-d1": (2.0, 6.0), "uma": (0.5, 100.0)}
STATION_HEIGHT_M = {"winner-d1": 32.0, "uma": 25.0}


class Loss(NamedTuple):
    """Each link's median loss, and the standard deviation of the shadowing about it."""

    median_db: Floats32
    spread_db: Floats32 | float


def path_loss(
    settings: Propagation, distance_m: Floats32, f_ghz: float, draw_uniform: Callable[[], Floats32]
) -> Loss:
    """The chosen model's loss. `draw_uniform` decides line of sight where that is random."""
    d = np.maximum(distance_m, MIN_DISTANCE_M)
    if settings.function is not None:
        return Loss(settings.function(d, f_ghz), 0.0)
    if settings.model == "papers":
        return Loss(papers_loss_db(d, f_ghz), 4.0)
    model = winner_d1 if settings.model == "winner-d1" else uma
    station_m = settings.station_height_m or STATION_HEIGHT_M[settings.model]
    clear, obstructed, p_clear = model(d, f_ghz, station_m, settings.user_height_m)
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


def winner_d1(d: Floats32, f_ghz: float, h_bs: float, h_ue: float) -> tuple[Loss, Loss, Floats32]:
    """Rural macro-cell: line of sight, none, and the chance of the first.

    WINNER II D1.1.2, Tables 4-4 and 4-7.
    """
    log_d, log_f = _log10(d), math.log10(f_ghz / 5)
    is_near = d < 4 * h_bs * h_ue * f_ghz * 1e9 / SPEED_OF_LIGHT_M_S
    far_db = 40 * log_d + (10.5 - 18.5 * math.log10(h_bs * h_ue) + 1.5 * log_f)
    clear = Loss(
        np.where(is_near, papers_loss_db(d, f_ghz), far_db),
        np.where(is_near, np.float32(4), np.float32(6)),
    )
    obstructed_db = 25.1 * log_d - 0.13 * (h_bs - 25) * (log_d - 2)
    obstructed_db += 55.4 - 0.9 * (h_ue - 1.5) + 21.3 * log_f
    return clear, Loss(obstructed_db, 8.0), np.exp(-d / 1000)


def uma(d: Floats32, f_ghz: float, h_bs: float, h_ue: float) -> tuple[Loss, Loss, Floats32]:
    """Urban macro-cell, for outdoor users below 13 m: line of sight, none, and its chance.

    3GPP TR 38.901, Tables 7.4.1-1 and 7.4.2-1.
    """
    log_d3 = _log10(d * d + (h_bs - h_ue) ** 2) / 2
    f_db = 20 * math.log10(f_ghz)
    breakpoint_m = 4 * (h_bs - 1) * (h_ue - 1) * f_ghz * 1e9 / SPEED_OF_LIGHT_M_S
    near_db = 22 * log_d3 + (28 + f_db)
    far_db = 40 * log_d3 + (28 + f_db - 9 * math.log10(breakpoint_m**2 + (h_bs - h_ue) ** 2))
    clear_db = np.where(d <= breakpoint_m, near_db, far_db)
    obstructed_db = np.maximum(clear_db, 39.08 * log_d3 + (13.54 + f_db - 0.6 * (h_ue - 1.5)))
    within_18_m = np.minimum(18 / d, 1)
    p_clear = within_18_m + np.exp(-d / 63) * (1 - within_18_m)
    return Loss(clear_db, 4.0), Loss(obstructed_db, 6.0), p_clear


def _log10(values: Floats32) -> Floats32:
    """Three times as fast as `np.log10`, which numpy vectorises on few processors."""
    logs: Floats32 = np.log(values)
    logs *= np.float32(1 / math.log(10))
    return logs
