"""Paper A, on Q-CAC: its figures and the claims of its prose."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cellular_dsa_agents import QCAC
from cellular_dsa_baselines.intervals import Floats
from cellular_dsa_baselines.papers import experiments
from cellular_dsa_baselines.papers.claims import (
    ALL,
    NEGATIVE,
    NONE,
    PLAIN,
    POINTS,
    POSITIVE,
    RATE,
    RATE_POINTS,
    SHARE,
    Between,
    Claim,
    Printed,
)
from cellular_dsa_baselines.papers.drawing import WIDE_INCHES, draw_cdfs, draw_curves
from cellular_dsa_baselines.papers.experiments import SCHEMES, SUCCESS_RATES
from cellular_dsa_baselines.papers.measures import (
    SHORT,
    by_layout,
    mean_of,
    middle_range,
    of_mean_curves,
    share_of,
    share_of_stations,
)
from cellular_dsa_baselines.papers.sections import Findings, Section
from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.curves import finish_rates
from cellular_dsa_baselines.studies.comparison import Comparison
from cellular_dsa_env import simulate

PRINTED_SHARES = {"wolf": Printed(0.71), "qcac": Printed(0.86), "sensing": Printed(0.94)}
PRINTED_GAIN = Printed(0.15, rounding=0.01)
IN_OR_JUST_ABOVE_BAND = Between(0.04, 0.05)
TRACE_HOURS, TRACE_STEP_HOURS, MAX_TRACES = 24, 0.05, 10


def stations(study: Comparison, metric: str, agent: str, **where: float) -> Floats:
    """An agent's metric by layout and station."""
    return by_layout(study.stations, metric, "station", agent=agent, **where)


def figure_2(study: Comparison) -> Findings:
    claims, rates = [], np.array(SUCCESS_RATES)
    for metric, short in SHORT.items():
        values = by_layout(study.runs, metric, "success_rate")
        at = dict(zip(SUCCESS_RATES, values.T, strict=True))
        best = of_mean_curves(lambda means: rates[means.argmin(axis=1)], values)
        single_low, single_high = middle_range(rates[values.argmin(axis=1)])
        claims += [
            Claim(
                f"A very low rate makes {short} much worse",
                f"{short} at rate 0 minus at 0.05",
                POSITIVE,
                mean_of(at[0.0] - at[0.05]),
                RATE_POINTS,
            ),
            Claim(
                f"The best rate for {short} is around 0.05",
                f"the rate with the lowest {short}",
                Printed(0.05),
                best._replace(single_low=single_low, single_high=single_high),
                PLAIN,
            ),
            Claim(
                f"WoLF rates lower {short}",
                f"{short} at rate 0.05 minus at 0.2",
                NEGATIVE,
                mean_of(at[0.05] - at[0.2]),
                RATE_POINTS,
            ),
        ]
    return Findings(*draw_curves(study, "success_rate"), claims)


def figure_4(study: Comparison) -> Findings:
    agent, limit = QCAC(), study.scenario.service.max_blocking
    traces = [_trace(study, seed) for seed in study.seeds[:MAX_TRACES]]
    controlled = [trace[trace["arrivals"] >= agent.start_after_calls] for trace in traces]
    above = [(trace["measured_blocking"] > limit).mean() for trace in controlled]
    claims = [
        Claim(
            "Q-CAC controls a station's BP",
            "BP of station 0 in hours 50 to 100",
            IN_OR_JUST_ABOVE_BAND,
            share_of(
                stations(study, "blocking", "qcac")[:, 0], stations(study, "offered", "qcac")[:, 0]
            ),
            RATE,
        ),
        Claim(
            "Resetting the threshold eliminates overshoots",
            f"share of the controlled time with measured BP over 5%, in {len(traces)} layouts",
            NONE,
            share_of(above, [len(trace) for trace in controlled]),
            SHARE,
        ),
    ]
    ax, trace = style.own_axes(None, WIDE_INCHES), traces[0]
    ax.axhspan(agent.band_low, agent.band_high, color=style.COLOURS[2], alpha=0.2, linewidth=0)
    label = f"qcac, over its last {agent.window_calls} calls"
    ax.plot(
        trace["arrivals"],
        trace["measured_blocking"],
        gid="series",
        label=label,
        **style.line_style(0),
    )
    ax.axvline(
        agent.start_after_calls, gid="series", label="control starts", color=style.COLOURS[1]
    )
    finish_rates(ax, study.scenario, "blocking", "Call arrivals at station 0")
    ax.set_ylim(0, 1.15 * max(limit, trace["measured_blocking"].max()))
    return Findings(ax, trace, claims)


def _trace(study: Comparison, seed: int) -> pd.DataFrame:
    names = ["arrivals", "measured_blocking", "threshold"]
    result = simulate(
        study.scenario,
        QCAC(),
        hours=TRACE_HOURS,
        seed=seed,
        record=names,
        record_every_hours=TRACE_STEP_HOURS,
    )
    columns = {name: result.recorded[name][:, 0] for name in names}
    return pd.DataFrame({"hours": result.recorded_hours} | columns)


