"""Runs of one policy that advance together, each with the result that it would have alone."""

import pickle
import random
import sys
from collections.abc import Generator
from typing import Any

import numpy as np
from numba import _helperlib

from cellular_dsa_env.observation import BLOCKS, ObservationLayout
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running.episode import Episode
from cellular_dsa_env.running.isolation import isolated
from cellular_dsa_env.running.run import Run
from cellular_dsa_env.running.sharing import needs_of

MAX_RUNS = 256  # in a group; more are no faster
MAX_LINKS = 250_000_000  # users x stations, over a group's layouts: 1 GB

Runs = dict[int, Run]
Finished = Generator[tuple[int, Result | Exception], None, None]


class GlobalDrawError(Exception):
    """An agent has drawn from a generator that all the runs of a group would share."""


def finish_all(runs: Runs) -> Finished:
    """Each run's number with its result or its error, as they finish."""
    kinds: dict[Any, list[int]] = {}
    for number, run in runs.items():
        kinds.setdefault(_kind(run) or number, []).append(number)
    for numbers in kinds.values():
        links = max(runs[n].scenario.n_users * runs[n].scenario.n_stations for n in numbers)
        yield from _in_groups(runs, numbers, max(1, min(MAX_RUNS, MAX_LINKS // links)))


def _kind(run: Run) -> object:
    """Runs of one kind can share a batch."""
    if run.has_python_agents or not run.policies:
        return None
    layout = ObservationLayout(run.scenario, set(BLOCKS).intersection(needs_of(run.agents)))
    return len(run.agents), layout.n_actions, repr(layout.slices), layout.high.tobytes()


def _in_groups(runs: Runs, numbers: list[int], size: int) -> Finished:
    for start in range(0, len(numbers), size):
        yield from _finish_group({number: runs[number] for number in numbers[start : start + size]})


def _finish_group(runs: Runs) -> Finished:
    """If the group fails as a whole, its unfinished runs begin again in smaller groups."""
    if len(runs) == 1:
        [(number, run)] = runs.items()
        yield number, _attempt(run.alone, number)
        return
    unfinished = dict(runs)
    try:
        with isolated(0):
            for number, outcome in _advance(runs):
                del unfinished[number]
                yield number, outcome
        return
    except GlobalDrawError:
        size = 1
    except Exception:
        size = (len(unfinished) + 1) // 2
    yield from _in_groups(runs, list(unfinished), size)


def _advance(runs: Runs) -> Finished:
    untouched = _global_generators()
    episodes: dict[int, Episode] = {number: run.begin() for number, run in runs.items()}
    for ended in next(iter(runs.values())).advance(episodes):
        if _global_generators() != untouched:
            raise GlobalDrawError
        for number, error in ended.items():
            yield number, error or _attempt(runs[number].result, episodes[number])
            untouched = _global_generators()  # whoever hears of the result may draw


def _attempt(function: Any, argument: Any) -> Result | Exception:
    try:
        result: Result = function(argument)
    except Exception as error:
        return error
    return result


def _global_generators() -> list[Any]:
    """The state of each generator that `isolated` seeds."""
    numba_random: Any = _helperlib
    twins = numba_random.rnd_get_py_state_ptr(), numba_random.rnd_get_np_state_ptr()
    states = [random.getstate(), pickle.dumps(np.random.get_state())]  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        states.append(torch.get_rng_state().numpy().tobytes())
    return [*states, *map(numba_random.rnd_get_state, twins)]
