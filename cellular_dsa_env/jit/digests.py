"""A short name for a value, which changes with anything that the value holds or refers to."""

import collections
import enum
import functools
import hashlib
import opcode
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import builtin_registry

ATOMS = (int, float, complex, str, bytes, types.NoneType, np.generic, np.dtype, enum.Enum, range)
_LIBRARIES = {*sys.stdlib_module_names, "llvmlite", "numba", "numpy", "scipy"}


def outside_libraries(module: str | None) -> bool:
    """Whether a module's code may change from one run to the next."""
    return (module or "").partition(".")[0] not in _LIBRARIES


def digest(value: Any, follows: Callable[[str], bool] = outside_libraries) -> str:
    """Functions and objects count by their contents if `follows` accepts their module."""
    sha, pending = hashlib.sha256(), [value]
    seen: dict[int, tuple[int, Any]] = {}
    while pending:
        value = pending.pop()
        if isinstance(value, ATOMS):
            sha.update(f"{value!r},".encode())
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            sha.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
        elif id(value) in seen:
            sha.update(b"#%d" % seen[id(value)][0])
        else:
            if not isinstance(value, tuple):  # whether equal tuples are one object is chance
                seen[id(value)] = len(seen), value
            parts = list(_parts(value, follows))
            sha.update(f"{type(value).__name__}{len(parts)}".encode())
            pending += parts
    return sha.hexdigest()[:24]


def globals_of(function: Any) -> dict[str, Any]:
    """The globals that a function reads."""
    space = function.__globals__
    return {name: space[name] for name in _read(function.__code__)[1] if name in space}


def attributes_of(space: Any, function: Any) -> dict[str, Any]:
    """The attributes of a module or a class that a function may read."""
    own = vars(space)
    return {name: own[name] for name in _read(function.__code__)[2] if name in own}


def overloads_of(function: Any) -> list[Any]:
    """What numba compiles in a function's place, if it has been given anything."""
    return _overloads(len(builtin_registry.globals)).get(id(function), [])


def _parts(value: Any, follows: Callable[[str], bool]) -> Iterable[Any]:
    if isinstance(value, tuple | list | collections.deque):
        return *value, getattr(value, "_fields", None)
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, set | frozenset):
        return sorted(map(digest, value))
    if isinstance(value, enum.EnumType):
        return value.__members__.items()
    if isinstance(value, Dispatcher):
        fixed = () if getattr(value, "_can_compile", True) else value.nopython_signatures
        return value.py_func, value.targetoptions, str(value.locals), str(fixed)
    if isinstance(value, types.FunctionType) and follows(value.__module__):
        return _function_parts(value)
    if isinstance(value, np.random.Generator):
        return [value.bit_generator.state]
    if hasattr(type(value), "numpy"):  # a tensor
        return [str(value.dtype), np.array(value.tolist())]
    if isinstance(name := getattr(value, "__name__", None), str):
        wrapped = getattr(value, "_defn", None) or getattr(value, "__wrapped__", None)
        return name, getattr(value, "__module__", None), getattr(value, "_fields", None), wrapped
    if follows(type(value).__module__) or isinstance(value, types.SimpleNamespace):
        return [getattr(value, "__dict__", None)]
    return [str(value)] if type(value).__module__.startswith("numba.core.types") else []


def _function_parts(function: Any) -> list[Any]:
    parts = [*globals_of(function).values(), *(function.__defaults__ or ())]
    parts += [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
    for part in parts:  # which grows, for a module within a module
        is_module = isinstance(part, types.ModuleType)
        if (is_module and outside_libraries(part.__name__)) or type(part) is type:
            found = attributes_of(part, function).values()
            parts += [
                each
                for each in found
                if not isinstance(each, types.ModuleType | type)
                or not any(each is known for known in parts)
            ]
    code, name = _read(function.__code__)[0], f"{function.__module__}.{function.__qualname__}"
    return [code, name, function.__kwdefaults__, *parts, *overloads_of(function)]


@functools.lru_cache(maxsize=4096)
def _read(code: types.CodeType) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """The digest of the code as it was imported, the globals that it loads, and all its names."""
    inner = [_read(each) for each in code.co_consts if isinstance(each, types.CodeType)]
    constants = [each for each in code.co_consts if not isinstance(each, types.CodeType)]
    names = {*code.co_names, *(each for each in constants if isinstance(each, str))}
    steps = zip(code.co_code[::2], code.co_code[1::2], strict=True)  # `dis` would slow start-up
    loads = {code.co_names[arg >> 1] for op, arg in steps if op == opcode.opmap["LOAD_GLOBAL"]}
    loads.update(code.co_names[128:], *(each[1] for each in inner))  # those take two bytes
    names.update(*(each[2] for each in inner))
    text = code.co_code, code.co_exceptiontable, code.co_firstlineno, code.co_linetable
    whole = digest((text, code.co_names, code.co_varnames, constants, [each[0] for each in inner]))
    return whole, tuple(sorted(loads)), tuple(sorted(names))


@functools.lru_cache(maxsize=1)
def _overloads(n_registered: int) -> dict[int, list[Any]]:
    found = collections.defaultdict(list)
    for function, kind in builtin_registry.globals:
        for template in getattr(kind, "templates", ()):
            overload = getattr(template, "_overload_func", None)
            if overload and overload.__name__ != "ov_wrap":  # `register_jitable` adds no code
                found[id(function)].append(overload)
    return found
