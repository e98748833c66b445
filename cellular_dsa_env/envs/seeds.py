"""Which seed each episode gets."""

import numpy as np

from cellular_dsa_env.scenario import Stream, random_stream


class Seeds:
    """The seeds of one env's episodes. Without a new seed, the last one leads to the next."""

    def __init__(self) -> None:
        self._rng: np.random.Generator | None = None  # late, so that copies of a new env differ

    def next(self, seed: int | None) -> int:
        """The seed for an episode that was reset with `seed`."""
        if seed is not None:
            self._rng = random_stream(seed, Stream.EPISODES)
            return seed
        self._rng = self._rng or np.random.default_rng()
        return int(self._rng.integers(2**63))
