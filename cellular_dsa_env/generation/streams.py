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
    INCUMBENTS = 10
    INCUMBENT_LINKS = 11
    REPORTS = 12
    BACKOFF = 13
    SENSING = 14
    REPORT_LOSS = 15
    BUILDINGS = 16


def random_stream(seed: int, stream: Stream) -> np.random.Generator:
    """A fresh generator that depends on the seed and the stream alone."""
    check_seed(seed)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(int(stream),)))


def random_key(seed: int, stream: Stream) -> int:
    """Return the key of a stream whose draws are made by their place, not in turn."""
    return int(random_stream(seed, stream).integers(2**63))


def check_seed(seed: object) -> None:
    """Refuse what cannot be a seed."""
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}")
