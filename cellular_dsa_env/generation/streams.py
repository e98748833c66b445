"""Independent random streams, so that no kind of draw can disturb another."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """What a stream of random numbers is for."""

    LAYOUT = 0
    TRAFFIC = 1
    MOVEMENT = 2
    AGENTS = 3
    EPISODES = 4


def random_stream(seed: int, stream: Stream) -> np.random.Generator:
    """A fresh generator that depends on the seed and the stream alone."""
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}")
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(int(stream),)))
