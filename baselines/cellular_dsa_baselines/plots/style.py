"""What all the plots share. Nothing here needs pyplot or changes matplotlib's settings."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from cellular_dsa_baselines.folders import replacing
from cellular_dsa_baselines.plots.figure import PaperFigure, plain_text
from cellular_dsa_baselines.plots.legends import add_legend
from cellular_dsa_env import MEASURES, Measure, Scenario, limits_of, measures_of, suggestion
from cellular_dsa_env.scenario import TRAFFIC_KINDS

# Okabe and Ito's colours, which stay distinct with the common kinds of colour blindness
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#444444")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (3, 1, 1, 1, 1, 1)))
MARKERS = "os^Dv<>p"
INK, FAINT = "#333333", "#BBBBBB"
LIMIT_LINE: dict[str, Any] = {"color": INK, "linestyle": (0, (8, 4)), "linewidth": 0.9}
LIMIT_TEXT: dict[str, Any] = {"color": INK, "size": "small", "textcoords": "offset points"}
PANEL_INCHES = 5.2, 3.7


def panels(rows: int = 1, columns: int = 1, inches: tuple[float, float] = PANEL_INCHES) -> Any:
    """Make a new figure's axes, by row and column, each panel of this width and height."""
    figure = PaperFigure(inches[0] * columns, inches[1] * rows)
    return figure.subplots(rows, columns, squeeze=False)


def own_axes(ax: Axes | None, inches: tuple[float, float] = PANEL_INCHES) -> Axes:
    """Give the user's axes, or new ones."""
    axes: Axes = panels(inches=inches)[0, 0] if ax is None else ax
    return axes


def save(ax: Axes, path: Path) -> None:
    """Write the figure that holds these axes, whole or not at all."""
    figure: Any = ax.figure
    with replacing(path) as draft:
        figure.savefig(draft)


def line_style(index: int) -> dict[str, Any]:
    """Choose a different look for each of 280 lines, and for each of 40 in greyscale."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)],
        "linewidth": 1.5,
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 4.5,
        "markerfacecolor": "white" if index % 2 else COLOURS[index % len(COLOURS)],
        "markevery": (0.04 * (index % 5), 0.2),  # staggered, for lines that lie on one another
    }


def choose_measure(
    metric: str | None, scenario: Scenario, usual: str, choices: Collection[str] | None = None
) -> Measure:
    """Look up a metric among the `choices`, which by default are those that stations have.

    Without a metric, take the `usual` one if the scenario limits it, or else the first it does.
    """
    if metric is None:
        limited = limits_of(scenario)
        return MEASURES[usual] if MEASURES[usual] in limited else next(iter(limited))
    choices = choices or [measure.name for measure in measures_of(scenario) if measure.is_local]
    if metric not in choices:
        hint = "" if metric in MEASURES else suggestion(str(metric), choices)
        hint = hint or f"; for {scenario.name} it can show {', '.join(choices)}"
        raise ValueError(f"this plot has no metric {metric!r}{hint}")
    return MEASURES[metric]


def limit_of(scenario: Scenario | None, measure: Measure) -> float | None:
    """Give the most that is serviceable, if there is a scenario and it limits the measure."""
    return None if scenario is None else limits_of(scenario).get(measure)


def axis_label(measure: Measure, qualifier: str = "") -> str:
    """Name a measure for an axis. A share's ticks carry its unit."""
    return measure.label + qualifier + ("" if measure.is_share else f" ({measure.unit})")


def load_label(load_key: str, adjective: str = "Offered") -> str:
    """Name a load for an axis, with its unit."""
    return f"{adjective} load ({TRAFFIC_KINDS[load_key].load_unit_name})"


def percent_format() -> FuncFormatter:
    """Write shares as percentages, with no more digits than they need."""
    return FuncFormatter(lambda share, _: f"{100 * share:.4g}%")


def format_of(measure: Measure) -> FuncFormatter:
    """Choose how a measure's ticks are written."""
    return percent_format() if measure.is_share else FuncFormatter(lambda at, _: f"{at:,.10g}")


def rounded(value: float) -> str:
    """Write a number to three figures, without an exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"


def percent(share: float) -> str:
    """Write a share as a percentage, to three figures."""
    return f"{100 * share:.3g}%"


def written(value: float, measure: Measure) -> str:
    """Write one value of a measure, with its unit."""
    return percent(value) if measure.is_share else f"{rounded(value)} {measure.unit}"


def finish(ax: Axes, x_label: str, y_label: str) -> Axes:
    """Label the axes, and list the artists whose gid is `series` in a legend."""
    ax.set_xlabel(x_label, **plain_text(x_label))
    ax.set_ylabel(y_label, **plain_text(y_label))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#E8E8E8", linewidth=0.7)
    ax.set_axisbelow(True)
    for line in ax.lines:  # matplotlib cannot space markers along a line with no point to show
        if not np.isfinite(ax.transScale.transform(line.get_xydata())).all(axis=1).any():
            line.set_markevery(None)
    if keys := [each for each in (*ax.lines, *ax.patches) if each.get_gid() == "series"]:
        add_legend(ax, keys)
    return ax


def set_title(ax: Axes, title: str, pad: float | None = None) -> None:
    """Set a title that may hold users' text."""
    ax.set_title(title, loc="left", pad=pad, fontsize="medium", **plain_text(title))
