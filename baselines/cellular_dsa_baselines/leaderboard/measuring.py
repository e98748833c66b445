"""Putting one entrant through the protocol."""

import math
import shutil
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cellular_dsa_baselines.leaderboard.entrants import Entrant
from cellular_dsa_baselines.leaderboard.protocol import PROTOCOLS, SCENARIOS, SEEDS, max_load
from cellular_dsa_baselines.leaderboard.rows import Quality, Row, Score
from cellular_dsa_baselines.studies.comparison import compare
from cellular_dsa_baselines.studies.database import OtherStudyError
from cellular_dsa_baselines.studies.lineups import Copies
from cellular_dsa_baselines.studies.runner import Progress
from cellular_dsa_baselines.studies.study import FailedRunsWarning
from cellular_dsa_baselines.studies.usable import UsableLoad, usable_load
from cellular_dsa_env import Agent


def measure(
    scenario: str, name: str, entrant: Entrant, runs: Path, workers: int | None, progress: Progress
) -> Row:
    """Score an entrant. Its runs are kept in the folder `runs`, from which it resumes."""
    parts = [(entrant.agents, SEEDS)]
    if entrant.is_by_layout:
        parts = [([agent], (seed,)) for agent, seed in zip(entrant.agents, SEEDS, strict=True)]

    def report(part: int, share: float) -> None:
        progress((part + share) / len(parts))

    studies = [
        _search(scenario, name, agents, seeds, runs / str(part), workers, partial(report, part))
        for part, (agents, seeds) in enumerate(parts)
    ]
    scores = [score for study in studies for score in _scores(study)]
    return Row(
        name=name,
        scenario=scenario,
        protocol=PROTOCOLS[scenario],
        agent=entrant.label,
        needs=tuple(dict.fromkeys(need for study in studies for need in study.needs[name])),
        in_sample=entrant.in_sample,
        training=entrant.training,
        scores=tuple(tuple(scores[n : n + len(SEEDS)]) for n in range(0, len(scores), len(SEEDS))),
    )


def still_holds(row: Row, entrant: Entrant, workers: int | None) -> bool:
    """Whether each copy repeats its stored run of the first layout, with the same needs."""
    agents = entrant.agents[:1] if entrant.is_by_layout else entrant.agents
    if (row.agent, len(row.scores)) != (entrant.label, len(agents)):
        return False
    preset, needs = SCENARIOS[row.scenario], set[str]()
    for agent, (score, *_) in zip(agents, row.scores, strict=True):
        load, stored = score.usable_load or preset.load, score.at_usable or score.at_preset
        window = row.protocol.window._asdict()
        study = compare(preset, agent, loads=load, seeds=SEEDS[:1], workers=workers, **window)
        now = _quality(study.runs.to_dict("records")[0]).model_dump()
        if now | stored.model_dump(exclude_none=True) != now:
            return False
        needs.update(*study.needs.values())
    return needs == set(row.needs)


def _search(
    scenario: str,
    name: str,
    agents: Sequence[Agent],
    seeds: Sequence[int],
    out: Path,
    workers: int | None,
    progress: Progress,
) -> UsableLoad:
    search = partial(
        usable_load,
        SCENARIOS[scenario],
        {name: Copies(agents)},
        seeds=seeds,
        **PROTOCOLS[scenario].window._asdict(),
        tolerance=PROTOCOLS[scenario].tolerance,
        max_load=max_load(scenario),
        out=out,
        plots=False,
        workers=workers,
        progress=progress,
    )
    with warnings.catch_warnings(action="error", category=FailedRunsWarning):
        try:
            try:
                return search()
            except OtherStudyError:  # the agent has changed since it was stopped
                shutil.rmtree(out)
                return search()
        except FailedRunsWarning as failure:
            raise ValueError(f"no row is kept for {scenario}, since {failure}") from None


def _scores(study: UsableLoad) -> list[Score]:
    """List the scores by copy and then by layout. A search always runs the scenario's own load."""
    names = study.by_seed.columns.intersection(["copy", "seed"]).tolist()
    runs = study.runs.set_index([*names, study.axes[0]]).to_dict("index")
    brackets = study.by_seed.filter(regex="^(copy|seed|serviceable_|failing_)")
    return [
        Score(
            usable_load=passed,
            failing_load=failed if math.isfinite(failed) else None,
            at_usable=_quality(runs[*search, passed]) if passed else None,
            at_preset=_quality(runs[*search, study.scenario.load]),
        )
        for *search, passed, failed in brackets.itertuples(index=False)
    ]


def _quality(run: Mapping[Any, Any]) -> Quality:
    measured = {name: run[name] for name in Quality.model_fields if name in run}
    return Quality(**{name: round(v, 8) for name, v in measured.items() if math.isfinite(v)})
