"""Outages and phases, marked on an axis of hours."""

import itertools
import math
from collections.abc import Iterator

from matplotlib.axes import Axes

from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.figure import shortened
from cellular_dsa_env import Scenario
from cellular_dsa_env.scenario import Timetable

HOUR_S = 3600
MAX_MARKED_PHASES = 100
MAX_NUMBERED_PHASES = 30
MAX_NAMED_OUTAGES = 3


def mark_outages(ax: Axes, scenario: Scenario) -> None:
    """Shade each outage within the axis, and give it a line in the legend if they are few."""
    first, last = ax.get_xlim()
    spans = []
    for outage in scenario.schedule.outages:
        start, end = outage.start_hours, outage.start_hours + (outage.hours or math.inf)
        if start < last and end > first:
            station, *others = scenario.station_numbers(outage.stations)
            who = shortened(scenario.station_names[station], 24)
            who += f" and {len(others)} more" if others else ""
            when = f"from {start:g} h" if outage.hours is None else f"{start:g} to {end:g} h"
            span = ax.axvspan(max(start, first), min(end, last), color="#DDDDDD", zorder=0.4)
            span.set(label=f"{who} off, {when}", gid="series")
            spans.append(span)
    if len(spans) > MAX_NAMED_OUTAGES:
        spans[0].set_label("outages")
        for span in spans[1:]:
            span.set(gid=None)


def mark_phases(ax: Axes, scenario: Scenario) -> None:
    """Draw a line where stations are switched, and number the patterns, from 1, along the top."""
    if len(scenario.schedule.phases) < 2:
        return
    phases = list(itertools.islice(_phases(scenario, *ax.get_xlim()), MAX_MARKED_PHASES))
    if not 1 < len(phases) < MAX_MARKED_PHASES:
        return
    ax.grid(False, axis="x")
    # A legend would try to keep clear of plain lines, but not of a collection.
    starts, full_height = [start for start, _, _ in phases[1:]], ax.get_xaxis_transform()
    ax.vlines(starts, 0, 1, style.FAINT, transform=full_height, linewidth=0.6, zorder=0.6)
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
