"""What a search found for each agent, as bars."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.figure import all_shortened, plain_text
from cellular_dsa_baselines.plots.series import describe

ROW_INCHES, MARGIN_INCHES = 0.34, 1.1
BAR_COLOUR = "#9CC7E4"


def plot_usable_load(study: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each agent's usable load: a bar to the mean, its 95% interval, and a dot a seed."""
    _check_search(study, "usable load")
    x_label = style.load_label(study.scenario.load_key, "Usable")
    return _draw_bars(study, study.scenario.name, x_label, ax)


def plot_fewest_channels(study: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the fewest channels with which each agent serves the load, as bars."""
    _check_search(study, "fewest channels")
    key = study.scenario.load_key
    subject = f"{study.scenario.name} at {describe(key, study.runs[key].iloc[0])}"
    return _draw_bars(study, subject, "Fewest channels", ax)


def _check_search(study: Any, quantity: str) -> None:
    if not getattr(study, "quantity", "").startswith(quantity):
        function = quantity.replace(" ", "_")
        raise ValueError(f"this plot needs what {function} returns, not a {type(study).__name__}")


def _draw_bars(study: Any, subject: str, x_label: str, ax: Axes | None) -> Axes:
    summary, by_seed = study.summary, study.by_seed
    ax = style.own_axes(ax, (style.PANEL_INCHES[0], MARGIN_INCHES + ROW_INCHES * len(summary)))
    rows, estimates = np.arange(len(summary)), summary[["mean", "low", "high"]].to_numpy(float).T
    mean, low, high = np.where(np.isinf(estimates), np.nan, estimates)
    ax.barh(rows, np.nan_to_num(mean), 0.62, color=BAR_COLOUR)
    margins = mean - low, np.fmax(high, mean) - mean
    ax.errorbar(mean, rows, xerr=margins, fmt="none", ecolor=style.INK, capsize=3)
    seed_rows = by_seed["agent"].map(dict(zip(summary["agent"], rows + 0.22, strict=True)))
    found = by_seed.filter(regex="^serviceable_").iloc[:, 0]
    ax.scatter(found, seed_rows, s=7, color=style.INK, alpha=0.6, linewidths=0, zorder=3)
    for row, (value, upper, note) in enumerate(
        zip(mean, estimates[2], summary["note"], strict=True)
    ):
        text = "none" if np.isnan(value) else "≥ " * int(np.isinf(upper)) + style.rounded(value)
        ax.annotate(
            text + ("*" if note else ""),
            (1, row),
            (4, 0),
            xycoords=ax.get_yaxis_transform(),
            textcoords="offset points",
            va="center",
        )
    labels = all_shortened(summary["agent"], 32)
    ax.set_yticks(rows, labels, **plain_text(*labels))
    ax.set(ylim=(len(rows) - 0.45, -0.55), xlim=(0, None))
    ax.tick_params(axis="y", length=0)
    if summary["note"].any():
        x_label += "\n* see the note in the summary"
    style.finish(ax, x_label, "")
    ax.grid(False, axis="y")
    seeds = "1 seed" if len(study.seeds) == 1 else f"{len(study.seeds)} seeds, 95% intervals"
    style.set_title(ax, f"{subject}: {seeds}")
    return ax
