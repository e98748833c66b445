"""Hashes that change whenever a run's result could."""

import dis
import functools
import hashlib
import site
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import numpy as np

import cellular_dsa_agents
import cellular_dsa_env
from cellular_dsa_env.agent import Agent, parameter_types
from cellular_dsa_env.files.own_loss import LossFunction

OUR_PACKAGES = ("cellular_dsa_env", "cellular_dsa_agents", "cellular_dsa_baselines")
LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
)
PLAIN = (type(None), bool, int, float, complex, str, bytes, type(...))
# How the names begin that Python and its libraries leave in a class, with no effect on a run
BOOKKEEPING = (
    *("__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__"),
    *("__annotat", "__static_attributes__", "__dataclass", "__pydantic", "__signature__", "_abc_"),
)


def _simulator_digest() -> str:
    """A hash of the source of the simulator and of the shipped agents."""
    env, agents = Path(cellular_dsa_env.__path__[0]), Path(cellular_dsa_agents.__path__[0])
    deep = Path(__file__).parents[1] / "deep"
    folders = env, *sorted(env.glob("*/")), agents, deep
    sources = [path.read_text("utf-8") for each in folders for path in sorted(each.glob("*.py"))]
    return hashlib.sha256("".join(sources).encode()).hexdigest()[:16]


SIMULATOR_DIGEST = _simulator_digest()  # now, while the files are still those that were imported


@functools.cache
def is_users_module(name: str) -> bool:
    """Whether a module is neither ours nor installed, so that another machine may lack it."""
    if is_our_module(name):
        return False
    if name == "__main__" or name not in sys.modules:
        return True
    return _is_users_file(vars(sys.modules[name]).get("__file__"))


def is_our_module(name: str) -> bool:
    """Whether a module is part of this distribution."""
    return name.partition(".")[0] in OUR_PACKAGES


class Fingerprint:
    """A hash of an object's state and of all the user's code that it can reach.

    Code is hashed as it is in memory, so comments and line numbers do not count, and a file that
    has changed since its import cannot mislead. Installed code is hashed by its file.

    Attributes:
        digest: The hash.
        modules: The user's modules that were reached.
    """

    def __init__(self, value: object) -> None:
        self.modules: set[str] = set()
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}
        self._add(value)
        self.digest = self._hash.hexdigest()[:16]

    def _add(self, value: Any) -> None:
        if type(value) in PLAIN:
            self._hash.update(f"{value!r},".encode(errors="replace"))
        elif type(value) in (tuple, list):
            self._hash.update(f"[{len(value)}".encode())
            for item in value:
                self._add(item)
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self._add((str(value.dtype), value.shape))
            self._hash.update(np.ravel(value).view(np.uint8).data)
        elif id(value) in self._seen:
            self._add(self._seen[id(value)][0])
        else:
            self._seen[id(value)] = (
                len(self._seen),
                value,
            )  # kept alive, so that its id stays its own
            self._add(self._parts(value))

    def _parts(self, value: Any) -> Any:
        if type(value) is dict:
            return list(value.items())
        if isinstance(value, Agent):  # a default that is spelt out is still the default
            declared = {name: getattr(value, name) for name in parameter_types(type(value))}
            return type(value), _namespace(declared | vars(value) | {"_arguments": None})
        if isinstance(value, LossFunction):  # its pickle would hide the function's module
            return [vars(value)]
        if isinstance(value, set | frozenset):
            return sorted(Fingerprint(item).digest for item in value)
        if isinstance(value, types.CodeType):
            imported = list(_imported_on_use(value))
            return value.co_code, value.co_consts, value.co_names, value.co_varnames, imported
        if isinstance(value, types.ModuleType):
            return value.__name__
        if isinstance(value, type | types.FunctionType):
            return self._definition(value)
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, functools.cached_property):
            return [value.func]
        if callable(value) or isinstance(value, classmethod):  # numba's, and other wrappers
            wrapped = getattr(value, "__wrapped__", None)
            if wrapped is not None:
                return wrapped, getattr(value, "__self__", None)
        if hasattr(value, "__torch_function__") and hasattr(value, "detach"):
            return [value.detach().cpu().numpy()]  # a tensor's pickle holds its address
        return _reduced(value)

    def _definition(self, value: Any) -> Any:
        module = value.__module__ or "builtins"
        if not is_users_module(module):
            return module, value.__qualname__, _library_digest(module), _enclosed(value)
        self.modules.add(module)
        if isinstance(value, type):
            return value.__name__, value.__bases__, _namespace(vars(value))
        names = sorted(set(_names_in(value.__code__)))
        used = [(name, value.__globals__[name]) for name in names if name in value.__globals__]
        reachable = [item for _, item in used] + _enclosed(value)
        members = [list(self._members(item, names, ())) for item in reachable]
        defaults = value.__defaults__, value.__kwdefaults__
        return value.__code__, defaults, used, _enclosed(value), members

    def _members(self, module: Any, names: list[str], parents: tuple[Any, ...]) -> Iterator[Any]:
        """What code with these names in it can take from one of the user's modules."""
        if not isinstance(module, types.ModuleType) or module in parents:
            return
        if is_users_module(module.__name__) or vars(module).get("__file__", "") is None:
            self.modules.add(module.__name__)
            for member in (vars(module)[name] for name in names if name in vars(module)):
                yield member
                yield from self._members(member, names, (*parents, module))


def _namespace(names: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return sorted(pair for pair in names.items() if not pair[0].startswith(BOOKKEEPING))


def _is_users_file(file: object) -> bool:
    return isinstance(file, str) and file.endswith(".py") and not file.startswith(LIBRARY_FOLDERS)


def _imported_on_use(code: types.CodeType) -> Iterator[bytes]:
    """The user's files that a function imports only as it runs, and so may not be in memory."""
    for step in dis.get_instructions(code):
        package = step.argval.partition(".")[0] if step.opname == "IMPORT_NAME" else ""
        spec = PathFinder.find_spec(package) if package and not is_our_module(package) else None
        if spec is not None and _is_users_file(spec.origin):
            folders = spec.submodule_search_locations or ()
            files = [path for folder in folders for path in sorted(Path(folder).rglob("*.py"))]
            yield from (path.read_bytes() for path in files or [Path(str(spec.origin))])


def _reduced(value: Any) -> Any:
    """What pickle would store, or only the type of what it cannot, such as a lock."""
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:
        return [type(value)]
    if isinstance(reduced, str):
        return reduced
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _enclosed(function: Any) -> list[Any]:
    cells = function.__closure__ if isinstance(function, types.FunctionType) else None
    return [cell.cell_contents for cell in cells or () if cell != types.CellType()]


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


@functools.cache
def _library_digest(module: str) -> str:
    """Our own code is left to `SIMULATOR_DIGEST`, and the standard library is taken as fixed."""
    package, file = module.partition(".")[0], getattr(sys.modules[module], "__file__", None)
    if is_our_module(module) or package in sys.stdlib_module_names or not file:
        return ""
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()
