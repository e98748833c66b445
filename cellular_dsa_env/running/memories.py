"""The memory and the machine code of each station's compiled agent."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cellular_dsa_env.agent import METHODS, Agent, CompiledAgent, state_of
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.jit.lowering import NarrowFieldError
from cellular_dsa_env.jit.methods import Method
from cellular_dsa_env.jit.structs import Cell, Struct, fields_of
from cellular_dsa_env.running.agent_copies import class_attributes
from cellular_dsa_env.running.signatures import signatures

PYTHON_KINDS = (bool, int, float)
_DTYPES = {np.dtype(code) for code in "?bBhHiIlLqQfdFD"}


class Memory(Struct):
    """What `self` is in a compiled method: the agent's numbers, and its very arrays."""

    def __init__(self, agent: Agent, numbers: dict[str, Any], arrays: dict[str, Any]) -> None:
        super().__init__(**numbers, **arrays)
        vars(self)["_source_"] = agent, tuple(numbers), tuple(arrays)

    def update_agent(self) -> None:
        """Give the agent the numbers that compiled code has changed."""
        agent, names, _ = self._source_
        for name in names:
            value = getattr(self, name)
            value = value.number if isinstance(value, Cell) else value
            if value != getattr(agent, name):
                vars(agent)[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        agent, numbers, arrays = self._source_
        fields = fields_of(self)
        return _rebuild, (
            agent,
            {name: fields[name] for name in numbers},
            arrays,
            self._numba_type_,
        )


def compile_agents(agents: Sequence[Agent | None]) -> tuple[dict[int, Memory], dict[int, Any]]:
    """Return each compiled agent's memory, and its methods by name, both by station."""
    own = {index: each for index, each in enumerate(agents) if isinstance(each, CompiledAgent)}
    defaults = {cls: class_attributes(cls) for cls in set(map(type, own.values()))}
    while True:
        cells: dict[int, Cell] = {}
        memories = {
            index: _memory(each, defaults[type(each)], cells) for index, each in own.items()
        }
        kinds = {
            index: (type(each), memories[index]._numba_type_, frozenset(each.needs))
            for index, each in own.items()
        }
        compiled = {}
        try:
            for kind in dict.fromkeys(kinds.values()):
                compiled[kind] = {
                    each.name: Method(kind[0], each, kind[1], kind[0]._cache_on_disk)
                    for each in signatures(kind[2])
                }
        except NarrowFieldError as error:
            for index in (index for index in own if kinds[index] == kind):
                _widen(own[index], memories[index], *error.args)
        else:
            return memories, {index: compiled[kind] for index, kind in kinds.items()}


def _memory(agent: Agent, defaults: dict[str, Any], cells: dict[int, Cell]) -> Memory:
    """Gather what compiled code can hold. Only a method that uses anything else fails."""
    numbers, arrays = {}, {}
    for name in vars(agent).keys() & METHODS:
        raise AgentError(f"{agent.name} is compiled, so {name} must be a method of its class")
    for name, value in (defaults | state_of(agent)).items():
        if type(value) in (np.ndarray, np.memmap) and value.dtype in _DTYPES:
            arrays[name] = _array(agent, name)
            continue
        if isinstance(value, np.generic):
            if value.dtype not in _DTYPES:
                continue
        elif isinstance(value, float) or (isinstance(value, int) and -(2**63) <= value < 2**63):
            value = next(kind for kind in PYTHON_KINDS if isinstance(value, kind))(value)
        else:
            continue
        if name in agent.shared:
            value = cells.setdefault(id(agent._peers[name]), Cell(value))
        numbers[name] = Cell(value) if isinstance(value, np.generic) else value
    return Memory(agent, numbers, arrays)


def _array(agent: Agent, name: str) -> Any:
    array = getattr(agent, name)
    if name not in vars(agent):  # a ClassVar, which would outlive the run
        array = array.view()
        array.flags.writeable = False
    return array


def _rebuild(agent: Agent, numbers: dict[str, Any], arrays: Sequence[str], kind: Any) -> Memory:
    memory = Memory(agent, numbers, {name: _array(agent, name) for name in arrays})
    for name in arrays:
        if memory._numba_type_.fields[name][0] != kind.fields[name][0]:
            raise AgentError(f"a copy of {agent.name} cannot keep the memory layout of {name}")
    return memory


def _widen(agent: Agent, memory: Memory, name: str, given: type) -> None:
    """Give a number a wider type, so that False can count and 0 can take 0.5."""
    old = getattr(memory, name)
    old = old.number if isinstance(old, Cell) else old
    dtype = np.promote_types(type(old), given)
    new = dtype.type(old)
    new = new.item() if given in PYTHON_KINDS else new
    is_whole = np.dtype(given).kind in "iu" and np.dtype(type(old)).kind in "iu"
    if (is_whole and dtype.kind == "f") or np.array(new).item() != np.array(old).item() == old:
        raise AgentError(
            f"{agent.name}: no 64-bit number holds both {name} = {old!r} and the "
            f"{given.__name__} that it is given"
        )
    setattr(agent, name, new)
