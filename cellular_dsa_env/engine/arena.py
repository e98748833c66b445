"""Memory for many worlds, cut from a few large arrays.

The system gives large arrays huge pages. Without them, a vector step spends a third of its time on
looking up addresses. Nothing here changes a result.
"""

import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.jit.structs import Struct

LINE_BYTES = 64
HUGE_PAGE_BYTES = 2**21
CHUNK_BYTES = 16 * HUGE_PAGE_BYTES  # pages that are never written to cost nothing


class Arena:
    """Hands out slabs of memory, and takes each back once no array uses it."""

    def __init__(self) -> None:
        self._unused = memoryview(b"")
        self._spare: dict[int, list[memoryview]] = defaultdict(list)  # by size

    def __reduce__(self) -> tuple[Any, ...]:
        return Arena, ()

    def copy[Array: NDArray[Any]](self, array: Array) -> Array:
        """Copy an array into a slab of its own."""
        return cast(Array, self.copies([array])[0])

    def copies(self, arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        """Copy arrays into one slab. One that is empty, or has huge pages already, is left."""
        sizes = [_rounded_up(each.nbytes, LINE_BYTES) * _is_worth_moving(each) for each in arrays]
        slab, start, copies = self._slab(sum(sizes)), 0, []
        for array, size in zip(arrays, sizes, strict=True):
            copies.append(np.ndarray(array.shape, array.dtype, slab, start) if size else array)
            if size:
                copies[-1].view(np.uint8)[...] = array.view(np.uint8)
                copies[-1].flags.writeable = array.flags.writeable
            start += size
        return copies

    def adopt(self, structs: Iterable[Struct]) -> None:
        """Move in the arrays that these structs own. An array that is a view is another's."""
        fields = [
            (struct, name, value)
            for struct in structs
            for name, value in vars(struct).items()
            if isinstance(value, np.ndarray) and value.base is None and _is_worth_moving(value)
        ]
        fields.sort(key=lambda field: field[2].nbytes)  # so that the small ones share a page
        copies = self.copies([array for _, _, array in fields])
        for (struct, name, _), copy in zip(fields, copies, strict=True):
            setattr(struct, name, copy)

    def _slab(self, n_bytes: int) -> NDArray[np.uint8]:
        # There are few sizes, so that a slab which comes back fits a later request.
        size = _rounded_up(n_bytes, max(LINE_BYTES, 2 ** n_bytes.bit_length() // 16))
        size += LINE_BYTES  # or the same field of every world would compete for one set of lines
        spare = self._spare[size]
        memory = spare.pop() if spare else self._cut(size)
        slab = np.frombuffer(memory, np.uint8)
        weakref.finalize(slab, spare.append, memory).atexit = False
        return slab

    def _cut(self, size: int) -> memoryview:
        if len(self._unused) < size:
            chunk = np.empty(max(size, CHUNK_BYTES) + HUGE_PAGE_BYTES, np.uint8)
            self._unused = chunk[-chunk.ctypes.data % HUGE_PAGE_BYTES :].data
        memory, self._unused = self._unused[:size], self._unused[size:]
        return memory


def _is_worth_moving(array: NDArray[Any]) -> bool:
    return 0 < array.nbytes < 2 * HUGE_PAGE_BYTES


def _rounded_up(count: int, step: int) -> int:
    return -(-count // step) * step
