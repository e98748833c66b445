"""The life of a call: it arrives, is admitted or blocked, may move, and finishes or drops.

A file lives the same life, but tries again where a call would be lost.
"""

from typing import Any

import numpy as np

from cellular_dsa_env.engine.channels import join_channel, leave_channel
from cellular_dsa_env.engine.counting import count_attempt, count_event
from cellular_dsa_env.engine.observing import note_drop, note_outcome, note_request
from cellular_dsa_env.engine.radio import (
    controlled_power,
    count_victims,
    interference_at,
    reaches,
    snr_at,
)
from cellular_dsa_env.engine.reports import keep_report, take_report
from cellular_dsa_env.engine.timers import schedule_end_or_move, set_timer
from cellular_dsa_env.engine.transfers import back_off, begin_file, end_attempt
from cellular_dsa_env.engine.world import NONE, Event, Outcome, Timer, World, observation_of
from cellular_dsa_env.generation.timetable import Fate
from cellular_dsa_env.jit.compiling import inlined, outlined
from cellular_dsa_env.jit.lowering import invoke

REQUESTS_PER_ARRIVAL = 2**24  # numbers for the handovers and retries between two new calls


@inlined
def arrive(world: World) -> None:
    """The next new call asks its user's station for a channel."""
    arrival = world.arrivals[world.next_arrival]
    world.next_arrival += 1
    index = _take_record(world)
    call = world.connections[index]
    call.number = world.calls_arrived
    world.calls_arrived += 1
    world.request = call.number * REQUESTS_PER_ARRIVAL
    call.reassigned_s = -np.inf
    call.counted = world.counting
    call.user = call.position = arrival.user
    call.end_s = world.now_s + arrival.duration_s
    call.leg = arrival.first_leg
    if world.has_files:
        begin_file(world, index, world.serving_station[call.user])
    seek_station(world, index)


@inlined
def seek_station(world: World, index: int) -> None:
    """A new call, or a file that tries again, asks the best station that is on."""
    call = world.connections[index]
    call.move_s = np.inf if call.leg == NONE else world.now_s + world.leg_duration_s[call.leg]
    station = world.serving_station[call.position]
    if station == NONE:
        count_event(world, Event.NO_STATION.value, call, NONE, NONE)
        _fail(world, index, NONE)
    else:
        request_channel(world, index, station, False)


@outlined
def hand_over(world: World, index: int, station: int) -> None:
    """A call that has left its channel asks `station` for one, or drops if that is NONE."""
    if station == NONE:
        world.connections[index].channel = NONE
        drop(world, index)
    else:
        request_channel(world, index, station, True)


@inlined
def request_channel(world: World, index: int, station: int, handover: bool) -> None:
    """Leave a connection waiting for the decision of `station`."""
    world.waiting_connection = index
    world.waiting_station = station
    world.waiting_handover = handover
    world.request += 1
    call = world.connections[index]
    call.power = controlled_power(world, call.position, station)
    world.tried_signal = call.power * snr_at(world, call.position, station)
    world.waiting_in_reach = reaches(world.tried_signal, 0.0, world.admission_sinr)
    world.tried_interference = np.nan  # until a channel is tried
    note_request(world, station, world.tried_signal, handover)
    if world.has_reports:
        take_report(world, call.position, station, call.power)


