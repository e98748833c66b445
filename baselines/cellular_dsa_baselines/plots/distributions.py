"""Cumulative distributions: over stations, over attempts, and over a scenario's users."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.series import Results, Series, Where, series_of
from cellular_dsa_env import Result, Scenario, load_scenario
from cellular_dsa_env.scenario import link_levels

HALF_BIN_DB = 0.25
MAX_STEPS, MAX_POINTS = 30, 1001
SHOWN_SHARE = 0.998  # among thousands of stations, a few far ones would squeeze all the others


def plot_station_cdf(
    results: Results, metric: str | None = None, *, where: Where = None, ax: Axes | None = None
) -> Axes:
    """Draw the distribution of a metric over the stations that had traffic, all seeds together.

    `results` is a result, results by label, or a comparison, of which `where` can pick a part, as
    in `where={"load_erlangs": 100}`. The usual metric is `dropping`, or that by which files
    are judged.
    """
    series = series_of(results, "stations", where)
    measure = style.choose_measure(metric, series.scenario, "dropping")
    ax, limit = style.own_axes(ax), style.limit_of(series.sharing("service"), measure)
    curves = {label: np.sort(rows[measure.name].dropna()) for label, rows in series.tables.items()}
    ends = [limit or 1e-4]
    for index, (label, values) in enumerate(curves.items()):
        _draw_cdf(ax, values, np.ones(len(values)), label, index)
        ends += list(values[int(SHOWN_SHARE * len(values)) :][:1])
    end = 1.08 * max(ends)
    ax.set_xlim(-0.01 * end, end)
    ax.xaxis.set_major_formatter(style.format_of(measure))
    _mark(ax, limit, "limit")
    x_label = style.axis_label(measure, " at a station")
    if beyond := [value for values in curves.values() for value in values[values > end]]:
        x_label += f" ({len(beyond):,} more, up to {style.written(max(beyond), measure)})"
    return _finish_cdf(ax, x_label, "Share of stations")


def plot_sinr_cdf(results: Results, *, where: Where = None, ax: Axes | None = None) -> Axes:
    """Draw the distribution of the SINR of attempts on a free channel, admitted or not.

    The arguments are those of `plot_station_cdf`.
    """
    ax, series = _draw_levels(results, "sinr_db", where, ax)
    if scenario := series.sharing("radio.admission_sinr_db"):
        _mark(ax, scenario.radio.admission_sinr_db, "admission")
    return _finish_cdf(ax, "SINR (dB)", "Share of attempts")


def plot_power_cdf(results: Results, *, where: Where = None, ax: Axes | None = None) -> Axes:
    """Draw the distribution of the transmit power of attempts on a free channel.

    The arguments are those of `plot_station_cdf`.
    """
    ax, _ = _draw_levels(results, "power_dbm", where, ax)
    return _finish_cdf(ax, "Transmit power (dBm)", "Share of attempts")


def plot_coupling_loss_cdf(
    scenario: Scenario | str | Path, seed: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw the distribution of each user's loss to its strongest cell, with the antenna's gain."""
    return _plot_users(scenario, seed, ax, "coupling_loss_db", "Coupling loss (dB)")


def plot_wideband_sinr_cdf(
    scenario: Scenario | str | Path, seed: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw the distribution of the users' SINR while every cell sends at full power."""
    return _plot_users(scenario, seed, ax, "sinr_db", "Wideband SINR (dB)")


def _plot_users(
    scenario: Scenario | str | Path, seed: int, ax: Axes | None, level: str, x_label: str
) -> Axes:
    scenario, ax = load_scenario(scenario), style.own_axes(ax)
    levels_db = getattr(link_levels(scenario, seed), level)
    shares = np.linspace(0, 1, MAX_POINTS)
    index = sum(each.get_gid() == "series" for each in ax.lines)
    line = {"gid": "series", "label": scenario.name, **style.line_style(index), "marker": ""}
    ax.plot(np.quantile(levels_db, shares, method="inverted_cdf"), shares, **line)
    return _finish_cdf(ax, x_label, "Share of users")


def _draw_levels(
    results: Results, metric: str, where: Where, ax: Axes | None
) -> tuple[Axes, Series]:
    def levels_of(result: Result) -> pd.DataFrame:
        levels, counts = getattr(result, metric)
        return pd.DataFrame({"metric": metric, "level": levels, "count": counts})

    series, ax = series_of(results, "distributions", where, levels_of), style.own_axes(ax)
    if not series.tables:
        raise ValueError(f"the study's runs hold no distribution of {metric}")
    for index, (label, table) in enumerate(series.tables.items()):
        counts = table[table["metric"] == metric].groupby("level")["count"].sum()
        line = _draw_cdf(ax, counts.index.to_numpy(), counts.to_numpy(), label, index)
        if len(counts) > MAX_STEPS:  # the steps are only those of the bins: join their upper edges
            line.set(drawstyle="default", xdata=np.add(line.get_xdata(), HALF_BIN_DB))
    return ax, series


def _draw_cdf(ax: Axes, values: Any, counts: Any, label: str, index: int) -> Line2D:
    shares = np.append(0, counts.cumsum() / counts.sum()) if len(values) else counts
    line = {"gid": "series", "label": label, **style.line_style(index)}
    return ax.step(np.append(values[:1], values), shares, where="post", **line)[0]


def _mark(ax: Axes, value: float | None, name: str) -> None:
    if value is not None:
        ax.axvline(value, **style.LIMIT_LINE)
        ax.annotate(
            name, (value, 1), (0, 2), ax.get_xaxis_transform(), ha="center", **style.LIMIT_TEXT
        )


def _finish_cdf(ax: Axes, x_label: str, y_label: str) -> Axes:
    ax.set_ylim(0, 1.02)
    ax.yaxis.set_major_formatter(style.percent_format())
    return style.finish(ax, x_label, y_label)
