"""N. Morozs, T. Clarke and D. Grace, "A Novel Adaptive Call Admission Control Scheme for
Distributed Reinforcement Learning Based Dynamic Spectrum Access in Cellular Networks", 2013.

This paper plots single runs, so we draw our median run, in the band that holds 95% of our runs.
It does not say how long it ran or counted. We run for 100 hours.

For Figs. 5 to 7 we inferred two things from the curves. Many stations have no drop at all, so the
count was short: we count about 1,000 calls at each. Others have a DP far below one in 1,000, so the
values seem to be time averages of a moving window. That matters only for the BP of `qcac`, whose
refusals come in bursts, so we average its last 1,000 calls over time, and show a plain count too.
"""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from cellular_dsa_agents import QCAC
from cellular_dsa_baselines.intervals import Floats
from cellular_dsa_baselines.papers.claims import (
    COUNT,
    NONE,
    PLAIN,
    POINTS,
    POSITIVE,
    RATE,
    SIGNIFICANT,
    Between,
    Check,
    Claim,
    reduction,
)
from cellular_dsa_baselines.papers.curves import Curve, Points, by_layout
from cellular_dsa_baselines.papers.parts import LIMITS, Experiment, Findings, Map, Paper, Plot
from cellular_dsa_baselines.studies.comparison import Comparison
from cellular_dsa_env import Result, load_scenario, simulate

PAPER = Paper("Paper A: Q-CAC", __doc__)
PLOTTED = Points(Path(__file__).with_suffix(".csv"), of_one_run=True)
COLUMNS = {"bp": "blocking", "dp": "dropping"}
AGENTS = ("wolf", "qcac", "sensing")
NEAR_BAND = Between(0.04, LIMITS["bp"])  # in Q-CAC's band, "or slightly above"
WITHIN = {metric: Between(most=limit) for metric, limit in LIMITS.items()}


@PAPER.figure("networks", "the paper's Fig. 1", is_scored=False)
def networks(seeds: int) -> Findings:
    """These are the layouts of seed 0. Each user has the colour of its station."""
    return Findings([Map(preset, preset) for preset in ("grid4", "grid49")])


# Fig. 2: the learning rate after a success

RATES = [percent / 100 for percent in (*range(6), *range(6, 41, 2))]
PER_CELL, PER_NETWORK = 24.48, 6.12  # Erlangs, for "0.17 Erlang per channel"
LEARNING_RATES = Experiment(
    "rates", "grid4", ["wolf"], [PER_CELL, PER_NETWORK], 100, 50, sweep={"success_rate": RATES}
)


@PAPER.figure("A2", "the learning rate after a success", LEARNING_RATES, other_reading="6.12 E")
def figure_2(study: Comparison) -> Findings:
    """`wolf` runs on `grid4`, and hours 50 to 100 count. We read "0.17 Erlang per channel" for
    each cell, which is 24.48 E. The lower row reads it for the whole network.
    """

    def plot(metric: str, load: float) -> Plot:
        runs = by_layout(study.runs, COLUMNS[metric], "success_rate", load_erlangs=load)
        curve = PLOTTED.curve("A2", "wolf", metric, RATES, runs)
        return Plot(f"{load:g} E", [curve], "Learning rate after a success")

    plots = [plot(metric, PER_CELL) for metric in COLUMNS]
    bp = plots[0].curves[0].averaged()
    saved = Check(
        "BP saved by a rate of 0.05, against 0",
        lambda bp: reduction(bp[..., 0], bp[..., RATES.index(0.05)]),
        [bp],
        SIGNIFICANT,
    )
    best = Check(
        "The rate with the lowest BP",
        lambda bp: np.take(RATES, bp.argmin(axis=-1)),
        [bp],
        Between(0.025, 0.1),
        PLAIN,
    )
    claims = [
        Claim("A very low rate is significantly worse", [saved]),
        Claim("The best rate is around 0.05", [best]),
    ]
    ratios = (bp.ours / bp.paper)[RATES.index(0.02) :]
    remark = (
        f"**The level is unexplained.** From a rate of 0.02 up, our BP is {ratios.min():.1f} to "
        f"{ratios.max():.1f} times the paper's, so the shape agrees and the level does not. The "
        "paper's own Fig. 4, at the same stated load, shows a BP of about 1.2% without Q-CAC. No "
        "other load, length of run or number of users that we tried gives this figure."
    )
    return Findings(plots, claims, [plot(metric, PER_NETWORK) for metric in COLUMNS], remark)


