"""The envs: steps against the floor that each API sets, resets and frames."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import cellular_dsa_env as dsa
from benchmarks import stepping
from benchmarks.floors import EmptyParallelEnv, EmptySingleEnv
from benchmarks.networks import calls_to_fill, networks
from benchmarks.stepping import started
from benchmarks.timing import Job, print_table, rate_per_s, rates_per_s
from cellular_dsa_agents import WoLFQ

STEPS = 20_000
VECTOR_LINKS = 30_000_000  # sets how many envs a large network gets
MOST_FILLING_OBSERVATIONS = 20_000_000  # more would keep the parallel env busy for minutes


def time_steps() -> None:
    header = ("Network", "Parallel", "Cost over floor", "AEC", "Single", "Cost over floor")
    print_table("Envs: steps a second", header, map(_step_row, networks()))


def time_vector_envs() -> None:
    header = ("Network", "Envs", "Decisions/s")
    print_table("The vector env", header, _vector_rows())


def time_options() -> None:
    options: dict[str, dict[str, Any]] = {
        "defaults": {},
        "sensing": {"observe": ["sensing"]},
        "every block": {"observe": ["sensing", "would_drop", "station_id", "topology"]},
        "dict observations": {"dict_observations": True},
        "drop penalty": {"drop_penalty": 5},
        "own reward function": {"reward_fn": lambda step: step["reward"] - step["drops_caused"]},
        "7 of 49 stations controlled": {"controlled": range(21, 28), "others": WoLFQ()},
    }
    kinds = {
        dsa.parallel_env: stepping.parallel_steps,
        dsa.env: stepping.aec_steps,
        dsa.SingleAgentEnv: stepping.single_steps,
    }

    def row(name: str) -> list[object]:
        jobs = [steps(started(make(**options[name])), 36, STEPS) for make, steps in kinds.items()]
        vector = started(dsa.VectorEnv(num_envs=64, **options[name]))
        return [name, *map(rate_per_s, [*jobs, stepping.vector_steps(vector, 36, 10 * STEPS)])]

    header = ("Option", "Parallel", "AEC", "Single", "Vector of 64")
    print_table("Options on grid49: steps a second", header, map(row, options))


def time_resets_and_frames() -> None:
    def row(scenario: dsa.Scenario) -> list[object]:
        scenario = scenario.with_changes(layout_seed=None)
        env = dsa.SingleAgentEnv(scenario, render_mode="rgb_array")
        reset_ms = 1e3 / rate_per_s(lambda: bool(env.reset()), 2, time.perf_counter)
        stepping.single_steps(env, scenario.n_channels, calls_to_fill(scenario))()
        return [scenario.name, reset_ms, 1e3 / rate_per_s(frames(env))]

    print_table("Resets and frames", ("Network", "Reset, ms", "Frame, ms"), map(row, networks()))


def frames(env: Any, count: int = 3) -> Job:
    return lambda: len([env.render() for _ in range(count)])


def _step_row(scenario: dsa.Scenario) -> list[object]:
    def busy(env: Any, steps: Callable[[Any, int, int], Job], count: int) -> Job:
        steps(started(env), scenario.n_channels, calls_to_fill(scenario))()
        return steps(env, scenario.n_channels, count)

    def beside_floor(job: Job, floor: Job) -> list[object]:
        rate, floor_rate = rates_per_s({"env": job, "floor": floor}, rounds=7).values()
        return [rate, floor_rate / rate]

    single, n_channels = dsa.SingleAgentEnv(scenario), scenario.n_channels
    sizes = single.layout.size, single.layout.n_actions
    parallel_cells: list[object] = ["", ""]
    if calls_to_fill(scenario) * scenario.n_stations <= MOST_FILLING_OBSERVATIONS:
        parallel, count = dsa.parallel_env(scenario), STEPS * 4 // max(4, scenario.n_stations)
        empty = EmptyParallelEnv(parallel.possible_agents, *sizes)
        parallel_cells = beside_floor(
            busy(parallel, stepping.parallel_steps, count),
            stepping.parallel_steps(empty, n_channels, count),
        )
    single_cells = beside_floor(
        busy(single, stepping.single_steps, STEPS),
        stepping.single_steps(EmptySingleEnv(*sizes), n_channels, STEPS),
    )
    aec_rate = rate_per_s(busy(dsa.env(scenario), stepping.aec_steps, STEPS))
    return [scenario.name, *parallel_cells, aec_rate, *single_cells]


def _vector_rows() -> Iterator[list[object]]:
    grid49 = dsa.load_scenario("grid49")
    env = started(dsa.VectorEnv(grid49, 256))
    episode_steps = 256 * int(1.01 * grid49.episode_hours * 60 * grid49.load_erlangs)
    rate = rate_per_s(stepping.vector_steps(env, 36, episode_steps), rounds=1)
    yield ["grid49, a whole episode with its resets", 256, rate]
    sizes = [(grid49, num_envs) for num_envs in (1, 8, 64, 1000)]
    for scenario in networks()[1:]:
        scenario = scenario.with_changes(layout_seed=None)
        links = scenario.n_users * scenario.n_stations
        sizes.append((scenario, min(256, max(2, VECTOR_LINKS // links))))
    for scenario, num_envs in sizes:
        env = started(dsa.VectorEnv(scenario, num_envs))
        stepping.vector_steps(env, scenario.n_channels, num_envs * calls_to_fill(scenario))()
        job = stepping.vector_steps(env, scenario.n_channels, STEPS * min(num_envs, 15))
        yield [scenario.name, num_envs, rate_per_s(job)]
