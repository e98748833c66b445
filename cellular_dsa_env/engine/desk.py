"""Calling compiled agents from outside the loop, on the rows that an env has returned."""

import numpy as np

from cellular_dsa_env.arrays import Floats32
from cellular_dsa_env.engine.rows import Offsets, read_row
from cellular_dsa_env.engine.world import Decider
from cellular_dsa_env.jit.compiling import entry_point
from cellular_dsa_env.jit.lowering import invoke
from cellular_dsa_env.jit.structs import Struct


class Desk(Struct):
    """What a decider needs when no world is calling it."""

    offsets: Offsets
    rng: np.random.Generator
    interference_db: Floats32  # (channel,)


@entry_point
def ask_to_choose(desk: Desk, decider: Decider, row: Floats32) -> int:
    read_row(row, desk.offsets, decider.call, desk.interference_db)
    decider.call.drops_caused = 0
    return invoke(decider.choose, (decider.memory, decider.call, desk.rng))


@entry_point
def ask_to_learn(
    desk: Desk, decider: Decider, row: Floats32, action: int, outcome: int, drops_caused: int
) -> None:
    if decider.learn:
        read_row(row, desk.offsets, decider.call, desk.interference_db)
        decider.call.drops_caused = drops_caused
        invoke(decider.learn, (decider.memory, decider.call, action, outcome))


@entry_point
def tell_of_drop(decider: Decider, channel: int) -> None:
    if decider.on_drop:
        invoke(decider.on_drop, (decider.memory, channel))
