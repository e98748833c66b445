"""Other environments, timed in the same run. They simulate other things, so only speed compares."""

import os
import time
from typing import Any

import gymnasium

import cellular_dsa_env as dsa
from benchmarks import stepping
from benchmarks.envs import frames
from benchmarks.simulation import CALLS, run
from benchmarks.timing import Job, print_table, rates_per_s
from cellular_dsa_agents import WoLFQ

N_ENVS = 256


def time_peers() -> None:
    os.environ |= {"SDL_VIDEODRIVER": "dummy", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    from mpe2 import simple_spread_v4

    grid49 = dsa.load_scenario("grid49")
    ours = stepping.started(dsa.SingleAgentEnv(grid49, render_mode="rgb_array"))
    small, large = _mobile_env("small"), _mobile_env("large")
    steps = {
        "mobile-env, small": _mobile_env_steps(small, 100),
        "mobile-env, large": _mobile_env_steps(large, 10),
        "mpe2 simple_spread": _mpe_steps(stepping.started(simple_spread_v4.parallel_env()), 500),
        "grid49, parallel": stepping.parallel_steps(
            stepping.started(dsa.parallel_env(grid49)), 36, 10_000
        ),
        "grid49, single-agent": stepping.single_steps(ours, 36, 50_000),
        "grid49, simulate with wolf": run(grid49, WoLFQ(), CALLS),
    }
    rates = rates_per_s(steps)
    fastest_peer = max(rate for name, rate in rates.items() if "grid49" not in name)
    rows = ((name, rate, rate / fastest_peer) for name, rate in rates.items())
    print_table("Peers: steps", ("Env", "Steps/s", "Over the fastest peer here"), rows)

    rates = rates_per_s({"mobile-env, small": frames(small), "grid49": frames(ours)})
    print_table(
        "Peers: frames", ("Env", "ms"), ((name, 1e3 / rate) for name, rate in rates.items())
    )


def time_vector_peer() -> None:
    import envpool

    cartpole = envpool.make_gymnasium("CartPole-v1", num_envs=N_ENVS, num_threads=1)
    cartpole.reset()
    ours = stepping.started(dsa.VectorEnv("grid49", N_ENVS))
    jobs = {
        "EnvPool's CartPole": stepping.vector_steps(cartpole, 2, 1000 * N_ENVS),
        "grid49": stepping.vector_steps(ours, 36, 1000 * N_ENVS),
    }
    # By the wall clock, since EnvPool's thread spins while it waits, which CPU time would count.
    rates = rates_per_s(jobs, rounds=9, clock=time.perf_counter)
    rows = ((name, rate, rate / rates["EnvPool's CartPole"]) for name, rate in rates.items())
    print_table(f"Peers: {N_ENVS} envs on one thread", ("Env", "Steps/s", "Ratio"), rows)


def _mobile_env(size: str) -> Any:
    env_id = f"mobile_env:mobile-{size}-ma-v0"
    env = gymnasium.make(env_id, render_mode="rgb_array", disable_env_checker=True)
    return stepping.started(env.unwrapped)


def _mobile_env_steps(env: Any, count: int) -> Job:
    actions = [env.action_space.sample() for _ in range(count)]

    def job() -> int:
        for action in actions:
            if env.time_is_up:
                env.reset()
            env.step(action)
        return count

    return job


def _mpe_steps(env: Any, count: int) -> Job:
    actions = [{name: env.action_space(name).sample() for name in env.agents} for _ in range(count)]

    def job() -> int:
        for action in actions:
            env.step(action)
            if not env.agents:
                env.reset()
        return count

    return job
