"""Scoring a user's agents or the shipped ones, and keeping their rows."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from cellular_dsa_baselines.leaderboard.entrants import Entrant, own_entrant, shipped_entrants
from cellular_dsa_baselines.leaderboard.measuring import measure, still_holds
from cellular_dsa_baselines.leaderboard.protocol import (
    DEFAULT_SCENARIOS,
    PROTOCOLS,
    check_scenarios,
)
from cellular_dsa_baselines.leaderboard.rows import Row
from cellular_dsa_baselines.leaderboard.store import check_name, current_row, read_rows, save_row
from cellular_dsa_baselines.studies.runner import Progress
from cellular_dsa_env import Agent, suggestion

Job = tuple[str, str, Callable[[], Entrant]]  # a scenario, a row's name, and its agents


def score_own(
    specs: Sequence[str | Path | Agent],
    name: str,
    folder: Path,
    *,
    scenarios: Sequence[str] = (),
    training: str | None = None,
    in_sample: bool = False,
    replace: bool = False,
    workers: int | None = None,
    progress: Progress = lambda share: None,
) -> Iterator[Row]:
    """Score a user's agent, or its trained copies, and yield each row once it is in `folder`.

    A row that this very agent has there already is kept, so that a stopped scoring goes on.
    """
    scenarios = list(dict.fromkeys(scenarios or DEFAULT_SCENARIOS))
    check_scenarios(scenarios)
    check_name(name)
    for scenario in scenarios:
        if name.lower() in shipped_entrants(scenario):
            raise ValueError(f"{name} is a shipped row: give yours another --name")
    if not specs:
        raise ValueError("a row needs an agent")
    entrant = own_entrant(specs, training, in_sample)
    done: dict[str, Row] = {}
    for scenario in () if replace else scenarios:
        if row := current_row(folder, scenario, name):
            is_told_alike = (row.training, row.in_sample) == (entrant.training, entrant.in_sample)
            if not (is_told_alike and still_holds(row, entrant, workers)):
                raise ValueError(f"{folder} has another {name} on {scenario}: give --replace")
            done[scenario] = row
    jobs = [(scenario, name, lambda: entrant) for scenario in scenarios if scenario not in done]
    return chain(done.values(), _score_all(jobs, folder, workers, progress))


def score_shipped(
    folder: Path,
    *,
    names: Sequence[str] = (),
    scenarios: Sequence[str] = (),
    retrain: bool = False,
    changed: bool = False,
    replace: bool = False,
    workers: int | None = None,
    progress: Progress = lambda share: None,
) -> Iterator[Row]:
    """Score the shipped agents again, and yield each row once it is in `folder`.

    Rows that `folder` has are skipped, unless `replace`. With `changed`, a row is skipped instead
    if its stored form, there or among the shipped ones, still holds.
    """
    if changed and replace:
        raise ValueError("--replace scores every row, so it cannot go with --changed")
    check_scenarios(scenarios)
    retrain_in = folder / "retrained" if retrain else None
    jobs = [
        (scenario, name, make)
        for scenario in dict.fromkeys(scenarios or PROTOCOLS)
        for name, make in shipped_entrants(scenario, retrain_in, workers).items()
    ]
    known = dict.fromkeys(name for _, name, _ in jobs)
    for name in set(names) - set(known):
        hint = suggestion(name, known) or f"; there are {', '.join(known)}"
        raise ValueError(f"there is no shipped row {name!r} to score{hint}")
    jobs = [job for job in jobs if job[1] in (names or known)]
    jobs = [job for job in jobs if replace or changed or not current_row(folder, *job[:2])]
    return _score_all(jobs, folder, workers, progress, read_rows(folder).current if changed else ())


def _score_all(
    jobs: Sequence[Job],
    folder: Path,
    workers: int | None,
    progress: Progress,
    kept: Sequence[Row] = (),
) -> Iterator[Row]:
    stored = {(row.scenario, row.name): row for row in kept}

    def progress_of(job: int) -> Progress:
        return lambda share: progress((job + share) / len(jobs))

    for job, (scenario, name, make) in enumerate(jobs):
        entrant, old = make(), stored.get((scenario, name))
        if old is not None and still_holds(old, entrant, workers):
            progress_of(job)(1.0)
            continue
        runs = folder / scenario / f"{name}.runs"
        row = measure(scenario, name, entrant, runs, workers, progress_of(job))
        save_row(folder, row)
        shutil.rmtree(runs)
        yield row
