"""The kinds of figure that the papers share, each with the data that it shows."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from cellular_dsa_baselines.intervals import time_response
from cellular_dsa_baselines.papers import experiments
from cellular_dsa_baselines.papers.sections import Findings, Section
from cellular_dsa_baselines.plots import (
    plot_load_curves,
    plot_network,
    plot_station_cdf,
    plot_time_response,
    style,
)
from cellular_dsa_baselines.plots.curves import describe
from cellular_dsa_baselines.studies.comparison import Comparison

Drawn = tuple[Any, pd.DataFrame]
WIDE_INCHES = 7.0, 3.9


def draw_curves(study: Comparison, x: str = "load_erlangs") -> Drawn:
    """BP and DP against a swept key."""
    axes = style.panels(1, 2)[0]
    for ax, metric in zip(axes, style.RATES, strict=True):
        plot_load_curves(study, metric, x=x, ax=ax)
    return axes[0], study.summary[study.summary["metric"].isin(style.RATES)]


def draw_cdfs(study: Comparison, *metrics: str) -> Drawn:
    """The stations of all the layouts together."""
    axes = style.panels(1, len(metrics), WIDE_INCHES if len(metrics) == 1 else style.PANEL_INCHES)[
        0
    ]
    for ax, metric in zip(axes, metrics, strict=True):
        plot_station_cdf(study, metric, ax=ax)
    return axes[0], study.stations[["agent", "seed", "station", *metrics]]


def draw_time_responses(study: Comparison, views: Sequence[tuple[str, float]]) -> Drawn:
    """A panel for each metric and load."""
    axes, tables = style.panels(1, len(views))[0], []
    for ax, (metric, load) in zip(axes, views, strict=True):
        plot_time_response(study, metric, where={"load_erlangs": load}, ax=ax)
        style.set_title(ax, describe("load_erlangs", load))
        at_load = study.timeline[study.timeline["load_erlangs"] == load]
        for agent, timeline in at_load.groupby("agent", sort=False):
            hours, estimate = time_response(timeline, metric, cumulative=False)
            names = {"agent": agent, "load_erlangs": load, "metric": metric, "hours": hours}
            tables.append(pd.DataFrame(names | estimate._asdict()))
    return axes[0], pd.concat(tables)


def _networks() -> Findings:
    axes = style.panels(1, 3, (3.7, 3.9))[0]
    for ax, preset in zip(axes, ("grid4", "grid9", "grid49"), strict=True):
        plot_network(preset, ax=ax)
    for name in list(axes[-1].texts):  # too many for so small a map
        name.remove()
    return Findings(axes[0])


def _phases() -> Findings:
    axes = style.panels(1, 3, (3.7, 3.9))[0]
    for pattern, (ax, source) in enumerate(
        zip(axes, ("assumed", "assumed", "as printed"), strict=True)
    ):
        plot_network("grid9-dynamic", ax=ax, pattern=pattern)
        style.set_title(ax, f"Phase {pattern + 1} ({source})")
    return Findings(axes[0])


def _headline(high: Comparison, switching: Comparison) -> Findings:
    left, right = style.panels(1, 2)[0]
    plot_station_cdf(high, "dropping", ax=left)
    style.set_title(left, "49 stations at 100 E: admission control and sensing")
    plot_time_response(
        switching, "dropping", where={"load_erlangs": experiments.HEAVY_LOAD}, ax=right
    )
    style.set_title(right, "9 stations at 11.25 E, switching among three topologies")
    return Findings(left)


HEADLINE = Section(
    "The two main results",
    "Paper A's Fig. 6 and paper B's Fig. 7.",
    [experiments.HIGH, experiments.SWITCHING],
    _headline,
)
NETWORKS = Section(
    "The networks",
    "The layouts of seed 0. Each user has the colour of the station that serves it.",
    [],
    _networks,
)
PHASES = Section(
    "The phases",
    "Paper B's text gives only phase 3. Hollow stations are off.",
    [],
    _phases,
)
