"""Fresh arrays for what steps return."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_BYTES = 100_000  # a larger block would not stay in the processor's cache
MOST_IN_A_BLOCK = 32


class Blanks:
    """Arrays like the examples. Cutting small ones from a block costs a third of allocating them.

    Args:
        filled: Copy the examples' values too.

    Attributes:
        take: Returns a tuple with a new array for each example.
    """

    def __init__(self, examples: tuple[NDArray[Any], ...], filled: bool = False) -> None:
        self._arguments = examples, filled
        self.take = _supply(examples, filled).__next__

    def __reduce__(self) -> tuple[Any, ...]:
        return Blanks, self._arguments


def _supply(examples: tuple[NDArray[Any], ...], filled: bool) -> Iterator[tuple[Any, ...]]:
    count = min(BLOCK_BYTES // sum(each.nbytes for each in examples), MOST_IN_A_BLOCK)
    make: Any = np.copy if filled else np.empty_like
    while count < 4:
        yield tuple(map(make, examples))
    while True:
        blocks = [np.empty((count, *each.shape), each.dtype) for each in examples]
        for block, example in zip(blocks, examples, strict=True) if filled else ():
            block[:] = example
        yield from zip(*blocks, strict=False)
