"""When each connection's next event is due: a tournament tree with one leaf for each.

Node 1 is the root, and holds the earliest timer. An update always climbs the whole tree, which
costs less than the branches that a heap would mispredict.
"""

import numpy as np

from cellular_dsa_env.arrays import Floats, Ints32
from cellular_dsa_env.engine.world import NONE, Timer, World
from cellular_dsa_env.jit.compiling import inlined
from cellular_dsa_env.jit.lowering import select

ROOT = 1


def build_timers(leaves_s: Floats) -> tuple[Floats, Ints32]:
    """The tree, as `due_s` and `due_connection`, over a number of timers that is a power of two."""
    size = len(leaves_s)
    due_s = np.concatenate([np.full(size, np.inf), leaves_s])
    due_connection = np.concatenate([np.full(size, NONE), np.arange(size)]).astype(np.int32)
    while size > 1:
        winners = np.arange(size, 2 * size, 2) + due_s[size : 2 * size].reshape(-1, 2).argmin(1)
        due_s[size // 2 : size], due_connection[size // 2 : size] = (
            due_s[winners],
            due_connection[winners],
        )
        size //= 2
    return due_s, due_connection


@inlined
def set_timer(world: World, index: int, time_s: float, kind: int) -> None:
    """Set a connection's one timer to a `Timer` of this kind. Infinity cancels it."""
    world.connections[index].timer = kind
    # Times are never negative, so they order as their bits do, and integers compare branch-free.
    due_s, due_connection = world.due_s, world.due_connection
    earliest, earliest_index = np.float64(time_s).view(np.int64), np.int32(index)
    node = np.uint64(due_s.size // 2 + index)
    due_s[node], due_connection[node] = time_s, earliest_index
    one = np.uint64(1)
    while node > one:
        rival = np.float64(due_s[node ^ one]).view(np.int64)
        earliest_index = select(rival < earliest, due_connection[node ^ one], earliest_index)
        earliest = select(rival < earliest, rival, earliest)
        node >>= one
        due_s[node], due_connection[node] = np.int64(earliest).view(np.float64), earliest_index


@inlined
def schedule_end_or_move(world: World, index: int) -> None:
    """Set a call's timer to its end or its next move, whichever is first. In a tie it ends."""
    call = world.connections[index]
    kind = Timer.END.value if call.end_s <= call.move_s else Timer.MOVE.value
    set_timer(world, index, min(call.end_s, call.move_s), kind)
