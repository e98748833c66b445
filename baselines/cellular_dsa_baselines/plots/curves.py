"""Curves of one run, of several, or of a study: over stations, over time and over load."""

import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes

from cellular_dsa_baselines.intervals import Estimate, time_response
from cellular_dsa_baselines.plots import style
from cellular_dsa_env import Result, Scenario
from cellular_dsa_env.scenario import SETTING_KEYS, Timetable

if TYPE_CHECKING:
    from pandas import DataFrame

Comparison: TypeAlias = Any  # studies draw plots, so plots know a study only by its tables
Results: TypeAlias = Result | Mapping[str, Result] | Comparison
Where = Mapping[str, Any] | None

LIMIT_LINE: dict[str, Any] = {"color": style.INK, "linestyle": (0, (4, 3)), "linewidth": 1}
LIMIT_TEXT: dict[str, Any] = {"color": style.INK, "size": "small", "textcoords": "offset points"}
HOUR_S = 3600
MAX_MARKED_PHASES = 100
MAX_NUMBERED_PHASES = 30


def plot_station_cdf(
    results: Results, metric: str = "dropping", *, where: Where = None, ax: Axes | None = None
) -> Axes:
    """The distribution of BP or DP over the stations that had calls, all seeds together.

    `results` is a result, results by label, or a comparison, of which `where` can pick a part, as
    in `where={"load_erlangs": 100}`.
    """
    style.check_metric(metric)
    ax, (scenario, series) = style.own_axes(ax), _series(results, "stations", where)
    limit = style.limit_of(scenario, metric)
    ends = [limit or 1e-4]
    for index, (label, stations) in enumerate(series.items()):
        values = np.sort(stations[metric].dropna())
        shares = np.linspace(0, 1, len(values) + 1)
        line = {"gid": "series", "label": label, **style.line_style(index)}
        ax.step([*values[:1], *values], shares if len(values) else [], where="post", **line)
        # Among thousands of stations, a few far ones would squeeze all the others into a corner.
        ends += list(values[int(0.998 * len(values)) :][:1])
    ax.set(xlim=(-0.01 * max(ends), 1.08 * max(ends)), ylim=(0, 1.02))
    ax.xaxis.set_major_formatter(style.percent_format())
    ax.yaxis.set_major_formatter(style.percent_format())
    if limit is not None:
        ax.axvline(limit, **LIMIT_LINE)
        ax.annotate("limit", (limit, 0), (3, 3), **LIMIT_TEXT)
    return style.finish(ax, f"{style.METRIC_NAMES[metric]} at a station", "Share of stations")


def plot_time_response(
    results: Results,
    metric: str = "blocking",
    *,
    cumulative: bool = False,
    where: Where = None,
    ax: Axes | None = None,
) -> Axes:
    """The network's BP or DP in each bin of time, or since the start, with the phases marked.

    A comparison gives the mean over seeds in a band of its 95% interval. The numbers along the
    top are those of the on/off patterns, from 1. The arguments are those of `plot_station_cdf`.
    """
    style.check_metric(metric)
    ax, (scenario, series) = style.own_axes(ax), _series(results, "timeline", where)
    for index, (label, timeline) in enumerate(series.items()):
        draw_band(ax, *time_response(timeline, metric, cumulative), label, index)
    start_hours = min(timeline["start_hours"].min() for timeline in series.values())
    end_hours = max(timeline["end_hours"].max() for timeline in series.values())
    ax.set_xlim(start_hours, end_hours)
    finish_rates(ax, scenario, metric, "Time (hours)", " so far" if cumulative else "")
    if scenario is not None:
        _mark_phases(ax, scenario, start_hours, end_hours)
    return ax


def plot_load_curves(
    study: Comparison,
    metric: str = "dropping",
    *,
    x: str = "load_erlangs",
    where: Where = None,
    ax: Axes | None = None,
) -> Axes:
    """A metric against the load, or against another swept key, with 95% intervals and its limit."""
    style.check_metric(metric, style.METRIC_NAMES)
    if x not in getattr(study, "axes", ()) or "metric" not in study.summary:
        raise ValueError(f"this plot needs a comparison over several values of {x}")
    ax, summary = style.own_axes(ax), study.summary
    series = _split(summary[summary["metric"] == metric], set(study.axes) - {x}, where)
    for index, (label, rows) in enumerate(series.items()):
        if rows[x].dtype.kind in "if":
            rows, places = rows.sort_values(x), np.sort(rows[x])
        else:
            names = list(summary[x].unique())
            places = np.array([names.index(name) for name in rows[x]])
            ax.set_xticks(range(len(names)), map(str, names), parse_math=False)
        estimate = Estimate(*(rows[name].to_numpy() for name in Estimate._fields))
        draw_band(ax, places, estimate, label, index, marker="o", markersize=3.5)
    x_label = "Offered load (Erlangs)" if x == "load_erlangs" else x
    return finish_rates(ax, _scenario_to_mark(study), metric, x_label)


