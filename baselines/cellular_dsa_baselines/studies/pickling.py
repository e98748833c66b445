"""Agents and scenarios as bytes, with the user's code inside for machines that lack it."""

import importlib.util
import inspect
import pickle
import sys
import types
from collections.abc import Iterable
from typing import Any

import cloudpickle

from cellular_dsa_baselines.studies.fingerprint import Fingerprint
from cellular_dsa_env import Agent
from cellular_dsa_env.agent import parameter_types


def pack(values: Iterable[object]) -> bytes:
    """Pickle the values, and whatever they use of the user's modules along with them."""
    values = list(values)
    for agent_class in {type(value) for value in values if isinstance(value, Agent)}:
        _resolve_annotations(agent_class)
    names = sorted(Fingerprint(values).modules)
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in names if name in sys.modules.keys() - registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return pickle.dumps((names, cloudpickle.dumps(values)))
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(f"an agent cannot be stored or sent to workers: {error}") from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def unpack(parcel: bytes) -> list[Any]:
    """The values again. This runs the code in the parcel."""
    names, values = pickle.loads(parcel)
    for name in names:  # numba imports the module of whatever it compiles, if only for its name
        package = name.partition(".")[0]
        if name not in sys.modules and not _is_importable(package):
            sys.modules[name] = types.ModuleType(name)
    return list(pickle.loads(values))


def _is_importable(package: str) -> bool:
    if package in sys.modules:
        return sys.modules[package].__spec__ is not None
    return importlib.util.find_spec(package) is not None


def _resolve_annotations(agent_class: type[Agent]) -> None:
    """Types written as text could not be looked up where their module is missing."""
    resolved = parameter_types(agent_class)
    for base in agent_class.__mro__:
        own = inspect.get_annotations(base)
        if any(isinstance(hint, str) and name in resolved for name, hint in own.items()):
            base.__annotations__ = {name: resolved.get(name, hint) for name, hint in own.items()}
