"""The model of docs/model.md, done the slow and obvious way, as a check on the engine.

It shares the drawn network, the offered calls and the random streams with the engine, and nothing
else. It keeps a plain list of calls, and works out every SINR, power, rate, attachment and phase
afresh whenever it needs one.
"""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist
from typing import NamedTuple

from cellular_dsa_env.generation.icic import flag_rules
from cellular_dsa_env.scenario import CallSource, Stream, draw_network, random_stream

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
    """What the deciding station could know. Those with defaults are worked out only `in_full`."""

    station: int
    handover: bool
    snr_db: float
    busy: list[bool]
    interference_db: list[float]
    would_drop: list[int]
    neighbours: list[int] = ()
    neighbour_snr_db: list[float] = ()
    neighbour_busy: list[bool] = ()
    neighbour_headroom_db: list[float] = ()
    would_harm: list[bool] = ()
    clearance_db: list[float] = ()
    flagged: list[bool] = ()
    last_action: list[bool] = ()
    last_outcome: list[bool] = ()
    since_last_call_s: list[float] = ()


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
    level_db: float = 0.0
    reassigned_s: float | None = None
    report: dict | None = None  # from its admission: each station's SNR at full power, in dB
    # Only for a file
    arrived_s: float = 0.0
    left_mbit: float = 0.0
    failures: int = 0
    retry_s: float = math.inf


@dataclass(eq=False)
class Incumbent:
    settings: object
    position: int  # its row of the gains
    station: int  # and its column
    switch_s: float = 0.0
    on: bool = False
    on_s: float = 0.0
    harmed_s: float = 0.0


def decibels(ratio):
    return 10 * math.log10(ratio) if ratio > 1e-25 else -256.0


def linear(level_db):
    return 10 ** (level_db / 10)


