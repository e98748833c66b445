"""A run repeats even if an agent draws from a global generator, or counts on its class."""

import contextlib
import random
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numba import _helperlib

from cellular_dsa_env.agent import Agent
from cellular_dsa_env.parameters import is_class_variable
from cellular_dsa_env.scenario import Stream, random_stream


@contextlib.contextmanager
def isolated(seed: int, agents: Iterable[Agent | None] = ()) -> Iterator[None]:
    """Seed the generators of `random`, numpy, numba and torch, and restore them afterwards.

    The numbers on the agents' classes are restored too, unless they are marked `ClassVar`.
    """
    seeds = random_stream(seed, Stream.AGENTS).spawn(1)[0].integers(2**32, size=3).tolist()
    with contextlib.ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seeds[0])
        np.random.seed(seeds[1])  # noqa: NPY002
        # Compiled code has a twin of each, which must give the same numbers.
        numba_random: Any = _helperlib
        *python_words, python_index = random.getstate()[1]
        _, numpy_words, numpy_index, *_ = np.random.get_state()  # noqa: NPY002
        for twin, state in (
            (numba_random.rnd_get_py_state_ptr(), (python_index, python_words)),
            (numba_random.rnd_get_np_state_ptr(), (numpy_index, np.asarray(numpy_words).tolist())),
        ):
            restore.callback(numba_random.rnd_set_state, twin, numba_random.rnd_get_state(twin))
            numba_random.rnd_set_state(twin, state)
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seeds[2])
        for cls in {base for kind in set(map(type, agents)) for base in kind.__mro__}:
            if issubclass(cls, Agent):
                restore.callback(_restore_numbers, cls, dict(vars(cls)))
        yield


def _restore_numbers(cls: type, before: dict[str, object]) -> None:
    for name, value in list(vars(cls).items()):
        is_number = isinstance(value, int | float | np.number)
        if is_number and value is not before.get(name) and not is_class_variable(cls, name):
            if name in before:
                setattr(cls, name, before[name])
            else:
                delattr(cls, name)
