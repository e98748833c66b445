"""Seeding the global generators, so that a run repeats even if an agent draws from them."""

import contextlib
import pickle
import random
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numba import _helperlib

from cellular_dsa_env.agent import Agent
from cellular_dsa_env.digests import GLOBAL_GENERATORS
from cellular_dsa_env.parameters import is_class_variable
from cellular_dsa_env.scenario import Stream, random_stream

this_thread = threading.local()
"""A worker sets `this_thread.owns_generators`, since nothing else draws in its process."""

_numba_random: Any = _helperlib


@contextlib.contextmanager
def isolated(seed: int, agents: Iterable[Agent | None] = ()) -> Iterator[None]:
    """Seed the generators of `random`, numpy, numba and torch, and restore them afterwards.

    All but numba's belong to the main thread, so another thread leaves them alone. The numbers on
    the agents' classes are restored too, unless they are marked `ClassVar`.
    """
    seeds = random_stream(seed, Stream.AGENTS).spawn(1)[0].integers(2**32, size=3).tolist()
    python, numpy = random.Random(seeds[0]), np.random.RandomState(seeds[1])
    is_main = threading.current_thread() is threading.main_thread()
    with contextlib.ExitStack() as restore:
        restore.enter_context(numba_generators_like(python, numpy))
        if getattr(this_thread, "owns_generators", is_main):
            restore.callback(random.setstate, random.getstate())
            restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
            random.setstate(python.getstate())
            np.random.set_state(numpy.get_state())  # noqa: NPY002
            if torch := sys.modules.get("torch"):
                restore.callback(torch.set_rng_state, torch.get_rng_state())
                torch.default_generator.manual_seed(seeds[2])
        for cls in {base for kind in set(map(type, agents)) for base in kind.__mro__}:
            if issubclass(cls, Agent):
                restore.callback(_restore_numbers, cls, dict(vars(cls)))
        yield


@contextlib.contextmanager
def numba_generators_like(python: random.Random, numpy: Any) -> Iterator[None]:
    """Let compiled code in this thread draw the numbers that these two generators would."""
    *python_words, python_index = python.getstate()[1]
    _, numpy_words, numpy_index, *_ = numpy.get_state()
    states = (python_index, python_words), (numpy_index, numpy_words.tolist())
    with contextlib.ExitStack() as restore:
        for twin, state in zip(_numba_generators(), states, strict=True):
            restore.callback(_numba_random.rnd_set_state, twin, _numba_random.rnd_get_state(twin))
            _numba_random.rnd_set_state(twin, state)
        yield


def generator_states() -> list[Any]:
    """Return the state of each generator that `isolated` seeds."""
    python, numpy = GLOBAL_GENERATORS
    states = [python.getstate(), pickle.dumps(numpy.get_state())]
    if torch := sys.modules.get("torch"):
        states.append(torch.get_rng_state().numpy().tobytes())
    return [*states, *map(_numba_random.rnd_get_state, _numba_generators())]


def _numba_generators() -> tuple[int, int]:
    return _numba_random.rnd_get_py_state_ptr(), _numba_random.rnd_get_np_state_ptr()


def _restore_numbers(cls: type, before: dict[str, object]) -> None:
    for name, value in list(vars(cls).items()):
        is_number = isinstance(value, int | float | np.number)
        if is_number and value is not before.get(name) and not is_class_variable(cls, name):
            if name in before:
                setattr(cls, name, before[name])
            else:
                delattr(cls, name)
