"""Turning an agent's methods into machine code that the event loop can call."""

import re
import traceback
from typing import Any, NamedTuple

from numba import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from cellular_dsa_env.digests import code_digest
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.jit.cache import DiskCache
from cellular_dsa_env.jit.freezing import frozen_copy
from cellular_dsa_env.jit.lowering import NarrowFieldError

_compiled: dict[tuple[Any, ...], Any] = {}  # keeps the machine code alive


class Signature(NamedTuple):
    """How a method is called. `hints` say why its arguments lack certain attributes."""

    name: str
    arguments: tuple[Any, ...]  # numba's types, after `self`
    returns_int: bool = False
    hints: tuple[tuple[str, str], ...] = ()


class Method:
    """A class's compiled method, or address 0 if it has none. A pickle finds its own address."""

    def __init__(self, owner: type, signature: Signature, memory_type: Any, cache: bool) -> None:
        self._key = owner, signature, memory_type, cache
        function = getattr(owner, signature.name, None)
        self.address = 0
        if function is not None:
            key = code_digest(function), signature, memory_type
            if key not in _compiled:
                _compiled[key] = _compile(function, signature, memory_type, cache)
            if isinstance(code := _compiled[key], NarrowFieldError):
                raise NarrowFieldError(*code.args)
            self.address = code.library.get_pointer_to_function(code.fndesc.llvm_func_name)

    def __deepcopy__(self, memo: Any) -> Method:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Method, self._key


NO_METHOD = Method(object, Signature("none", ()), None, cache=False)


def _compile(function: Any, signature: Signature, memory_type: Any, cache: bool) -> Any:
    arguments = (memory_type, *signature.arguments)

    def compile_as(types_: Any) -> Any:
        dispatcher = frozen_copy(function)
        if cache:
            dispatcher._cache = DiskCache(function)
        dispatcher.compile(types_)
        return dispatcher.overloads[arguments]

    try:
        code = compile_as(arguments)
    except NarrowFieldError as error:
        return error.with_traceback(None)
    except (NumbaError, UnsupportedBytecodeError, TypeError) as error:
        cause = _cause(error, dict(signature.hints))
        raise AgentError(f"{function.__qualname__} does not compile: {cause}") from error
    except (AssertionError, AttributeError, NotImplementedError) as error:  # slips inside numba
        cause = "numba cannot type this; does it change a read-only array, or one of another type?"
        cause += _place(error)
        raise AgentError(f"{function.__qualname__} does not compile: {cause}") from error
    returned = code.signature.return_type
    if not isinstance(returned, types.Integer if signature.returns_int else types.NoneType):
        expected = "a whole number on every path" if signature.returns_int else "nothing"
        raise AgentError(f"{function.__qualname__} must return {expected}, not {returned}")
    is_short = signature.returns_int and returned.bitwidth < 64
    return compile_as(types.int64(*arguments)) if is_short else code


def _cause(error: Exception, hints: dict[str, str]) -> str:
    """Return the gist of one of numba's long messages, and the line that it points to."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    unknown = re.search(r"(?:Unknown attribute '(\w+)' of type|setattr: \()\s*(\w+?)_", text)
    if unknown and unknown[2] != "Memory" and unknown[1] in hints:
        gist = hints[unknown[1]]
    elif unknown and unknown[2] == "Memory":
        gist = f"self.{unknown[1] or '...'} is not a number or numpy array of up to 64 bits"
        gist += " that start() has set"
    elif "NumPyRandomGeneratorType_integers" in text:
        gist = "numba's rng.integers needs both bounds as whole numbers: rng.integers(0, n)"
    else:
        lines = [line for line in text.splitlines() if line and "mode pipeline" not in line]
        gist = re.sub(r"_[0-9a-f]{12,24}\b", "", " ".join(line.strip() for line in lines[:2]))
        gist = gist.partition(' File "')[0]
    place = re.search(r'File "(.+?)", line (\d+)', text)
    return gist + (f" ({place[1]}, line {place[2]})" if place else "")


def _place(error: Exception) -> str:
    """Return the line that numba was typing, if it failed without a message of its own."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [getattr(frame.f_locals.get("constraint"), "loc", None) for frame, _ in frames]
    return next((f" ({at.filename}, line {at.line})" for at in reversed(places) if at), "")