@inlined
def take_action(world: World, action: int, refuse: int) -> int:
    """Give the waiting call the action's level of power. Returns its channel, or NONE."""
    call, n_channels = world.connections[world.waiting_connection], world.n_transmissions.size
    call.level = 1.0
    if action < n_channels:
        return action
    if action == refuse:
        return NONE
    call.level = world.power_levels[action // n_channels]
    call.power *= call.level
    world.tried_signal = call.power * snr_at(world, call.position, world.waiting_station)
    return action % n_channels


@inlined
def attempt(world: World, channel: int) -> Outcome:
    """Admission: the channel is free at the waiting station, and the SINR is high enough.

    NONE refuses the call. The network does not change until `conclude`.
    """
    station = world.waiting_station
    observed = observation_of(world, station)
    if channel == NONE:
        for busy in observed.busy:
            if not busy:
                return Outcome.REFUSED
        return Outcome.BUSY
    if observed.busy[channel]:
        return Outcome.BUSY
    call = world.connections[world.waiting_connection]
    world.tried_interference = interference_at(world, call.position, station, channel)
    count_attempt(world, call, station)
    admitted = reaches(world.tried_signal, world.tried_interference, world.admission_sinr)
    return Outcome.ACCEPTED if admitted else Outcome.LOW_SINR


@outlined
def victims_to_come(world: World, channel: int, outcome: Outcome) -> tuple[int, int]:
    """Count the calls that `conclude` will cost their channel, and the incumbents it harms."""
    if outcome == Outcome.ACCEPTED:
        return count_victims(world, channel, world.connections[world.waiting_connection].power)
    return int(world.waiting_handover), 0


@inlined
def conclude(world: World, action: int, channel: int, outcome: Outcome) -> None:
    """Carry out what `attempt` found."""
    index, station = world.waiting_connection, world.waiting_station
    call, handover = world.connections[index], world.waiting_handover
    world.waiting_connection = world.waiting_station = NONE
    note_outcome(world, station, action, channel, outcome)

    accepted = outcome == Outcome.ACCEPTED
    event = outcome.value
    if handover:
        event = _end_handover(world, call, station, accepted)
    count_event(world, event, call, station, channel)

    if accepted:
        call.station, call.channel = station, channel
        if world.has_reports and world.reports.kept.size:
            keep_report(world, station, channel)
        schedule_end_or_move(world, index)
        if join_channel(world, index, world.tried_interference):
            drop_weak_calls(world, channel)
    elif handover:
        drop(world, index)
    else:
        _fail(world, index, station)


@inlined
def _end_handover(world: World, call: Any, station: int, accepted: bool) -> int:
    """Free the channel that was barred for the request, if any. Returns the event to count."""
    call.channel, world.barred_channel = world.barred_channel, NONE  # what a drop is blamed on
    if call.channel == NONE:
        return Event.HANDED_OVER.value if accepted else Event.HANDOVER_FAILED.value
    observation_of(world, station).busy[call.channel] = not world.barred_was_free
    return Event.REASSIGNED.value if accepted else Event.HANDOVER_FAILED.value


@inlined
def finish(world: World, index: int) -> None:
    """A call reaches the end of its holding time, or a file its last bit."""
    call = world.connections[index]
    leave_channel(world, index)
    count_event(world, Event.FINISHED.value, call, call.station, call.channel)
    if world.has_files:
        end_attempt(world, index, True)
    set_timer(world, index, np.inf, Timer.END.value)
    _spare_record(world, index)


@outlined
def drop_weak_calls(world: World, channel: int) -> None:
    """Take every call that is below the threshold off `channel`. All are judged before any goes.

    Each drops, unless it may ask for another channel: once at any instant, with `reassign`.
    """
    n_weak = 0
    for each in world.transmissions[channel, : world.n_transmissions[channel]]:
        is_call = each.connection >= world.n_incumbents
        if is_call and not reaches(each.signal, each.interference, world.drop_sinr):
            world.weak_calls[n_weak] = each.connection
            n_weak += 1
    for index in world.weak_calls[:n_weak]:
        leave_channel(world, index)
        if world.reassigns and world.connections[index].reassigned_s < world.now_s:
            _displace(world, index)
        else:
            drop(world, index)


@inlined
def _displace(world: World, index: int) -> None:
    """Put a call among those that wait to ask for another channel, in order of age."""
    calls, older, younger = world.connections, NONE, world.first_displaced
    while younger != NONE and calls[younger].number < calls[index].number:
        older, younger = younger, calls[younger].next
    calls[index].next = younger
    if older == NONE:
        world.first_displaced = index
    else:
        calls[older].next = index


@outlined
def reassign_oldest(world: World) -> None:
    """The oldest displaced call asks for any channel but the one that it has left."""
    index = world.first_displaced
    call = world.connections[index]
    world.first_displaced = call.next
    ask_for_another_channel(world, index)
    if world.waiting_connection != NONE:
        busy = observation_of(world, world.waiting_station).busy
        world.barred_channel, world.barred_was_free = call.channel, not busy[call.channel]
        busy[call.channel] = 1


@outlined
def ask_for_another_channel(world: World, index: int) -> None:
    """A call that had to leave its channel asks its own station or, if that is off, the best."""
    call = world.connections[index]
    call.reassigned_s, station = world.now_s, call.station
    if not world.stations_on[station]:
        is_doomed = world.fate[station] == Fate.DROP.value
        station = NONE if is_doomed else world.serving_station[call.position]
    hand_over(world, index, station)


@outlined
def drop(world: World, index: int) -> None:
    """Count a drop at the station that carried the call, and tell whoever decides there.

    The call has left its channel already. `call.channel` is NONE unless interference is to blame.
    """
    call = world.connections[index]
    count_event(world, Event.DROPPED.value, call, call.station, call.channel)
    decider = world.deciders[call.station]
    if decider.external:
        report = world.drop_report[world.n_reported_drops]
        report.station, report.channel = call.station, call.channel
        world.n_reported_drops += 1
    if call.channel != NONE:
        note_drop(world, call.station, call.channel)
        if decider.on_drop:
            invoke(decider.on_drop, (decider.memory, np.int64(call.channel)))
    if world.has_files:
        end_attempt(world, index, False)
    set_timer(world, index, np.inf, Timer.END.value)
    _fail(world, index, call.station)


@inlined
def _fail(world: World, index: int, station: int) -> None:
    """Free the record of a call that is blocked or dropped, or let a file back off."""
    if not (world.has_files and back_off(world, index, station)):
        _spare_record(world, index)


@inlined
def _take_record(world: World) -> int:
    """Reuse the record freed last, which keeps the live ones few and in cache."""
    index = world.first_spare
    if index == NONE:
        world.connections_used += 1
        world.needs_room |= world.connections_used == world.connections.size
        return world.connections_used - 1
    world.first_spare = world.connections[index].next
    return index


@inlined
def _spare_record(world: World, index: int) -> None:
    call = world.connections[index]
    call.station = NONE
    call.next = world.first_spare
    world.first_spare = index
