"""The envs: steps against the floor that each API sets, resets and frames."""

from collections.abc import Iterator
from typing import Any

import cellular_dsa_env as dsa
from benchmarks import stepping
from benchmarks.floors import EmptyParallelEnv, EmptySingleEnv
from benchmarks.networks import networks
from benchmarks.stepping import started
from benchmarks.timing import Job, print_table, rate_per_s, rates_per_s
from cellular_dsa_agents import WoLFQ

STEPS = 20_000
VECTOR_LINKS = 30_000_000  # sets how many envs a large network gets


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
        reset_ms = 1e3 / rate_per_s(lambda: bool(env.reset()), rounds=2)
        stepping.single_steps(env, scenario.n_channels, int(scenario.load_erlangs) + 100)()
        return [scenario.name, reset_ms, 1e3 / rate_per_s(frames(env))]

    print_table("Resets and frames", ("Network", "Reset, ms", "Frame, ms"), map(row, networks()))


def frames(env: Any, count: int = 3) -> Job:
    return lambda: len([env.render() for _ in range(count)])


def _step_row(scenario: dsa.Scenario) -> list[object]:
    n_channels, count = scenario.n_channels, STEPS * 4 // max(4, scenario.n_stations)
    parallel = started(dsa.parallel_env(scenario))
    sizes = parallel.layout.size, parallel.layout.n_actions
    empty_parallel = EmptyParallelEnv(parallel.possible_agents, *sizes)
    rates = rates_per_s(
        {
            "parallel": stepping.parallel_steps(parallel, n_channels, count),
            "empty parallel": stepping.parallel_steps(empty_parallel, n_channels, count),
            "aec": stepping.aec_steps(started(dsa.env(scenario)), n_channels, STEPS),
            "one": stepping.single_steps(started(dsa.SingleAgentEnv(scenario)), n_channels, STEPS),
            "empty one": stepping.single_steps(EmptySingleEnv(*sizes), n_channels, STEPS),
        },
        rounds=9,
    )
    over_floor = {name: rates[f"empty {name}"] / rates[name] for name in ("parallel", "one")}
    return [
        scenario.name,
        *(rates["parallel"], over_floor["parallel"]),
        *(rates["aec"], rates["one"], over_floor["one"]),
    ]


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
        count = STEPS * min(num_envs, 25)
        yield [
            scenario.name,
            num_envs,
            rate_per_s(stepping.vector_steps(env, scenario.n_channels, count)),
        ]
