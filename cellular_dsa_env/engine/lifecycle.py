"""The life of a call: it arrives, is admitted or blocked, may move, and finishes or drops."""

import numpy as np

from cellular_dsa_env.engine.counting import record
from cellular_dsa_env.engine.observing import note_drop, note_request
from cellular_dsa_env.engine.prefetching import prefetch_user
from cellular_dsa_env.engine.radio import (
    count_victims,
    interference_at,
    join_channel,
    leave_channel,
    reaches,
)
from cellular_dsa_env.engine.timers import set_timer
from cellular_dsa_env.engine.world import NONE, Event, Outcome, World
from cellular_dsa_env.jit.compiling import inlined, outlined
from cellular_dsa_env.jit.lowering import invoke


@inlined
def arrive(world: World) -> None:
    """The next new call asks its user's station for a channel."""
    arrival = world.next_arrival
    world.next_arrival += 1
    index = _take_record(world)
    call = world.calls[index]
    call.number = world.calls_arrived
    world.calls_arrived += 1
    call.counted = world.counting
    call.user = call.position = world.arrival_user[arrival]
    call.end_s = world.now_s + world.arrival_duration_s[arrival]
    call.leg = world.arrival_leg[arrival]
    call.move_s = np.inf if call.leg == NONE else world.now_s + world.leg_duration_s[call.leg]
    station = world.serving_station[call.user]
    if station == NONE:
        record(world, Event.NO_STATION.value, call, NONE, NONE)
        _spare_record(world, index)
    else:
        request_channel(world, index, station, False)
    if world.next_arrival < world.arrival_user.size:
        prefetch_user(world, world.arrival_user[world.next_arrival])


@inlined
def request_channel(world: World, index: int, station: int, handover: bool) -> None:
    """Leave the call in record `index` waiting for the decision of `station`."""
    world.waiting_call = index
    world.waiting_station = station
    world.waiting_handover = handover
    call = world.calls[index]
    call.signal = world.snr[call.position, station]
    call.interference = np.nan  # until a channel is tried


@inlined
def attempt(world: World, action: int) -> Outcome:
    """Admission: the channel is free at the waiting station, and the SINR is high enough.

    `action` is a channel, or the number of channels to refuse. Nothing changes until `conclude`.
    """
    station = world.waiting_station
    if action == world.busy.shape[1]:
        for busy in world.busy[station]:
            if not busy:
                return Outcome.REFUSED
        return Outcome.BUSY
    if world.busy[station, action]:
        return Outcome.BUSY
    call = world.calls[world.waiting_call]
    call.interference = interference_at(world, station, action)
    admitted = reaches(call.signal, call.interference, world.admission_sinr)
    return Outcome.ACCEPTED if admitted else Outcome.LOW_SINR


@outlined
def drops_to_come(world: World, action: int, outcome: Outcome) -> int:
    """How many calls `conclude` will drop: an admission's victims, or a failed handover."""
    if outcome == Outcome.ACCEPTED:
        return count_victims(world, world.calls[world.waiting_call].position, action)
    return int(world.waiting_handover)


@inlined
def conclude(world: World, action: int, outcome: Outcome) -> None:
    """Carry out what `attempt` found."""
    index, station, handover = world.waiting_call, world.waiting_station, world.waiting_handover
    call = world.calls[index]
    world.waiting_call = world.waiting_station = NONE
    channel = action if action < world.busy.shape[1] else NONE
    note_request(world, station, channel, outcome, handover)

    accepted = outcome == Outcome.ACCEPTED
    event = outcome.value
    if handover:
        event = Event.HANDED_OVER.value if accepted else Event.HANDOVER_FAILED.value
    record(world, event, call, station, channel)

    if accepted:
        call.station, call.channel = station, channel
        set_timer(world, index, min(call.end_s, call.move_s))
        if join_channel(world, index):
            drop_doomed(world, channel)
    elif handover:
        call.channel = NONE
        drop(world, index)
    else:
        _spare_record(world, index)


@inlined
def finish(world: World, index: int) -> None:
    """The call in record `index` reaches the end of its holding time."""
    call = world.calls[index]
    leave_channel(world, index)
    record(world, Event.FINISHED.value, call, call.station, call.channel)
    set_timer(world, index, np.inf)
    _spare_record(world, index)


@outlined
def drop_doomed(world: World, channel: int) -> None:
    """Drop every doomed call on `channel`. All were judged before any leaves."""
    index = world.first_on_channel[channel]
    while index != NONE:
        following = world.calls[index].next
        if world.calls[index].doomed:
            leave_channel(world, index)
            drop(world, index)
        index = following


@outlined
def drop(world: World, index: int) -> None:
    """Count a drop at the station that carried the call, and tell whoever decides there.

    The call has left its channel already. `call.channel` is NONE unless interference is to blame.
    """
    call = world.calls[index]
    record(world, Event.DROPPED.value, call, call.station, call.channel)
    decider = world.deciders[call.station]
    if decider.external:
        report = world.drop_report[world.n_reported_drops]
        report.station, report.channel = call.station, call.channel
        world.n_reported_drops += 1
    if call.channel != NONE:
        note_drop(world, call.station, call.channel)
        if decider.on_drop:
            invoke(decider.on_drop, (decider.memory, np.int64(call.channel)))
    set_timer(world, index, np.inf)
    _spare_record(world, index)


@inlined
def has_free_record(world: World) -> bool:
    """Whether another call can arrive before Python makes more room."""
    return world.first_spare_call != NONE or world.records_used < world.calls.size


@inlined
def _take_record(world: World) -> int:
    """Reuse the record freed last, which keeps the live ones few and in cache."""
    index = world.first_spare_call
    if index == NONE:
        world.records_used += 1
        return world.records_used - 1
    world.first_spare_call = world.calls[index].next
    return index


@inlined
def _spare_record(world: World, index: int) -> None:
    call = world.calls[index]
    call.station = NONE
    call.next = world.first_spare_call
    world.first_spare_call = index
