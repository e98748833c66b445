"""Turning an agent's methods into machine code that the event loop can call."""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from numba import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.jit.compiling import checked, with_disk_cache
from cellular_dsa_env.jit.lowering import StructType
from cellular_dsa_env.jit.structs import Struct


class Memory(Struct):
    """What `self` is in a compiled method: the agent's numbers and arrays."""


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
        self.address = _compile(function, signature, memory_type, cache)[0] if function else 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Method, self._key


NO_METHOD = Method(object, Signature("none", ()), None, cache=False)


@functools.cache
def _compile(
    function: Callable[..., Any], signature: Signature, memory_type: StructType, cache: bool
) -> tuple[int, object]:
    """The method's address, and the object that keeps its code alive."""
    argument_types = (memory_type, *signature.arguments)
    dispatcher = checked(function)
    if cache:
        with_disk_cache(dispatcher, f"{memory_type}-{signature.arguments[0]}")
    try:
        dispatcher.compile(argument_types)
    except (NumbaError, UnsupportedBytecodeError, TypeError) as error:
        cause = _cause(error, dict(signature.hints))
        raise AgentError(f"{function.__qualname__} does not compile: {cause}") from error
    code = dispatcher.overloads[argument_types]

    returned = code.signature.return_type
    if signature.returns_int and isinstance(returned, types.Integer) and returned.bitwidth < 64:
        dispatcher = checked(function)
        dispatcher.compile(types.int64(*argument_types))
        code = dispatcher.overloads[argument_types]
    elif not isinstance(returned, types.Integer if signature.returns_int else types.NoneType):
        expected = "a whole number on every path" if signature.returns_int else "nothing"
        raise AgentError(f"{function.__qualname__} must return {expected}, not {returned}")
    return code.library.get_pointer_to_function(code.fndesc.llvm_func_name), dispatcher


def _cause(error: Exception, hints: dict[str, str]) -> str:
    """The gist of one of numba's long messages, and the line that it points to."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    unknown = re.search(r"(?:Unknown attribute '(\w+)' of type|setattr: \()\s*(\w+?)_", text)
    if unknown and unknown[2] != "Memory" and unknown[1] in hints:
        gist = hints[unknown[1]]
    elif unknown and unknown[2] == "Memory":
        gist = f"self.{unknown[1] or '...'} is not a number or numpy array that start() has set"
    else:
        lines = [line for line in text.splitlines() if line and "mode pipeline" not in line]
        gist = re.sub(r"_[0-9a-f]{12}\b", "", " ".join(line.strip() for line in lines[:2]))
        gist = gist.partition(' File "')[0]
    place = re.search(r'File "(.+?)", line (\d+)', text)
    return gist + (f" ({place[1]}, line {place[2]})" if place else "")
