"""Paper B, on case-based learning: its figures and the claims of its prose."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cellular_dsa_baselines.intervals import COUNTS, Floats, share_interval
from cellular_dsa_baselines.papers import experiments
from cellular_dsa_baselines.papers.claims import (
    NEGATIVE,
    NO_DIFFERENCE,
    POSITIVE,
    RATE,
    RATE_POINTS,
    SHARE,
    TIMES,
    Between,
    Claim,
    Printed,
)
from cellular_dsa_baselines.papers.drawing import Drawn, draw_curves, draw_time_responses
from cellular_dsa_baselines.papers.experiments import (
    DYNAMIC,
    FIXED_RATES,
    HEAVY_LOAD,
    LEARNERS,
    LIGHT_LOAD,
)
from cellular_dsa_baselines.papers.measures import (
    SHORT,
    Measured,
    at_crossing,
    by_layout,
    mean_of,
    of_mean_curves,
    rates_between,
)
from cellular_dsa_baselines.papers.sections import Findings, Section
from cellular_dsa_baselines.plots import style
from cellular_dsa_baselines.plots.curves import draw_band, finish_rates
from cellular_dsa_baselines.studies.comparison import Comparison

PRINTED_GAIN = Printed(0.35, rounding=0.025, of_one_run=False)
PHASE_HOURS = 5
INITIAL, FINAL = (0, 15), (75, 90)
FIRST_HOURS = slice(PHASE_HOURS, None, PHASE_HOURS)  # of the phases after the first
FIRST_HOURS_OF_RETURNS = slice(INITIAL[1], None, PHASE_HOURS)


def by_load(table: pd.DataFrame, metric: str, agent: str) -> Floats:
    """An agent's metric by layout and load."""
    return by_layout(table, metric, "load_erlangs", agent=agent)


def by_hour(study: Comparison, metric: str, agent: str, load: float = HEAVY_LOAD) -> Floats:
    """An agent's metric by layout and hour."""
    return by_layout(study.timeline, metric, "start_hours", agent=agent, load_erlangs=load)


def figure_3(study: Comparison) -> Findings:
    start, end = rates_between(study, 0, 3), rates_between(study, 21, 24)
    tests = [
        ("learns faster than", "blocking", start, "0 to 3"),
        ("ends with a lower BP than", "blocking", end, "21 to 24"),
        ("ends with a lower DP than", "dropping", end, "21 to 24"),
    ]
    claims = [
        Claim(
            f"WoLF {wording} the {fixed} rate",
            f"the difference in {SHORT[metric]}, hours {hours}",
            NEGATIVE,
            mean_of(by_layout(table, metric, agent="wolf") - by_layout(table, metric, agent=fixed)),
            RATE_POINTS,
        )
        for wording, metric, table, hours in tests
        for fixed in FIXED_RATES
    ]
    return Findings(*draw_time_responses(study, [(rate, HEAVY_LOAD) for rate in SHORT]), claims)


def figure_4(study: Comparison) -> Findings:
    runs, limit = study.runs, study.scenario.service.max_dropping
    serviceable = by_load(runs, "dropping", "wolf").mean(axis=0) <= limit
    claims = [
        Claim(
            f"WoLF has a lower {short} than the {fixed} rate at every serviceable load",
            f"the highest ratio of their {short}s, over the loads that WoLF can serve",
            Between(most=1),
            of_mean_curves(
                lambda wolf, other: (wolf / np.maximum(other, 1e-12)).max(axis=1),
                *(by_load(runs, metric, agent)[:, serviceable] for agent in ("wolf", fixed)),
            ),
            TIMES,
        )
        for metric, short in SHORT.items()
        for fixed in FIXED_RATES
    ]
    return Findings(*draw_curves(study), [*claims, *_dropping_binds(study, runs, *LEARNERS)])


