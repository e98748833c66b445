"""Whole jobs: starting up, studies, training and the reproduction."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import cellular_dsa_env as dsa
from benchmarks.simulation import run
from benchmarks.timing import print_table, rate_per_s, wall_time_s
from cellular_dsa_agents import WoLFQ
from cellular_dsa_baselines import compare
from cellular_dsa_baselines.deep import train

COMMAND = str(Path(sys.executable).with_name("cellular-dsa"))
MAIN_RUN = "run grid49 --agent qcac --hours 100 --warmup-hours 50 --seed 0 --json"


def time_start_up() -> None:
    commands = {
        f"cellular-dsa {MAIN_RUN}": [COMMAND, *MAIN_RUN.split()],
        "import cellular_dsa_env": [sys.executable, "-c", "import cellular_dsa_env"],
        "import its dependencies alone": [
            sys.executable,
            "-c",
            "import numba, pettingzoo, pydantic",
        ],
        "cellular-dsa list": [COMMAND, "list"],
    }
    rows = []
    with TemporaryDirectory() as cache:
        for name, command in commands.items():
            times_s = [_command_time_s(command, NUMBA_CACHE_DIR=cache) for _ in range(4)]
            rows.append((f"`{name}`", times_s[0], min(times_s[1:])))
    print_table("Start-up", ("Command", "First time, s", "Later, s"), rows)


def time_studies() -> None:
    def row(scenario: str, seeds: int, hours: float) -> list[object]:
        def by_hand() -> None:
            for seed in range(seeds):
                dsa.simulate(loaded, WoLFQ(), hours=hours, seed=seed)

        def study_s(workers: int) -> float:
            with TemporaryDirectory() as out:
                options: dict[str, Any] = {"workers": workers, "out": out, "plots": False}
                return wall_time_s(
                    lambda: compare(loaded, "wolf", seeds=seeds, hours=hours, **options)
                )

        loaded = dsa.load_scenario(scenario)
        return [
            f"{seeds} runs of {hours} h on {scenario}",
            wall_time_s(by_hand),
            *map(study_s, (1, 2)),
        ]

    compare("grid4", "wolf", seeds=2, workers=1)
    header = ("Study", "A loop over simulate, s", "compare, 1 worker, s", "2 workers, s")
    print_table("Studies", header, (row("grid4", 1000, 1), row("grid49", 100, 100)))


def time_training() -> None:
    header = ("Model", "Training steps/s", "The VecEnv's share, %", "Calls/s in simulate")
    print_table("Training and trained models on grid49", header, _training_rows())


def time_reproduction() -> None:
    def time_s(workers: int) -> float:
        with TemporaryDirectory() as out:
            return _command_time_s([COMMAND, "reproduce", "--out", out, "--workers", str(workers)])

    one_s, two_s = time_s(1), time_s(2)
    header = ("1 worker, s", "2 workers, s", "Speed-up")
    print_table("cellular-dsa reproduce", header, [(one_s, two_s, one_s / two_s)])


def _command_time_s(command: list[str], **variables: str) -> float:
    variables = os.environ | variables
    return wall_time_s(
        partial(subprocess.run, command, env=variables, check=True, capture_output=True)
    )


def _training_rows() -> Iterator[list[object]]:
    from cellular_dsa_env.envs.sb3 import SB3VecEnv

    def timed(name: str) -> Any:
        method = getattr(SB3VecEnv, name)

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            start_s = time.perf_counter()
            result = method(*args, **kwargs)
            in_env_s.append(time.perf_counter() - start_s)
            return result

        return mock.patch.object(SB3VecEnv, name, wrapper)

    scenario = dsa.load_scenario("grid49", layout_seed=0)
    models: list[tuple[str, int, dict[str, Any]]] = [
        ("maskable-ppo", 10_000, {}),  # not reported: it pays for compiling and importing
        ("maskable-ppo", 300_000, {}),
        ("maskable-ppo", 300_000, {"network": "mlp"}),
        ("link-aware", 5_000_000, {}),
    ]
    for index, (algo, steps, options) in enumerate(models):
        in_env_s: list[float] = []
        with TemporaryDirectory() as out, timed("step_wait"), timed("env_method"):
            start_s = time.perf_counter()
            model = train(scenario, out, algo=algo, steps=steps, **options)
            total_s = time.perf_counter() - start_s
        if index:
            share = 100 * sum(in_env_s) / total_s if in_env_s else ""
            name = ", ".join([algo, *options.values()])
            yield [name, steps / total_s, share, rate_per_s(run(scenario, model, 300_000))]
