"""Fresh arrays for what steps return."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_BYTES = 100_000  # a larger block would not stay in the processor's cache
FEWEST_IN_A_BLOCK, MOST_IN_A_BLOCK = 4, 32


class Blanks:
    """Arrays like the examples. Cutting small ones from a block costs a third of allocating them.

    Args:
        filled: Copy the examples' values too.
    """

    def __init__(self, examples: tuple[NDArray[Any], ...], filled: bool = False) -> None:
        self._examples, self._filled = examples, filled
        self._count = min(BLOCK_BYTES // sum(each.nbytes for each in examples), MOST_IN_A_BLOCK)
        self._ready: Iterator[tuple[Any, ...]] = iter(())  # no generator, which Ctrl-C would end

    def take(self) -> tuple[Any, ...]:
        """Return a new array for each example."""
        return next(self._ready, None) or self._allocate()

    def __reduce__(self) -> tuple[Any, ...]:
        return Blanks, (self._examples, self._filled)

    def _allocate(self) -> tuple[Any, ...]:
        examples = self._examples
        if self._count < FEWEST_IN_A_BLOCK:
            make: Any = np.copy if self._filled else np.empty_like
            return tuple(map(make, examples))
        blocks = [np.empty((self._count, *each.shape), each.dtype) for each in examples]
        for block, example in zip(blocks, examples, strict=True) if self._filled else ():
            block[:] = example
        self._ready = zip(*blocks, strict=False)
        return next(self._ready)