def _dropping_binds(study: Comparison, table: pd.DataFrame, *agents: str) -> Iterator[Claim]:
    limits = study.scenario.service
    for agent in agents:
        yield Claim(
            f"DP sets the serviceable range of `{agent}`",
            "BP at the load where DP reaches its limit",
            Between(most=limits.max_blocking),
            of_mean_curves(
                lambda dropping, blocking: at_crossing(dropping, limits.max_dropping, blocking),
                by_load(table, "dropping", agent),
                by_load(table, "blocking", agent),
            ),
            RATE,
        )


def figure_6(study: Comparison) -> Findings:
    def advantage(load: float) -> Measured:
        regular, cased = (by_hour(study, "blocking", agent, load) for agent in DYNAMIC)
        return mean_of((cased - regular).mean(axis=1))

    regular = by_hour(study, "blocking", "wolf")
    last_hours = slice(2 * PHASE_HOURS - 1, None, PHASE_HOURS)
    difference = "its BP minus that of `wolf`, over 90 hours"
    claims = [
        Claim(
            "`case-based` gives no significant gain at 4.5 E",
            difference,
            NO_DIFFERENCE,
            advantage(LIGHT_LOAD),
            RATE_POINTS,
        ),
        Claim(
            "`case-based` has a lower BP overall at 11.25 E",
            difference,
            NEGATIVE,
            advantage(HEAVY_LOAD),
            RATE_POINTS,
        ),
        _after_returns(study, "blocking"),
        Claim(
            "`wolf` blocks many calls straight after a transition",
            "its BP in a phase's first hour minus in its last",
            POSITIVE,
            mean_of((regular[:, FIRST_HOURS] - regular[:, last_hours]).mean(axis=1)),
            RATE_POINTS,
        ),
    ]
    return Findings(*_draw_both_loads(study, "blocking"), claims)


def figure_7(study: Comparison) -> Findings:
    regular, cased = (by_hour(study, "dropping", agent) for agent in DYNAMIC)
    claims = [_after_returns(study, "dropping"), *dropping_and_its_limit(study, regular, cased)]
    return Findings(*_draw_both_loads(study, "dropping"), claims)


def dropping_and_its_limit(study: Comparison, regular: Floats, cased: Floats) -> list[Claim]:
    """The claims on DP at 11.25 E, from its time responses by layout and hour."""
    limit = study.scenario.service.max_dropping
    return [
        Claim(
            "The DP of `wolf` passes its limit after most transitions",
            "transitions after which the first hour is over the limit",
            Between(least=0.5),
            of_mean_curves(lambda mean: (mean[:, FIRST_HOURS] > limit).mean(axis=1), regular),
            SHARE,
        ),
        Claim(
            "`case-based` keeps DP safely within its limit",
            "its highest DP once it has seen every phase",
            Between(most=limit),
            of_mean_curves(lambda mean: mean[:, INITIAL[1] :].max(axis=1), cased),
            RATE,
        ),
    ]


def _after_returns(study: Comparison, metric: str) -> Claim:
    regular, cased = (by_hour(study, metric, agent)[:, FIRST_HOURS_OF_RETURNS] for agent in DYNAMIC)
    return Claim(
        f"`case-based` has a lower {SHORT[metric]} on returning to a phase",
        "the difference from `wolf` in the first hour, at 11.25 E",
        NEGATIVE,
        mean_of((cased - regular).mean(axis=1)),
        RATE_POINTS,
    )


def _draw_both_loads(study: Comparison, metric: str) -> Drawn:
    return draw_time_responses(study, [(metric, LIGHT_LOAD), (metric, HEAVY_LOAD)])


def figure_8(study: Comparison) -> Findings:
    claims = [
        Claim(
            "The two start with about the same BP",
            "the difference in the first 15 hours, over all the loads",
            NO_DIFFERENCE,
            mean_of(_gaps(rates_between(study, *INITIAL), "blocking").mean(axis=1)),
            RATE_POINTS,
        ),
        _ends_better(study, "blocking"),
    ]
    return Findings(*_draw_initial_and_final(study, "blocking"), claims)


