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
from cellular_dsa_env import Scenario, suggestion

# Okabe and Ito's colours, which stay distinct with the common kinds of colour blindness
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#444444")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (3, 1, 1, 1, 1, 1)))
MARKERS = "os^Dv<>p"
INK, FAINT = "#333333", "#BBBBBB"
LIMIT_LINE: dict[str, Any] = {"color": INK, "linestyle": (0, (8, 4)), "linewidth": 0.9}
LIMIT_TEXT: dict[str, Any] = {"color": INK, "size": "small", "textcoords": "offset points"}
PANEL_INCHES = 5.2, 3.7
LOAD_NAMES = {"load_erlangs": "Offered load (Erlangs)", "offered_mbps": "Offered load (Mbit/s)"}
METRIC_NAMES = {
    "blocking": "Blocking probability (BP)",
    "dropping": "Dropping probability (DP)",
    "serviceable_share": "Serviceable stations",
    "worst_users_blocking": "BP of the worst-served 5% of users",
    "harm": "Harm to the worst-hit incumbent",
    "retransmission": "Retransmission probability",
    "throughput_mbps": "Mean user throughput (Mbit/s)",
    "throughput_p5_mbps": "5th-percentile throughput (Mbit/s)",
    "carried_mbps": "Carried traffic (Mbit/s)",
}
RATES = ("blocking", "dropping")
FILE_METRICS = ("retransmission", "throughput_mbps", "throughput_p5_mbps", "carried_mbps")


def panels(rows: int = 1, columns: int = 1, inches: tuple[float, float] = PANEL_INCHES) -> Any:
    """A new figure's axes, by row and column, each panel of this width and height."""
    figure = PaperFigure(inches[0] * columns, inches[1] * rows)
    return figure.subplots(rows, columns, squeeze=False)


def own_axes(ax: Axes | None, inches: tuple[float, float] = PANEL_INCHES) -> Axes:
    """The user's axes, or new ones."""
    axes: Axes = panels(inches=inches)[0, 0] if ax is None else ax
    return axes


def save(ax: Axes, path: Path) -> None:
    """Write the figure that holds these axes, whole or not at all."""
    figure: Any = ax.figure
    with replacing(path) as draft:
        figure.savefig(draft)


def line_style(index: int) -> dict[str, Any]:
    """A different look for each of 280 lines, and for each of 40 in greyscale."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)],
        "linewidth": 1.5,
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 4.5,
        "markerfacecolor": "white" if index % 2 else COLOURS[index % len(COLOURS)],
        "markevery": (0.04 * (index % 5), 0.2),  # staggered, for lines that lie on one another
    }


def metrics_of(scenario: Scenario) -> tuple[str, ...]:
    """The metrics that stations and bins of time have."""
    return (*RATES, *FILE_METRICS) if scenario.has_files else RATES


def choose_metric(
    metric: str | None, scenario: Scenario, choices: Collection[str], for_calls: str = "dropping"
) -> str:
    """The metric, if the plot can show it. The usual one for files is `retransmission`."""
    if metric is None:
        return "retransmission" if scenario.has_files else for_calls
    if metric not in choices:
        hint = "" if metric in METRIC_NAMES else suggestion(str(metric), choices)
        hint = hint or f"; for {scenario.name} it can show {', '.join(choices)}"
        raise ValueError(f"this plot has no metric {metric!r}{hint}")
    return metric


def is_share(metric: str) -> bool:
    """Whether the metric lies from 0 to 1. The others are in Mbit/s."""
    return not metric.endswith("_mbps")


def limit_of(scenario: Scenario | None, metric: str) -> float | None:
    """The most that is serviceable, if the metric has a limit."""
    if scenario is None or (scenario.has_files and metric in RATES):
        return None
    return getattr(scenario.service, f"max_{metric}", None)


def percent_format() -> FuncFormatter:
    """Shares as percentages, with no more digits than they need."""
    return FuncFormatter(lambda share, _: f"{100 * share:.4g}%")


def format_of(metric: str) -> FuncFormatter:
    """How the metric's ticks are written."""
    return (
        percent_format() if is_share(metric) else FuncFormatter(lambda value, _: f"{value:,.10g}")
    )


def rounded(value: float) -> str:
    """To three figures, without an exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"


def written(value: float, metric: str) -> str:
    """One value of the metric, with its unit."""
    return f"{100 * value:.3g}%" if is_share(metric) else f"{rounded(value)} Mbit/s"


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
    """A title that may hold users' text."""
    ax.set_title(title, loc="left", pad=pad, fontsize="medium", **plain_text(title))
