"""SB3's algorithms, with tuned arguments and a choice of network."""

import copy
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
from torch import Tensor, nn

from cellular_dsa_baselines.training.curriculum import Curriculum
from cellular_dsa_baselines.training.features import SCALARS
from cellular_dsa_baselines.training.multi_agent_ppo import Hyperparameters, rate_factor
from cellular_dsa_baselines.training.networks import LOGITS, Q_VALUES, Network
from cellular_dsa_baselines.training.settings import ModelError, Settings
from cellular_dsa_env import suggestion
from cellular_dsa_env.envs.sb3 import SB3VecEnv

BATCH_STEPS = 2048  # for each gradient step
# `rewards` charges a decision at once for its drops, so nothing need be carried back: gamma is 0.
# Fresh steps are cheap, so each is used once. Normalised advantages would slight the rare drops.
PPO_ARGUMENTS = {"gamma": 0.0, "n_epochs": 1, "max_grad_norm": 100.0, "normalize_advantage": False}
DQN_ARGUMENTS = {
    "gamma": 0.0,
    "batch_size": BATCH_STEPS,
    "buffer_size": 100_000,
    "learning_starts": 0,
    "exploration_initial_eps": 0.3,
    "exploration_fraction": 0.7,
    "exploration_final_eps": 0.02,
}
DQN_RATES = {"shared": 1.2e-4, "per-station": 1.2e-4, "mlp": 1e-3}
SHARES = ("gamma", "gae_lambda", "tau", "exploration_", "learning_rate")
MakeNetwork = Callable[[], Network]


class _Extractor(nn.Module):
    """A network beside a linear critic, in the place of SB3's `MlpExtractor`."""

    def __init__(self, actor: Network) -> None:
        super().__init__()
        self.actor, self.critic = actor, nn.Linear(len(SCALARS), 1)
        for parameter in self.critic.parameters():
            nn.init.zeros_(parameter)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)

    def forward_actor(self, observations: Tensor) -> Tensor:
        scores: Tensor = self.actor(observations)
        return scores

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.critic.forward(self.actor.scalars(observations))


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
        self.mlp_extractor = _Extractor(self.make_network())
        self.action_net = self.value_net = nn.Identity()
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), fused=True)


class SharedMaskablePolicy(_SharedActorCritic, MaskableActorCriticPolicy):
    """MaskablePPO's policy around a `Network`."""


class SharedActorCriticPolicy(_SharedActorCritic, ActorCriticPolicy):
    """PPO's policy around a `Network`."""


class SharedDQNPolicy(DQNPolicy):
    """DQN's policy around a `Network`, whose scores are the Q-values."""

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


def make_model(curriculum: Curriculum, env: SB3VecEnv) -> BaseAlgorithm:
    """Make an untrained model."""
    settings = curriculum.settings
    algorithm, policy = ALGORITHMS[settings.algo]
    arguments = _arguments(settings, env.num_envs)
    rate, schedule = arguments["learning_rate"], curriculum.schedule
    arguments["learning_rate"] = lambda share_left: rate * rate_factor(schedule(share_left))
    torch.manual_seed(settings.seed)
    network = curriculum.new_network(Q_VALUES if algorithm is DQN else LOGITS)
    try:
        model: BaseAlgorithm = algorithm(
            policy,
            env,
            policy_kwargs={"make_network": functools.partial(copy.deepcopy, network)},
            seed=settings.seed,
            device="cpu",  # networks this small gain nothing from a GPU
            **arguments,
        )
    except AssertionError as error:
        raise ModelError(f"{algorithm.__name__} refuses {settings.sb3}: {error}") from error
    model.set_logger(Logger(None, []))
    return model


def actor_of(model: Any) -> Network:
    """Give the part of a model that maps observations to scores."""
    policy, is_dqn = model.policy, isinstance(model, DQN)
    actor: Network = policy.q_net.q_net if is_dqn else policy.mlp_extractor.actor
    return actor


def _arguments(settings: Settings, num_envs: int) -> dict[str, Any]:
    tuned: dict[str, Any]
    given = _checked(settings)
    if settings.algo == "dqn":
        tuned = DQN_ARGUMENTS | {"train_freq": max(BATCH_STEPS // num_envs, 1)}
        tuned["learning_rate"] = DQN_RATES[str(settings.network)]
    else:
        n_steps = given.get("n_steps", 4 * max(BATCH_STEPS // num_envs, 1))
        tuned = PPO_ARGUMENTS | {"n_steps": n_steps, "batch_size": max(n_steps * num_envs // 4, 2)}
        tuned |= Hyperparameters().model_dump(include={"learning_rate", "ent_coef"})
    return tuned | given


def _checked(settings: Settings) -> dict[str, Any]:
    """Check the user's arguments for the algorithm, if it has them and can use their values."""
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