def figure_9(study: Comparison) -> Findings:
    initial, final = rates_between(study, *INITIAL), rates_between(study, *FINAL)
    claims = [
        Claim(
            "By chance, the initial DP curves differ more than those of BP",
            "the widest gap between them; here both agents draw the same random numbers",
            POSITIVE,
            of_mean_curves(lambda gaps: abs(gaps).max(axis=1), _gaps(initial, "dropping")),
            RATE_POINTS,
        ),
        _ends_better(study, "dropping"),
        *_dropping_binds(study, final, *DYNAMIC),
        gain_in_usable_load(study, final),
    ]
    return Findings(*_draw_initial_and_final(study, "dropping"), claims)


def gain_in_usable_load(study: Comparison, final: pd.DataFrame) -> Claim:
    """The paper's headline, from the runs' rates in their last 15 hours."""
    limit, loads = study.scenario.service.max_dropping, np.unique(final["load_erlangs"])

    def gain(regular: Floats, cased: Floats) -> Floats:
        return at_crossing(cased, limit, loads) / at_crossing(regular, limit, loads) - 1

    return Claim(
        "`case-based` raises the usable load",
        "the gain in the load at which the mean DP of the last 15 hours reaches its limit",
        PRINTED_GAIN,
        of_mean_curves(gain, *(by_load(final, "dropping", agent) for agent in DYNAMIC)),
        SHARE,
    )


def _gaps(table: pd.DataFrame, metric: str) -> Floats:
    return by_load(table, metric, "case-based") - by_load(table, metric, "wolf")


def _ends_better(study: Comparison, metric: str) -> Claim:
    final = rates_between(study, *FINAL)
    return Claim(
        f"`case-based` ends with a lower {SHORT[metric]} at higher loads",
        "the difference in the last 15 hours, over the loads from 11.25 E",
        NEGATIVE,
        mean_of(_gaps(final[final["load_erlangs"] >= HEAVY_LOAD], metric).mean(axis=1)),
        RATE_POINTS,
    )


def _draw_initial_and_final(study: Comparison, metric: str) -> Drawn:
    axes, tables = style.panels(1, 2)[0], []
    loads = np.unique(study.runs["load_erlangs"])
    for ax, (start, end) in zip(axes, (INITIAL, FINAL), strict=True):
        table = rates_between(study, start, end)
        for index, agent in enumerate(DYNAMIC):
            shares, trials = (by_load(table, name, agent).T for name in (metric, COUNTS[metric][1]))
            estimate = share_interval(shares, trials)
            draw_band(ax, loads, estimate, agent, index, marker="ox"[index], markersize=5)
            names = {"agent": agent, "start_hours": start, "end_hours": end, "load_erlangs": loads}
            tables.append(pd.DataFrame(names | estimate._asdict()))
        finish_rates(ax, study.scenario, metric, "Offered load (Erlangs)")
        style.set_title(ax, f"Hours {start} to {end}")
    axes[1].sharey(axes[0])
    return axes[0], pd.concat(tables)


OVER_TIME = "`grid9-dynamic`, hour by hour. The phases are numbered along the top."
OVER_LOAD = (
    "`grid9-dynamic`. The initial curves coincide, because a new phase starts from the table last "
    "used and no phase returns before hour 15."
)
SECTIONS = {
    "B3": Section(
        "Paper B, Fig. 3: learning rates over time",
        "`grid9`, hour by hour.",
        [experiments.LEARNING],
        figure_3,
    ),
    "B4": Section(
        "Paper B, Fig. 4: learning rates over load",
        "`grid9`, hours 24 to 48.",
        [experiments.STEADY],
        figure_4,
    ),
    "B6": Section("Paper B, Fig. 6: BP over time", OVER_TIME, [experiments.SWITCHING], figure_6),
    "B7": Section("Paper B, Fig. 7: DP over time", OVER_TIME, [experiments.SWITCHING], figure_7),
    "B8": Section("Paper B, Fig. 8: BP over load", OVER_LOAD, [experiments.SWITCHING], figure_8),
    "B9": Section("Paper B, Fig. 9: DP over load", OVER_LOAD, [experiments.SWITCHING], figure_9),
}
