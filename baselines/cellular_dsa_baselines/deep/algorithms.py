"""SB3's algorithms, with tuned arguments and a choice of network."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import nn

from cellular_dsa_baselines.deep.networks import (
    SharedActorCritic,
    SharedChannelNetwork,
    set_stations_apart,
)
from cellular_dsa_baselines.deep.settings import ModelError, Settings
from cellular_dsa_env import suggestion
from cellular_dsa_env.envs.sb3 import SB3VecEnv

BATCH_STEPS = 2048  # for each gradient step
# A drop is charged to the decision that caused it, so nothing need be carried back: gamma is 0.
# Fresh steps are cheap, so each is used once.
PPO_ARGUMENTS = {"gamma": 0.0, "n_epochs": 1, "max_grad_norm": 100.0}
DQN_ARGUMENTS = {
    "gamma": 0.0,
    "batch_size": BATCH_STEPS,
    "buffer_size": 100_000,
    "learning_starts": 0,
    "exploration_initial_eps": 0.3,
    "exploration_fraction": 0.7,
    "exploration_final_eps": 0.02,
}
LEARNING_RATES = {
    ("ppo", "shared"): 1.5e-3,
    ("ppo", "mlp"): 3e-3,
    ("dqn", "shared"): 1.2e-4,
    ("dqn", "mlp"): 1e-3,
}
# The shared network's first scores for the refusal and for a busy channel: logits, or Q-values
FIRST_SCORES = {"maskable-ppo": (-6.0, 0.0), "ppo": (-6.0, -20.0), "dqn": (-0.1, -0.2)}
SHARES = ("gamma", "gae_lambda", "tau", "exploration_", "learning_rate")
MakeNetwork = Callable[[], SharedChannelNetwork]


class _SharedActorCritic:
    """For SB3's actor-critic policies: the network's scores are the logits."""

    mlp_extractor: Any
    action_net: Any
    value_net: Any
    optimizer: Any

    def __init__(self, *arguments: Any, make_network: MakeNetwork, **keywords: Any) -> None:
        self.make_network = make_network
        super().__init__(*arguments, **keywords)

    def _build(self: Any, lr_schedule: Callable[[float], float]) -> None:
        self.mlp_extractor = SharedActorCritic(self.make_network())
        self.action_net = self.value_net = nn.Identity()
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), fused=True)


class SharedMaskablePolicy(_SharedActorCritic, MaskableActorCriticPolicy):
    """MaskablePPO's policy around a `SharedChannelNetwork`."""


class SharedActorCriticPolicy(_SharedActorCritic, ActorCriticPolicy):
    """PPO's policy around a `SharedChannelNetwork`."""


class SharedDQNPolicy(DQNPolicy):
    """DQN's policy around a `SharedChannelNetwork`, whose scores are the Q-values."""

    def __init__(self, *arguments: Any, make_network: MakeNetwork, **keywords: Any) -> None:
        self.make_network = make_network
        super().__init__(*arguments, **keywords)

    def make_q_net(self) -> QNetwork:
        q_network: Any = super().make_q_net()
        q_network.q_net = self.make_network()
        return q_network  # type: ignore[no-any-return]


ALGORITHMS: dict[str, tuple[Any, type]] = {
    "maskable-ppo": (MaskablePPO, SharedMaskablePolicy),
    "ppo": (PPO, SharedActorCriticPolicy),
    "dqn": (DQN, SharedDQNPolicy),
}


def make_model(settings: Settings, env: SB3VecEnv, knots: list[float]) -> BaseAlgorithm:
    """An untrained model."""
    algorithm, policy = ALGORITHMS[settings.algo]
    policy_kwargs: dict[str, Any] = {"activation_fn": nn.ReLU}
    if settings.network == "shared":
        first_scores = FIRST_SCORES[settings.algo]
        network = functools.partial(SharedChannelNetwork, env.layout, knots, *first_scores)
        policy_kwargs = {"make_network": network}
    try:
        model: BaseAlgorithm = algorithm(
            policy if settings.network == "shared" else "MlpPolicy",
            env,
            policy_kwargs=policy_kwargs,
            seed=settings.seed,
            device="cpu",  # networks this small gain nothing from a GPU
            **_arguments(settings, env.num_envs),
        )
    except AssertionError as error:
        raise ModelError(f"{algorithm.__name__} refuses {settings.sb3}: {error}") from error
    if settings.network == "mlp" and settings.station_id and algorithm is not DQN:
        set_stations_apart(actor_of(model), env.layout)
    model.set_logger(Logger(None, []))
    return model


def actor_of(model: BaseAlgorithm) -> nn.Module:
    """The part of a model that maps observations to scores."""
    policy: Any = model.policy
    if isinstance(model, DQN):
        return model.q_net.q_net
    if isinstance(policy.mlp_extractor, SharedActorCritic):
        return policy.mlp_extractor.actor
    return nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net)


def _arguments(settings: Settings, num_envs: int) -> dict[str, Any]:
    tuned: dict[str, Any]
    given = _checked(settings)
    if settings.algo == "dqn":
        tuned = DQN_ARGUMENTS | {"train_freq": max(BATCH_STEPS // num_envs, 1)}
    else:
        n_steps = given.get("n_steps", 4 * max(BATCH_STEPS // num_envs, 1))
        tuned = PPO_ARGUMENTS | {"n_steps": n_steps, "batch_size": max(n_steps * num_envs // 4, 2)}
    family = settings.algo.removeprefix("maskable-")
    tuned["learning_rate"] = LEARNING_RATES[family, settings.network or ""]
    arguments = tuned | given
    rate = arguments["learning_rate"]  # for a third of the steps, and then falling
    return arguments | {"learning_rate": lambda left: rate * min(1.0, 0.02 + 1.5 * max(left, 0))}


def _checked(settings: Settings) -> dict[str, Any]:
    """The user's arguments for the algorithm, if it has them and can use their values."""
    parameters = inspect.signature(ALGORITHMS[settings.algo][0]).parameters
    known = {
        name: each.default
        for name, each in parameters.items()
        if isinstance(each.default, int | float) or name in ("target_kl", "clip_range_vf")
        if not name.startswith(("_", "verbose", "use_sde", "sde_", "stats_"))
    }
    given = {name: value for name, value in (settings.sb3 or {}).items() if name != "num_envs"}
    for name, value in given.items():
        if name not in known:
            hint = suggestion(name, known) or f"; it has {', '.join(known)}"
            raise ModelError(f"{settings.algo} has no argument {name!r}{hint}")
        if type(known[name]) is int:
            least = {"learning_starts": 0, "batch_size": 2}.get(name, 1)
            if not (isinstance(value, int) and value >= least):
                raise ModelError(f"{name} must be a whole number, {least} or more, not {value!r}")
        elif not 0 <= value <= (most := 1 if name.startswith(SHARES) else 1000):
            raise ModelError(f"{name} must be a number from 0 to {most}, not {value!r}")
    return given
