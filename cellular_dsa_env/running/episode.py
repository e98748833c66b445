"""One run. The compiled loop handles calls; this class does the rare chores between its calls."""

import copy
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from cellular_dsa_env.agent import NEEDS, Agent
from cellular_dsa_env.arrays import Ints32
from cellular_dsa_env.engine import loop
from cellular_dsa_env.engine.arena import Arena
from cellular_dsa_env.engine.building import build_world, lengthen_log, make_room, structs_of
from cellular_dsa_env.engine.world import NONE
from cellular_dsa_env.errors import AgentIndexError
from cellular_dsa_env.generation.streams import Stream, check_seed, random_stream
from cellular_dsa_env.jit.structs import relocate
from cellular_dsa_env.observation import BLOCKS, ObservationLayout
from cellular_dsa_env.results.result import Result
from cellular_dsa_env.running import measures
from cellular_dsa_env.running.agent_copies import distinct
from cellular_dsa_env.running.deciders import deciders_of
from cellular_dsa_env.running.plan import HOUR_S, MAX_LOGGED_CALLS, MAX_STEPS, Plan
from cellular_dsa_env.running.recorder import Recorder
from cellular_dsa_env.running.station_agents import StationAgents, check_fit
from cellular_dsa_env.running.timeline import Timeline
from cellular_dsa_env.scenario import (
    CallSource,
    Network,
    Scenario,
    StationGraph,
    Timetable,
    draw_network,
)

MAX_CHORES_WITHOUT_A_STEP = 1200  # some ten million calls
MAX_LOG_GROWTH = 64
MAX_KEPT_PATTERNS = 64  # for which the users' stations are remembered
MAX_LOGGED_EVENTS = 5 * MAX_LOGGED_CALLS  # handovers cannot be foreseen
LINK_TABLES = "gains", "leg_duration_s", "leg_end_user", "leg_next"


