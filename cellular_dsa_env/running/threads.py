"""Running the shares of one step side by side."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

type _Outcomes = SimpleQueue[int | BaseException]
type _Jobs = SimpleQueue[tuple[Callable[..., int], tuple[Any, ...], _Outcomes]]


def sum_over_threads(function: Callable[..., int], shares: Sequence[tuple[Any, ...]]) -> int:
    """Call a function on each tuple of arguments, the first in this thread, and add the results.

    A pool's futures would cost as much as a step of a hundred envs.
    """
    outcomes: _Outcomes = SimpleQueue()
    for number, arguments in enumerate(shares[1:]):
        _worker(number, os.getpid()).put((function, arguments, outcomes))
    try:
        total = function(*shares[0])
    finally:  # no world may be running once Python has control
        others = [outcomes.get() for _ in shares[1:]]
    for outcome in others:
        if isinstance(outcome, BaseException):
            raise outcome
        total += outcome
    return total


@functools.cache
def _worker(number: int, process: int) -> _Jobs:
    """Start a thread, and return its queue. A fork leaves its threads behind."""
    jobs: _Jobs = SimpleQueue()
    threading.Thread(target=_work, args=(jobs,), name=f"cellular-dsa-{number}", daemon=True).start()
    return jobs


def _work(jobs: _Jobs) -> None:
    while True:
        _do(*jobs.get())


def _do(function: Callable[..., int], arguments: tuple[Any, ...], outcomes: _Outcomes) -> None:
    try:
        outcomes.put(function(*arguments))
    except BaseException as error:
        outcomes.put(error)
