"""What stations' agents have to themselves, and what they have in common."""

import contextlib
import copy
import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cellular_dsa_env.agent import NEEDS, Agent, CompiledAgent, declared_needs, names_in
from cellular_dsa_env.aliasing import contents, owner_of
from cellular_dsa_env.digests import ATOMS, digest
from cellular_dsa_env.errors import AgentError
from cellular_dsa_env.parameters import is_class_variable, scalar_parameters, validated

Peers = list[tuple[str, list[Agent]]]  # each shared attribute, with the agents that hold it


def needs_of(agents: Agent | Sequence[Agent | None]) -> tuple[str, ...]:
    """Return what an agent, or any in a list, has beyond the default observation.

    That is what it declares, and `shared_memory` if its stations share anything that they can
    write. A run can reveal sharing that was not declared, which `Result.needs` then adds.
    """
    needs: set[str] = set()
    for agent in distinct([agents] if isinstance(agents, Agent) else agents):
        needs.update(declared_needs(agent))
        if not all(_is_frozen(getattr(agent, name, None)) for name in names_in(agent.shared)):
            needs.add("shared_memory")
    return tuple(need for need in NEEDS if need in needs)


def distinct(agents: Iterable[Agent | None]) -> list[Agent]:
    """Return each agent once."""
    return list({id(agent): agent for agent in agents if agent is not None}.values())


def station_copies(originals: Sequence[Agent | None]) -> tuple[list[Agent | None], Peers]:
    """Copy each agent, with nothing in common but what they declare as `shared`."""
    templates = {id(agent): _template(agent) for agent in distinct(originals)}
    common: dict[int, Any] = {}  # by the id of the original value, as deepcopy's memo is
    for agent in templates.values():
        for name in agent.shared:
            value = getattr(agent, name)
            arrays = [each for _, _, each in contents([value]) if isinstance(each, np.ndarray)]
            copy.deepcopy([value, *map(owner_of, arrays)], common)
        for record in map(vars(agent).get, ("_arguments", "_as_made", "_checked", "_past")):
            common[id(record)] = record  # never changed in place
    copies = [copy.deepcopy(templates.get(id(agent)), dict(common)) for agent in originals]
    peers: dict[Any, tuple[str, list[Agent]]] = {}
    for original, own in zip(originals, copies, strict=True):
        if original is None or own is None:
            continue
        for name in own.shared:
            value = getattr(original, name)
            team = (original._past.team, type(own), value) if original._past else id(original)
            key = name, team if isinstance(value, ATOMS) else id(value)
            peers.setdefault(key, (name, []))[1].append(own)
    return copies, list(peers.values())


def link(peers: Peers) -> None:
    """Make an assignment to a shared attribute at one station reach all the others."""
    for name, agents in peers:
        for agent in agents:
            vars(agent).setdefault("_peers", {})[name] = agents


def class_digest(agents: Sequence[Agent | None]) -> str:
    """Return a digest of what the agents' copies can all reach: their classes, and so globals."""
    return digest(list(dict.fromkeys(map(type, agents))), with_generators=False)


def class_attributes(cls: type) -> dict[str, Any]:
    """Return what an agent's own classes define."""
    bases = [base for base in reversed(cls.__mro__) if base not in CompiledAgent.__mro__]
    found = {name: value for base in bases for name, value in vars(base).items()}
    return {name: value for name, value in found.items() if not name.startswith(("__", "_abc_"))}


def _template(agent: Agent) -> Agent:
    """Return the agent with its parameters checked, and with the state that is on its class."""
    cls, own = type(agent), copy.copy(agent)
    state = vars(own)
    for name, value in class_attributes(cls).items():
        is_code = (
            hasattr(type(value), "__get__") or inspect.isclass(value) or inspect.ismodule(value)
        )
        if not (
            is_code or isinstance(value, ATOMS) or name in state or is_class_variable(cls, name)
        ):
            with contextlib.suppress(TypeError):  # a lock or an open file stays on the class
                copy.deepcopy(value)
                state[name] = value
    for name, value in scalar_parameters(own).items():
        if name in state and not np.array_equal(value, own._checked.get(name, ())):
            state[name] = validated(cls, name, value)
    if state.keys() & {"needs", "shared"}:
        state |= {"needs": declared_needs(own), "shared": names_in(own.shared)}
    for name in own.shared:
        if not hasattr(own, name):
            raise AgentError(f"{own.name} shares {name!r}, which its __init__ does not set")
        state[name] = getattr(own, name)
        if isinstance(state[name], ATOMS) and name not in cls.shared:
            raise AgentError(f"{own.name} can share the number {name!r} only if its class says so")
    return own


def _is_frozen(value: Any) -> bool:
    """Whether it is a read-only array, or a collection of nothing else."""
    if isinstance(value, dict | tuple | list) and value:
        return all(map(_is_frozen, value.values() if isinstance(value, dict) else value))
    return isinstance(value, np.ndarray) and not value.flags.writeable
