"""A hash of what an agent holds and of its own source. Repeating a stored run checks the rest."""

import ast
import contextlib
import dis
import functools
import hashlib
import inspect
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from cellular_dsa_baselines.studies.lineups import ByStation, Lineup
from cellular_dsa_baselines.studies.pickling import OUR_PACKAGES, is_users_module
from cellular_dsa_env import Agent, Policy


def agent_fingerprint(agent: Lineup) -> str:
    """The same for equal parameters, attributes and source, in any process."""
    if isinstance(agent, ByStation):
        return _digest([[*map(agent_fingerprint, agent.members)], sorted(agent.places.items())])
    if isinstance(agent, Policy):
        return _digest([agent.parameters, list(_weights_and_code(agent.act, {}))])
    names = (agent.parameters.keys() | vars(agent).keys()) - vars(Agent)["__annotations__"].keys()
    state = {name: getattr(agent, name) for name in sorted(names) if hasattr(agent, name)}
    sources = [_source(cls) for cls in type(agent).__mro__ if is_users_module(cls.__module__)]
    return _digest([state, sources])


def _weights_and_code(value: Any, seen: dict[int, object]) -> Iterator[Any]:
    """The arrays, networks and functions of the user's that a policy's function can reach.

    Not all that it can reach: a model also holds timers and logs, which differ in every process.
    """
    if id(value) in seen or isinstance(value, type | types.ModuleType):
        return
    seen[id(value)], parts = value, list[Any]()
    if isinstance(value, np.ndarray) or hasattr(type(value), "detach"):
        yield value
    elif hasattr(type(value), "named_parameters"):  # a torch module
        yield dict(value.state_dict())
    elif isinstance(value, list | tuple | dict):
        parts = list(value.values() if isinstance(value, dict) else value)
    elif isinstance(value, functools.partial):
        parts = [value.func, value.args, value.keywords]
    elif isinstance(value, types.CellType):
        with contextlib.suppress(ValueError):  # it is empty
            parts = [value.cell_contents]
    elif isinstance(value, types.MethodType):
        parts = [value.__func__, value.__self__]
    elif isinstance(value, types.FunctionType):
        function = inspect.unwrap(value)
        if inspect.isfunction(function) and is_users_module(function.__module__ or ""):
            codes = [function.__code__]
            for code in codes:  # which grows
                codes += [each for each in code.co_consts if inspect.iscode(each)]
                yield (
                    code.co_names,
                    [each for each in code.co_consts if isinstance(each, int | float)],
                )
            steps = (step for code in codes for step in dis.get_instructions(code))
            names = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
            named = [function.__globals__.get(name) for name in names]
            parts = [*named, function.__closure__, function.__defaults__, function.__kwdefaults__]
    elif is_users_module(module := type(value).__module__) or module.startswith(OUR_PACKAGES):
        parts = [vars(type(value)).get("__call__"), getattr(value, "__dict__", None)]
    for part in parts:
        yield from _weights_and_code(part, seen)


def _digest(value: Any) -> str:
    digest = hashlib.sha256()
    for part in _contents(value, {}):
        digest.update(part)
    return digest.hexdigest()[:16]


def _contents(value: Any, seen: dict[int, object]) -> Iterator[bytes]:
    """The numbers, texts and arrays in a value. `seen` keeps objects alive, and so their ids."""
    if hasattr(type(value), "detach") and hasattr(value, "cpu"):  # a tensor
        value = value.detach().cpu().double().numpy()
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, int | float | complex | str | bytes | None):
        yield f"{value!r},".encode()
    elif isinstance(value, set | frozenset):
        yield from sorted(b"".join(_contents(item, {})) for item in value)
    elif isinstance(value, tuple) or id(value) not in seen:
        seen[id(value)] = value
        yield b"["
        for part in _parts(value):
            yield from _contents(part, seen)
        yield b"]"


def _parts(value: Any) -> Any:
    """What pickle would store, which is nothing of code or of a lock."""
    if isinstance(value, list | tuple | dict):
        return value.items() if isinstance(value, dict) else value
    if hasattr(value, "__qualname__"):
        return [value.__qualname__]
    try:
        reduced = value.__reduce_ex__(4)
    except (TypeError, RuntimeError):
        return []
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _source(cls: type) -> list[str]:
    """A class and what it names in its file, without comments. The rest of a script may change."""
    try:
        file = ast.parse(inspect.getsource(inspect.getmodule(cls) or cls))
    except (OSError, TypeError, SyntaxError):  # as in a notebook
        return []
    definitions: dict[str, list[ast.AST]] = {}
    for node in file.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            definitions.setdefault(node.name, []).append(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for name in _names(node, ast.Store):
                definitions.setdefault(name, []).append(node)
    classes = [node for node in ast.walk(file) if isinstance(node, ast.ClassDef)]
    used: list[ast.AST] = [node for node in classes if node.name == cls.__name__]
    for each in used:  # which grows
        used += [node for name in _names(each, ast.Load) for node in definitions.pop(name, [])]
    return [ast.unparse(node) for node in used]


def _names(tree: ast.AST, use: type) -> list[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, use)]
