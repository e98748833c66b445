"""The loop that a user would write for each kind of env, with random actions drawn beforehand."""

from typing import Any

import numpy as np

from benchmarks.timing import Job


def parallel_steps(env: Any, n_channels: int, count: int) -> Job:
    actions = _actions(n_channels, count).tolist()

    def job() -> int:
        for action in actions:
            env.step({env.caller: action})
            if not env.agents:
                env.reset()
        return count

    return job


def aec_steps(env: Any, n_channels: int, count: int) -> Job:
    actions = _actions(n_channels, count).tolist()

    def job() -> int:
        for action, _ in zip(actions, env.agent_iter()):
            _, _, _, truncated, _ = env.last()
            env.reset() if truncated else env.step(action)
        return count

    return job


def single_steps(env: Any, n_channels: int, count: int) -> Job:
    actions = _actions(n_channels, count).tolist()

    def job() -> int:
        for action in actions:
            if env.step(action)[3]:
                env.reset()
        return count

    return job


def vector_steps(env: Any, n_channels: int, count: int) -> Job:
    """`count` is in decisions, of which each call of `step` makes `num_envs`."""
    actions = _actions(n_channels, (1009, env.num_envs))
    n_calls = max(1, count // env.num_envs)

    def job() -> int:
        for call in range(n_calls):
            env.step(actions[call % len(actions)])
        return int(n_calls * env.num_envs)

    return job


def started(env: Any) -> Any:
    """The env, after its first reset."""
    env.reset(seed=0)
    return env


def _actions(n_channels: int, shape: int | tuple[int, int]) -> Any:
    return np.random.default_rng(0).integers(n_channels, size=shape)
