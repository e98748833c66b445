"""N. Morozs, D. Grace and T. Clarke, "Case-Based Reinforcement Learning for Cognitive Spectrum
Assignment in Cellular Networks with Dynamic Topologies", 2013.

This paper plots means of 50 runs, so we draw our mean with its 95% interval. It does not say
over what time a point of a time curve is measured. The curves have a knee at 3 hours, and peaks
that lag each switch, from which we inferred a trailing window of 3 hours.
"""

from pathlib import Path
from typing import Any

import numpy as np

from cellular_dsa_baselines.intervals import Floats
from cellular_dsa_baselines.papers.claims import (
    INSIGNIFICANT,
    POSITIVE,
    RATE,
    SIGNIFICANT,
    Between,
    Check,
    Claim,
    reduction,
)
from cellular_dsa_baselines.papers.curves import Curve, Points, by_layout, chance_error
from cellular_dsa_baselines.papers.parts import LIMITS, Experiment, Findings, Map, Paper, Plot
from cellular_dsa_baselines.studies.comparison import Comparison

PAPER = Paper("Paper B: case-based learning", __doc__)
PLOTTED = Points(Path(__file__).with_suffix(".csv"), of_one_run=False)
COUNTS = {"bp": ("blocked", "offered"), "dp": ("dropped", "accepted")}
LOADS = [2.25 * step for step in range(1, 10)]
HEAVY, LIGHT = 11.25, 4.5  # Erlangs
WINDOW_HOURS, STEP_HOURS = 3, 0.5  # of the time curves, as inferred from them
TIME, LOAD = "Time (hours)", "Offered load (Erlangs)"


def rates(study: Comparison, agent: str, metric: str, start_hours: Any, end_hours: Any) -> Floats:
    """BP or DP between two times, or between the times in two arrays, by layout and load."""

    def count(column: str) -> Floats:
        bins = by_layout(study.timeline, column, "load_erlangs", "start_hours", agent=agent)
        so_far = np.insert(bins.cumsum(axis=-1), 0, 0, axis=-1)
        start, end = (np.rint(h / STEP_HOURS).astype(int) for h in (start_hours, end_hours))
        return np.asarray(so_far[..., end] - so_far[..., start])

    events, trials = map(count, COUNTS[metric])
    return events / trials


def _over_time(
    figure: str, name: str, study: Comparison, agent: str, metric: str, load: float
) -> Curve:
    hours = np.unique(study.timeline["end_hours"])
    trailing = rates(study, agent, metric, np.maximum(hours - WINDOW_HOURS, 0), hours)
    return PLOTTED.curve(figure, name, metric, hours, trailing[:, LOADS.index(load)])


def at_limit(dp: Floats, values: Any) -> Floats:
    """The value at the load where DP rises through its limit for the last time, or NaN.

    Loads lie along the last axis, and are joined by straight lines as in the paper's figures.
    """
    rises = (dp[..., :-1] <= LIMITS["dp"]) & (dp[..., 1:] > LIMITS["dp"])
    before = rises.shape[-1] - 1 - rises[..., ::-1].argmax(axis=-1, keepdims=True)
    (dp_0, value_0), (dp_1, value_1) = (
        [np.take_along_axis(each, at, axis=-1)[..., 0] for each in np.broadcast_arrays(dp, values)]
        for at in (before, before + 1)
    )
    way = (LIMITS["dp"] - dp_0) / np.where(rises.any(axis=-1), dp_1 - dp_0, np.nan)
    return np.asarray(value_0 + way * (value_1 - value_0))


@PAPER.figure("phases", "the paper's Fig. 2", is_scored=False)
def phases(seeds: int) -> Findings:
    """`grid9-dynamic` switches among these every 5 hours. Hollow stations are off."""
    return Findings([Map(f"Phase {index + 1}", "grid9-dynamic", index) for index in range(3)])


# Figs. 3 and 4: WoLF against fixed learning rates

LEARNERS = {
    "wolf": "wolf",
    "fixed-0.05": "wolf,success_rate=0.05,failure_rate=0.05",
    "fixed-0.2": "wolf,success_rate=0.2,failure_rate=0.2",
}
LEARNING = Experiment("learning", "grid9", LEARNERS, LOADS, hours=24, bin_hours=STEP_HOURS)


