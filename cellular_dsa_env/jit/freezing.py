"""Compiling an agent's function, and all that it calls, from the values that they see now.

numba freezes globals into a helper when it first compiles it, and checks no index unless asked.
So the helpers that an agent names are never used as they are: each is compiled from a copy.
"""

import types
from typing import Any

import numpy as np
from numba.core import dispatcher
from numba.core.compiler import Compiler

from cellular_dsa_env.digests import (
    attributes_of,
    code_digest,
    globals_of,
    is_compiled_from_source,
    is_ours,
    overloads_of,
)
from cellular_dsa_env.jit.compiling import AGENT, Dispatcher
from cellular_dsa_env.jit.guarding import GuardingCompiler

_helpers: dict[str, Any] = {}  # by digest


def frozen_copy(original: Any, is_helper: bool = False) -> Any:
    """Return a new dispatcher for a function, or for a dispatcher of the user's own."""
    key = code_digest(original)
    if is_helper and key in _helpers:
        return _helpers[key]
    function = getattr(original, "py_func", original)
    space = {name: function.__globals__.get(name) for name in ("__name__", "__builtins__")}
    cells = tuple(types.CellType() for _ in function.__closure__ or ())
    copy = types.FunctionType(function.__code__, space, None, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    copy.__qualname__ = f"{function.__qualname__}_{key}"  # the linker knows code by name alone

    options = AGENT | {"forceinline": is_helper}
    if function is not original:
        options = dict(original.targetoptions)
        if not is_ours(function.__module__):
            options = {"error_model": "python", **options, "boundscheck": True, "parallel": False}
    pipeline = Compiler if is_ours(function.__module__) else GuardingCompiler
    options["no_cpython_wrapper"] = True
    result = Dispatcher(copy, getattr(original, "locals", {}), options, pipeline)
    if is_helper:
        _helpers[key] = result
    try:
        space |= {name: _frozen(value, function) for name, value in globals_of(function).items()}
        for cell, source in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = _frozen(source.cell_contents, function)
        if not getattr(original, "_can_compile", True):  # it was given its signatures
            for signature in original.nopython_signatures:
                result.compile(signature)
            result.disable_compile()
    except BaseException:
        _helpers.pop(key, None)
        raise
    return result


def _frozen(value: Any, reader: Any, within: tuple[Any, ...] = ()) -> Any:
    if isinstance(value, np.ndarray):
        return value.copy("K")
    if type(value) is tuple:
        return tuple(_frozen(each, reader) for each in value)
    if isinstance(value, types.ModuleType) and is_compiled_from_source(value.__name__):
        module = types.ModuleType(value.__name__)
        for name, each in attributes_of(value, reader).items() if value not in within else ():
            setattr(module, name, _frozen(each, reader, (*within, value)))
        return module
    is_plain = isinstance(value, types.FunctionType) and not overloads_of(value)
    if (is_plain or isinstance(value, dispatcher.Dispatcher)) and is_compiled_from_source(
        value.__module__
    ):
        return frozen_copy(value, is_helper=True)
    return value
