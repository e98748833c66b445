"""Pickles that hold the user's own functions, classes and globals, and fresh copies from them."""

import io
import pickle
import sys
import threading
import types
import weakref
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np
from numba.core.dispatcher import Dispatcher

from cellular_dsa_env.aliasing import view_of
from cellular_dsa_env.digests import GLOBAL_GENERATORS, is_users_module
from cellular_dsa_env.importers.own_loss import LossFunction
from cellular_dsa_env.pickler import Pickler

_registering = threading.RLock()  # cloudpickle has one list of the modules that go by value
_snapshots: weakref.WeakValueDictionary[int, Snapshot] = weakref.WeakValueDictionary()


def pickle_by_value(value: Any) -> bytes:
    """Pickle a value for another process, along with whatever it uses of the user's modules."""
    return _Pickler().dumps(value)


class Snapshot:
    """A value as it is now, with the user's classes, closures and globals that it reaches.

    What no pickle can hold, such as a lock or an open file, is shared by all the copies. So is an
    object with a `__del__`, such as a pipe or an open archive.

    Args:
        uncompiled: In the copies, the user's numba functions are plain Python.
    """

    def __init__(self, value: Any, uncompiled: bool = False) -> None:
        self._shared: list[Any] = []
        _snapshots[id(self)] = self
        self._pickled = _Pickler(self._share, uncompiled).dumps(value)

    def copy(self) -> Any:
        """Return a copy that no other copy, nor the original, can change."""
        return pickle.loads(self._pickled)

    def _share(self, value: Any) -> tuple[Any, ...]:
        self._shared.append(value)
        return _shared_value, (id(self), len(self._shared) - 1)


class _Pickler(Pickler):
    def __init__(self, share: Callable[[Any], Any] | None = None, uncompiled: bool = False) -> None:
        self._file, self._share, self._uncompiled = io.BytesIO(), share, uncompiled
        self._registered: list[types.ModuleType] = []
        super().__init__(self._file)

    def dumps(self, value: Any) -> bytes:
        with _registering:
            try:
                self.dump(value)
            finally:
                for module in self._registered:
                    cloudpickle.unregister_pickle_by_value(module)
        return self._file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | types.FunctionType | types.ModuleType):
            return self._reduce_code(value)
        if type(value) is np.ndarray and (view := view_of(value)):  # numpy would copy its items
            return _view, (view, value.flags.writeable)
        if isinstance(value, LossFunction):  # its own pickle would hide the function from this one
            return _loss_function, (vars(value),)
        for place, generator in enumerate(GLOBAL_GENERATORS):
            if value is generator:
                return _global_generator, (place,)
        if self._uncompiled and isinstance(value, Dispatcher) and is_users_module(value.__module__):
            return _same, (value.py_func,)
        if self._share is None:
            return self._reduce(value)
        if hasattr(type(value), "__del__"):  # a copy's end would close what the original has open
            return self._share(value)
        try:
            reduced = self._reduce(value)
        except Exception:
            return self._share(value)
        return self._share(value) if isinstance(reduced, str) else reduced  # a name, maybe local

    def _reduce(self, value: Any) -> Any:
        """Reduce a value as pickle does, but so that a wrapper can be loaded too."""
        kind = type(value)
        reduce = self.dispatch_table.get(kind)
        reduced = reduce(value) if reduce else value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        # Loading would ask its `__getattr__` for `__setstate__`, before it has anything to wrap.
        is_wrapper = hasattr(kind, "__getattr__") and not hasattr(kind, "__setstate__")
        has_default_form = isinstance(reduced, tuple) and len(reduced) == 5
        return (*reduced, _set_state) if is_wrapper and has_default_form else reduced

    def _reduce_code(self, value: Any) -> Any:
        name = value.__name__ if isinstance(value, types.ModuleType) else value.__module__
        module = sys.modules.get(name)
        is_new = name not in cloudpickle.list_registry_pickle_by_value()
        if module and module.__name__ == name and is_new and is_users_module(name):
            cloudpickle.register_pickle_by_value(module)
            self._registered.append(module)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            # With its tracking id, loading the class here would overwrite the original.
            make, (*arguments, _, extra), *state = reduced
            return make, (*arguments, None, extra), *state
        return reduced


def _view(arguments: tuple[Any, ...], writeable: bool) -> Any:
    view = np.ndarray(*arguments)
    view.flags.writeable = writeable
    return view


def _set_state(instance: Any, state: Any) -> None:
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(instance).update(attributes)
    for name, value in slots.items():
        object.__setattr__(instance, name, value)


def _loss_function(attributes: dict[str, Any]) -> LossFunction:
    function = LossFunction.__new__(LossFunction)
    vars(function).update(attributes)
    return function


def _global_generator(place: int) -> Any:
    return GLOBAL_GENERATORS[place]


def _shared_value(snapshot: int, place: int) -> Any:
    return _snapshots[snapshot]._shared[place]


def _same(value: Any) -> Any:
    return value
