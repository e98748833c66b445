"""What all the plots share. Nothing here touches pyplot or matplotlib's global settings."""

from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from cellular_dsa_baselines.folders import replacing
from cellular_dsa_env import Scenario, suggestion

# Okabe and Ito's colours, which stay distinct with the common kinds of colour blindness
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#444444")
DASHES = ("-", "--", "-.", ":")
INK, FAINT = "#333333", "#BBBBBB"
PANEL_INCHES = 5.2, 3.7
DPI = 110
METRIC_NAMES = {
    "blocking": "Blocking probability (BP)",
    "dropping": "Dropping probability (DP)",
    "serviceable_share": "Serviceable stations",
    "worst_users_blocking": "BP of the worst-served 5% of users",
}
RATES = ("blocking", "dropping")


def panels(rows: int = 1, columns: int = 1, inches: tuple[float, float] = PANEL_INCHES) -> Any:
    """A new figure's axes, by row and column."""
    figure = Figure((inches[0] * columns, inches[1] * rows), dpi=DPI, layout="constrained")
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
    """A different look for each of 28 lines."""
    dash, colour = divmod(index, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": DASHES[dash % len(DASHES)], "linewidth": 1.6}


def check_metric(metric: str, choices: Any = RATES) -> None:
    """Refuse a metric that a plot cannot show."""
    if metric not in choices:
        hint = suggestion(str(metric), choices) or f"; it can show {', '.join(choices)}"
        raise ValueError(f"this plot has no metric {metric!r}{hint}")


def limit_of(scenario: Scenario | None, metric: str) -> float | None:
    """The most that is serviceable, if the metric has a limit."""
    if scenario is None:
        return None
    service = scenario.service
    return {"blocking": service.max_blocking, "dropping": service.max_dropping}.get(metric)


def percent_format() -> FuncFormatter:
    """Shares as percentages, with no more digits than they need."""
    return FuncFormatter(lambda share, _: f"{100 * share:.4g}%")


def finish(ax: Axes, x_label: str, y_label: str) -> Axes:
    """Label the axes and add the legend. Users' text is never read as mathematics."""
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(y_label, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#E8E8E8", linewidth=0.7)
    ax.set_axisbelow(True)
    lines = [line for line in ax.lines if line.get_gid() == "series"]
    # The space keeps a label that starts with an underscore in the legend.
    labels = [f" {line.get_label()}" for line in lines]
    legend = ax.legend(lines, labels, fontsize="small", edgecolor="none", handletextpad=0.4)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return ax


def set_title(ax: Axes, title: str) -> None:
    """A title that may hold users' text."""
    ax.set_title(title, loc="left", fontsize="medium", parse_math=False)
