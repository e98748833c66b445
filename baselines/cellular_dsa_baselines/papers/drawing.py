"""Our curves, with their bands, over the papers' points."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cellular_dsa_baselines.papers.curves import middle_range
from cellular_dsa_baselines.papers.parts import LIMITS, Map, Plot
from cellular_dsa_baselines.plots import plot_network, style
from cellular_dsa_env import MEASURES

MAP_INCHES, LONE_INCHES = (3.7, 3.9), (7.0, 4.4)
LABELS = {name: style.axis_label(measure) for name, measure in MEASURES.items()} | {
    "bp": MEASURES["blocking"].label,
    "dp": MEASURES["dropping"].label,
}
LINE: dict[str, Any] = {"linewidth": 1.3}
DOTS: dict[str, Any] = {"linestyle": "", "marker": "o"}
LIMIT = style.LIMIT_LINE
MANY_POINTS = 60


def draw(panels: Sequence[Plot | Map], path: Path) -> None:
    """Write a picture of the panels: three or fewer in a row, and more in pairs."""
    columns = len(panels) if len(panels) <= 3 else 2
    plots = [panel for panel in panels if isinstance(panel, Plot)]
    inches = {0: MAP_INCHES, 1: LONE_INCHES}.get(len(plots), style.PANEL_INCHES)
    axes = style.panels(math.ceil(len(panels) / columns), columns, inches).ravel()
    for ax, panel in zip(axes, panels, strict=False):
        if isinstance(panel, Map):
            plot_network(panel.preset, ax=ax, pattern=panel.pattern)
            for name in list(ax.texts):  # too many for so small a map
                name.remove()
        else:
            _draw_curves(ax, panel)
            _finish_axes(ax, panel)
        style.set_title(ax, panel.title)
    if plots:
        keys = _keys(plots)
        axes[0].figure.legend(
            keys.values(),
            keys,
            loc="outside lower center",
            ncols=3,
            fontsize="small",
            frameon=False,
        )
    style.save(axes[0], path)


def _draw_curves(ax: Axes, plot: Plot) -> None:
    is_cdf = plot.x_label is None
    for index, curve in enumerate(plot.curves):
        look: Any = style.line_style(index) | LINE | {"markeredgewidth": 0.7}
        x = curve.x / len(curve.x) if is_cdf else curve.x
        ours, paper = ((y, x) if is_cdf else (x, y) for y in (curve.ours, curve.paper))
        fill = ax.fill_betweenx if is_cdf else ax.fill_between
        fill(x, *middle_range(curve.draws), color=look["color"], alpha=0.16, linewidth=0)
        size = 2 if len(x) > MANY_POINTS else 3.2
        ax.plot(*paper, **look | {"linestyle": "", "markersize": size, "markevery": None})
        if np.isnan(curve.paper).all():
            look["marker"] = ""
        # Markers are the paper's, so this line has one only in the legend.
        ax.plot(*ours, gid="series", label=curve.name, **look | {"markevery": []})


def _finish_axes(ax: Axes, plot: Plot) -> None:
    metric = plot.curves[0].metric
    # The far end of a band may leave the picture rather than squeeze the curves.
    end = 1.25 * np.nanmax([(curve.paper, curve.ours) for curve in plot.curves])
    if metric not in LIMITS:  # a throughput
        style.finish(ax, plot.x_label or "", LABELS[metric])
        return
    ax.yaxis.set_major_formatter(style.percent_format())
    if plot.x_label is None:
        ax.axvline(LIMITS[metric], **LIMIT)
        ax.set(xlim=(-0.015 * end, end), ylim=(0, 1.02))
        ax.xaxis.set_major_formatter(style.percent_format())
        style.finish(ax, f"{LABELS[metric]} at a station", "Share of stations")
    else:
        ax.axhline(LIMITS[metric], **LIMIT)
        ax.set_ylim(0, end)
        style.finish(ax, plot.x_label, LABELS[metric])


def _keys(plots: Sequence[Plot]) -> dict[str, Line2D]:
    kinds = {True: "median run and 95% of runs", False: "mean and 95% interval"}
    ours = ", or ".join(dict.fromkeys(kinds[plot.curves[0].of_one_run] for plot in plots))
    has_points = any(np.isfinite(curve.paper).any() for plot in plots for curve in plot.curves)
    dots = {"the paper": Line2D([], [], color=style.INK, markersize=3.2, **DOTS)}
    return (dots if has_points else {}) | {
        f"our {ours}": Line2D([], [], color=style.INK, **LINE),
        "the limit of service": Line2D([], [], **LIMIT),
    }
