"""Putting agents through the protocol, and keeping their rows."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from cellular_dsa_baselines.leaderboard.entrants import Entrant, own_entrant, shipped_entrants
from cellular_dsa_baselines.leaderboard.protocol import (
    MAIN_SCENARIOS,
    MAX_ERLANGS_PER_CHANNEL,
    PROTOCOLS,
    check_scenarios,
)
from cellular_dsa_baselines.leaderboard.rows import Row, Score, check_name, row_path, save_row
from cellular_dsa_baselines.studies.runner import Progress
from cellular_dsa_baselines.studies.study import FailedRunsWarning
from cellular_dsa_baselines.studies.usable import UsableLoad, usable_load
from cellular_dsa_env import Agent, load_scenario, suggestion

Job = tuple[str, str, Callable[[], Entrant]]  # a scenario, a row's name, and its agents


def score_own(
    specs: Sequence[str | Path | Agent],
    name: str,
    folder: Path,
    *,
    scenarios: Sequence[str] = (),
    training: str | None = None,
    replace: bool = False,
    workers: int | None = None,
    progress: Progress = lambda share: None,
) -> Iterator[Row]:
    """Score a user's agent, or its training seeds, and yield each row once it is in `folder`."""
    scenarios = list(dict.fromkeys(scenarios or MAIN_SCENARIOS))
    check_scenarios(scenarios)
    check_name(name)
    for scenario in scenarios:
        if name.lower() in shipped_entrants(scenario, None):
            raise ValueError(f"{name} is a shipped row: give yours another --name")
        if row_path(folder, scenario, name).exists() and not replace:
            raise ValueError(f"{folder} has {name} on {scenario} already: give --replace")
        if not 1 <= len(specs) <= (n_layouts := len(PROTOCOLS[scenario].seeds)):
            raise ValueError(f"a row takes from 1 to {n_layouts} agents, not {len(specs)}")
    entrant = own_entrant(specs, training)
    jobs = [(scenario, name, lambda: entrant) for scenario in scenarios]
    return _score_all(jobs, folder, workers, progress)


def score_shipped(
    folder: Path,
    *,
    names: Sequence[str] = (),
    scenarios: Sequence[str] = (),
    retrain: bool = False,
    replace: bool = False,
    workers: int | None = None,
    progress: Progress = lambda share: None,
) -> Iterator[Row]:
    """Score the shipped agents again. Rows that `folder` has are skipped, unless `replace`."""
    check_scenarios(list(scenarios))
    retrain_in = folder / "models" if retrain else None
    jobs = [
        (scenario, name, make)
        for scenario in dict.fromkeys(scenarios or PROTOCOLS)
        for name, make in shipped_entrants(scenario, retrain_in).items()
    ]
    known = dict.fromkeys(name for _, name, _ in jobs)
    for name in set(names) - set(known):
        hint = suggestion(name, known) or f"; there are {', '.join(known)}"
        raise ValueError(f"there is no shipped row {name!r} to score{hint}")
    jobs = [job for job in jobs if job[1] in (names or known)]
    jobs = [job for job in jobs if replace or not row_path(folder, *job[:2]).exists()]
    return _score_all(jobs, folder, workers, progress)


def _score_all(
    jobs: Sequence[Job], folder: Path, workers: int | None, progress: Progress
) -> Iterator[Row]:
    for done, (scenario, name, make) in enumerate(jobs):
        (folder / scenario).mkdir(parents=True, exist_ok=True)
        row = _score(scenario, name, make(), workers, _part(progress, done, len(jobs)))
        save_row(folder, row)
        yield row


def _score(
    scenario: str, name: str, entrant: Entrant, workers: int | None, progress: Progress
) -> Row:
    protocol, n_agents = PROTOCOLS[scenario], len(entrant.agents)
    scores: dict[int, Score] = {}
    needs: list[str] = []
    for turn, agent in enumerate(entrant.agents):
        seeds, report = protocol.seeds[turn::n_agents], _part(progress, turn, n_agents)
        study = _search(scenario, {name: agent}, seeds, workers, report)
        scores |= _scores(study)
        needs += study.needs[name]
    return Row(
        format_version=2,
        name=name,
        scenario=scenario,
        protocol=protocol,
        agent=entrant.label,
        needs=tuple(dict.fromkeys(needs)),
        training=entrant.training,
        scores=tuple(scores[seed] for seed in protocol.seeds),
    )


def _part(progress: Progress, parts_done: int, n_parts: int) -> Progress:
    return lambda share: progress((parts_done + share) / n_parts)


def _search(
    scenario: str,
    agent: dict[str, Agent],
    seeds: Sequence[int],
    workers: int | None,
    progress: Progress,
) -> UsableLoad:
    protocol, preset = PROTOCOLS[scenario], load_scenario(scenario)
    with warnings.catch_warnings(action="error", category=FailedRunsWarning):
        try:
            return usable_load(
                preset,
                agent,
                seeds=seeds,
                tolerance=protocol.tolerance,
                max_load=MAX_ERLANGS_PER_CHANNEL * preset.n_stations * preset.n_channels,
                workers=workers if len(seeds) > 1 else 1,  # one search is one run after another
                progress=progress,
            )
        except FailedRunsWarning as failure:
            raise ValueError(f"no row is kept for {scenario}, since {failure}") from None


def _scores(study: UsableLoad) -> dict[int, Score]:
    runs: dict[Any, Any] = study.runs.set_index(["seed", "load_erlangs"]).to_dict("index")
    scores = {}
    for found in study.by_seed.to_dict("records"):
        seed, usable_erlangs = found["seed"], found["serviceable_erlangs"]
        at_preset = runs[seed, study.scenario.load_erlangs]
        at_usable = runs.get((seed, usable_erlangs), {})
        values = {name: at_preset[name] for name in Score.model_fields.keys() & at_preset} | {
            "usable_erlangs": usable_erlangs,
            "failing_erlangs": found["failing_erlangs"],
            "worst_users_blocking_at_usable": at_usable.get("worst_users_blocking", math.nan),
        }
        finite = {name: round(v, 8) if math.isfinite(v) else None for name, v in values.items()}
        scores[seed] = Score.model_validate(finite)
    return scores
