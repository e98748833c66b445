"""The event loop that every interface shares."""

import numpy as np

from cellular_dsa_env.engine.handover import evict_oldest, move
from cellular_dsa_env.engine.incumbents import switch_incumbent, vacate_next
from cellular_dsa_env.engine.lifecycle import (
    arrive,
    attempt,
    conclude,
    finish,
    reassign_oldest,
    seek_station,
    take_action,
    victims_to_come,
)
from cellular_dsa_env.engine.observing import copy_into, fill_blocks
from cellular_dsa_env.engine.prefetching import prefetch_next_caller
from cellular_dsa_env.engine.reports import send_messages_if_due
from cellular_dsa_env.engine.timers import ROOT, set_timer
from cellular_dsa_env.engine.world import (
    NONE,
    Decider,
    Outcome,
    Timer,
    World,
    call_view,
    observation_of,
)
from cellular_dsa_env.jit.compiling import (
    checked,
    entry_point,
    inlined,
    long_entry_point,
    main_entry_point,
    outlined,
)
from cellular_dsa_env.jit.lowering import invoke

# Why the loop returned. Plain ints, which cost less than an enum on the way to Python.
WAITING = 0  # a request awaits a decision from outside
RUNNING = 1  # for no reason but that Python sees Ctrl-C only between calls
OUT_OF_STEPS = 2
OUT_OF_TIME = 3  # it is `pause_s`
OUT_OF_ARRIVALS = 4
OUT_OF_ROOM = 5
LOG_FULL = 6

EVENTS_PER_CALL = 20_000  # more than a block of arrivals takes


class InvalidActionError(ValueError):
    """An action is neither a channel nor the refusal."""

    def __str__(self) -> str:
        station, action, refuse = self.args
        return (
            f"station {station} chose {action!r}, but an action is a whole number: "
            f"a channel from 0 to {refuse - 1}, or {refuse} to refuse"
        )


@main_entry_point
def run_events(world: World, action: int) -> int:
    """Carry out an outside action, unless it is NONE. Then run events, with the compiled agents
    deciding, until something else is needed."""
    if action != NONE:
        _carry_out(world, action)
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


@long_entry_point
def advance(world: World) -> int:
    """Call `run_events` by its address, so that the loop is compiled once for all its callers."""
    return invoke(world.run_events, (world, np.int64(NONE)))


@entry_point
def decide(world: World, action: int) -> int:
    """Decide the request that waits outside, if there is one, and `advance`."""
    check_action(world, action)
    pass_turn(world)
    is_awaited = world.waiting_connection != NONE and world.deciders[world.waiting_station].external
    return invoke(world.run_events, (world, np.int64(action if is_awaited else NONE)))


@inlined
def _carry_out(world: World, action: int) -> None:
    observed = observation_of(world, world.waiting_station)
    channel = take_action(world, action, observed.refuse)
    outcome = attempt(world, channel)
    world.decided_station = world.waiting_station
    world.decided_outcome = outcome.value
    world.decided_handover = world.waiting_handover
    world.decided_snr_db = observed.snr_db
    world.drops_caused, world.harm_caused = victims_to_come(world, channel, outcome)
    conclude(world, action, channel, outcome)
    world.steps += 1
    world.n_decided += 1


@inlined
def pass_turn(world: World) -> None:
    """Forget the last step's feedback."""
    world.decided_outcome = Outcome.IDLE.value
    world.drops_caused = world.harm_caused = world.n_reported_drops = world.n_deliveries = 0


@inlined
def _run_next_event(world: World) -> int:
    """Run one event. At one instant, timers come first, then the pause, evictions and arrivals."""
    if world.n_logged >= world.log_limit:
        return LOG_FULL
    if world.needs_room:
        return OUT_OF_ROOM
    if world.first_displaced != NONE:
        reassign_oldest(world)
        return RUNNING
    if world.vacating:
        vacate_next(world)
        return RUNNING
    if world.evicting:
        evict_oldest(world)
        return RUNNING
    if world.next_arrival == world.n_arrivals:
        return OUT_OF_ARRIVALS
    arrival_s, due_s = world.arrivals[world.next_arrival].time_s, world.due_s[ROOT]
    if due_s <= min(arrival_s, world.pause_s):
        _set_clock(world, due_s)
        _fire_timer(world, world.due_connection[ROOT])
        return RUNNING
    if arrival_s >= world.pause_s:
        _set_clock(world, world.pause_s)
        return OUT_OF_TIME
    _set_clock(world, arrival_s)
    arrive(world)
    return RUNNING


@inlined
def _set_clock(world: World, time_s: float) -> None:
    world.now_s = time_s
    if world.delays_messages:
        send_messages_if_due(world)


@inlined
def _fire_timer(world: World, index: int) -> None:
    kind = world.connections[index].timer
    if kind == Timer.END.value:
        finish(world, index)
    elif kind == Timer.MOVE.value:
        move(world, index)
    elif kind == Timer.RETRY.value:
        _retry(world, index)
    else:
        switch_incumbent(world, index)


@outlined
def _retry(world: World, index: int) -> None:
    set_timer(world, index, np.inf, Timer.END.value)
    world.connections[index].end_s = np.inf
    seek_station(world, index)


@inlined
def _serve(world: World, decider: Decider) -> None:
    """Let a compiled agent decide the waiting request, and learn from the outcome."""
    prefetch_next_caller(world)
    row = world.observations[world.waiting_station]
    if decider.needs_more:
        copy_into(row, world.full_row)
        row = world.full_row
        fill_blocks(world, world.waiting_station, call_view(decider.offsets, row))
    call = call_view(decider.offsets, row)
    action = invoke(decider.choose, (decider.memory, call, world.rng))
    if not 0 <= action <= call.refuse:
        _refuse_action(world.waiting_station, action, call.refuse)
    channel = take_action(world, action, call.refuse)
    outcome = attempt(world, channel)
    if decider.learn:  # before `conclude`, so that `call` still shows what `choose` saw
        if call.with_drops_caused:
            call.drops_caused = victims_to_come(world, channel, outcome)[0]
        invoke(decider.learn, (decider.memory, call, action, outcome))
    conclude(world, action, channel, outcome)
    world.steps += world.every_request_is_a_step
    world.n_decided += 1


@inlined
def check_action(world: World, action: int) -> None:
    """Compiled code checks no bounds, so no action is used before it has passed here."""
    refuse = observation_of(world, 0).refuse
    if not 0 <= action <= refuse:
        _refuse_action(world.waiting_station, action, refuse)


@checked
def _refuse_action(station: int, action: int, refuse: int) -> None:
    raise InvalidActionError(station, action, refuse)
