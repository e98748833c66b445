"""What a search found for each agent, as bars."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.figure import plain_text, shortened

ROW_INCHES, MARGIN_INCHES = 0.34, 0.9
BAR_COLOUR = "#9CC7E4"


def plot_usable_load(study: Any, *, ax: Axes | None = None) -> Axes:
    """Each agent's usable load: a bar to the mean, its 95% interval, and a dot for each seed."""
    if not hasattr(study, "ratios"):
        raise ValueError(f"this plot needs what usable_load returns, not a {type(study).__name__}")
    x_label = style.LOAD_NAMES[study.scenario.load_key].replace("Offered", "Usable")
    return _draw_bars(study, x_label, ax)


def _draw_bars(study: Any, x_label: str, ax: Axes | None) -> Axes:
    summary, by_seed = study.summary, study.by_seed
    ax = style.own_axes(ax, (style.PANEL_INCHES[0], MARGIN_INCHES + ROW_INCHES * len(summary)))
    rows, found = np.arange(len(summary)), by_seed.iloc[:, 2]  # after the agent and the seed
    mean, low, high = summary[["mean", "low", "high"]].to_numpy(float).T
    ax.barh(rows, mean, 0.62, color=BAR_COLOUR)
    bounded_high = np.where(np.isinf(high), mean, high)
    ax.errorbar(
        mean, rows, xerr=(mean - low, bounded_high - mean), fmt="none", ecolor=style.INK, capsize=3
    )
    seed_rows = by_seed["agent"].map(dict(zip(summary["agent"], rows + 0.22, strict=True)))
    ax.scatter(found, seed_rows, 7, style.INK, alpha=0.6, linewidths=0, zorder=3)
    for row, (value, upper, note) in enumerate(zip(mean, high, summary["note"], strict=True)):
        text = "none" if np.isnan(value) else f"{float(f'{value:.3g}'):,g}"
        text = ("≥ " if np.isinf(upper) else "") + text + ("*" if note else "")
        ax.annotate(text, (1, row), (4, 0), ax.get_yaxis_transform(), "offset points", va="center")
    labels = [shortened(label, 32) for label in summary["agent"]]
    ax.set_yticks(rows, labels, **plain_text(*labels))
    ax.set(ylim=(len(rows) - 0.45, -0.55), xlim=(0, None))
    ax.tick_params(axis="y", length=0)
    if summary["note"].any():
        x_label += "\n* see the note in the summary"
    style.finish(ax, x_label, "")
    ax.grid(False, axis="y")
    seeds = "1 seed" if len(study.seeds) == 1 else f"{len(study.seeds)} seeds, 95% intervals"
    style.set_title(ax, f"{study.scenario.name}: {seeds}")
    return ax
