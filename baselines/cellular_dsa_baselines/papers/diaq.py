"""N. Morozs, T. Clarke and D. Grace, "Distributed Heuristically Accelerated Q-Learning for Robust
Cognitive Spectrum Management in LTE Cellular Systems", IEEE Transactions on Mobile Computing,
15(4), 817-825, 2016.

This paper's network is our `arena`, and its Q-learner our `completion-q`. We have only nine values
from its Fig. 7, and draw our mean with its 95% interval.

**One rule was chosen for its fit.** A station hears the ICIC flags of those whose mean power
reaches it 5 dB over the noise, and we leave shadowing out of that test. With shadowing, a separate
calculation had `icic` and `diaq` fail at least 40% more often than in the paper. So their agreement
is no independent check. `completion-q` hears no flags, and does not depend on that choice.
"""

import math

import numpy as np

from cellular_dsa_baselines.intervals import Floats
from cellular_dsa_baselines.papers.claims import (
    POSITIVE,
    SIGNIFICANT,
    Between,
    Check,
    Claim,
    reduction,
)
from cellular_dsa_baselines.papers.curves import Curve, by_layout
from cellular_dsa_baselines.papers.parts import Experiment, Findings, Paper, Plot
from cellular_dsa_baselines.studies.comparison import Comparison

PAPER = Paper("Paper C: DIAQ, with file traffic", __doc__)
AGENTS = ("icic", "completion-q", "diaq")
FIRST, LAST = 10_000, 975_000  # the middles of the first 20,000 attempts and of the last 50,000
# Fig. 7: the retransmission probability after so many attempts
PLOTTED = {
    "icic": {FIRST: 0.027, LAST: 0.0306},
    "completion-q": {FIRST: 0.054, 100_000: 0.041, 200_000: 0.035, 500_000: 0.030, LAST: 0.0266},
    "diaq": {FIRST: 0.0135, LAST: 0.0112},
}
ATTEMPTS = np.array([FIRST, *range(25_000, LAST + 1, 25_000)])
WINDOWS = np.where(ATTEMPTS == LAST, 50_000, 20_000)
LOADS = [400.0, 600.0, 800.0, 1000.0, 1200.0]  # Mbit/s

LEARNING = Experiment("arena", "arena", AGENTS, [1000.0], hours=1.2, bin_hours=0.005, max_seeds=8)
SWEEP = Experiment("arena-load", "arena", AGENTS, LOADS, hours=0.2, warmup_hours=0.1, max_seeds=5)


def retransmission_over_attempts(study: Comparison, agent: str) -> Floats:
    """By layout, in each of the `WINDOWS`. Counts are interpolated within a bin of time."""

    def so_far(column: str) -> Floats:
        bins = by_layout(study.timeline, column, "start_hours", agent=agent)
        return np.insert(bins.cumsum(axis=-1), 0, 0, axis=-1)

    edges, failed = ATTEMPTS + np.outer([-0.5, 0.5], WINDOWS), so_far("blocked") + so_far("dropped")
    runs = zip(failed + so_far("completed"), failed, strict=True)
    return np.vstack([np.diff(np.interp(edges, *run), axis=0) / WINDOWS for run in runs])


@PAPER.figure("C7", "retransmissions while learning", LEARNING)
def figure_7(study: Comparison) -> Findings:
    """The agents start from nothing. Each point is the share that failed of the 20,000 attempts
    around it, or of 50,000 for the last. The claims are what the paper's values show, in our words.
    """

    def curve(agent: str) -> Curve:
        paper = np.array([PLOTTED[agent].get(attempts, np.nan) for attempts in ATTEMPTS])
        runs = retransmission_over_attempts(study, agent)
        return Curve(agent, "retransmission", ATTEMPTS / 1000, paper, runs, of_one_run=False)

    icic, learner, diaq = curves = [curve(agent) for agent in AGENTS]

    def saves(better: Curve, worse: Curve, point: int, needed: Between) -> Check:
        when = "in the first 20,000 attempts" if point == 0 else "in the last 50,000"
        return Check(
            f"Retransmissions that `{better.name}` saves against `{worse.name}` {when}",
            lambda before, after: reduction(before, after)[..., point],
            [worse, better],
            needed,
        )

    claims = [
        Claim(
            "Q-learning starts worse than ICIC, and ends better",
            [saves(icic, learner, 0, POSITIVE), saves(learner, icic, -1, POSITIVE)],
        ),
        Claim(
            "DIAQ is significantly better than both from the start",
            [saves(diaq, other, 0, SIGNIFICANT) for other in (icic, learner)],
        ),
        Claim(
            "DIAQ is still significantly better than both at the end",
            [saves(diaq, other, -1, SIGNIFICANT) for other in (icic, learner)],
        ),
    ]
    plot = Plot("78 stations at 1,000 Mbit/s", curves, "Attempts (thousands)")
    return Findings([plot], claims)


@PAPER.figure("throughput", "a sweep of the load on the arena", SWEEP, is_scored=False)
def load_sweep(study: Comparison) -> Findings:
    """These curves are ours alone. Each run counts the second 6 of 12 minutes, in which
    `completion-q` is still learning.
    """

    def curve(agent: str, metric: str) -> Curve:
        runs = by_layout(study.runs, metric, "offered_mbps", agent=agent)
        return Curve(agent, metric, np.array(LOADS), np.full(len(LOADS), np.nan), runs, False)

    titles = {
        "retransmission": "Failed attempts",
        "throughput_mbps": "The mean user",
        "throughput_p5_mbps": "The slowest users",
    }
    plots = [
        Plot(title, [curve(agent, metric) for agent in AGENTS], "Offered load (Mbit/s)")
        for metric, title in titles.items()
    ]
    carried = (study.runs["carried_mbps"] / study.runs["offered_mbps"]).min()
    remark = (
        f"These are means over {len(study.seeds)} layouts. Failed files try again, so every run "
        f"carries at least {math.floor(100 * carried)}% of the offered load."
    )
    return Findings(plots, remark=remark)
