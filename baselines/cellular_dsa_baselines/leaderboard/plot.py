"""Usable load against the BP of the weakest users: what an agent gains, and who pays."""

import itertools
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator
from matplotlib.transforms import Bbox

from cellular_dsa_baselines.leaderboard.protocol import LEADING_SCENARIOS, TRACKS
from cellular_dsa_baselines.plots.style import COLOURS, INK, MARKERS, panels, percent_format

X, Y = "usable_load", "worst_users_blocking_at_usable"
LOOKS: dict[str, dict[str, Any]] = {
    track: {"color": colour, "marker": marker, "markersize": 6, "linestyle": "none"}
    for track, colour, marker in zip(TRACKS, COLOURS, MARKERS, strict=False)
}
LEAST_SHARE = 0.1  # of the highest load: rows under it would crowd the others
# Where a name may stand: so many points from its marker, in one of these directions
DISTANCES = (8, 16, 26, 38)
DIRECTIONS = ((1, 1), (-1, 1), (1, -1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1))
LEADER = {"arrowstyle": "-", "color": INK, "linewidth": 0.5, "shrinkA": 0}


def plot_fairness(table: pd.DataFrame) -> Figure:
    """Draw a panel for each leading scenario of a `ranked_table`. Hollow markers are in-sample."""
    highest = table.groupby("scenario", observed=True)[X].transform("max")
    table = table[table[X] > LEAST_SHARE * highest].dropna(subset=[Y])
    parts = [table[table["scenario"] == name] for name in LEADING_SCENARIOS]
    axes = panels(len(parts), inches=(9, 5))[:, 0]
    for ax, part in zip(axes, parts, strict=True):
        _draw_points(ax, part)
    figure: Figure = axes[0].figure
    keys = [Line2D([], [], label=track, **look) for track, look in LOOKS.items()]
    hollow: dict[str, Any] = LOOKS["local"] | {"color": INK, "markerfacecolor": "white"}
    keys.append(Line2D([], [], label="trained in sample", **hollow))
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # the names go where this layout has room
    for ax, part in zip(axes, parts, strict=True):
        _name_points(ax, part)
    return figure


def _draw_points(ax: Axes, table: pd.DataFrame) -> None:
    for line in table.to_dict("records"):
        look, x, y = LOOKS[line["track"]], line[X], line[Y]
        bar = {"color": look["color"], "linewidth": 0.8, "alpha": 0.4}
        ax.plot([line[f"{X}_low"], line[f"{X}_high"]], [y, y], **bar)
        ax.plot([x, x], [line[f"{Y}_low"], line[f"{Y}_high"]], **bar)
        ax.plot(x, y, markerfacecolor="white" if line["in_sample"] else None, zorder=3, **look)
    ax.set_xlabel(
        f"Usable load on {table['scenario'].iloc[0]}, {table['unit'].iloc[0]} (log scale)"
    )
    ax.set_ylabel("BP of the weakest 5% of users, at that load")
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 1.2, 1.5, 2, 3, 4, 5, 6, 8)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.minorticks_off()
    ax.yaxis.set_major_formatter(percent_format())
    ax.spines[["top", "right"]].set_visible(False)


def _name_points(ax: Axes, table: pd.DataFrame) -> None:
    """Put each name in the nearest place that covers no marker and no other name."""
    points = list(zip(table[X], table[Y], strict=True))
    taken = [Bbox([pixel - 5, pixel + 5]) for pixel in ax.transData.transform(points)]
    for name, track, point in zip(table["name"], table["track"], points, strict=True):
        look = {"fontsize": 8, "color": LOOKS[track]["color"], "textcoords": "offset points"}
        text = ax.annotate(name, point, (0, 0), **look)
        for distance, (right, up) in itertools.product(DISTANCES, DIRECTIONS):
            text.set(
                position=(distance * right, distance * up),
                ha=("center", "left", "right")[right],
                va=("center", "bottom", "top")[up],
            )
            box = text.get_window_extent()
            if not box.count_overlaps(taken) and ax.bbox.count_contains(box.corners()) == 4:
                break
        taken.append(box.padded(1))
        ax.annotate("", point, text.xyann, textcoords="offset points", arrowprops=LEADER)