class NaiveSimulator:
    """`choose(request)` gives an action, or None to refuse."""

    def __init__(self, scenario, seed, choose, in_full=False):
        self.scenario, self.choose, self.in_full = scenario, choose, in_full
        self.network = draw_network(scenario, seed)
        self.source = CallSource(scenario, self.network, seed)
        self.snr = self.network.gains.tolist()
        self.now_s = 0.0
        self.calls = []
        self.backing_off = []
        self.displaced = []
        self.last_calls = {}
        self.last_messages = {}
        self.request_number = 0
        self.off = {}  # station: what becomes of its calls
        self.events = []
        self.blocked_out_of_reach = 0
        self.powers_dbm = []  # of the attempts on a free channel
        self.files_ended = []  # (user, whether complete, seconds)
        self.rules_applied = Counter()
        self.report_rng = random_stream(seed, Stream.REPORTS)
        self.keys = {each: int(random_stream(seed, each).integers(2**63)) for each in Stream}
        self.incumbent_rng = random_stream(seed, Stream.INCUMBENTS)
        self.incumbents = [
            Incumbent(each, scenario.n_users + index, scenario.n_stations + index)
            for index, each in enumerate(scenario.sharing.incumbents)
        ]
        for incumbent in self.incumbents:
            on_s, off_s = incumbent.settings.mean_on_s or 1, incumbent.settings.mean_off_s or 0
            if self.incumbent_rng.random() < off_s / (on_s + off_s):
                incumbent.switch_s = self.exponential_s(off_s)
        self.hears_flags = flag_rules(scenario, self.network)[1] if in_full else None

    def run(self, hours):
        end_s = 3600 * hours
        arrivals = self.arrivals_before(end_s)
        switches_s = switching_times_s(self.scenario.schedule, end_s)
        while True:
            # The second number settles what comes first at one instant.
            due = [(self.end_s(call), 0, self.finish, call) for call in self.calls]
            due += [(call.move_s, 1, self.move, call) for call in self.calls]
            due += [(call.retry_s, 1, self.retry, call) for call in self.backing_off]
            due += [(each.switch_s, 1, self.switch_incumbent, each) for each in self.incumbents]
            due += [(time_s, 2, self.switch, switches_s) for time_s in switches_s[:1]]
            due += [(time_s, 3, self.arrive, arrivals) for time_s, _ in arrivals[:1]]
            due += [(end_s, 4, None, None)]
            time_s, _, happen, subject = min(due, key=lambda entry: entry[:2])
            self.pass_time(time_s)
            self.now_s = time_s
            if happen is None:
                return self.events
            happen(subject)
            self.reassign()

    def pass_time(self, time_s):
        seconds, period_s = time_s - self.now_s, self.scenario.reports.message_period_s
        if period_s and math.floor(time_s / period_s) > math.floor(self.now_s / period_s):
            self.last_messages = self.messages() if self.in_full else {}
        for call in self.calls if self.scenario.has_files else ():
            call.left_mbit -= seconds * self.rate_mbps(call)
        for each in self.incumbents:
            each.on_s += seconds * each.on
            each.harmed_s += seconds * bool(self.harmed_channels(each, self.calls))

    # Calls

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
        self.request_number = call.number * 2**24
        call.arrived_s, call.left_mbit = self.now_s, self.scenario.files.file_mbit
        self.seek_station(call)

    def seek_station(self, call):
        self.start_leg(call, call.leg)
        station = self.best_station(call)
        if station is None:
            self.log(call, "no_station", None, None)
        if station is None or not self.request(call, station, handover=False):
            self.back_off(call)

    def finish(self, call):
        self.calls.remove(call)
        self.log(call, "finished", call.station, call.channel)
        self.files_ended.append((call.user, True, self.now_s - call.arrived_s))

    def drop(self, call, channel=None):
        self.log(call, "dropped", call.station, channel)
        self.back_off(call)

    def move(self, call):
        call.position = self.network.leg_end_user[call.leg]
        self.start_leg(call, self.network.leg_next[call.leg])
        best, snr = self.best_station(call), self.snr[call.position]
        gain_db = -math.inf if best is None else decibels(snr[best] / snr[call.station])
        if gain_db > self.scenario.mobility.hysteresis_db:
            self.hand_over(call, best, "move")
            return
        self.rules_applied["held by hysteresis"] += gain_db > 0
        self.drop_weak_calls(call.channel, "move")
        harmed = [e for e in self.incumbents if call.channel in self.harmed_channels(e, self.calls)]
        self.reassign()
        for each in harmed:
            self.vacate(each)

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
                self.drop(call)
                self.rules_applied["dropped in an outage"] += 1

    def hand_over(self, call, station, reason):
        self.calls.remove(call)
        accepted = station is not None and self.request(call, station, handover=True)
        self.rules_applied[f"{reason}: {'handed over' if accepted else 'handover failed'}"] += 1
        if not accepted:
            self.drop(call)
        self.reassign()

    def reassign(self):
        while self.displaced:
            call = min(self.displaced, key=lambda call: call.number)
            self.displaced.remove(call)
            station = self.station_to_ask(call)
            moved = station is not None and self.request(call, station, True, barred=call.channel)
            self.rules_applied["reassigned" if moved else "reassignment failed"] += 1
            self.rules_applied["displaced in turn"] += any(
                each.number < call.number for each in self.displaced
            )
            if not moved:
                self.drop(call, None if station is None else call.channel)

    def station_to_ask(self, call):
        """For another channel. The call is noted as having asked at this instant."""
        call.reassigned_s = self.now_s
        if call.station not in self.off:
            return call.station
        return None if self.off[call.station] == "drop" else self.best_station(call)

    def request(self, call, station, handover, barred=None):
        self.request_number += 1
        report = self.report(call, station) if self.in_full else None
        view = self.view(call, station, handover, barred, report)
        action, channel, sinr_db = self.choose(view), None, math.nan
        if action is None:
            outcome = "busy" if all(view.busy) else "refused"
        elif view.busy[channel := action % self.scenario.n_channels]:
            outcome = "busy"
        else:
            trial = self.trial(call, station, action)
            sinr_db = self.sinr_db(trial, self.calls)
            self.powers_dbm.append(self.power_dbm(trial))
            outcome = "accepted" if sinr_db >= self.scenario.radio.admission_sinr_db else "low_sinr"
        self.last_calls[station] = action, outcome, self.now_s
        accepted = outcome == "accepted"
        is_in_reach = view.snr_db >= self.scenario.radio.admission_sinr_db
        self.blocked_out_of_reach += not (accepted or handover or is_in_reach)
        if handover:
            success = "handed_over" if barred is None else "reassigned"
            outcome = success if accepted else "handover_failed"
        self.log(call, outcome, station, channel, sinr_db)
        if accepted:
            call.station, call.channel, call.level_db = station, channel, trial.level_db
            call.report = report
            self.calls.append(call)
            self.drop_weak_calls(channel, "admission")
        return accepted

    def trial(self, call, station, action):
        """The call as it would be after this action."""
        level, channel = divmod(action, self.scenario.n_channels)
        level_db = self.scenario.radio.power_levels_db[level]
        return Call(
            -1, call.user, call.position, math.inf, -1, math.inf, station, channel, level_db
        )

    def drop_weak_calls(self, channel, cause):
        weak = self.weak_calls(channel, self.calls)
        for call in weak:
            self.calls.remove(call)
            if self.scenario.radio.reassign and call.reassigned_s != self.now_s:
                self.displaced.append(call)
            else:
                self.drop(call, channel)
                self.rules_applied["displaced twice"] += self.scenario.radio.reassign
        self.rules_applied[f"{cause}: dropped"] += len(weak)
        self.rules_applied["dropped together"] += len(weak) > 1

    def best_station(self, call):
        return next(iter(self.stations_by_strength(call)), None)

    def stations_by_strength(self, call):
        on = [station for station in range(self.scenario.n_stations) if station not in self.off]
        return sorted(on, key=lambda station: -self.snr[call.position][station])

    def start_leg(self, call, leg):
        call.leg = leg
        call.move_s = math.inf if leg < 0 else self.now_s + self.network.leg_duration_s[leg]

    def log(self, call, event, station, channel, sinr_db=math.nan):
        self.events.append(
            Event(self.now_s, call.number, call.user, station, channel, event, sinr_db)
        )

    def bits(self, stream, number, place):
        return split_mix(split_mix(self.keys[stream], number), place)

    # Radio

    def full_power_dbm(self, source):
        if isinstance(source, Incumbent):
            return self.scenario.radio.tx_power_dbm  # at which its gains were drawn
        return self.network.cells.power_dbm[source.station]

    def power_dbm(self, source):
        if isinstance(source, Incumbent):
            return source.settings.power_dbm
        radio, power_dbm = self.scenario.radio, self.full_power_dbm(source)
        if radio.p0_dbm is not None:
            snr_db = decibels(self.snr[source.position][source.station])
            loss_db = power_dbm - radio.noise_dbm - snr_db
            power_dbm = min(power_dbm, radio.p0_dbm + radio.alpha * loss_db)
        return power_dbm + source.level_db

    def received(self, source, target):
        """What the receiver of one call or incumbent gets from another's transmitter."""
        if self.scenario.radio.link == "uplink":
            at_full_power = self.snr[source.position][target.station]
        else:
            at_full_power = self.snr[target.position][source.station]
        return at_full_power * linear(self.power_dbm(source) - self.full_power_dbm(source))

    def interference(self, call, calls):
        sources = [other for other in calls if other.channel == call.channel and other is not call]
        sources += [e for e in self.incumbents if e.on and call.channel in e.settings.channels]
        return sum(self.received(source, call) for source in sources)

    def sinr_db(self, call, calls):
        return decibels(self.received(call, call) / (1 + self.interference(call, calls)))

    def weak_calls(self, channel, calls):
        on_channel = [call for call in self.calls if call.channel == channel]
        return [c for c in on_channel if self.sinr_db(c, calls) < self.scenario.radio.drop_sinr_db]

    # What a station is shown

    def view(self, call, station, handover, barred, report):
        channels = range(self.scenario.n_channels)
        busy = [each == barred or self.call_at(station, each) is not None for each in channels]
        actions = range(len(channels) * len(self.scenario.radio.power_levels_db))
        trials = [self.trial(call, station, action) for action in actions]
        free = [None if busy[trial.channel] else trial for trial in trials]
        view = Request(
            station,
            handover,
            decibels(self.received(trials[0], trials[0])),
            busy,
            [self.sensed_db(trials[channel]) for channel in channels],
            [len(self.weak_calls(t.channel, [*self.calls, t])) if t else 0 for t in free],
        )
        if not self.in_full:
            return view
        action, outcome, then_s = self.last_calls.get(station, (None, None, self.now_s))
        return view._replace(
            last_action=[each == action for each in actions],
            last_outcome=[each == outcome for each in ("accepted", "low_sinr", "busy", "refused")],
            since_last_call_s=[min(self.now_s - then_s, 512)],
            **self.reported_blocks(trials[0], report),
            would_harm=[bool(trial) and self.would_harm(trial) for trial in free],
            flagged=[self.hears_flag(station, channel) for channel in channels],
        )

    def call_at(self, station, channel):
        return next((c for c in self.calls if (c.station, c.channel) == (station, channel)), None)

    def sensed_db(self, trial):
        place = trial.channel % 5  # one draw of 64 bits serves five channels
        bits = self.bits(Stream.SENSING, self.request_number, trial.channel - place)
        normal = NormalDist().inv_cdf(((bits >> 12 * place) % 4096 + 0.5) / 4096)
        true_db = decibels(1 + self.interference(trial, self.calls))
        return max(true_db + self.scenario.reports.sensing_error_db * normal, 0)

    def report(self, call, station):
        settings, report = self.scenario.reports, {}
        others = [other for other in self.stations_by_strength(call) if other != station]
        errors_db = settings.report_error_db * self.report_rng.standard_normal(
            settings.n_neighbours
        )
        for place, (other, error_db) in enumerate(zip(others, errors_db, strict=False)):
            draw = self.bits(Stream.REPORT_LOSS, self.request_number, place) / 2**64
            self.rules_applied["left out of a report"] += draw < settings.report_loss
            if draw >= settings.report_loss:
                report[other] = decibels(self.snr[call.position][other]) + error_db
        return report

    def messages(self):
        return {(c.station, c.channel): (self.headroom_db(c), c.report) for c in self.calls}

    def reported_blocks(self, trial, report):
        settings, channels = self.scenario.reports, range(self.scenario.n_channels)
        told = self.last_messages if settings.message_period_s else self.messages()
        self.rules_applied["stale message"] += told.keys() != self.messages().keys()
        others = ([*report] + [-1] * settings.n_neighbours)[: settings.n_neighbours]
        cut_db = self.power_dbm(trial) - self.full_power_dbm(trial)
        theirs = [told.get((other, channel)) for other in others for channel in channels]
        clearance_db = [256.0 for _ in channels]
        for (other, channel), (headroom_db, their_report) in told.items():
            if self.scenario.radio.link == "uplink":
                heard_db = report.get(other)
            else:
                heard_db = their_report.get(trial.station)
            if heard_db is not None:
                spare_db = max(headroom_db - heard_db - cut_db, -256)
                clearance_db[channel] = min(clearance_db[channel], spare_db)
                self.rules_applied[f"{self.scenario.radio.link} clearance"] += 1
        return {
            "neighbours": others,
            "neighbour_snr_db": [0 if other < 0 else report[other] + cut_db for other in others],
            "neighbour_busy": [message is not None for message in theirs],
            "neighbour_headroom_db": [message[0] if message else 0 for message in theirs],
            "clearance_db": clearance_db,
        }

    def headroom_db(self, call):
        bearable = self.received(call, call) / linear(self.scenario.radio.drop_sinr_db) - 1
        return decibels(bearable - self.interference(call, self.calls))

    def hears_flag(self, station, channel):
        heard = [
            c for c in self.calls if c.channel == channel and self.hears_flags[c.station, station]
        ]
        return any(linear(self.power_dbm(c)) >= self.mean_power_mw(c.station) / 2 for c in heard)

    def mean_power_mw(self, station):
        users = (self.network.snr.argmax(axis=1) == station).nonzero()[0]
        powers_dbm = [
            self.power_dbm(Call(-1, user, user, 0, -1, station=station)) for user in users
        ]
        powers_dbm = powers_dbm or [self.network.cells.power_dbm[station]]
        return sum(map(linear, powers_dbm)) / len(powers_dbm)

    # Incumbents

    def exponential_s(self, mean_s):
        return -mean_s * math.log(1 - self.incumbent_rng.random()) if mean_s else math.inf

    def switch_incumbent(self, incumbent):
        settings, incumbent.on = incumbent.settings, not incumbent.on
        mean_s = settings.mean_on_s if incumbent.on else settings.mean_off_s
        incumbent.switch_s = self.now_s + self.exponential_s(mean_s)
        if incumbent.on:
            self.vacate(incumbent)
            for channel in sorted(set(settings.channels)):
                self.drop_weak_calls(channel, "incumbent")

    def harmed_channels(self, incumbent, calls):
        return {
            channel
            for channel in incumbent.settings.channels
            if incumbent.on
            and sum(self.received(call, incumbent) for call in calls if call.channel == channel)
            > linear(incumbent.settings.protection_db)
        }

    def would_harm(self, trial):
        calls = [*self.calls, trial]
        return any(trial.channel in self.harmed_channels(each, calls) for each in self.incumbents)

    def vacate(self, incumbent):
        asked = []
        while self.scenario.sharing.vacate:
            harmed = self.harmed_channels(incumbent, self.calls)
            culprits = [call for call in self.calls if call.channel in harmed and call not in asked]
            if not culprits:
                return
            call = max(culprits, key=lambda call: (self.received(call, incumbent), -call.number))
            asked.append(call)
            self.hand_over(call, self.station_to_ask(call), "vacating")

    # Files

    def rate_mbps(self, call):
        files = self.scenario.files
        sinr_db = min(self.sinr_db(call, self.calls), files.max_sinr_db)
        return files.efficiency * files.channel_khz / 1000 * math.log2(1 + linear(sinr_db))

    def end_s(self, call):
        if not self.scenario.has_files:
            return call.end_s
        return self.now_s + call.left_mbit / self.rate_mbps(call)

    def back_off(self, call):
        """A call that fails is lost. A file tries again, until it has failed too often."""
        if not self.scenario.has_files:
            return
        call.failures += 1
        if call.failures == self.scenario.files.max_attempts:
            self.files_ended.append((call.user, False, self.now_s - call.arrived_s))
            self.rules_applied["gave up"] += 1
            return
        draw = self.bits(Stream.BACKOFF, call.number, call.failures) / 2**64
        call.retry_s = self.now_s + draw * self.scenario.files.max_backoff_s
        self.backing_off.append(call)

    def retry(self, call):
        self.backing_off.remove(call)
        self.rules_applied["resumed"] += call.left_mbit < self.scenario.files.file_mbit
        self.seek_station(call)


def split_mix(state, steps):
    """SplitMix64's output after so many steps, from which back-offs, errors and losses come."""
    bits = (state + steps * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31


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
