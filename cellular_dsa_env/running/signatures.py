"""What the engine passes to the methods of a compiled agent."""

import functools

import numba
from numba import types

from cellular_dsa_env.engine.world import Outcome
from cellular_dsa_env.jit.lowering import GENERATOR
from cellular_dsa_env.jit.methods import Signature
from cellular_dsa_env.observation import FIELD_NEEDS, call_type, undeclared


@functools.cache
def signatures(needs: frozenset[str]) -> tuple[Signature, ...]:
    """The methods of an agent with these needs."""
    call, outcome = call_type(needs), numba.typeof(Outcome.ACCEPTED)
    hidden = tuple((field, undeclared(field)) for field in FIELD_NEEDS)
    return (
        Signature("choose", (call, GENERATOR), returns_int=True, hints=hidden),
        Signature("learn", (call, types.int64, outcome), hints=hidden),
        Signature("on_drop", (types.int64,)),
        Signature("on_complete", (types.int64, types.float64, types.float64)),
    )
