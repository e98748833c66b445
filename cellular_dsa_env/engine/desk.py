"""Calling compiled agents from outside the loop, on the rows that an env has returned."""

import numpy as np

from cellular_dsa_env.engine.compiling import entry_point
from cellular_dsa_env.engine.lowering import invoke
from cellular_dsa_env.engine.rows import Offsets, read_row
from cellular_dsa_env.engine.structs import Struct
from cellular_dsa_env.engine.world import Floats32, Seat


class Desk(Struct):
    """What a seat needs when no world is calling it."""

    offsets: Offsets
    rng: np.random.Generator
    interference_db: Floats32  # (channel,)


@entry_point
def ask_to_choose(desk: Desk, seat: Seat, row: Floats32) -> int:
    read_row(row, desk.offsets, seat.call, desk.interference_db)
    seat.call.drops_caused = 0
    return invoke(seat.choose, (seat.memory, seat.call, desk.rng))


@entry_point
def ask_to_learn(
    desk: Desk, seat: Seat, row: Floats32, action: int, outcome: int, drops_caused: int
) -> None:
    if seat.learn:
        read_row(row, desk.offsets, seat.call, desk.interference_db)
        seat.call.drops_caused = drops_caused
        invoke(seat.learn, (seat.memory, seat.call, action, outcome))


@entry_point
def tell_of_drop(seat: Seat, channel: int) -> None:
    if seat.on_drop:
        invoke(seat.on_drop, (seat.memory, channel))
