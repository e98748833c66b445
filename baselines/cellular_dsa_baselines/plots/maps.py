"""Maps of a network and of its quality, and the heat map of what its agents have learned."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from cellular_dsa_baselines.plots import style
from cellular_dsa_env import Result, Scenario, load_scenario
from cellular_dsa_env.scenario import Timetable, draw_network, hotspot_centre_m

MAP_INCHES = 6.0, 5.6
MAX_NAMED_STATIONS = 50
MAX_NAMED_ROWS = 20
MAX_CROSSED_STATIONS = 300  # any more, and the crosses would hide the colours


def plot_network(
    scenario: Scenario | str | Path,
    seed: int = 0,
    ax: Axes | None = None,
    *,
    pattern: int | None = None,
) -> Axes:
    """The stations, the hotspots, and the users in the colour of the station that serves them.

    Every station is on, unless `pattern` picks one of the scenario's on/off patterns, from 0.
    """
    scenario, ax = load_scenario(scenario), style.own_axes(ax, MAP_INCHES)
    network, on = draw_network(scenario, seed), np.ones(scenario.n_stations, np.bool_)
    if pattern is not None:
        patterns = Timetable(scenario).patterns
        if not 0 <= pattern < len(patterns):
            raise ValueError(f"there is no pattern {pattern}: they are 0 to {len(patterns) - 1}")
        on = patterns[pattern]
    stations_km, users_km = network.station_xy_m / 1000, network.user_xy_m / 1000
    # Eleven colours, so that neighbours seldom match in grids of the usual widths
    colours = np.array([*style.COLOURS, "#8C564B", "#9467BD", "#A6A61D", "#17BECF"])
    serving, dot = network.serving_stations(on), np.clip(8000 / len(users_km), 0.3, 8)
    for index, colour in enumerate(colours):
        served = users_km[serving % len(colours) == index]
        _scatter(ax, served, s=dot, color=colour, alpha=0.55, linewidths=0, rasterized=True)
    size = np.clip(6000 / scenario.n_stations, 5, 70)
    _scatter(ax, stations_km[on], s=size, marker="^", color="black", edgecolors="white", lw=0.4)
    _scatter(ax, stations_km[~on], s=size, marker="^", color="white", edgecolors="grey")
    for hotspot in scenario.traffic.hotspots:
        x_km, y_km = np.ravel(hotspot_centre_m(scenario, hotspot, network.station_xy_m)) / 1000
        ax.add_patch(Circle((x_km, y_km), hotspot.radius_m / 1000, fill=False, color="red", lw=1.5))
    _name_stations(ax, scenario, stations_km)
    counts = f"{on.sum():,} stations, {len(users_km):,} users"
    hotspots = ", hotspots in red" if scenario.traffic.hotspots else ""
    return _finish_map(ax, f"{scenario.name}: {counts}{hotspots}")


def plot_quality_map(result: Result, metric: str = "dropping", *, ax: Axes | None = None) -> Axes:
    """Each station's BP or DP where it stands: blue within the limit, red beyond it.

    A cross marks a station that is not serviceable, for either reason. One without calls is grey.
    """
    style.check_metric(metric)
    _check_result(result)
    ax, scenario, tally = style.own_axes(ax, MAP_INCHES), result.scenario, result.by_station
    values, stations_km = getattr(tally, metric), result.station_xy_m / 1000
    limit = style.limit_of(scenario, metric) or 1e-6
    norm = TwoSlopeNorm(limit, 0, np.nanmax(np.append(values, 2 * limit)))
    size = np.clip(40_000 / scenario.n_stations, 5, 300)
    edge = {"s": size, "edgecolors": style.INK, "linewidths": 0.2}
    _scatter(ax, stations_km[np.isnan(values)], color=style.FAINT, **edge)
    dots = _scatter(ax, stations_km, c=values, cmap="RdBu_r", norm=norm, **edge)
    failing = ~tally.serviceable(scenario) & (tally.offered > 0)
    if scenario.n_stations <= MAX_CROSSED_STATIONS:
        _scatter(ax, stations_km[failing], s=size / 5, marker="x", color="black", linewidths=0.9)
    name = f"{style.METRIC_NAMES[metric]}; the limit is white"
    ticks = np.round(norm.inverse(np.linspace(0, 1, 5)), 4)
    ax.figure.colorbar(
        dots, ax=ax, label=name, ticks=ticks, format=style.percent_format(), shrink=0.7
    )
    _name_stations(ax, scenario, stations_km, gap_points=np.sqrt(size) / 2 + 1)
    if scenario.n_stations <= MAX_NAMED_STATIONS:  # room for the names, even around a single row
        room_km = 0.1 * np.ptp(stations_km, axis=0).max() or 1
        ax.update_datalim([stations_km.min(axis=0) - room_km, stations_km.max(axis=0) + room_km])
        ax.margins(0)
    return _finish_map(ax, f"{scenario.name}: {failing.sum():,} stations not serviceable")


def plot_q_table(result: Result, attribute: str = "q", *, ax: Axes | None = None) -> Axes:
    """What every station's agent ended with for each channel. An agent without it is grey."""
    _check_result(result)
    scenario, ax = result.scenario, style.own_axes(ax, (6.4, 4.8))
    tables = [getattr(agent, attribute, ()) for agent in result.agents]
    table = np.full((scenario.n_stations, scenario.n_channels), np.nan)
    rows = [station for station, own in enumerate(tables) if np.shape(own) == table.shape[1:]]
    if not rows:
        raise ValueError(f"no agent has an attribute {attribute!r} with a value for each channel")
    table[rows] = [tables[station] for station in rows]
    reach = np.abs(table[np.isfinite(table)]).max(initial=0) or 1
    ax.set_facecolor(style.FAINT)
    image = ax.imshow(
        table, "RdBu", vmin=-reach, vmax=reach, aspect="auto", interpolation="nearest"
    )
    bar = ax.figure.colorbar(image, ax=ax)
    bar.set_label("Q-value" if attribute == "q" else attribute, parse_math=False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if scenario.n_stations <= MAX_NAMED_ROWS:
        ax.set_yticks(range(scenario.n_stations), scenario.station_names, parse_math=False)
    ax.set(xlabel="Channel", ylabel="Station")
    style.set_title(ax, f"{scenario.name} after {result.hours:g} hours")
    return ax


def _check_result(result: object) -> None:
    if not isinstance(result, Result):
        raise ValueError(f"this plot needs the result of one run, not a {type(result).__name__}")


def _scatter(ax: Axes, xy_km: Any, **look: Any) -> Any:
    return ax.scatter(xy_km[:, 0], xy_km[:, 1], **look)


def _name_stations(ax: Axes, scenario: Scenario, xy_km: Any, gap_points: float = 6) -> None:
    if scenario.n_stations > MAX_NAMED_STATIONS:
        return
    backing = {"boxstyle": "square,pad=0.1", "color": "white", "alpha": 0.75, "linewidth": 0}
    for name, place in zip(scenario.station_names, xy_km, strict=True):
        ax.annotate(
            name,
            place,
            xytext=(0, -gap_points),
            textcoords="offset points",
            ha="center",
            va="top",
            fontsize="x-small",
            parse_math=False,
            bbox=backing,
        ).set_in_layout(False)


def _finish_map(ax: Axes, title: str) -> Axes:
    ax.set(xlabel="x (km)", ylabel="y (km)")
    ax.set_aspect("equal")
    style.set_title(ax, title)
    return ax
