"""A metric over time, and against the load or another swept key."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from cellular_dsa_baselines.intervals import Estimate, amount_interval, over_copies, share_interval
from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.figure import all_shortened, plain_text
from cellular_dsa_baselines.plots.schedule_marks import mark_outages, mark_phases
from cellular_dsa_baselines.plots.series import Comparison, Results, Series, Where, series_of, split
from cellular_dsa_env import Measure
from cellular_dsa_env.scenario import TRAFFIC_KINDS

if TYPE_CHECKING:
    from pandas import DataFrame

LOG_AXIS_RATIO = 50  # values so far apart would crowd at one end of a linear axis
MAX_TICKED_VALUES = 8
MAX_MARKED_POINTS = 15
TICK_LETTERS = 45  # that fit side by side along the axis


def plot_time_response(
    results: Results,
    metric: str | None = None,
    *,
    cumulative: bool = False,
    where: Where = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a metric in each bin of time, or since the start, with outages and phases marked.

    A comparison gives the mean over seeds in a band of its 95% interval. The usual metric is
    `blocking`, or that by which files are judged. The arguments are those of `plot_station_cdf`.
    """
    series = series_of(results, "timeline", where)
    scenario, timelines = series.scenario, series.tables.values()
    measure = style.choose_measure(metric, scenario, "blocking")
    if cumulative and not measure.events:
        raise ValueError(f"only a probability can be cumulative, and {metric} is none")
    ax = style.own_axes(ax)
    for index, (label, timeline) in enumerate(series.tables.items()):
        _draw_band(ax, *_over_time(timeline, measure, cumulative), label, index, len(timelines))
    ax.set_xlim(
        min(timeline["start_hours"].min() for timeline in timelines),
        max(timeline["end_hours"].max() for timeline in timelines),
    )
    if is_one_schedule := series.sharing("schedule") is not None:
        mark_outages(ax, scenario)
    _finish(ax, series, measure, "Time (hours)", " so far" if cumulative else "")
    if is_one_schedule:
        mark_phases(ax, scenario)
    return ax


def plot_load_curves(
    study: Comparison,
    metric: str | None = None,
    *,
    x: str | None = None,
    where: Where = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a metric against the load or the swept key `x`, with 95% intervals and its limit.

    The usual metric is `dropping`, or that by which files are judged.
    """
    if not hasattr(study, "differences"):
        raise ValueError(f"this plot needs a comparison, not a {type(study).__name__}")
    x, summary = x or study.scenario.load_key, study.summary
    if x not in study.axes:
        raise ValueError(f"this plot needs a comparison over several values of {x}")
    measure = style.choose_measure(metric, study.scenario, "dropping", study.metrics)
    others = [axis for axis in study.axes if axis != x]
    series = split(study, summary[summary["metric"] == measure.name], others, where)
    ax, values = style.own_axes(ax), summary[x].drop_duplicates()
    are_numbers = values.dtype.kind in "if" and values.notna().all()
    names = [str(value) for value in values]
    for index, (label, rows) in enumerate(series.tables.items()):
        places = np.array(rows[x] if are_numbers else [names.index(str(each)) for each in rows[x]])
        order = places.argsort()
        estimate = Estimate(*(rows[name].to_numpy()[order] for name in Estimate._fields))
        _draw_band(ax, places[order], estimate, label, index, len(series.tables))
    if not are_numbers:
        _name_ticks(ax, names)
    elif values.max() >= LOG_AXIS_RATIO * values.min() > 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        if len(values) <= MAX_TICKED_VALUES:
            ax.set_xticks(values)
    else:
        ax.locator_params("x", nbins=6, integer=values.dtype.kind == "i", min_n_ticks=1)
    return _finish(ax, series, measure, style.load_label(x) if x in TRAFFIC_KINDS else x)


def _over_time(timeline: DataFrame, measure: Measure, cumulative: bool) -> tuple[Any, Estimate]:
    """Give the hours at which to plot a timeline's bins, and the metric in them over its seeds."""
    timeline = timeline.assign(copy=timeline.get("copy", 0), seed=timeline.get("seed", 0))
    edges, bins = np.unique(timeline[["start_hours", "end_hours"]], axis=0, return_inverse=True)
    places = bins, timeline["copy"].factorize()[0], timeline["seed"].factorize()[0]

    def by_bin_copy_and_seed(columns: Sequence[str]) -> Any:
        table = np.full([place.max() + 1 for place in places], np.nan)
        table[places] = timeline[list(columns)].sum(axis=1, skipna=False)
        return table.cumsum(axis=0) if cumulative else table

    hours = edges[:, 1] if cumulative else edges.mean(axis=1)
    if not measure.events:
        return hours, amount_interval(*over_copies(by_bin_copy_and_seed([measure.name])))
    events, trials = map(by_bin_copy_and_seed, (measure.events, measure.trials))
    with np.errstate(invalid="ignore"):
        shares, training = over_copies(events / np.maximum(trials, events))
    return hours, share_interval(shares, over_copies(trials)[0], training)


def _name_ticks(ax: Axes, names: list[str]) -> None:
    names = all_shortened(names, 24)
    slant: dict[str, Any] = {}
    if len(names) * max(map(len, names)) > TICK_LETTERS:
        slant = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, **slant, **plain_text(*names))


def _draw_band(ax: Axes, x: Any, estimate: Estimate, label: str, index: int, count: int) -> None:
    """Draw one of `count` lines through the means, in a band of their intervals."""
    look = style.line_style(index)
    if len(x) <= MAX_MARKED_POINTS:
        del look["markevery"]
    ax.plot(x, estimate.mean, gid="series", label=label, **look)
    if len(x) == 1:
        ax.vlines(x, estimate.low, estimate.high, color=look["color"])
    alpha = np.clip(0.45 / count, 0.04, 0.18)
    ax.fill_between(x, estimate.low, estimate.high, color=look["color"], alpha=alpha, linewidth=0)


def _finish(ax: Axes, series: Series, measure: Measure, x_label: str, suffix: str = "") -> Axes:
    """Scale the axis from zero, and draw the metric's limit."""
    if (limit := style.limit_of(series.sharing("service"), measure)) is not None:
        ax.axhline(limit, **style.LIMIT_LINE)
        ax.annotate("limit", (1, limit), (3, -3), ax.get_yaxis_transform(), **style.LIMIT_TEXT)
    # Few seeds give wide bands, which may leave the picture rather than flatten the lines.
    top = 1.15 * max(np.nanmax(np.append(line.get_ydata(), 1e-4)) for line in ax.lines)
    ax.set_ylim(0, min(1.02, top) if measure.is_share else top)
    ax.yaxis.set_major_formatter(style.format_of(measure))
    return style.finish(ax, x_label, style.axis_label(measure, suffix))
