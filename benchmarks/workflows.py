"""Whole jobs: starting up, studies and the reproduction."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO

import cellular_dsa_env as dsa
from benchmarks.timing import print_table, rate_per_s, wall_time_s
from cellular_dsa_agents import WoLFQ
from cellular_dsa_baselines import compare, sb3_policy
from cellular_dsa_env.envs.sb3 import SB3VecEnv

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


def time_policy_studies() -> None:
    torch.set_num_threads(1)
    model = MaskablePPO("MlpPolicy", SB3VecEnv("grid49", num_envs=1), seed=0)  # 64 x 64
    layers = *model.policy.mlp_extractor.policy_net, model.policy.action_net
    network = torch.nn.Sequential(*layers).requires_grad_(False)

    def act(batch: dsa.Batch) -> Any:
        logits = network(torch.from_numpy(batch.observations)).numpy()
        return np.where(batch.masks, logits, -np.inf).argmax(axis=1)

    def decisions(policy: dsa.Policy) -> int:
        study = compare("grid49", policy, seeds=24, hours=10, warmup_hours=0, workers=1)
        return int(study.runs["offered"].sum())

    policies = {"64 x 64 torch network": dsa.Policy(act), "`sb3_policy` of it": sb3_policy(model)}
    rows = ((name, rate_per_s(partial(decisions, each), 2)) for name, each in policies.items())
    title = "compare, on 24 seeds of grid49 for 10 h, on one core"
    print_table(title, ("Policy", "Decisions/s"), rows)


def time_reproduction() -> None:
    with TemporaryDirectory() as out:
        time_s = _command_time_s([COMMAND, "reproduce", "--out", out, "--workers", "2"])
    print_table("cellular-dsa reproduce", ("Workers", "Seconds"), [(2, time_s)])


def _command_time_s(command: list[str], **variables: str) -> float:
    variables = os.environ | variables
    return wall_time_s(
        partial(subprocess.run, command, env=variables, check=True, capture_output=True)
    )
