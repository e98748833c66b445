"""The papers' main claims again, with other readings of what the papers leave open."""

from collections.abc import Iterator

import numpy as np

from cellular_dsa_agents import QCAC
from cellular_dsa_baselines.intervals import Floats
from cellular_dsa_baselines.papers import experiments, paper_a, paper_b
from cellular_dsa_baselines.papers.claims import ALL, POINTS, SHARE, Claim
from cellular_dsa_baselines.papers.experiments import DYNAMIC, HIGH_LOAD, MEDIUM_LOAD, SCHEMES
from cellular_dsa_baselines.papers.measures import mean_of, rates_between, share_of_stations
from cellular_dsa_baselines.papers.sections import Findings, Section
from cellular_dsa_baselines.studies.comparison import Comparison

OURS = " (our reading)"


def _served(study: Comparison, agent: str, **where: float) -> Floats:
    return paper_a.stations(study, "serviceable", agent, **where)


def windows(others: Comparison, high: Comparison, medium: Comparison) -> Findings:
    claims, usual = [], QCAC().window_calls
    views = (HIGH_LOAD, high, paper_a.PRINTED_SHARES["qcac"]), (MEDIUM_LOAD, medium, ALL)
    for load, study, printed in views:
        for window in sorted([usual, *experiments.WINDOWS.sweep["window_calls"]]):
            if window == usual:
                served = _served(study, "qcac")[: len(others.seeds)]
            else:
                served = _served(others, "qcac", load_erlangs=load, window_calls=window)
            reading = f"{window} calls{OURS * (window == usual)}"
            measure = f"serviceable stations with `qcac` at {load:g} E"
            claims.append(Claim(reading, measure, printed, share_of_stations(served), SHARE))
    return Findings(None, None, claims)


def run_lengths(shorter: Comparison, longer: Comparison, usual: Comparison) -> Findings:
    def claims(study: Comparison) -> Iterator[Claim]:
        timeline = study.timeline
        reading = f"hours {timeline['start_hours'].min():g} to {timeline['end_hours'].max():g}"
        reading += OURS * (study is usual)
        served = {agent: _served(study, agent)[: len(shorter.seeds)] for agent in SCHEMES}
        for agent, printed in paper_a.PRINTED_SHARES.items():
            measure = f"serviceable stations with `{agent}`"
            yield Claim(reading, measure, printed, share_of_stations(served[agent]), SHARE)
        gain = mean_of((served["qcac"] - served["wolf"]).mean(axis=1))
        yield Claim(reading, "`qcac` minus `wolf`", paper_a.PRINTED_GAIN, gain, POINTS)

    return Findings(
        None, None, [each for study in (shorter, usual, longer) for each in claims(study)]
    )


def phases(usual: Comparison, *others: Comparison) -> Findings:
    final = rates_between(usual, *paper_b.FINAL)
    tables = {f"corners; corners and centre{OURS}": final[final["seed"].isin(others[0].seeds)]}
    tables |= dict(zip(experiments.OTHER_PHASES, (study.runs for study in others), strict=True))
    measure = "the gain in usable load"
    claims = [
        paper_b.gain_in_usable_load(usual, table)._replace(statement=reading, measure=measure)
        for reading, table in tables.items()
    ]
    return Findings(None, None, claims)


def time_responses(study: Comparison) -> Findings:
    def so_far(agent: str) -> Floats:
        dropped, accepted = (
            paper_b.by_hour(study, name, agent) for name in ("dropped", "accepted")
        )
        return np.asarray(dropped.cumsum(axis=1) / accepted.cumsum(axis=1))

    readings = {
        f"DP in each hour{OURS}": [paper_b.by_hour(study, "dropping", agent) for agent in DYNAMIC],
        "DP since the start": [so_far(agent) for agent in DYNAMIC],
    }
    claims = [
        claim._replace(statement=reading, measure=f"`{agent}`: {claim.measure}")
        for reading, curves in readings.items()
        for agent, claim in zip(
            DYNAMIC, paper_b.dropping_and_its_limit(study, *curves), strict=True
        )
    ]
    return Findings(None, None, claims)


FEWER = f"Every row has the same first {experiments.SIDE_SHARE:.0%} of the layouts."
SECTIONS = {
    "window": Section(
        "Q-CAC's window",
        f"Paper A does not say over how many calls a station measures its BP. {FEWER}",
        [experiments.WINDOWS, experiments.HIGH, experiments.MEDIUM],
        windows,
    ),
    "length": Section(
        "The length of a run",
        f"Paper A gives neither a length nor a warm-up. This is `grid49` at 100 E. {FEWER}",
        [*experiments.LENGTHS, experiments.HIGH],
        run_lengths,
    ),
    "topologies": Section(
        "Phases 1 and 2",
        f"Each reading names the stations that are on in phase 1, and then in phase 2. {FEWER}",
        [experiments.SWITCHING, *experiments.OTHER_PHASES.values()],
        phases,
    ),
    "averaging": Section(
        "What a time response shows",
        "Paper B does not say over what time each point of its Fig. 7 is averaged.",
        [experiments.SWITCHING],
        time_responses,
    ),
}
