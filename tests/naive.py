"""The model of docs/model.md, done the slow and obvious way, as a check on the engine.

It shares the drawn network and the offered calls with the engine, and nothing else. It keeps a
plain list of calls, and works out every SINR, attachment and phase afresh whenever it needs one.
"""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from cellular_dsa_env.scenario import CallSource, draw_network

SEVERITY = ["finish", "hand-over", "drop"]


class Event(NamedTuple):
    time_s: float
    call: int
    user: int
    station: int | None
    channel: int | None
    event: str
    sinr_db: float = math.nan


class Request(NamedTuple):
    """What the deciding station could know."""

    station: int
    handover: bool
    snr_db: float
    busy: list[bool]
    interference_db: list[float]
    would_drop: list[int]


@dataclass(eq=False)
class Call:
    number: int
    user: int
    position: int
    end_s: float
    leg: int
    move_s: float = math.inf
    station: int | None = None
    channel: int | None = None


def decibels(ratio):
    return 10 * math.log10(ratio)


class NaiveSimulator:
    """`choose(request)` gives a channel, or None to refuse."""

    def __init__(self, scenario, seed, choose):
        self.scenario, self.choose = scenario, choose
        self.network = draw_network(scenario, seed)
        self.source = CallSource(scenario, self.network, seed)
        self.snr = self.network.snr.tolist()
        self.now_s = 0.0
        self.calls = []
        self.off = {}  # station: what becomes of its calls
        self.events = []
        self.rules_applied = Counter()

    def run(self, hours):
        end_s = 3600 * hours
        arrivals = self.arrivals_before(end_s)
        switches_s = switching_times_s(self.scenario.schedule, end_s)
        while True:
            # The second number settles what comes first at one instant.
            due = [(call.end_s, 0, self.finish, call) for call in self.calls]
            due += [(call.move_s, 1, self.move, call) for call in self.calls]
            due += [(time_s, 2, self.switch, switches_s) for time_s in switches_s[:1]]
            due += [(time_s, 3, self.arrive, arrivals) for time_s, _ in arrivals[:1]]
            due += [(end_s, 4, None, None)]
            self.now_s, _, happen, subject = min(due, key=lambda entry: entry[:2])
            if happen is None:
                return self.events
            happen(subject)

    def arrivals_before(self, end_s):
        arrivals = []
        while len((block := self.source.next_block()).time_s):
            for time_s, user, duration_s, leg in zip(*block, strict=True):
                if time_s >= end_s:
                    return arrivals
                arrivals.append((time_s, Call(len(arrivals), user, user, time_s + duration_s, leg)))
        return arrivals

    def arrive(self, arrivals):
        _, call = arrivals.pop(0)
        self.start_leg(call, call.leg)
        station = self.best_station(call)
        if station is None:
            self.log(call, "no_station", None, None)
        else:
            self.request(call, station, handover=False)

    def finish(self, call):
        self.calls.remove(call)
        self.log(call, "finished", call.station, call.channel)

    def move(self, call):
        call.position = self.network.leg_end_user[call.leg]
        self.start_leg(call, self.network.leg_next[call.leg])
        best, snr = self.best_station(call), self.snr[call.position]
        gain_db = -math.inf if best is None else decibels(snr[best] / snr[call.station])
        if gain_db > self.scenario.mobility.hysteresis_db:
            self.hand_over(call, best, "move")
        else:
            self.rules_applied["held by hysteresis"] += gain_db > 0
            self.drop_weak_calls("move")

    def switch(self, switches_s):
        self.off = stations_off(self.scenario, switches_s.pop(0))
        for call in sorted(self.calls, key=lambda call: call.number):
            fate = self.off.get(call.station)
            if call not in self.calls or fate is None:
                continue
            best = self.best_station(call)
            if fate == "finish":
                self.rules_applied["left to finish"] += 1
            elif fate == "hand-over" and best is not None:
                self.hand_over(call, best, "outage")
            else:
                self.calls.remove(call)
                self.log(call, "dropped", call.station, None)
                self.rules_applied["dropped in an outage"] += 1

    def hand_over(self, call, station, reason):
        self.calls.remove(call)
        accepted = self.request(call, station, handover=True)
        self.rules_applied[f"{reason}: {'handed over' if accepted else 'handover failed'}"] += 1
        if not accepted:
            self.log(call, "dropped", call.station, None)

    def request(self, call, station, handover):
        view = self.view(call, station, handover)
        channel, sinr_db = self.choose(view), math.nan
        if channel is None:
            outcome = "busy" if all(view.busy) else "refused"
        elif view.busy[channel]:
            outcome = "busy"
        else:
            sinr_db = view.snr_db - view.interference_db[channel]
            outcome = "accepted" if sinr_db >= self.scenario.radio.admission_sinr_db else "low_sinr"
        accepted = outcome == "accepted"
        if handover:
            outcome = "handed_over" if accepted else "handover_failed"
        self.log(call, outcome, station, channel, sinr_db)
        if accepted:
            call.station, call.channel = station, channel
            self.calls.append(call)
            self.drop_weak_calls("admission")
        return accepted

    def view(self, call, station, handover):
        channels = range(self.scenario.n_channels)
        in_use = {other.channel for other in self.calls if other.station == station}
        return Request(
            station,
            handover,
            decibels(self.snr[call.position][station]),
            [channel in in_use for channel in channels],
            [self.interference_db(station, channel, self.calls) for channel in channels],
            [0 if channel in in_use else self.victims(call, channel) for channel in channels],
        )

    def victims(self, call, channel):
        newcomer = Call(-1, call.user, call.position, math.inf, -1, channel=channel)
        return sum(self.is_weak(other, [*self.calls, newcomer]) for other in self.calls)

    def drop_weak_calls(self, cause):
        weak = [call for call in self.calls if self.is_weak(call, self.calls)]
        for call in weak:
            self.calls.remove(call)
            self.log(call, "dropped", call.station, call.channel)
        self.rules_applied[f"{cause}: dropped"] += len(weak)
        self.rules_applied["dropped together"] += len(weak) > 1

    def is_weak(self, call, calls):
        others = [other for other in calls if other is not call]
        snr_db = decibels(self.snr[call.position][call.station])
        sinr_db = snr_db - self.interference_db(call.station, call.channel, others)
        return sinr_db < self.scenario.radio.drop_sinr_db

    def interference_db(self, station, channel, calls):
        """Noise and interference, over the noise."""
        powers = [self.snr[call.position][station] for call in calls if call.channel == channel]
        return decibels(1 + sum(powers))

    def best_station(self, call):
        on = [station for station in range(self.scenario.n_stations) if station not in self.off]
        return max(on, key=lambda station: self.snr[call.position][station], default=None)

    def start_leg(self, call, leg):
        call.leg = leg
        call.move_s = math.inf if leg < 0 else self.now_s + self.network.leg_duration_s[leg]

    def log(self, call, event, station, channel, sinr_db=math.nan):
        self.events.append(
            Event(self.now_s, call.number, call.user, station, channel, event, sinr_db)
        )


