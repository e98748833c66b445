"""What the engine passes to the methods of a compiled agent."""

import functools

import numba
import numpy as np
from numba import types

from cellular_dsa_env.engine.world import Call, Outcome
from cellular_dsa_env.jit.lowering import GENERATOR, StructType
from cellular_dsa_env.jit.methods import Signature
from cellular_dsa_env.observation import FIELD_NEEDS, undeclared


@functools.cache
def signatures(needs: frozenset[str]) -> tuple[Signature, ...]:
    """The methods of an agent with these needs."""
    call, outcome = _call_type(needs), numba.typeof(Outcome.ACCEPTED)
    hidden = tuple((field, undeclared(field)) for field in FIELD_NEEDS)
    return (
        Signature("choose", (call, GENERATOR), returns_int=True, hints=hidden),
        Signature("learn", (call, types.int64, outcome), hints=hidden),
        Signature("on_drop", (types.int64,)),
    )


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


@functools.cache
def _call_type(needs: frozenset[str]) -> StructType:
    """`Call` as an agent may use it: laid out alike, but read-only and without what it lacks."""
    fields = []
    for name, (kind, _) in blank_call(0)._numba_type_.fields.items():
        hidden = name in FIELD_NEEDS and FIELD_NEEDS[name] not in needs
        is_array = isinstance(kind, types.Array)
        fields.append(
            (f"_{name}" if hidden else name, kind.copy(readonly=True) if is_array else kind)
        )
    return StructType("Call", tuple(fields), frozen=True)
