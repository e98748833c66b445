"""How this project compiles functions."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import register_jitable

from cellular_dsa_env.jit.cache import DiskCache
from cellular_dsa_env.jit.pieces import PieceCompiler, widened

# Division by zero gives inf, as in numpy, which spares a branch.
_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# The engine allocates nothing, so it need not count references. Agents may, and so may a `raise`.
_ENGINE = {"_nrt": False, **_OPTIONS}
AGENT = {"_nrt": True, "boundscheck": True, **_OPTIONS}


class Dispatcher(CPUDispatcher):
    """Compiles even under NUMBA_DISABLE_JIT, since Python cannot follow a struct's pointers."""

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
            try:
                return super().compile(signature)
            finally:
                numba.config.DISABLE_JIT = disabled


class _Piece(Dispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        return super().get_call_template(widened(arguments), keywords)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a helper, which is compiled into a compiled agent and stays Python for a plain one."""
    return cast(Function, register_jitable(boundscheck=True)(function))


def checked(function: Callable[..., Any]) -> Any:
    """Compile a piece of the engine that allocates or raises."""
    return _jit(function, no_cpython_wrapper=True, **AGENT)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a hot piece of the engine into its callers, which must be compiled too."""
    return _piece(function, forceinline=True)


def outlined[Function: Callable[..., Any]](function: Function) -> Function:
    """As `inlined`, for a rarer piece that is not worth a copy in each caller."""
    return _piece(function, forceinline=False)  # or it would inherit its caller's


def entry_point[Function: Callable[..., Any]](
    function: Function, nogil: bool = False, notice: str = ""
) -> Function:
    """Compile a function that Python calls, and keep it on disk for later processes."""
    dispatcher: Any = _jit(function, nogil=nogil, **_ENGINE)
    dispatcher._cache = DiskCache(dispatcher, notice)
    return cast(Function, dispatcher)


def long_entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """As `entry_point`, for a function that runs long enough to let other threads run too."""
    return entry_point(function, nogil=True)


def main_entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """As `entry_point`, for the event loop, which takes long enough to compile to say so."""
    notice = "Compiling the simulator for this machine. It takes some seconds, and is done once."
    return entry_point(function, notice=notice)


def bind(function: Any, first: tuple[Any, ...], rest_like: tuple[Any, ...]) -> Callable[..., Any]:
    """Fix an entry point's first arguments, and skip numba's type check on each call.

    The check costs more than most steps do. Callers must pass the very types of `rest_like`.
    """
    code = function.compile(tuple(map(numba.typeof, first + rest_like)))
    return functools.partial(code, *first)


@functools.cache
def address_of(function: Any, *argument_types: Any) -> _Address:
    """Return an entry point's address, for a struct's field that compiled code can `invoke`."""
    return _Address(function, argument_types)


class _Address:
    """A pickle finds its own address."""

    def __init__(self, function: Any, argument_types: tuple[Any, ...]) -> None:
        function.compile(argument_types)
        code = function.overloads[argument_types]
        self.address = code.library.get_pointer_to_function(code.fndesc.llvm_func_name)
        self._key = f"{function.__module__}:{function.__name__}", *argument_types

    def __reduce__(self) -> tuple[Any, ...]:
        return _address_by_name, self._key

    def __deepcopy__(self, memo: Any) -> _Address:
        return self


def _address_by_name(name: str, *argument_types: Any) -> _Address:
    return address_of(pkgutil.resolve_name(name), *argument_types)


def _jit[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    return cast(Function, Dispatcher(function, targetoptions=options))


def _piece[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options |= {"no_cpython_wrapper": True, **_ENGINE}
    return cast(Function, _Piece(function, targetoptions=options, pipeline_class=PieceCompiler))
