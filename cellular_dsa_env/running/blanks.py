"""Fresh arrays for what steps return."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_BYTES = 100_000  # a larger block would not stay in the processor's cache
MOST_IN_A_BLOCK = 32


def blanks_like(*examples: NDArray[Any]) -> Iterator[tuple[NDArray[Any], ...]]:
    """Yield arrays of these shapes and types without end, each once and not yet filled.

    Cutting small arrays from a block costs a third as much as allocating them.
    """
    count = min(BLOCK_BYTES // max(sum(each.nbytes for each in examples), 1), MOST_IN_A_BLOCK)
    while count < 4:
        yield tuple([np.empty(each.shape, each.dtype) for each in examples])
    while True:
        blocks = [np.empty((count, *each.shape), each.dtype) for each in examples]
        yield from zip(*blocks, strict=False)
