"""Policies, stations' transitions, timed steps and threads, all on grid49."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import cellular_dsa_env as dsa
from benchmarks import stepping
from benchmarks.networks import calls_to_fill
from benchmarks.stepping import started
from benchmarks.timing import Job, print_table, rate_per_s, rates_per_s

LAYOUT = dsa.ObservationLayout(dsa.load_scenario("grid49"))
DECISIONS = 200_000


def time_policies() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    linear, relu = torch.nn.Linear, torch.nn.ReLU()
    network = torch.nn.Sequential(
        linear(LAYOUT.size, 64), relu, linear(64, 64), relu, linear(64, LAYOUT.n_actions)
    ).requires_grad_(False)

    def logits(batch: dsa.Batch) -> Any:
        return network(torch.from_numpy(batch.observations)).numpy()

    policies = {
        "first free channel, in numpy": dsa.Policy(lambda batch: batch.masks.argmax(axis=1)),
        "64 x 64 torch network": dsa.Policy(
            lambda batch: np.where(batch.masks, logits(batch), -np.inf).argmax(axis=1)
        ),
        "the same, sampled": dsa.Policy(lambda batch: batch.sample(logits(batch))),
        "the same, in steps of a minute": dsa.Policy(
            lambda batch: logits(batch)[:, :-1], step_seconds=60
        ),
    }

    def scoring(policy: dsa.Policy, n_runs: int) -> Job:
        runs = [("grid49", seed) for seed in range(n_runs)]
        return lambda: _offered(dsa.simulate_many(runs, policy, hours=4))

    rows = (
        [name, *(rate_per_s(scoring(policy, n_runs), rounds=2) for n_runs in (1, 24, 96))]
        for name, policy in policies.items()
    )
    header = ("Policy", "1 run", "24 runs", "96 runs")
    print_table("Policies in runs of 4 hours, set-up included: calls a second", header, rows)


def time_timed_steps() -> None:
    def row(step_seconds: float | None) -> list[object]:
        parallel = dsa.parallel_env(step_seconds=step_seconds)
        vector = dsa.VectorEnv(num_envs=64, step_seconds=step_seconds)
        rates = rates_per_s(
            {"parallel": _parallel_calls(parallel), "vector": _vector_calls(vector)}
        )
        return [f"{step_seconds:g} s" if step_seconds else "one call", *rates.values()]

    header = ("A step", "Parallel", "Vector of 64")
    print_table("Timed steps: calls a second", header, map(row, (None, 1, 60, 600)))


def time_multi_agent_extras() -> None:
    plain = started(dsa.VectorEnv(num_envs=256))
    following = started(dsa.VectorEnv(num_envs=256, transitions=True))
    jobs = {
        "step": stepping.vector_steps(plain, LAYOUT.refuse, DECISIONS),
        "step and transitions()": stepping.vector_steps(following, LAYOUT.refuse, DECISIONS),
        "state() alone": lambda: sum(len(plain.state()) for _ in range(100)),
    }
    print_table("The vector env of 256", ("Work", "Decisions/s"), rates_per_s(jobs).items())


def time_threads() -> None:
    def row(num_envs: int) -> list[object]:
        envs = {str(n): started(dsa.VectorEnv(num_envs=num_envs, threads=n)) for n in (1, 2)}
        for env in envs.values():
            stepping.vector_steps(env, LAYOUT.refuse, num_envs * calls_to_fill(env.scenario))()
        jobs = {n: stepping.vector_steps(env, LAYOUT.refuse, DECISIONS) for n, env in envs.items()}
        one, two = rates_per_s(jobs, rounds=15, clock=time.perf_counter).values()
        return [num_envs, one, two, two / one]

    header = ("Envs", "1 thread", "2 threads", "Ratio")
    print_table("Threads: decisions a second by the wall clock", header, map(row, (64, 256, 1024)))


def _parallel_calls(env: Any) -> Job:
    env.reset(seed=0)
    if env.config.step_seconds is None:
        return stepping.parallel_steps(env, LAYOUT.refuse, 20_000)
    actions = {name: env.action_space(name).sample() for name in env.agents}
    return _calls(lambda: env.step(actions), lambda: [env.result()], env.config.step_seconds)


def _vector_calls(envs: Any) -> Job:
    envs.reset(seed=0)
    if envs.config.step_seconds is None:
        return stepping.vector_steps(envs, LAYOUT.refuse, DECISIONS)
    actions = envs.action_space.sample()
    return _calls(lambda: envs.step(actions), envs.results, envs.config.step_seconds)


def _calls(step: Callable[[], object], results: Callable[[], Any], step_seconds: float) -> Job:
    """Three rounds stay within one episode."""

    def job() -> int:
        before = _offered(results())
        for _ in range(min(1000, int(7 * 3600 / step_seconds))):
            step()
        return _offered(results()) - before

    return job


def _offered(results: list[Any]) -> int:
    return sum(result.offered for result in results)
