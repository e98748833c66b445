"""Maps of a scenario: who serves whom, and how well each user is covered."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from numpy.typing import NDArray

from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.legends import add_legend_below
from cellular_dsa_baselines.plots.site_map import SiteMap, counted
from cellular_dsa_env import Scenario, load_scenario
from cellular_dsa_env.scenario import Timetable, controlled_snr, draw_network, hotspot_centre_m

# Eleven, so that neighbours seldom match in grids of the usual widths
CELL_COLOURS = np.array([*style.COLOURS, "#8C564B", "#9467BD", "#A6A61D", "#17BECF"])
OUT_OF_REACH = "#E0001B"
ROUNDING_DB = 1e-6  # power control may aim at the threshold itself
MAST_SCALE = 0.65


def plot_network(
    scenario: Scenario | str | Path,
    seed: int = 0,
    ax: Axes | None = None,
    *,
    pattern: int | None = None,
) -> Axes:
    """Draw the stations, hotspots and incumbents, and each user in the colour of its station.

    Every station is on, unless `pattern` picks one of the scenario's on/off patterns, from 0.
    """
    scenario = load_scenario(scenario)
    network, on = draw_network(scenario, seed), _stations_on(scenario, pattern)
    site_map = SiteMap(ax, scenario, network.station_xy_m, network.user_xy_m)
    ax, users_km, serving = site_map.ax, network.user_xy_m / 1000, network.serving_stations(on)
    for index, colour in enumerate(CELL_COLOURS):
        served = users_km[serving % len(CELL_COLOURS) == index]
        site_map.scatter(served, color=colour, alpha=0.55, **_user_dots(len(users_km)))
    for hotspot in scenario.traffic.hotspots:
        x_km, y_km = np.ravel(hotspot_centre_m(scenario, hotspot, network.station_xy_m)) / 1000
        ax.add_patch(Circle((x_km, y_km), hotspot.radius_m / 1000, fill=False, color="red", lw=1.5))
    if site_map.has_sectors:
        colours = CELL_COLOURS[np.flatnonzero(on) % len(CELL_COLOURS)]
        _draw_masts(site_map, on, facecolors=colours, edgecolors="black")
    else:
        _draw_masts(site_map, on)
    off = "" if on.all() else f" ({np.count_nonzero(~on):,} off)"
    hotspots = ", hotspots in red" if scenario.traffic.hotspots else ""
    return site_map.finish(f"{site_map.counts}{off}, {counted(len(users_km), 'user')}{hotspots}")


def plot_coverage_map(
    scenario: Scenario | str | Path,
    seed: int = 0,
    ax: Axes | None = None,
    *,
    pattern: int | None = None,
) -> Axes:
    """Draw each user's best SNR at full power. A red cross is a user that no station can admit.

    The arguments are those of `plot_network`.
    """
    scenario = load_scenario(scenario)
    network, on = draw_network(scenario, seed), _stations_on(scenario, pattern)
    site_map = SiteMap(ax, scenario, network.station_xy_m, network.user_xy_m)
    ax, users_km, serving = site_map.ax, network.user_xy_m / 1000, network.serving_stations(on)
    snr = network.snr[np.arange(len(serving)), serving].astype(float)
    snr_db, least_db = 10 * np.log10(snr), scenario.radio.admission_sinr_db
    sent_snr = controlled_snr(scenario.radio, snr, network.cells.power_dbm[serving])
    is_reached = (10 * np.log10(sent_snr) >= least_db - ROUNDING_DB) & (serving >= 0)
    reached = np.flatnonzero(is_reached)[np.argsort(-snr_db[is_reached])]  # the weakest on top
    most_db = max(float(np.quantile(snr_db, 0.95)), least_db + 10)
    look = _user_dots(len(users_km))
    dots = site_map.scatter(
        users_km[reached], c=snr_db[reached], cmap="viridis", vmin=least_db, vmax=most_db, **look
    )
    ax.figure.colorbar(dots, ax=ax, label="Best SNR at full power (dB)", extend="max", aspect=30)
    n_lost = len(serving) - len(reached)
    size = np.clip(6000 / max(n_lost, 1), 4, 26)
    crosses = site_map.scatter(
        users_km[~is_reached], s=size, color=OUT_OF_REACH, marker="x", lw=size**0.5 / 4, zorder=2
    )
    _draw_masts(site_map, on)
    if not n_lost:
        return site_map.finish("every user is within reach")
    control = "" if scenario.radio.p0_dbm is None else " after power control"
    crosses.set_label(f"out of reach: SNR under {least_db:g} dB{control}")
    add_legend_below(ax, [crosses], handlelength=1)
    share = style.percent(n_lost / len(serving))
    return site_map.finish(f"{n_lost:,} of {counted(len(serving), 'user')} out of reach ({share})")


def _stations_on(scenario: Scenario, pattern: int | None) -> NDArray[np.bool_]:
    if pattern is None:
        return np.ones(scenario.n_stations, np.bool_)
    patterns = Timetable(scenario).patterns
    if not 0 <= pattern < len(patterns):
        raise ValueError(f"there is no pattern {pattern}: they are 0 to {len(patterns) - 1}")
    return np.asarray(patterns[pattern])


def _user_dots(n_users: int) -> dict[str, Any]:
    return {"s": np.clip(20_000 / n_users, 1, 10), "linewidths": 0, "rasterized": True}


def _draw_masts(site_map: SiteMap, on: NDArray[np.bool_], **look: Any) -> None:
    look = {"facecolors": "black", "edgecolors": "white"} | look
    radius_points = MAST_SCALE * site_map.radius_points
    width = min(radius_points / 15, 0.5)
    site_map.draw_stations(on, scale=MAST_SCALE, linewidths=width, **look)
    site_map.draw_stations(
        ~on, scale=MAST_SCALE, facecolors="white", edgecolors="grey", lw=2 * width
    )
    site_map.draw_incumbents()
    site_map.name_sites(radius_points + 2)
