"""A whole step, of one world or of many, in one compiled call."""

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env.arrays import Floats32, Ints, Masks, Records
from cellular_dsa_env.engine.loop import WAITING, check_action, decide, pass_turn
from cellular_dsa_env.engine.prefetching import prefetch_worlds
from cellular_dsa_env.engine.reporting import Summary, View, report_caller, write_feedback
from cellular_dsa_env.engine.world import NONE, World
from cellular_dsa_env.jit.compiling import entry_point
from cellular_dsa_env.jit.structs import Struct


class Worlds(Struct):
    """The worlds of a vector env."""

    worlds: tuple[World, ...]
    outlook: View  # numba reserves the name `view`
    resting: NDArray[np.bool_]  # (world,) sits the next step out
    status: Ints  # (world,) why its loop returned


@entry_point
def step_world(
    world: World, view: View, action: int, row: Floats32, mask: Masks
) -> tuple[int, Summary]:
    """Decide, and observe the next caller. Unless it is WAITING, Python must settle the world."""
    return decide(world, action), report_caller(world, view, row, mask)


@entry_point
def step_worlds(
    batch: Worlds, actions: Ints, rows: Floats32, masks: Masks, feedback: Records
) -> int:
    """Returns how many worlds are not WAITING. Python settles those, and reports on them."""
    for index, action in enumerate(actions):  # all first, so that a bad one changes nothing
        if not 0 <= action < masks.shape[1]:
            check_action(batch.worlds[index], action)
    unsettled = 0
    for index, action in enumerate(actions):
        prefetch_worlds(batch.worlds, actions, index)
        world, status = batch.worlds[index], WAITING
        if batch.resting[index]:
            pass_turn(world)
        else:
            status = decide(world, action)
        batch.status[index] = status
        unsettled += status != WAITING
        report_caller(world, batch.outlook, rows[index], masks[index])
        write_feedback(world, batch.outlook, NONE, feedback[index])
    return unsettled