def figure_5(study: Comparison) -> Findings:
    limit = study.scenario.service.max_blocking
    wolf, qcac, sensing = (stations(study, "blocking", agent) for agent in SCHEMES)
    claims = [
        Claim(
            f"No station's BP is over 5% with `{agent}`",
            "stations within that limit",
            ALL,
            share_of_stations(blocking <= limit),
            SHARE,
        )
        for agent, blocking in zip(SCHEMES, (wolf, qcac, sensing), strict=True)
    ]
    claims += [
        Claim(
            "`sensing` has the best BP",
            "its mean station BP minus that of `wolf`",
            NEGATIVE,
            mean_of((sensing - wolf).mean(axis=1)),
            RATE_POINTS,
        ),
        Claim(
            "`sensing` keeps BP at zero everywhere",
            "stations without a blocked call",
            ALL,
            share_of_stations(sensing == 0),
            SHARE,
        ),
        Claim(
            "`qcac` keeps every station in its band or slightly above",
            "stations with BP from 4% to 5%",
            ALL,
            share_of_stations((qcac >= IN_OR_JUST_ABOVE_BAND.least) & (qcac <= limit)),
            SHARE,
        ),
        _evener("blocking", qcac, wolf),
    ]
    return Findings(*draw_cdfs(study, "blocking"), claims)


def figure_6(study: Comparison) -> Findings:
    served = {agent: stations(study, "serviceable", agent) for agent in SCHEMES}
    gain = mean_of((served["qcac"] - served["wolf"]).mean(axis=1))
    difference = "its serviceable share minus that of `wolf`"
    claims = [
        *(
            Claim(
                f"The share of the network that `{agent}` serves",
                "serviceable stations",
                printed,
                share_of_stations(served[agent]),
                SHARE,
            )
            for agent, printed in PRINTED_SHARES.items()
        ),
        Claim("`qcac` serves more stations", difference, POSITIVE, gain, POINTS),
        Claim("`qcac` raises the share from 71% to 86%", difference, PRINTED_GAIN, gain, POINTS),
        Claim(
            "`qcac` comes close to `sensing`",
            "the share of `sensing` minus that of `qcac`",
            Printed(0.08, rounding=0.01),
            mean_of((served["sensing"] - served["qcac"]).mean(axis=1)),
            POINTS,
        ),
        _evener(
            "dropping", stations(study, "dropping", "qcac"), stations(study, "dropping", "wolf")
        ),
        *_dropping_is_the_constraint(study),
    ]
    return Findings(*draw_cdfs(study, "dropping"), claims)


def _dropping_is_the_constraint(study: Comparison) -> Iterator[Claim]:
    limits = study.scenario.service
    for agent in SCHEMES:
        by_dropping = stations(study, "dropping", agent) > limits.max_dropping
        by_blocking = stations(study, "blocking", agent) > limits.max_blocking
        yield Claim(
            f"With `{agent}`, some stations fail on DP, the main constraint",
            "stations over the DP limit minus those over the BP limit",
            POSITIVE,
            mean_of(by_dropping.mean(axis=1) - by_blocking.mean(axis=1)),
            POINTS,
        )


def _evener(metric: str, qcac: Floats, wolf: Floats) -> Claim:
    return Claim(
        f"`qcac` evens out {SHORT[metric]} across the network",
        "its standard deviation between stations minus that of `wolf`",
        NEGATIVE,
        mean_of(qcac.std(axis=1) - wolf.std(axis=1)),
        RATE_POINTS,
    )


def figure_7(study: Comparison) -> Findings:
    def network(metric: str, agent: str) -> Floats:
        return by_layout(study.runs, metric, agent=agent)

    claims = [
        Claim(
            "`qcac` improves DP at 50 E too",
            "its DP minus that of `wolf`",
            NEGATIVE,
            mean_of(network("dropping", "qcac") - network("dropping", "wolf")),
            RATE_POINTS,
        ),
        *(
            Claim(
                f"`{agent}` serves the whole network",
                "serviceable stations",
                ALL,
                share_of_stations(stations(study, "serviceable", agent)),
                SHARE,
            )
            for agent in ("qcac", "sensing")
        ),
        Claim(
            "`qcac` gives a similar BP at any load",
            "its BP at 50 E",
            IN_OR_JUST_ABOVE_BAND,
            share_of(network("blocking", "qcac"), network("offered", "qcac")),
            RATE,
        ),
    ]
    return Findings(*draw_cdfs(study, *style.RATES), claims)


GRID49 = "`grid49` at {} E, hours 50 to 100. The curves pool the stations of all the layouts."
SECTIONS = {
    "A2": Section(
        "Paper A, Fig. 2: the learning rate after a success",
        "`wolf` on `grid4` with a failure rate of 0.2, hours 50 to 100.",
        [experiments.RATES],
        figure_2,
    ),
    "A4": Section(
        "Paper A, Fig. 4: Q-CAC at one station",
        "Station 0 of `grid4` with seed 0, over 24 hours. The green band is the desired BP.",
        [experiments.CONTROL],
        figure_4,
    ),
    "A5": Section(
        "Paper A, Fig. 5: BP at high load", GRID49.format(100), [experiments.HIGH], figure_5
    ),
    "A6": Section(
        "Paper A, Fig. 6: DP at high load", GRID49.format(100), [experiments.HIGH], figure_6
    ),
    "A7": Section(
        "Paper A, Fig. 7: medium load", GRID49.format(50), [experiments.MEDIUM], figure_7
    ),
}
