"""Training: how much of it the envs take, and how fast the trained models run."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import torch
from sb3_contrib import MaskablePPO

import cellular_dsa_env as dsa
from benchmarks.simulation import run
from benchmarks.timing import print_table, rate_per_s, wall_time_s
from cellular_dsa_baselines.training import train
from cellular_dsa_env.envs.sb3 import SB3VecEnv

STEPS = 2**17


def time_training() -> None:
    torch.set_num_threads(1)
    header = ("Training", "Steps/s", "The envs' share, %", "The model in simulate, calls/s")
    print_table("Training on grid49", header, _rows())


def _rows() -> Iterator[list[object]]:
    _trained("maskable-ppo", 10_000)  # pays for compiling
    model = MaskablePPO("MlpPolicy", SB3VecEnv("grid49", 16), seed=0)
    total_s, in_env_s = _times_s(lambda: model.learn(1))  # one rollout and its update
    name = "MaskablePPO with SB3's defaults, 16 envs"
    yield [name, model.num_timesteps / total_s, 100 * in_env_s / total_s, ""]
    yield _trained("maskable-ppo", 8 * STEPS)
    yield _trained("maskable-ppo", 8 * STEPS, network="mlp")
    _trained("mappo", 10_000, sensing=True, neighbours=True)
    yield _trained("ippo", 64 * STEPS)
    yield _trained("mappo", 64 * STEPS)
    yield _trained("mappo", 16 * STEPS, sensing=True, neighbours=True)
    yield _trained("link-aware", 80 * STEPS)


def _trained(algo: str, steps: int, **options: Any) -> list[object]:
    scenario, models = dsa.load_scenario("grid49", layout_seed=0), []
    with TemporaryDirectory() as out:
        total_s, in_env_s = _times_s(
            lambda: models.append(train(scenario, out, algo=algo, steps=steps, **options))
        )
    words = "".join(f" --{k} {v}".removesuffix(" True") for k, v in options.items())
    name = f"`train --algo {algo}{words}`"
    share = 100 * in_env_s / total_s if in_env_s else ""
    return [name, steps / total_s, share, rate_per_s(run(scenario, models[0], 4 * STEPS))]


def _times_s(action: Callable[[], object]) -> tuple[float, float]:
    """The whole time, and the part of it that is spent in the vector env."""
    in_env_s: list[float] = []

    def timed(kind: type, name: str) -> Any:
        method = getattr(kind, name)

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            start_s = time.perf_counter()
            result = method(*args, **kwargs)
            in_env_s.append(time.perf_counter() - start_s)
            return result

        return mock.patch.object(kind, name, wrapper)

    with ExitStack() as stack:
        for name in ("reset", "step_wait", "env_method"):
            stack.enter_context(timed(SB3VecEnv, name))
        for name in ("reset", "step", "busy_channels"):
            stack.enter_context(timed(dsa.VectorEnv, name))
        return wall_time_s(action), sum(in_env_s)