def _wolf_saves(words: str, plot: Plot, where: Any) -> Check:
    """The least that WoLF saves against the better fixed rate, at the points `where`."""
    return Check(
        f"{plot.curves[0].metric.upper()} saved against the better fixed rate {words}",
        lambda wolf, *fixed: reduction(np.minimum(*fixed), wolf)[..., where].min(axis=-1),
        plot.curves,
        POSITIVE,
    )


@PAPER.figure("B3", "learning rates over time", LEARNING)
def figure_3(study: Comparison) -> Findings:
    """The three learners start from nothing on `grid9`."""
    bp, dp = plots = [
        Plot("11.25 E", [_over_time("B3", a, study, a, metric, HEAVY) for a in LEARNERS], TIME)
        for metric in COUNTS
    ]
    hours = bp.curves[0].x
    start = [_wolf_saves("in the first 3 hours", plot, hours == 3) for plot in (bp, dp)]
    end = [_wolf_saves("at 24 hours", plot, hours == 24) for plot in (bp, dp)]
    claims = [
        Claim("WoLF learns faster than either fixed rate", start),
        Claim("WoLF still has a lower BP and DP after 24 hours", end),
    ]
    return Findings(plots, claims)


@PAPER.figure("B4", "learning rates over load", LEARNING)
def figure_4(study: Comparison) -> Findings:
    """The paper measures "after 24 hours of learning", so we take the last point of Fig. 3 at
    each load: hours 21 to 24.
    """

    def curve(agent: str, metric: str) -> Curve:
        return PLOTTED.curve("B4", agent, metric, LOADS, rates(study, agent, metric, 21, 24))

    bp, dp = plots = [
        Plot("After 24 hours", [curve(agent, metric) for agent in LEARNERS], LOAD)
        for metric in COUNTS
    ]
    serviceable = dp.curves[0].paper <= LIMITS["dp"]
    saved = [_wolf_saves("at the worst load up to 15.75 E", plot, serviceable) for plot in plots]
    within = Between(most=LIMITS["bp"])
    binding = [
        Check(
            f"BP of `{pair[0].name}` where its DP reaches the limit", at_limit, pair, within, RATE
        )
        for pair in zip(dp.curves, bp.curves, strict=True)
    ]
    claims = [
        Claim("WoLF is better at every serviceable load", saved),
        Claim("DP, not BP, limits the serviceable load", binding),
    ]
    return Findings(plots, claims)


# Figs. 6 to 9: case-based learning while stations are switched on and off

AGENTS = ("wolf", "case-based")
SWITCHING = Experiment("switching", "grid9-dynamic", AGENTS, LOADS, hours=90, bin_hours=STEP_HOURS)
RETURNS = slice(30, None)  # the points after hour 15, from when every phase has been seen before
POINTS_IN_A_PHASE = 10
INFERRED_HOURS = {"initial": (0, 1), "final": (85, 90)}
WRITTEN_HOURS = {"initial": (0, 15), "final": (75, 90)}


def time_response(study: Comparison, metric: str, load: float) -> Plot:
    figure = {"bp": "B6", "dp": "B7"}[metric]
    curves = [_over_time(figure, f"{a} {load:g} E", study, a, metric, load) for a in AGENTS]
    return Plot(f"9 stations at {load:g} E, switching every 5 hours", curves, TIME)


def _saved_on_average(words: str, plot: Plot, where: Any, needed: Between) -> Check:
    return Check(
        f"{plot.curves[0].metric.upper()} saved against `wolf` {words}",
        lambda *curves: reduction(*(each[..., where].mean(axis=-1) for each in curves)),
        plot.curves,
        needed,
    )


@PAPER.figure("B6", "BP over time", SWITCHING)
def figure_6(study: Comparison) -> Findings:
    """On `grid9-dynamic`, no phase returns before hour 15, so until then our two agents are the
    same. The claims of Figs. 6 and 7 are judged after that hour, for both agents.
    """
    light, heavy = plots = [time_response(study, "bp", load) for load in (LIGHT, HEAVY)]
    claims = [
        Claim(
            "At 4.5 E, case-based learning brings no significant gain",
            [_saved_on_average("after hour 15", light, RETURNS, INSIGNIFICANT)],
        ),
        Claim(
            "At 11.25 E, it is significantly better once phases return",
            [_saved_on_average("after hour 15", heavy, RETURNS, SIGNIFICANT)],
        ),
    ]
    return Findings(plots, claims)