# Fig. 4: Q-CAC at one station

MINUTES = np.arange(25, 1001, 25)
FIRST_CONTROLLED_MINUTE = 450  # in the paper's trace


def _metered(preset: str, load: float, agent: QCAC, seeds: int, **when: Any) -> list[Result]:
    """Runs that record what each station measures of its own BP, which a study does not keep."""
    run = partial(simulate, load_scenario(preset, load_erlangs=load), agent, warmup_hours=0, **when)
    return [run(seed=seed, record=["measured_blocking", "arrivals"]) for seed in range(seeds)]


def _trace(name: str, agent: QCAC, seeds: int) -> tuple[Curve, Curve]:
    """Station 0's measured BP; and the same with NaN until control has had one sample's time."""
    results = _metered("grid4", PER_CELL, agent, seeds, hours=17, record_every_hours=25 / 60)
    bp, arrivals = (
        np.array([result.recorded[each][: len(MINUTES) + 1, 0] for result in results])
        for each in ("measured_blocking", "arrivals")
    )
    curve = PLOTTED.curve("A4", name, "bp", MINUTES, bp[:, 1:])
    return curve, replace(
        curve,
        paper=np.where(MINUTES >= FIRST_CONTROLLED_MINUTE, curve.paper, np.nan),
        runs=np.where(arrivals[:, :-1] >= agent.start_after_calls, curve.runs, np.nan),
    )


@PAPER.figure("A4", "Q-CAC at one station", other_reading="a gain of 200")
def figure_4(seeds: int) -> Findings:
    """This is the BP of station 0 of `grid4` over its last 1,000 calls. Control starts at the
    station's 3,000th call, which comes at another time in each layout.
    """
    wolf, _ = _trace("wolf", QCAC(start_after_calls=10**9), seeds)  # `wolf`, with Q-CAC's meter
    qcac, held = _trace("qcac", QCAC(), seeds)
    fast, fast_held = _trace("qcac", QCAC(gain=200), seeds)
    mean = Check("Mean BP under control", partial(np.nanmean, axis=-1), [held], NEAR_BAND, RATE)
    peak = Check("Peak BP under control", partial(np.nanmax, axis=-1), [held], WITHIN["bp"], RATE)
    claims = [
        Claim("Q-CAC controls a station's BP", [mean]),
        Claim("Resetting the threshold keeps BP from overshooting its limit", [peak]),
    ]

    def steady_runs(curve: Curve) -> int:
        ours, paper = (np.nanmax(bp, -1) - np.nanmin(bp, -1) for bp in (curve.runs, curve.paper))
        return int(np.sum(ours.round(3) <= paper.round(3)))

    remark = (
        "**The steadiness is unexplained.** Under control, the paper's trace stays within a range "
        f"of 0.6 points; {steady_runs(held)} of our {seeds} traces do. Algorithm 1 "
        "refuses calls in bursts, and BP dips whenever a burst leaves the window. If its gain of 2 "
        "acted on an error in percent, which is a gain of 200, the deep dips would go and "
        f"{steady_runs(fast_held)} traces would be as steady. But the paper gives "
        "its band in fractions, and that gain fits its Figs. 5 and 7 less well, so `qcac` keeps "
        "the algorithm as printed."
    )
    printed = Plot("Algorithm 1 as printed", [wolf, qcac], "Time (minutes)")
    other = Plot("With a gain of 200", [wolf, fast], "Time (minutes)")
    return Findings([printed], claims, [other], remark)


