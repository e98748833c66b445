"""`simulate`, with every agent and on every network."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import cellular_dsa_env as dsa
from benchmarks.networks import networks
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
    rates = rates_per_s(jobs, rounds=5)
    rows = ((name, rate, rate / rates["wolf"]) for name, rate in rates.items())
    print_table("Agents on grid49", ("Agent", "Arrivals/s", "Over wolf"), rows)


def time_networks() -> None:
    header = ("Network", "Set-up, ms", "wolf", "sensing", "coordinated", "diaq", "Python wolf")
    print_table("simulate: requests a second, after set-up", header, _network_rows())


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
    for scenario in networks():
        row: list[object] = [scenario.name, 1e3 / rate_per_s(run(scenario, WoLFQ(), 1), rounds=2)]
        # Enough calls to fill the network several times over
        calls = max(CALLS // 4, 4 * int(scenario.load_erlangs))
        for agent in WoLFQ(), Sensing(), Coordinated(), DIAQ():
            row.append(rate_per_s_after_set_up(scenario, agent, calls))
        yield [*row, rate_per_s_after_set_up(scenario, PythonWoLF(), PYTHON_CALLS)]


def rate_per_s_after_set_up(scenario: dsa.Scenario, agent: dsa.Agent, calls: int) -> float:
    """The clock starts at the first report of progress."""
    best = 0.0
    for _ in range(2):
        times_s: list[float] = []
        count = run(scenario, agent, calls, progress=_stamping(times_s))()
        best = max(best, count / (time.process_time() - times_s[0]))
    return best


def _stamping(times_s: list[float]) -> Callable[[float], None]:
    return lambda _: times_s.append(time.process_time())
