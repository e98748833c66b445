"""The event loop that every interface shares."""

from cellular_dsa_env.engine.counting import LOG_FLUSH_ENTRIES
from cellular_dsa_env.engine.handover import evict_oldest, move
from cellular_dsa_env.engine.lifecycle import (
    arrive,
    attempt,
    conclude,
    drops_to_come,
    finish,
)
from cellular_dsa_env.engine.observing import copy_into, fill_blocks
from cellular_dsa_env.engine.timers import ROOT
from cellular_dsa_env.engine.world import NONE, Decider, Outcome, Timer, World, call_view, known_at
from cellular_dsa_env.jit.compiling import checked, entry_point, inlined
from cellular_dsa_env.jit.lowering import invoke

# Why the loop returned. Plain ints, which cost less than an enum on the way to Python.
WAITING = 0  # a request awaits a decision from outside
RUNNING = 1  # for no reason but that Python sees Ctrl-C only between calls
OUT_OF_STEPS = 2
OUT_OF_TIME = 3  # it is `pause_s`
OUT_OF_ARRIVALS = 4
OUT_OF_ROOM = 5
LOG_FULL = 6

EVENTS_PER_CALL = 4096


class InvalidActionError(ValueError):
    """An action is neither a channel nor the refusal."""

    def __str__(self) -> str:
        station, action, refuse = self.args
        return (
            f"station {station} chose {action!r}, but an action is a whole number: "
            f"a channel from 0 to {refuse - 1}, or {refuse} to refuse"
        )


@entry_point
def advance(world: World) -> int:
    """Run events, with the compiled agents deciding, until something else is needed."""
    for _ in range(EVENTS_PER_CALL):
        if world.waiting_connection == NONE:
            status = _run_next_event(world)
            if status != RUNNING:
                return status
            if world.waiting_connection == NONE:
                continue
        if world.steps >= world.step_limit:
            return OUT_OF_STEPS
        decider = world.deciders[world.waiting_station]
        if decider.external:
            return WAITING
        _serve(world, decider)
    return RUNNING


@entry_point
def decide(world: World, action: int) -> int:
    """Decide the request that waits outside, if there is one, and `advance`."""
    check_action(world, action)
    pass_turn(world)
    if world.waiting_connection != NONE and world.deciders[world.waiting_station].external:
        outcome = attempt(world, action)
        world.decided_station = world.waiting_station
        world.decided_outcome = outcome.value
        world.decided_handover = world.waiting_handover
        world.decided_snr_db = known_at(world, world.waiting_station).snr_db
        world.drops_caused = drops_to_come(world, action, outcome)
        conclude(world, action, outcome)
        world.steps += 1
    return advance(world)


@inlined
def pass_turn(world: World) -> None:
    """Forget the last step's feedback."""
    world.decided_outcome = Outcome.IDLE.value
    world.drops_caused = world.n_reported_drops = 0


@inlined
def _run_next_event(world: World) -> int:
    """At one instant, ends and moves come first, then the pause, evictions and arrivals."""
    if world.n_logged >= LOG_FLUSH_ENTRIES:
        return LOG_FULL
    if world.needs_room:
        return OUT_OF_ROOM
    if world.evicting:
        evict_oldest(world)
        return RUNNING
    if world.next_arrival == world.arrival_s.size:
        return OUT_OF_ARRIVALS
    arrival_s, due_s = world.arrival_s[world.next_arrival], world.due_s[ROOT]
    if due_s <= min(arrival_s, world.pause_s):
        world.now_s = due_s
        index = world.due_connection[ROOT]
        if world.connections[index].timer == Timer.END.value:
            finish(world, index)
        else:
            move(world, index)
        return RUNNING
    if arrival_s >= world.pause_s:
        world.now_s = world.pause_s
        return OUT_OF_TIME
    world.now_s = arrival_s
    arrive(world)
    return RUNNING


@inlined
def _serve(world: World, decider: Decider) -> None:
    """Let a compiled agent decide the waiting request, and learn from the outcome."""
    row = world.observations[world.waiting_station]
    if decider.needs_more:
        copy_into(row, world.full_row)
        row = world.full_row
        fill_blocks(world, world.waiting_station, call_view(decider.offsets, row))
    call = call_view(decider.offsets, row)
    action = invoke(decider.choose, (decider.memory, call, world.rng))
    check_action(world, action)
    outcome = attempt(world, action)
    if decider.learn:  # before `conclude`, so that `call` still shows what `choose` saw
        if call.with_drops_caused:
            call.drops_caused = drops_to_come(world, action, outcome)
        invoke(decider.learn, (decider.memory, call, action, outcome))
    conclude(world, action, outcome)
    world.steps += world.every_request_is_a_step


@inlined
def check_action(world: World, action: int) -> None:
    """Compiled code checks no bounds, so no action is used before it has passed here."""
    n_channels = world.n_transmissions.size
    if not 0 <= action <= n_channels:
        _refuse_action(world.waiting_station, action, n_channels)


@checked
def _refuse_action(station: int, action: int, n_channels: int) -> None:
    raise InvalidActionError(station, action, n_channels)
