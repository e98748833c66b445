"""Copies and pickles in which a view is still a view, and a read-only array still read-only.

numpy's own copies give each array memory of its own, which anyone may write.
"""

import collections
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from cellular_dsa_env.digests import ATOMS

_NOT_STATE = (*ATOMS, type, types.ModuleType, types.FunctionType, types.MethodType)
_KEY = "_aliases"


def contents(holder: Any, seen: set[int] | None = None) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the holder, key and value of each array or container within a container."""
    seen = set() if seen is None else seen
    if isinstance(holder, list | tuple | collections.deque):
        items: Any = enumerate(holder)
    else:
        items = (holder if isinstance(holder, dict) else getattr(holder, "__dict__", {})).items()
    for key, value in items:
        if not isinstance(value, _NOT_STATE):
            yield holder, key, value
            if not isinstance(value, np.ndarray) and id(value) not in seen:
                seen.add(id(value))
                yield from contents(value, seen)


def owner_of(array: Any) -> Any:
    """Return the array that holds the memory which this one shows."""
    owner = array
    while (array := getattr(array, "base", None)) is not None:
        owner = array if isinstance(array, np.ndarray) else owner
    return owner


def offset_of(array: Any) -> int:
    """Return where an array starts within its owner, in bytes."""
    return int(array.ctypes.data - owner_of(array).ctypes.data)


def view_of(array: Any) -> tuple[Any, ...] | None:
    """Return the arguments with which `np.ndarray` makes this view again, if it is one."""
    owner = owner_of(array)
    if owner is array or owner.dtype.hasobject or not owner.flags.forc:
        return None
    return array.shape, array.dtype, owner, offset_of(array), array.strides


def keep_aliases(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state, with notes from which `restore_aliases` can mend a copy of it."""
    arrays = [place for place in contents(state) if type(place[2]) is np.ndarray]
    n_arrays = collections.Counter(id(owner_of(array)) for _, _, array in arrays)
    notes = []
    for holder, key, array in arrays:
        matters = n_arrays[id(owner_of(array))] > 1 or not array.flags.forc
        view = view_of(array) if matters else None
        if view or not array.flags.writeable:
            notes.append((None if holder is state else holder, key, view, array.flags.writeable))
    return state | {_KEY: _with_tuples(notes, state)} if notes else state


def restore_aliases(state: dict[str, Any]) -> dict[str, Any]:
    """Return the state that `keep_aliases` was given, or its like in a copy."""
    mended: dict[int, list[Any]] = {}  # the items of each tuple, until its holder takes them up
    for holder, key, view, writeable in state.pop(_KEY, ()):
        holder = state if holder is None else holder
        if isinstance(holder, tuple):
            holder = mended.setdefault(id(holder), list(holder))
        elif not isinstance(holder, dict | list | collections.deque):
            holder = vars(holder)
        if isinstance(old := holder[key], tuple):
            holder[key] = getattr(old, "_make", tuple)(mended.get(id(old), old))
            continue
        if view:
            holder[key] = np.ndarray(*view)
        holder[key].flags.writeable = writeable
    return state


def _with_tuples(notes: list[Any], state: dict[str, Any]) -> list[Any]:
    """Add a note for the holder of each tuple, since a tuple cannot be mended in place."""
    for inner, *_ in notes:
        if isinstance(inner, tuple):
            places = [(holder, key) for holder, key, value in contents(state) if value is inner]
            notes += [(None if at is state else at, key, None, True) for at, key in places]
    return notes