def draw_band(ax: Axes, x: Any, estimate: Estimate, label: str, index: int, **look: Any) -> None:
    """A line through the means, in a band of their intervals."""
    look = style.line_style(index) | look
    ax.plot(x, estimate.mean, gid="series", label=label, **look)
    if len(x) == 1:
        ax.vlines(x, estimate.low, estimate.high, color=look["color"])
    ax.fill_between(x, estimate.low, estimate.high, color=look["color"], alpha=0.18, linewidth=0)


def finish_rates(
    ax: Axes, scenario: Scenario | None, metric: str, x_label: str, suffix: str = ""
) -> Axes:
    """Scale the axis from zero, and draw the metric's limit."""
    if (limit := style.limit_of(scenario, metric)) is not None:
        ax.axhline(limit, **LIMIT_LINE)
        ax.annotate("limit", (1, limit), (3, -3), ax.get_yaxis_transform(), **LIMIT_TEXT)
    # Few seeds give wide bands, which may leave the picture rather than flatten the lines.
    peak = max(np.nanmax(np.append(line.get_ydata(), 1e-4)) for line in ax.lines)
    ax.set_ylim(0, min(1.02, 1.15 * peak))
    ax.yaxis.set_major_formatter(style.percent_format())
    return style.finish(ax, x_label, style.METRIC_NAMES[metric] + suffix)


def _series(
    results: Results, table: str, where: Where
) -> tuple[Scenario | None, dict[str, "DataFrame"]]:
    if isinstance(results, Result):
        results = {" + ".join(results.to_dict()["agents"]) or "external": results}
    if isinstance(results, Mapping) and results and where is None:
        frames = {str(label): getattr(result, table) for label, result in results.items()}
        return next(iter(results.values())).scenario, frames
    study: Any = results
    if not hasattr(study, table):
        raise ValueError("give a result, results by label, or a comparison, which may have `where`")
    return _scenario_to_mark(study), _split(getattr(study, table), set(study.axes), where)


def _scenario_to_mark(study: Comparison) -> Scenario | None:
    """A study that sweeps the limits or the schedule has no one set of them to draw."""
    sections = {SETTING_KEYS.get(axis, axis).partition(".")[0] for axis in study.axes}
    return None if sections & {"service", "schedule"} else study.scenario


def _split(frame: "DataFrame", axes: set[str], where: Where) -> dict[str, "DataFrame"]:
    """A study's rows for each agent and setting, labelled by whatever differs between them."""
    for column, wanted in (where or {}).items():
        if column not in frame or not (rows := frame[column].isin(np.ravel(wanted))).any():
            raise ValueError(f"the study has no runs with {column}={wanted!r}")
        frame = frame[rows]
    varying = [axis for axis in frame.columns if axis in axes and frame[axis].nunique() > 1]
    return {
        ", ".join([str(agent), *map(describe, varying, values)]): rows
        for (agent, *values), rows in frame.groupby(["agent", *varying], sort=False)
    }


def describe(axis: str, value: Any) -> str:
    """One swept value, as a legend or a title gives it."""
    return f"{value:g} E" if axis == "load_erlangs" else f"{axis}={value}"


def _mark_phases(ax: Axes, scenario: Scenario, start_hours: float, end_hours: float) -> None:
    phases = list(itertools.islice(_phases(scenario, start_hours, end_hours), MAX_MARKED_PHASES))
    if not 1 < len(phases) < MAX_MARKED_PHASES:
        return
    ax.grid(False, axis="x")
    for start, _, _ in phases[1:]:
        ax.axvline(start, color=style.FAINT, linewidth=0.6, zorder=0.6)
    if len(phases) <= MAX_NUMBERED_PHASES:
        top = ax.secondary_xaxis("top")
        middles = [(start + end) / 2 for start, end, _ in phases]
        top.set_xticks(middles, [str(pattern + 1) for _, _, pattern in phases], fontsize="x-small")
        top.tick_params(length=0, pad=1)
        top.spines["top"].set_visible(False)


def _phases(scenario: Scenario, start: float, end: float) -> Iterator[tuple[float, float, int]]:
    timetable = Timetable(scenario)
    for phase in map(timetable.phase, itertools.count()):
        if phase.end_s / HOUR_S > start:
            yield max(start, phase.start_s / HOUR_S), min(end, phase.end_s / HOUR_S), phase.pattern
        if phase.end_s / HOUR_S >= end:
            return
