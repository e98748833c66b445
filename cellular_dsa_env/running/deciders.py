"""Who decides at each station, in the form that the engine calls."""

import functools
from typing import Any

import numpy as np

from cellular_dsa_env.engine.world import Decider
from cellular_dsa_env.jit.methods import NO_METHOD
from cellular_dsa_env.jit.structs import Opaque, Struct
from cellular_dsa_env.observation import FIELD_NEEDS, ObservationLayout
from cellular_dsa_env.running.signatures import signatures
from cellular_dsa_env.running.station_agents import StationAgents


def deciders_of(agents: StationAgents, layout: ObservationLayout) -> tuple[Decider, ...]:
    """Return a decider for each station. `layout` has every block that any of the agents needs."""
    everyone: list[Any] = agents.agents
    deciders, offsets = (
        [_outside()] * len(everyone),
        functools.cache(lambda needs, sets_power: layout.for_agent(sets_power).offsets(needs)),
    )
    for station, memory in agents.memories.items():
        needs = frozenset(FIELD_NEEDS.values()).intersection(everyone[station].needs)
        methods: dict[str, Any] = agents.methods[station]
        deciders[station] = Decider(
            external=False,
            memory=Opaque(memory),
            offsets=offsets(needs, everyone[station].sets_power),
            needs_more=bool(needs),
            **methods,
        )
    return tuple(deciders)


@functools.cache
def _outside() -> Decider:
    methods: dict[str, Any] = {each.name: NO_METHOD for each in signatures(frozenset())}
    unused: dict[str, Any] = {"memory": Opaque(Struct()), "offsets": np.zeros(0, np.int64)}
    return Decider(external=True, needs_more=False, **unused, **methods)