# Figs. 5 to 7: the 49 stations, each of which gets about 1,000 calls in the hours that count

HIGH = Experiment("high-load", "grid49", AGENTS, [100.0], hours=100, warmup_hours=92)
MEDIUM = Experiment("medium-load", "grid49", AGENTS, [50.0], hours=100, warmup_hours=84)
RANKS = np.arange(1, 50, dtype=float)


@cache
def _window_means(experiment: Experiment, seeds: int) -> Floats:
    """The BP that `qcac` measures, by layout and station, averaged over the hours that count."""
    hours, samples, (load,) = experiment.hours, 8, experiment.loads
    every = (hours - experiment.warmup_hours) / samples
    runs = _metered(experiment.preset, load, QCAC(), seeds, hours=hours, record_every_hours=every)
    return np.array([run.recorded["measured_blocking"][-samples:].mean(axis=0) for run in runs])


def _counted(study: Comparison, agent: str, metric: str) -> Floats:
    return by_layout(study.stations, COLUMNS[metric], "station", agent=agent)


def _stations(experiment: Experiment, study: Comparison, agent: str, metric: str) -> Floats:
    if (agent, metric) == ("qcac", "bp"):
        return _window_means(experiment, len(study.seeds))
    return _counted(study, agent, metric)


def _cdf(figure: str, agent: str, metric: str, stations: Floats) -> Curve:
    if (agent, metric) == ("sensing", "bp"):  # zero at every station, so not among the points
        return Curve(agent, metric, RANKS, np.zeros_like(RANKS), np.sort(stations), of_one_run=True)
    return PLOTTED.curve(figure, agent, metric, RANKS, np.sort(stations))


def _cdfs(figure: str, experiment: Experiment, study: Comparison, metric: str) -> list[Curve]:
    return [_cdf(figure, a, metric, _stations(experiment, study, a, metric)) for a in AGENTS]


def _plain_count(figure: str, study: Comparison) -> Plot:
    curves = [_cdf(figure, agent, "bp", _counted(study, agent, "bp")) for agent in AGENTS]
    return Plot("With a plain count for qcac", curves)


def _serviceable(experiment: Experiment, study: Comparison, dp: Curve) -> Curve:
    """1 for each station within both limits. In the paper, no station is over that of BP."""
    within = [_stations(experiment, study, dp.name, each) <= LIMITS[each] for each in COLUMNS]
    paper = dp.paper <= LIMITS["dp"]
    return replace(dp, paper=paper.astype(float), runs=np.all(within, axis=0).astype(float))


def _stations_outside(allowed: Between, words: str, curve: Curve, needed: Between = NONE) -> Check:
    measure = f"Stations {words} with `{curve.name}`"
    return Check(measure, lambda each: (~allowed.holds(each)).sum(axis=-1), [curve], needed, COUNT)


def _evens_out(wolf: Curve, qcac: Curve) -> Claim:
    metric = wolf.metric.upper()
    check = Check(
        f"The standard deviation of the stations' {metric}: share saved against `wolf`, on average",
        lambda wolf, qcac: reduction(wolf.std(axis=-1), qcac.std(axis=-1)),
        [wolf.averaged(), qcac.averaged()],
        SIGNIFICANT,
    )
    return Claim(f"Q-CAC significantly evens out {metric} across the network", [check])


def _gain(before: Floats, after: Floats) -> Floats:
    return np.asarray((after - before).mean(axis=-1))


@PAPER.figure("A5", "BP at high load", HIGH, other_reading="a plain count")
def figure_5(study: Comparison) -> Findings:
    """`grid49` carries 100 E, and the last 8 hours count."""
    wolf, qcac, sensing = curves = _cdfs("A5", HIGH, study, "bp")
    claims = [
        Claim(
            "No station's BP is over 5% with either learner",
            [_stations_outside(WITHIN["bp"], "over 5%", curve) for curve in (wolf, qcac)],
        ),
        Claim(
            "Sensing keeps BP at zero at every station",
            [_stations_outside(NONE, "that block a call", sensing)],
        ),
        Claim(
            "Q-CAC keeps every station in its band or slightly above",
            [_stations_outside(NEAR_BAND, "outside 4% to 5%", qcac)],
        ),
        _evens_out(wolf, qcac),
    ]
    return Findings([Plot("100 E", curves)], claims, [_plain_count("A5", study)])


