"""How this project compiles functions, and where it keeps the machine code."""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Division by zero gives inf, as in numpy, which spares a branch.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# The engine allocates nothing, so it need not count references. Agents may, and so may a `raise`.
_ENGINE = {"_nrt": False, **_OPTIONS}
_AGENT = {"_nrt": True, "boundscheck": True, **_OPTIONS}


def compiled(function: Function) -> Function:
    """Compile a helper for an agent's methods to call, with bounds checks."""
    return cast(Function, numba.njit(function, forceinline=True, **_AGENT))


def checked(function: Callable[..., Any]) -> Any:
    """Compile an agent's method, with bounds checks, for the event loop to call."""
    return numba.njit(function, no_cpython_wrapper=True, **_AGENT)


def inlined(function: Function) -> Function:
    """Compile a hot piece of the engine into its callers, which must be compiled too."""
    options = {"forceinline": True, "no_cpython_wrapper": True, **_ENGINE}
    return cast(Function, numba.njit(function, **options))


def outlined(function: Function) -> Function:
    """As `inlined`, for a rarer piece that is not worth a copy in each caller."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **_ENGINE))


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk for later processes."""
    return cast(Function, with_disk_cache(numba.njit(function, **_ENGINE)))


def bind(function: Any, first: tuple[Any, ...], rest_like: tuple[Any, ...]) -> Callable[..., Any]:
    """An entry point with its first arguments fixed, without numba's type check on each call.

    The check costs more than most steps do. Callers must pass the very types of `rest_like`.
    """
    code = function.compile(tuple(map(numba.typeof, first + rest_like)))
    return functools.partial(code, *first)


def with_disk_cache(dispatcher: Any, variant: str = "") -> Any:
    """Cache a numba function in a folder named after all the source that it can call.

    numba's own key misses edits to a callee in another file. Each `variant` has a folder of
    its own, because processes that add different signatures to one cache at once can mix them up.
    """
    root = numba.config.CACHE_DIR
    source = _source_digest(Path(inspect.getfile(dispatcher.py_func)).parent)
    folder = Path(root or platformdirs.user_cache_dir("cellular-dsa-env"), source, variant)
    numba.config.CACHE_DIR = str(folder)
    try:
        with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
            dispatcher._cache = _Cache(dispatcher.py_func)
    finally:
        numba.config.CACHE_DIR = root
    return dispatcher


class _Cache(FunctionCache):
    def save_overload(self, *arguments: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next process a compilation
            super().save_overload(*arguments)


@functools.cache
def _source_digest(folder: Path) -> str:
    digest = hashlib.sha256(f"bounds checks: {numba.config.BOUNDSCHECK}".encode())
    here = Path(__file__).parent
    for path in sorted({*folder.glob("*.py"), *here.glob("*.py"), *here.glob("../engine/*.py")}):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