@PAPER.figure("B7", "DP over time", SWITCHING)
def figure_7(study: Comparison) -> Findings:
    """These are the runs of Fig. 6."""

    def peaks(dp: Floats) -> Floats:
        return np.asarray(dp[..., RETURNS].reshape(*dp.shape[:-1], -1, POINTS_IN_A_PHASE).max(-1))

    plots = [time_response(study, "dp", load) for load in (LIGHT, HEAVY)]
    regular, cased = plots[1].curves
    often = Check(
        "Phases after hour 15 in which DP is over 0.5%, at 11.25 E",
        lambda dp: (peaks(dp) > LIMITS["dp"]).mean(axis=-1),
        [regular],
        Between(least=0.5),
    )
    never = Check(
        "The highest DP after hour 15, at 11.25 E",
        lambda dp: peaks(dp).max(axis=-1),
        [cased],
        Between(most=LIMITS["dp"]),
        RATE,
    )
    claims = [
        Claim("Without cases, DP passes its limit after most transitions", [often]),
        Claim("With cases, DP stays within its limit", [never]),
    ]
    return Findings(plots, claims)


def _over_load(figure: str, study: Comparison, metric: str, is_inferred: bool) -> list[Plot]:
    """The initial curves, and the final ones."""
    plots, source = [], "inferred from the curves" if is_inferred else "as the text says"
    for stage, (start, end) in (INFERRED_HOURS if is_inferred else WRITTEN_HOURS).items():
        curves = [
            PLOTTED.curve(
                figure, f"{a} {stage}", metric, LOADS, rates(study, a, metric, start, end)
            )
            for a in AGENTS
        ]
        plots.append(Plot(f"Hours {start} to {end}, {source}", curves, LOAD))
    return plots


def _ends_better(inferred: Plot, written: Plot) -> Claim:
    higher = np.array(LOADS) >= HEAVY
    return Claim(
        f"Case-based learning ends with a significantly lower {inferred.curves[0].metric.upper()} "
        "at higher loads",
        [_saved_on_average("from 11.25 E up, hours 85 to 90", inferred, higher, SIGNIFICANT)],
        [_saved_on_average("from 11.25 E up, hours 75 to 90", written, higher, SIGNIFICANT)],
    )


@PAPER.figure("B8", "initial and final BP over load", SWITCHING, other_reading="the text's hours")
def figure_8(study: Comparison) -> Findings:
    """**Here the paper's text and its curves disagree.** The text measures the first and last 15
    hours, as our lower row does. The curves fit the first hour and the last 5, our upper row, which
    we inferred after trying several. The paper's own Fig. 6 bears out the first: it averages 2%
    over 15 hours at 11.25 E, where this figure starts at 3.3%. Our agents' initial curves
    coincide, so we do not judge the paper's remarks on how they differ.
    """
    inferred, written = (_over_load("B8", study, "bp", each) for each in (True, False))
    return Findings(inferred, [_ends_better(inferred[1], written[1])], written)


@PAPER.figure("B9", "initial and final DP over load", SWITCHING, other_reading="the text's hours")
def figure_9(study: Comparison) -> Findings:
    """The rows are those of Fig. 8: the hours inferred from the curves, then the text's."""

    def gain(hours: str, final: Plot) -> Check:
        return Check(
            f"The gain in the load at which DP reaches its limit, hours {hours}",
            lambda regular, cased: at_limit(cased, LOADS) / at_limit(regular, LOADS) - 1,
            final.curves,
            0.35,
        )

    inferred, written = (_over_load("B9", study, "dp", each) for each in (True, False))
    usable = Claim(
        "Case-based learning raises the usable load by about 35%",
        [gain("85 to 90", inferred[1])],
        [gain("75 to 90", written[1])],
    )
    curves = [curve for plot in inferred for curve in plot.curves]
    initial, final = (
        np.median([1 - curve.ours / curve.paper for curve in plot.curves]) for plot in inferred
    )
    remark = (
        f"Drops are few, so chance alone would give an error of about {chance_error(curves):.0%}. "
        f"Our DP is also lower than the paper's, by {initial:.0%} in the first hour and by "
        f"{final:.0%} in the last phase, and we have found no cause."
    )
    return Findings(inferred, [_ends_better(inferred[1], written[1]), usable], written, remark)
