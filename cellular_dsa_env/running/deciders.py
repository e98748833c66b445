"""Who decides at each station, in the form that the engine calls."""

from typing import Any

from cellular_dsa_env.engine.world import Blocks, Decider
from cellular_dsa_env.jit.methods import Memory, Method, blank_call
from cellular_dsa_env.jit.structs import Opaque
from cellular_dsa_env.running.station_agents import StationAgents


def deciders_of(agents: StationAgents, n_channels: int) -> tuple[Decider, ...]:
    call, nobody = blank_call(n_channels), Opaque(Memory())
    no_method = Method(object, "choose", nobody.struct._numba_type_)
    no_methods = dict.fromkeys(("choose", "learn", "on_drop"), no_method)
    outside = Decider(external=True, memory=nobody, call=call, needs=Blocks(), **no_methods)
    everyone = agents.agents
    deciders = [outside] * len(everyone)
    kinds: dict[Any, dict[str, Any]] = {}
    for index, memory in agents.memories.items():
        agent_class: Any = type(everyone[index])
        kind = agent_class, memory._numba_type_
        if kind not in kinds:
            needs = {need: True for need in agent_class.needs if need in Blocks._defaults}
            methods = {name: Method(agent_class, name, kind[1]) for name in no_methods}
            kinds[kind] = {"needs": Blocks(**needs), **methods}
        deciders[index] = Decider(external=False, memory=Opaque(memory), call=call, **kinds[kind])
    return tuple(deciders)
