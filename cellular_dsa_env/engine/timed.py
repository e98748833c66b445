"""Timed steps: each station scores the actions, and its scores decide its calls for a while."""

from cellular_dsa_env.arrays import Floats, Floats32, Ints, Masks, Records
from cellular_dsa_env.engine.loop import OUT_OF_TIME, WAITING, advance, decide, pass_turn
from cellular_dsa_env.engine.observing import write_mask
from cellular_dsa_env.engine.prefetching import prefetch_next_caller
from cellular_dsa_env.engine.rewards import add_earnings
from cellular_dsa_env.engine.vector_step import Worlds, write_rows
from cellular_dsa_env.engine.world import World
from cellular_dsa_env.jit.compiling import inlined, long_entry_point
from cellular_dsa_env.jit.structs import Struct

ROUNDING = 1e-12  # a pause that is this little after a step's end is at its end


class Timing(Struct):
    """Where the timed steps of `Worlds` stand."""

    end_s: Floats  # (world,) of the step that is under way
    slots: Ints  # (station,) its place among the interface's stations
    masks: Masks  # (world, action) room for the mask of a waiting call


@long_entry_point
def run_timed_steps(
    batch: Worlds,
    start: int,
    stop: int,
    scores: Floats32 | Floats,
    timing: Timing,
    rows: Floats32,
    totals: Records,
) -> int:
    """Return how many worlds need a chore before their step's end. Run those again after it."""
    n_interrupted = 0
    for index in range(start, stop):
        world, status = batch.worlds[index], WAITING
        if not batch.resting[index]:
            status = _run_step(batch, index, timing, scores[index], totals[index])
        batch.status[index] = status
        n_interrupted += status != WAITING
        write_rows(world, batch.interface, rows[index])
    return n_interrupted


@inlined
def _run_step(
    batch: Worlds, index: int, timing: Timing, scores: Floats32 | Floats, totals: Records
) -> int:
    """Run a world on, and return its status, which is WAITING once the step is over."""
    world, pause_s = batch.worlds[index], batch.worlds[index].pause_s
    ends_first = timing.end_s[index] * (1 + ROUNDING) < pause_s
    if ends_first:
        world.pause_s = timing.end_s[index]
    status = advance(world)
    add_earnings(world, batch.interface.prices, totals)
    while status == WAITING:
        prefetch_next_caller(world)
        own_scores = scores[timing.slots[world.waiting_station]]
        status = decide(world, _best_action(world, own_scores, timing.masks[index]))
        add_earnings(world, batch.interface.prices, totals)
    pass_turn(world)
    world.pause_s = pause_s
    return WAITING if ends_first and status == OUT_OF_TIME else status


@inlined
def _best_action(world: World, scores: Floats32 | Floats, mask: Masks) -> int:
    """Return the first allowed action with the highest positive score, or else the refusal."""
    write_mask(world, world.waiting_station, mask)
    best, highest = scores.size, 0.0
    for action in range(scores.size):
        if mask[action] and scores[action] > highest:
            best, highest = action, scores[action]
    return best
