"""Agents and scenarios as bytes, with the user's code inside for machines that lack it."""

import contextlib
import importlib.util
import inspect
import io
import pickle
import sys
import types
import typing
from collections.abc import Sequence
from typing import Any

from cellular_dsa_baselines.studies.lineups import members_of
from cellular_dsa_env.digests import is_users_module
from cellular_dsa_env.snapshots import pickle_by_value


class PackingError(ValueError):
    """Something holds what no pickle can, such as an open file."""


def pack(values: Sequence[object]) -> bytes:
    """Pickle the values, and whatever they use of the user's modules along with them."""
    classes = {cls for each in values for value in members_of(each) for cls in type(value).__mro__}
    for cls in classes:
        if is_users_module(cls.__module__):
            _resolve_annotations(cls)
    try:
        pickled = pickle_by_value(list(values))
    except (TypeError, RuntimeError, pickle.PicklingError) as error:
        cause = " ".join(str(error).split())
        raise PackingError(
            f"an agent cannot be sent to workers, so use workers=1: {cause}"
        ) from error
    users = filter(is_users_module, sys.modules.copy())
    return pickle.dumps((sorted(name for name in users if name.encode() in pickled), pickled))


def unpack(packed: bytes, unpickler: type[pickle.Unpickler] = pickle.Unpickler) -> list[Any]:
    """Return the values of `pack` again. This runs the code that they hold."""
    names, pickled = pickle.loads(packed)
    for name in names:  # numba imports the module of whatever it compiles, if only for its name
        if name not in sys.modules and not _is_importable(name.partition(".")[0]):
            sys.modules[name] = types.ModuleType(name)
            sys.modules[name].__file__ = f"{name}.py"  # a user's, so that copies take it by value
    return list(unpickler(io.BytesIO(pickled)).load())


def _is_importable(package: str) -> bool:
    if package in sys.modules:
        return sys.modules[package].__spec__ is not None
    return importlib.util.find_spec(package) is not None


def _resolve_annotations(cls: type) -> None:
    """Evaluate types that are written as text, since a worker may lack their module."""
    with contextlib.suppress(NameError):
        hints = typing.get_type_hints(cls, include_extras=True)
        cls.__annotations__ = {name: hints[name] for name in inspect.get_annotations(cls)}
