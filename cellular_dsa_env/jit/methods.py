"""Turning an agent's methods into machine code that the event loop can call."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from cellular_dsa_env.engine.world import Call, Outcome
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.jit.compiling import checked, with_disk_cache
from cellular_dsa_env.jit.lowering import GENERATOR, StructType
from cellular_dsa_env.jit.structs import Struct

# What an agent must declare to see each optional field of a `Call`
FIELD_NEEDS = {
    "interference_db": "sensing",
    "would_drop": "would_drop",
    "stations_on": "topology",
    "pattern": "topology",
    "drops_caused": "drops_caused",
}


class AgentIndexError(AgentError, IndexError):
    """A compiled agent has indexed outside an array."""


class Memory(Struct):
    """What `self` is in a compiled method: the agent's numbers and arrays."""


class Method:
    """One compiled method of one kind of agent. A copy or a pickle finds its own address."""

    def __init__(self, agent_class: Any, name: str, memory_type: StructType) -> None:
        self._key = agent_class, name, memory_type
        function = getattr(agent_class, name, None)
        self.address = 0
        if function is not None:
            needs, cache = tuple(agent_class.needs), agent_class._cache_on_disk
            self.address = _compile(function, name, memory_type, needs, cache)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Method, self._key


def blank_call(n_channels: int) -> Call:
    """A `Call` whose arrays are yet to be aimed at something."""
    nothing = np.empty(0, np.float32)
    return Call(
        n_channels=n_channels,
        refuse=n_channels,
        busy=nothing,
        recent_outcomes=nothing,
        recent_drops=nothing,
        interference_db=nothing,
        would_drop=nothing,
        stations_on=nothing,
    )


def undeclared(field: str) -> str:
    """What to say to an agent that reads a field without declaring its need."""
    return f"call.{field} is there only if the agent declares needs = ({FIELD_NEEDS[field]!r},)"


@functools.cache
def _compile(
    function: Callable[..., Any],
    name: str,
    memory_type: StructType,
    needs: tuple[str, ...],
    cache: bool,
) -> tuple[int, object]:
    """The method's address, and the object that keeps its code alive."""
    call_type = _call_type(needs)
    argument_types = {
        "choose": (memory_type, call_type, GENERATOR),
        "learn": (memory_type, call_type, types.int64, numba.typeof(Outcome.ACCEPTED)),
        "on_drop": (memory_type, types.int64),
    }[name]
    dispatcher = checked(function)
    if cache:
        with_disk_cache(dispatcher, f"{memory_type}-{call_type}")
    try:
        dispatcher.compile(argument_types)
    except (NumbaError, UnsupportedBytecodeError, TypeError) as error:
        raise AgentError(f"{function.__qualname__} does not compile: {_cause(error)}") from error
    code = dispatcher.overloads[argument_types]

    returned = code.signature.return_type
    if name == "choose" and isinstance(returned, types.Integer) and returned.bitwidth < 64:
        dispatcher = checked(function)
        dispatcher.compile(types.int64(*argument_types))
        code = dispatcher.overloads[argument_types]
    elif not isinstance(returned, types.Integer if name == "choose" else types.NoneType):
        expected = "a whole number on every path" if name == "choose" else "nothing"
        raise AgentError(f"{function.__qualname__} must return {expected}, not {returned}")
    return code.library.get_pointer_to_function(code.fndesc.llvm_func_name), dispatcher


@functools.cache
def _call_type(needs: tuple[str, ...]) -> StructType:
    """`Call` as an agent may use it: laid out alike, but read-only and without what it lacks."""
    fields = []
    for name, (kind, _) in blank_call(0)._numba_type_.fields.items():
        hidden = name in FIELD_NEEDS and FIELD_NEEDS[name] not in needs
        is_array = isinstance(kind, types.Array)
        fields.append(
            (f"_{name}" if hidden else name, kind.copy(readonly=True) if is_array else kind)
        )
    return StructType("Call", tuple(fields), frozen=True)


def _cause(error: Exception) -> str:
    """The gist of one of numba's long messages, and the line that it points to."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    unknown = re.search(r"(?:Unknown attribute '(\w+)' of type|setattr: \()\s*(Call|Memory)", text)
    if unknown and unknown[2] == "Call" and unknown[1] in FIELD_NEEDS:
        gist = undeclared(unknown[1])
    elif unknown and unknown[2] == "Memory":
        gist = f"self.{unknown[1] or '...'} is not a number or numpy array that start() has set"
    else:
        lines = [line for line in text.splitlines() if line and "mode pipeline" not in line]
        gist = re.sub(r"_[0-9a-f]{12}\b", "", " ".join(line.strip() for line in lines[:2]))
        gist = gist.partition(' File "')[0]
    place = re.search(r'File "(.+?)", line (\d+)', text)
    return gist + (f" ({place[1]}, line {place[2]})" if place else "")