def high_load_dropping(study: Comparison) -> Plot:
    return Plot("49 stations at 100 E", _cdfs("A6", HIGH, study, "dp"))


@PAPER.figure("A6", "DP at high load", HIGH)
def figure_6(study: Comparison) -> Findings:
    """These are the runs of Fig. 5. A serviceable station is within both limits."""
    plot = high_load_dropping(study)
    served = [_serviceable(HIGH, study, curve) for curve in plot.curves]
    means = [curve.averaged() for curve in served]
    over_the_limit = [
        _stations_outside(WITHIN["dp"], "over 0.5%", curve, Between(least=1))
        for curve in plot.curves
    ]
    shares = [
        Check(f"Serviceable stations with `{c.name}`", partial(np.mean, axis=-1), [c], n / 49)
        for c, n in zip(served, (35, 42, 46), strict=True)
    ]
    gain = "The gain in serviceable stations from `wolf` to `qcac`"
    closeness = Check(
        "The share of the gap from `wolf` to `sensing` that `qcac` closes, on average",
        lambda wolf, qcac, sensing: _gain(wolf, qcac) / _gain(wolf, sensing),
        means,
        Between(least=0.5),
    )
    claims = [
        Claim("With every scheme, some stations are over the limit of DP", over_the_limit),
        _evens_out(*plot.curves[:2]),
        Claim(
            "Q-CAC makes more stations serviceable",
            [Check(f"{gain}, on average", _gain, means[:2], POSITIVE, POINTS)],
        ),
        Claim(
            "Q-CAC raises the serviceable share from 71% to 86%, and sensing gives 94%",
            [*shares, Check(gain, _gain, served[:2], 7 / 49, POINTS)],
        ),
        Claim("Q-CAC comes close to sensing", [closeness]),
    ]
    wolf, qcac = (curve.runs <= LIMITS["dp"] for curve in plot.curves[:2])
    gains = qcac.sum(axis=1) - wolf.sum(axis=1)
    remark = (
        f"The paper's gain from Q-CAC is 7 stations of 49. By DP alone, ours is {gains.mean():.1f} "
        f"on average, with a standard deviation of {gains.std(ddof=1):.1f}, and "
        f"{np.sum(gains >= 7)} of our {len(gains)} runs reach 7. So the paper seems to show a "
        "lucky run."
    )
    return Findings([plot], claims, remark=remark)


@PAPER.figure("A7", "DP and BP at medium load", MEDIUM, other_reading="a plain count")
def figure_7(study: Comparison) -> Findings:
    """`grid49` carries 50 E, and the last 16 hours count."""
    bp, dp = (_cdfs("A7", MEDIUM, study, metric) for metric in COLUMNS)
    saved = Check(
        "The stations' mean DP: share saved against `wolf`, on average",
        lambda wolf, qcac: reduction(wolf.mean(axis=-1), qcac.mean(axis=-1)),
        [curve.averaged() for curve in dp[:2]],
        POSITIVE,
    )
    unserviceable = [
        _stations_outside(Between(least=1), "over a limit", _serviceable(MEDIUM, study, curve))
        for curve in dp[1:]
    ]
    level = Check("The stations' mean BP", partial(np.mean, axis=-1), [bp[1]], NEAR_BAND, RATE)
    claims = [
        Claim("Q-CAC improves DP at 50 E too", [saved]),
        Claim("Q-CAC and sensing serve the whole network at 50 E", unserviceable),
        Claim("Q-CAC gives a similar BP at this load", [level]),
    ]
    return Findings([Plot("50 E", dp), Plot("50 E", bp)], claims, [_plain_count("A7", study)])
