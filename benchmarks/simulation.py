"""`simulate`, with every agent and on every network."""

import time
import tracemalloc
from collections.abc import Iterator
from typing import Any

import numpy as np

import cellular_dsa_env as dsa
from benchmarks.networks import calls_to_fill, networks
from benchmarks.timing import Job, print_table, rate_per_s, rates_per_s
from cellular_dsa_agents import AGENTS, DIAQ, Coordinated, Sensing, WoLFQ

CALLS = 2_000_000
PYTHON_CALLS = 50_000


class PythonWoLF(dsa.Agent):
    """`wolf` as a user would write it."""

    name = "wolf in plain Python"

    def start(self, station: dsa.Station) -> None:
        self.q = np.zeros(station.n_channels)

    def choose(self, call: dsa.Call, rng: np.random.Generator) -> int:
        return dsa.best_free_channel(self.q, call.busy, rng)

    def learn(self, call: dsa.Call, channel: int, outcome: dsa.Outcome) -> None:
        if outcome == dsa.Outcome.ACCEPTED:
            self.q[channel] += 0.05 * (1 - self.q[channel])
        elif outcome == dsa.Outcome.LOW_SINR:
            self.q[channel] += 0.2 * (-1 - self.q[channel])


class UsersWoLF(PythonWoLF, dsa.CompiledAgent):
    name = "the same class as a CompiledAgent"


def run(scenario: dsa.Scenario, agent: dsa.Agent, calls: int, **options: Any) -> Job:
    """A whole call of `simulate`, set-up included, counted in channel requests."""

    def job() -> int:
        result = dsa.simulate(scenario, agent, max_cycles=calls, **options)
        return result.offered + result.handovers

    return job


def time_agents() -> None:
    grid49 = dsa.load_scenario("grid49")
    agents = [*(agent() for agent in AGENTS.values()), UsersWoLF()]
    jobs = {agent.name: run(grid49, agent, CALLS) for agent in agents}
    jobs[PythonWoLF.name] = run(grid49, PythonWoLF(), PYTHON_CALLS)
    jobs["wolf, with the call log"] = run(grid49, WoLFQ(), CALLS, log_calls=True)
    jobs["wolf, with the call log as a data frame"] = lambda: len(
        dsa.simulate(grid49, WoLFQ(), max_cycles=CALLS, log_calls=True).calls
    )
    jobs["wolf, recording its Q-tables every hour"] = run(grid49, WoLFQ(), CALLS, record="q")
    jobs["wolf through play"] = lambda: (
        dsa.play(dsa.parallel_env(grid49, max_cycles=PYTHON_CALLS // 5), WoLFQ()).offered
    )
    rates = rates_per_s(jobs)
    rows = ((name, rate, rate / rates["wolf"]) for name, rate in rates.items())
    print_table("Agents on grid49", ("Agent", "Arrivals/s", "Over wolf"), rows)


def time_networks() -> None:
    header = ("Network", "Set-up, ms", "wolf", "sensing", "coordinated", "diaq", "Python wolf")
    print_table("simulate: requests a second, once the network is busy", header, _network_rows())


def measure_memory() -> None:
    def peak_mb(hours: float) -> float:
        tracemalloc.start()
        dsa.simulate("grid49", WoLFQ(), hours=hours)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes / 1e6

    peak_mb(1)
    rows = ((f"{hours:,}", peak_mb(hours)) for hours in (10, 1000, 5000))
    print_table("Memory of wolf on grid49", ("Simulated hours", "Peak MB allocated"), rows)


def _network_rows() -> Iterator[list[object]]:
    compiled = WoLFQ(), Sensing(), Coordinated(), DIAQ()
    for scenario in networks():
        set_up_ms = 1e3 / rate_per_s(run(scenario, WoLFQ(), 1), 2, time.perf_counter)
        rates = [_busy_rate_per_s(scenario, agent, CALLS // 5) for agent in compiled]
        yield [scenario.name, set_up_ms, *rates, _busy_rate_per_s(scenario, PythonWoLF(), 30_000)]


def _busy_rate_per_s(scenario: dsa.Scenario, agent: dsa.Agent, calls: int) -> float:
    """The clock starts at the first report of progress after the network has filled."""
    filling = calls_to_fill(scenario)
    total, reports = filling + calls, []
    run(scenario, agent, total, progress=lambda done: reports.append((done, time.process_time())))()
    (first, start_s), *_, (last, end_s) = (each for each in reports if each[0] * total >= filling)
    return (last - first) * total / (end_s - start_s)
