"""A short name for a value, which changes with anything that the value holds or refers to."""

import collections
import enum
import functools
import hashlib
import opcode
import random
import re
import sys
import sysconfig
import types
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher
from numba.core.typing.templates import builtin_registry

ATOMS = (int, float, complex, str, bytes, types.NoneType, np.generic, np.dtype, enum.Enum, range)
_EMPTY_CELL = types.CellType()
_OUR_PACKAGES = ("cellular_dsa_env", "cellular_dsa_agents", "cellular_dsa_baselines")
_STDLIB = re.escape(sysconfig.get_path("stdlib"))
_INSTALLED = re.compile(rf"^{_STDLIB}|[/\\](site|dist)-packages[/\\]")  # of any environment
_BUILT_INTO_NUMBA = {*sys.stdlib_module_names, "llvmlite", "numba", "numpy", "scipy"}
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
GLOBAL_GENERATORS = vars(random)["_inst"], vars(np.random.mtrand)["_rand"]


def is_ours(module: str | None) -> bool:
    """Whether a module is this project's."""
    return (module or "").partition(".")[0] in _OUR_PACKAGES


def is_users_module(name: str | None) -> bool:
    """Whether a module is neither ours nor installed, so that another machine may lack it."""
    if is_ours(name):
        return False
    if name == "__main__" or name not in sys.modules:
        return True
    file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
    return isinstance(file, str) and file.endswith(".py") and not _INSTALLED.search(file)


def is_compiled_from_source(module: str | None) -> bool:
    """Whether numba compiles a module's own code, having no version of it built in."""
    return (module or "").partition(".")[0] not in _BUILT_INTO_NUMBA


def digest(value: Any, with_generators: bool = True) -> str:
    """Hash what a pickle of the value would hold, with the user's functions and classes by value.

    It is the same in every process: addresses, files and line numbers are left out.
    """
    return _Walk(for_compiler=False, with_generators=with_generators).digest(value)


def code_digest(value: Any) -> str:
    """Like `digest`, but with every function that numba would compile, and its line numbers."""
    return _Walk(for_compiler=True, with_generators=False).digest(value)


def globals_of(function: Any) -> dict[str, Any]:
    """Return the globals that a function reads."""
    space = function.__globals__
    return {name: space[name] for name in _read(function.__code__)[1] if name in space}


def attributes_of(space: Any, function: Any) -> dict[str, Any]:
    """Return the attributes of a module or a class that a function may read."""
    own = vars(space)
    return {name: own[name] for name in _read(function.__code__)[2] if name in own}


def overloads_of(function: Any) -> list[Any]:
    """Return what numba compiles in a function's place, if it has been given anything."""
    return _overloads(len(builtin_registry.globals)).get(id(function), [])


class _Walk:
    def __init__(self, for_compiler: bool, with_generators: bool) -> None:
        self._for_compiler, self._with_generators = for_compiler, with_generators
        self._follows = is_compiled_from_source if for_compiler else is_users_module

    def digest(self, value: Any) -> str:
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
                parts = list(self._parts(value))
                sha.update(f"{type(value).__name__}{len(parts)}".encode())
                pending += parts
        return sha.hexdigest()[:24]

    def _parts(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if isinstance(value, tuple | list | collections.deque):
            return *value, getattr(value, "_fields", None)
        if isinstance(value, dict):
            return value.items()
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, Dispatcher):
            fixed = () if getattr(value, "_can_compile", True) else value.nopython_signatures
            return value.py_func, value.targetoptions, str(value.locals), str(fixed)
        if isinstance(value, type):
            return self._class_parts(value)
        if isinstance(value, types.FunctionType) and self._follows(value.__module__):
            return self._function_parts(value)
        if isinstance(value, types.MethodType | types.BuiltinMethodType):
            return getattr(value, "__func__", value.__name__), value.__self__
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, _GENERATORS) or _is_torchs_randomness(kind):
            is_own = all(value is not each for each in GLOBAL_GENERATORS)
            return _pickled_parts(value) if is_own and self._with_generators else []
        if hasattr(kind, "detach") and hasattr(kind, "numpy"):  # a tensor's pickle has an address
            return str(value.dtype), value.detach().cpu().to_dense().double().numpy()
        if kind.__module__.startswith("numba.core.types"):
            return [str(value)]
        if isinstance(value, types.ModuleType) or isinstance(_name_of(value), str):
            wrapped = getattr(value, "_defn", None) or getattr(value, "__wrapped__", None)
            return value.__name__, getattr(value, "__module__", None), wrapped
        return _pickled_parts(value)

    def _class_parts(self, cls: type) -> Iterable[Any]:
        if isinstance(cls, enum.EnumType):
            return cls.__members__.items()
        if not (is_users_module(cls.__module__) or cls.__module__ == "abc"):  # as `type()` makes it
            return cls.__name__, cls.__module__, getattr(cls, "_fields", None)
        own = [
            (name, value)
            for name, value in sorted(vars(cls).items())
            if callable(value) or not name.startswith(("__", "_abc_"))
        ]
        return cls.__name__, cls.__bases__, *own

    def _function_parts(self, function: Any) -> list[Any]:
        parts = [*globals_of(function).values(), *(function.__defaults__ or ())]
        parts += [cell.cell_contents for cell in function.__closure__ or () if cell != _EMPTY_CELL]
        for part in parts:  # which grows, for a module within a module
            is_module = isinstance(part, types.ModuleType) and self._follows(part.__name__)
            if is_module or (type(part) is type and self._for_compiler):
                parts += [
                    each
                    for each in attributes_of(part, function).values()
                    if not isinstance(each, types.ModuleType | type)
                    or not any(each is known for known in parts)
                ]
        code = function.__code__
        if self._for_compiler:
            place = function.__module__, function.__qualname__, code.co_firstlineno
            parts += [*place, code.co_linetable, *overloads_of(function)]
        return [_read(code)[0], function.__kwdefaults__, *parts]


def _name_of(value: Any) -> Any:
    """Return the name of a function, or of whatever wraps one."""
    return (
        getattr(value, "__name__", None) if callable(value) or hasattr(value, "__get__") else None
    )


def _is_torchs_randomness(kind: type) -> bool:
    """Whether it is a generator, or a distribution, such as the last that an SB3 policy made."""
    return kind.__module__.startswith(("torch._C", "torch.distributions"))


def _pickled_parts(value: Any) -> list[Any]:
    """Return what pickle would store, which is nothing of a lock or an open file."""
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:
        return []
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


@functools.lru_cache(maxsize=4096)
def _read(code: types.CodeType) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """Return the digest of the code, the globals that it loads, and all its names."""
    inner = [_read(each) for each in code.co_consts if isinstance(each, types.CodeType)]
    constants = [each for each in code.co_consts if not isinstance(each, types.CodeType)]
    names = {*code.co_names, *(each for each in constants if isinstance(each, str))}
    steps = zip(code.co_code[::2], code.co_code[1::2], strict=True)  # `dis` would slow start-up
    loads = {code.co_names[arg >> 1] for op, arg in steps if op == opcode.opmap["LOAD_GLOBAL"]}
    loads.update(code.co_names[128:], *(each[1] for each in inner))  # those take two bytes
    names.update(*(each[2] for each in inner))
    text = code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames
    whole = digest((text, constants, [each[0] for each in inner]))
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
