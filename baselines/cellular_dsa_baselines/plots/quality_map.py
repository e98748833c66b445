"""The map of how each station did, with the worst ones named."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize, TwoSlopeNorm
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.figure import shortened
from cellular_dsa_baselines.plots.legends import add_legend_below
from cellular_dsa_baselines.plots.series import check_result
from cellular_dsa_baselines.plots.site_map import DISC, Floats, SiteMap, counted
from cellular_dsa_env import Measure, Result

# Pale blues and then reds, with a step at the limit. In greyscale, the worst are the darkest.
WITHIN_AND_BEYOND = ListedColormap(
    colormaps["RdBu_r"](np.append(np.linspace(0.27, 0.47, 128), np.linspace(0.63, 1, 128)))
)
ROUND_STEPS = (1, 2, 2.5, 5, 10)
MIN_TICK_GAP = 0.08  # of the colour bar's length


def plot_quality_map(
    result: Result, metric: str | None = None, *, n_worst: int = 5, ax: Axes | None = None
) -> Axes:
    """Map each station's metric, with the `n_worst` stations numbered and named.

    A metric with a limit is blue within it and red beyond it. A station that is not serviceable,
    for any reason, has a black outline. The usual metric is that of `plot_station_cdf`.
    """
    check_result(result)
    scenario, tally = result.scenario, result.by_station
    measure = style.choose_measure(metric, scenario, "dropping")
    site_map = SiteMap(ax, scenario, result.station_xy_m)
    values, limit = result.stations[measure.name].to_numpy(), style.limit_of(scenario, measure)
    badness = -values if measure.higher_is_better else values
    known = np.flatnonzero(~np.isnan(values))
    worst_last = known[np.argsort(badness[known], kind="stable")]
    failing = ~tally.serviceable(scenario) & (tally.offered > 0)

    outline = min(site_map.radius_points / 6, 1.3)
    site_map.draw_stations(np.isnan(values), DISC, 0.6, color=style.FAINT, linewidths=0)
    colours, ticks = _colour_scale(values, limit, measure)
    symbols = site_map.draw_stations(
        worst_last,
        DISC,
        c=values[worst_last],
        edgecolors=np.where(failing[worst_last], "black", "#888888"),
        linewidths=np.where(failing[worst_last], outline, outline / 3),
        **colours,
    )
    bar = site_map.ax.figure.colorbar(
        symbols, ax=site_map.ax, ticks=ticks, format=style.format_of(measure), aspect=30
    )
    bar.set_label(style.axis_label(measure))
    if limit is not None:
        bar.ax.axhline(limit, color=style.INK, linewidth=1)
        bar.set_label(f"{measure.label}, limit {style.written(limit, measure)}")

    worst = worst_last[::-1][: max(n_worst, 0)]
    worst = worst[badness[worst] != 0] if measure.is_share else worst
    site_map.number_stations(worst)
    harms = ["never on" if np.isnan(h) else f"harm {h:.1%}" for h in result.harm_by_incumbent]
    site_map.draw_incumbents(harms)
    site_map.name_sites(site_map.radius_points + 2)
    if len(worst):
        keys = _worst_keys(result, measure, worst)
        add_legend_below(site_map.ax, keys, ncols=1, handlelength=0, handletextpad=0)
    stations = counted(scenario.n_stations, "station")
    outlined = " (outlined)" if failing.any() else ""
    return site_map.finish(f"{failing.sum():,} of {stations} not serviceable{outlined}")


def _colour_scale(
    values: Floats, limit: float | None, measure: Measure
) -> tuple[dict[str, Any], Any]:
    """Choose the colours, and round ticks that end where the scale does."""
    highest = np.nanmax(np.append(values, 2 * (limit or 5e-4)))
    if not limit:
        lowest = np.nanmin(np.append(values, 0.9 * highest))
        ticks = np.asarray(MaxNLocator(5, steps=ROUND_STEPS).tick_values(lowest, highest))
        colours = "viridis" if measure.higher_is_better else "viridis_r"
        return {"cmap": colours, "norm": Normalize(ticks[0], ticks[-1])}, ticks
    above = np.asarray(MaxNLocator(4, steps=ROUND_STEPS).tick_values(0, highest))
    norm = TwoSlopeNorm(limit, 0, above[-1])
    ticks = np.append([0, limit / 2, limit], above[norm(above) > 0.5 + MIN_TICK_GAP])
    return {"cmap": WITHIN_AND_BEYOND, "norm": norm}, ticks


def _worst_keys(result: Result, measure: Measure, worst: Any) -> list[Artist]:
    noun = result.scenario.traffic_kind.request
    labels = (
        f"{rank}  {shortened(row['name'], 40)}: {style.written(row[measure.name], measure)}"
        f" ({counted(row['offered'], noun)})"
        for rank, (_, row) in enumerate(result.stations.iloc[worst].iterrows(), 1)
    )
    return [Line2D([], [], linestyle="", label=label) for label in labels]
