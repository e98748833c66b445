"""Who decides at each station, in the form that the engine calls."""

from typing import Any

from cellular_dsa_env.engine.world import Blocks, Decider
from cellular_dsa_env.jit.methods import NO_METHOD, Memory
from cellular_dsa_env.jit.structs import Opaque
from cellular_dsa_env.running.signatures import blank_call
from cellular_dsa_env.running.station_agents import StationAgents


def deciders_of(agents: StationAgents, n_channels: int) -> tuple[Decider, ...]:
    call, nobody = blank_call(n_channels), Opaque(Memory())
    no_methods = dict.fromkeys(("choose", "learn", "on_drop"), NO_METHOD)
    outside = Decider(external=True, memory=nobody, call=call, needs=Blocks(), **no_methods)
    everyone: list[Any] = agents.agents
    deciders = [outside] * len(everyone)
    blocks: dict[tuple[str, ...], Blocks] = {}
    for index, memory in agents.memories.items():
        if (needs := everyone[index].needs) not in blocks:
            blocks[needs] = Blocks(**{need: True for need in needs if need in Blocks._defaults})
        methods: dict[str, Any] = agents.methods[index]
        deciders[index] = Decider(
            external=False, memory=Opaque(memory), call=call, needs=blocks[needs], **methods
        )
    return tuple(deciders)
