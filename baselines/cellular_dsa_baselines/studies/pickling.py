"""Agents and scenarios as bytes, with the user's code inside for machines that lack it."""

import contextlib
import importlib.util
import inspect
import pickle
import site
import sys
import sysconfig
import types
import typing
from collections.abc import Sequence
from typing import Any

import cloudpickle

from cellular_dsa_baselines.studies.lineups import members_of

OUR_PACKAGES = ("cellular_dsa_env", "cellular_dsa_agents", "cellular_dsa_baselines")
LIBRARIES = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()


class PackingError(ValueError):
    """Something holds what no pickle can, such as an open file."""


def is_users_module(name: str) -> bool:
    """Whether a module is neither ours nor installed, so that another machine may lack it."""
    if name.partition(".")[0] in OUR_PACKAGES:
        return False
    if name == "__main__" or name not in sys.modules:
        return True
    file = inspect.getattr_static(sys.modules[name], "__file__", None)
    return isinstance(file, str) and file.endswith(".py") and not file.startswith(LIBRARIES)


def pack(values: Sequence[object]) -> bytes:
    """Pickle the values, and whatever they use of the user's modules along with them."""
    for cls in {
        cls for each in values for value in members_of(each) for cls in type(value).__mro__
    }:
        if is_users_module(cls.__module__):
            _resolve_annotations(cls)
    users = {name: each for name, each in sys.modules.copy().items() if is_users_module(name)}
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [users[name] for name in users.keys() - registered if users[name].__name__ == name]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        pickled = cloudpickle.dumps(list(values))
    except (TypeError, RuntimeError, pickle.PicklingError) as error:
        cause = " ".join(str(error).split())
        raise PackingError(
            f"an agent cannot be sent to workers, so use workers=1: {cause}"
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return pickle.dumps((sorted(name for name in users if name.encode() in pickled), pickled))


def unpack(packed: bytes) -> list[Any]:
    """The values again. This runs the code that they hold."""
    names, pickled = pickle.loads(packed)
    for name in names:  # numba imports the module of whatever it compiles, if only for its name
        if name not in sys.modules and not _is_importable(name.partition(".")[0]):
            sys.modules[name] = types.ModuleType(name)
    return list(pickle.loads(pickled))


def _is_importable(package: str) -> bool:
    if package in sys.modules:
        return sys.modules[package].__spec__ is not None
    return importlib.util.find_spec(package) is not None


def _resolve_annotations(cls: type) -> None:
    """Types written as text could not be looked up where their module is missing."""
    with contextlib.suppress(NameError):
        hints = typing.get_type_hints(cls, include_extras=True)
        cls.__annotations__ = {name: hints[name] for name in inspect.get_annotations(cls)}