def phases_in_turn(schedule):
    """Each phase with its start in seconds. Fractions, so that no rounding builds up."""
    start_s = Fraction(0)
    while schedule.phases:
        for phase in schedule.phases:
            yield start_s, phase
            start_s += 3600 * Fraction(phase.hours)
        if not schedule.repeat:
            return


def outage_span_s(outage):
    return 3600 * outage.start_hours, 3600 * (outage.start_hours + (outage.hours or math.inf))


def switching_times_s(schedule, end_s):
    times_s = {time_s for outage in schedule.outages for time_s in outage_span_s(outage)}
    for start_s, _ in phases_in_turn(schedule):
        if start_s >= end_s:
            break
        times_s.add(float(start_s))
    return sorted(time_s for time_s in times_s if time_s < end_s)


def stations_off(scenario, time_s):
    """The stations that are off, each with the harshest fate that applies to its calls."""
    reasons = []
    for start_s, phase in phases_in_turn(scenario.schedule):
        if start_s > time_s:
            break
        everyone = set(range(scenario.n_stations))
        off = (phase.off or ()) if phase.on is None else everyone - set(phase.on)
        reasons = [(station, phase.calls) for station in off]
    for outage in scenario.schedule.outages:
        start_s, end_s = outage_span_s(outage)
        if start_s <= time_s < end_s:
            reasons += [(station, outage.calls) for station in outage.stations]
    return dict(sorted(reasons, key=lambda reason: SEVERITY.index(reason[1])))