class Episode:
    """A world, with the traffic and the phases that it has yet to meet.

    Stations without a compiled agent decide outside: `loop.decide`, then `run_to_decision`.
    A copy or a pickle continues identically.
    """

    def __init__(
        self,
        scenario: Scenario,
        plan: Plan,
        seed: int,
        agents: Sequence[Agent | None],
        observe: Collection[str] = (),
        recorder: Recorder | None = None,
        network: Network | None = None,
        arena: Arena | None = None,
    ) -> None:
        plan.check(scenario)
        check_seed(seed)
        check_fit(agents, scenario, seed)
        self.scenario, self.plan, self.seed = scenario, plan, seed
        self.network = network or draw_network(scenario, seed)
        self._arena = None if plan.log_calls else arena  # a log outlives its episode
        if self._arena and scenario.layout_seed is None:  # otherwise episodes share the network
            links = self._arena.copies([getattr(self.network, name) for name in LINK_TABLES])
            moved: dict[str, Any] = dict(zip(LINK_TABLES, links, strict=True))
            self.network = replace(self.network, **moved)
        self.timetable = Timetable(scenario)
        self.station_agents = StationAgents(
            agents, scenario, self.network, len(self.timetable.patterns)
        )
        self._observed = frozenset(observe)
        self.layout = ObservationLayout(scenario, set(BLOCKS).intersection(self.needs))
        self.world = build_world(
            scenario,
            self.network,
            deciders_of(self.station_agents, self.layout),
            seed,
            layout=self.layout,
            logging=plan.log_calls,
        )
        if self._arena:
            relocate(self.world, self._arena.copy)
        self.world.step_limit = int(plan.max_cycles or MAX_STEPS)
        self.end_s = plan.end_hours(scenario) * HOUR_S
        self.ended = False
        self.on_progress: Callable[[float], None] | None = None
        self._timeline = Timeline(self.world, plan, self.end_s)
        self._calls = CallSource(scenario, self.network, seed)
        self._recorder = recorder or Recorder()
        self._phases_begun, self._phase_end_s = 0, 0.0
        self._serving_by_pattern: dict[int, tuple[Ints32, Ints32 | None]] = {}
        self._handle_pause()

    @property
    def needs(self) -> tuple[str, ...]:
        """Whatever anyone can see beyond the default observation."""
        return tuple(filter((self._observed | self.station_agents.needs).__contains__, NEEDS))

    @cached_property
    def policy_key(self) -> int:
        """The number from which the draws of `Batch.random` follow."""
        return int(random_stream(self.seed, Stream.AGENTS).spawn(2)[1].integers(2**62))

    @cached_property
    def station_graph(self) -> StationGraph:
        """Each station's `n_neighbours` neighbours."""
        return self.network.station_graph(self.scenario.reports.n_neighbours)

    def run_to_decision(self, status: int = loop.RUNNING) -> None:
        """Go on from a return of `loop.advance` until a request waits outside, or to the end."""
        world, steps, chores = self.world, self.world.steps, 0
        while status != loop.WAITING:
            self.handle_status(status)
            if self.ended:
                return
            if self.on_progress is not None:
                self.on_progress(max(world.now_s / self.end_s, world.steps / world.step_limit))
            chores, steps = (chores + 1) * (world.steps == steps), world.steps
            if chores > MAX_CHORES_WITHOUT_A_STEP and self.end_s == math.inf:
                raise ValueError(
                    "no calls reach a station that takes steps, so max_cycles would never be "
                    "reached: give hours too"
                )
            status = self._advance()

    def result(self) -> Result:
        """Return the counts so far. Later steps do not change it."""
        world = self.world
        in_progress = (world.connections["station"] != NONE) & world.connections["counted"]
        edges_hours, by_time, throughputs_by_time = self._timeline.read()
        by_station, by_user = measures.station_and_user_tallies(world)
        sinr_db, power_dbm = measures.sinr_and_power(world, self.network.cells.power_dbm)
        return Result(
            scenario=self.scenario,
            seed=self.seed,
            hours=world.now_s / HOUR_S,
            warmup_hours=self.plan.warmup_hours,
            agents=tuple(
                self.station_agents.agents
                if self.ended
                else copy.deepcopy(self.station_agents.agents)
            ),
            needs=self.needs,
            by_station=by_station,
            by_user=by_user,
            by_time=by_time,
            bin_edges_hours=edges_hours,
            finished=world.finished,
            active=int(in_progress.sum()),
            station_xy_m=self.network.station_xy_m,
            user_xy_m=self.network.user_xy_m,
            best_snr_db=self.network.best_snr_db,
            best_station=self.network.best_station,
            sinr_db=sinr_db,
            power_dbm=power_dbm,
            harm_by_incumbent=measures.harm_by_incumbent(world),
            throughputs_by_time=throughputs_by_time,
            recorded=self._recorder.stacked(),
            recorded_hours=np.array(self._recorder.hours),
            log=world.log[: world.n_logged] if self.plan.log_calls else None,
        )

    def _advance(self) -> int:
        try:
            return loop.advance(self.world)
        except IndexError as error:  # compiled code leaves no traceback to say whose it is
            names = dict.fromkeys(agent.name for agent in distinct(self.station_agents.agents))
            raise AgentIndexError(f"in the compiled agent {' or '.join(names)}: {error}") from None

    def handle_status(self, status: int) -> None:
        """Do what the loop has returned for."""
        match status:
            case loop.OUT_OF_STEPS:
                self.ended = True
            case loop.OUT_OF_TIME:
                self._handle_pause()
            case loop.OUT_OF_ARRIVALS:
                self._draw_arrivals()
            case loop.OUT_OF_ROOM:
                make_room(self.world)
            case loop.LOG_FULL:
                self._lengthen_log()
        if self._arena:  # the chore may have made new arrays
            self._arena.adopt(structs_of(self.world))

    def _handle_pause(self) -> None:
        """Do whatever is due now, and tell the loop when to pause next."""
        world, now_s = self.world, self.world.now_s
        if now_s >= self._recorder.next_s:
            self._recorder.take(self.station_agents, self.end_s)
        world.counting = now_s >= world.timeline_start_s
        if now_s >= self.end_s and self._phases_begun:
            self.ended = True
            return
        if now_s >= self._phase_end_s:
            self._begin_phase()
        self._timeline.update()
        world.pause_s = min(
            self.end_s, self._phase_end_s, self._recorder.next_s, self._timeline.next_s
        )

    def _begin_phase(self) -> None:
        world, phase = self.world, self.timetable.phase(self._phases_begun)
        self._phases_begun += 1
        self._phase_end_s = phase.end_s
        on = self.timetable.patterns[phase.pattern]
        if phase.pattern not in self._serving_by_pattern:
            if len(self._serving_by_pattern) == MAX_KEPT_PATTERNS:
                self._serving_by_pattern.popitem()
            count = self.scenario.reports.n_neighbours + 1  # one of them is the station asked
            strongest = self.network.strongest_stations(on, count) if world.has_reports else None
            self._serving_by_pattern[phase.pattern] = self.network.serving_stations(on), strongest
        world.serving_station, strongest = self._serving_by_pattern[phase.pattern]
        if strongest is not None:
            world.reports.strongest = strongest
        world.pattern, world.stations_on[:], world.fate[:] = phase.pattern, on, phase.fate
        world.observations[:, self.layout["station_on"]] = on[:, None]
        world.evicting = bool(phase.fate.any())

    def _draw_arrivals(self) -> None:
        world, block = self.world, self._calls.next_block()
        world.next_arrival, world.n_arrivals = 0, max(len(block.time_s), 1)
        for name, values in block._asdict().items():
            world.arrivals[name][: len(values)] = values
        if not len(block.time_s):
            world.arrivals["time_s"][0] = np.inf
            self.ended = self.end_s == math.inf

    def _lengthen_log(self) -> None:
        """Lengthen the log by what the rest of the run should need, so it is seldom copied."""
        world = self.world
        if world.n_logged >= MAX_LOGGED_EVENTS:
            raise ValueError(f"the log has passed its limit of {MAX_LOGGED_EVENTS:,} events")
        start_s = world.timeline_start_s
        done = max((world.now_s - start_s) / (self.end_s - start_s), world.steps / world.step_limit)
        factor = min(max(1.1 / max(done, 1e-9), 2), MAX_LOG_GROWTH)
        lengthen_log(world, min(int(factor * world.n_logged), MAX_LOGGED_EVENTS))
