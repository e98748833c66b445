"""The plots that a study leaves in its folder."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.curves import plot_load_curves, plot_time_response
from cellular_dsa_baselines.plots.distributions import plot_station_cdf
from cellular_dsa_baselines.plots.searches import plot_fewest_channels, plot_usable_load
from cellular_dsa_baselines.plots.series import Comparison, names_of
from cellular_dsa_env import limits_of, main_measures_of

ROWS_PER_PAGE = 12


def save_overview(study: Comparison, folder: Path) -> None:
    """Draw the means against each swept key, and every setting over stations and over time."""
    runs = study.runs
    main = [each for each in main_measures_of(study.scenario) if each.name in study.metrics]
    swept = [axis for axis in study.axes if runs[axis].nunique(dropna=False) > 1] or study.axes[:1]
    metrics = [each.name for each in main if each.is_local or each in limits_of(study.scenario)]
    columns = 2 if len(metrics) == 4 else len(metrics)
    pairs = list(itertools.product(swept, metrics))
    axes = style.panels(len(pairs) // columns, columns)
    for ax, (axis, metric) in zip(axes.flat, pairs, strict=True):
        plot_load_curves(study, metric, x=axis, ax=ax)
    style.save(axes[0, 0], folder / "curves.png")

    settings = runs[swept].drop_duplicates().to_dict("records")
    for name, plot in {"stations": plot_station_cdf, "timeline": plot_time_response}.items():
        for page in itertools.count():
            path = folder / (f"{name}-{page + 1}.png" if page else f"{name}.png")
            if rows := settings[page * ROWS_PER_PAGE :][:ROWS_PER_PAGE]:
                _save_page(study, plot, rows, metrics[:2], path)
            elif path.exists():  # of a larger study that this folder held
                path.unlink()
            else:
                break


def save_search(study: Any, folder: Path) -> None:
    """Draw each agent's answer."""
    if study.quantity == "fewest channels":
        style.save(plot_fewest_channels(study), folder / "fewest-channels.png")
    else:
        style.save(plot_usable_load(study), folder / "usable-load.png")


def _save_page(
    study: Comparison,
    plot: Callable[..., Any],
    settings: list[dict[str, Any]],
    metrics: list[str],
    path: Path,
) -> None:
    axes = style.panels(len(settings), len(metrics))
    for row, where in zip(axes, settings, strict=True):
        for ax, metric in zip(row, metrics, strict=True):
            plot(study, metric, where=where, ax=ax)
        names = (names_of(study.runs, axis)[value] for axis, value in where.items())
        style.set_title(row[0], ", ".join(names), pad=14)
    style.save(axes[0, 0], path)
