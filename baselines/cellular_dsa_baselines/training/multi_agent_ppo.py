"""IPPO and MAPPO on the Gymnasium vector env. Copy this file to start a learner of your own.

In each step one station of each env has a call, so every sample is a decision. The actor sees only
that station's observation. So does IPPO's critic; MAPPO's also sees the whole network.

    envs = dsa.VectorEnv(scenario, 256, observe="station_id", autoreset_mode="SameStep")
    learner = MultiAgentPPO(envs, actor, centralised=True)  # actor: observations -> logits
    for steps in learner.learn(1_000_000, seed=2**32):
        ...
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from cellular_dsa_env import VectorEnv

MASKED = -1e9  # added to the logit of a busy channel
NEGLIGIBLE = 20.0  # a logit so far under the highest adds nothing to a float32 sum
CRITIC_UNITS = 16


class Hyperparameters(BaseModel):
    """Fresh steps are cheap, so each is used once. The costs in `rewards` need no discount."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    learning_rate: float = Field(default=1e-3, ge=0, le=1)
    n_steps: int = Field(default=32, ge=1, le=4096)  # of each env, in a rollout
    n_minibatches: int = Field(default=4, ge=1)
    n_epochs: int = Field(default=1, ge=1)
    clip_range: float = Field(default=0.2, gt=0)
    ent_coef: float = Field(default=1e-3, ge=0)
    gamma: float = Field(default=0.0, ge=0, le=1)  # from an env's call to its next, anywhere
    gae_lambda: float = Field(default=0.95, ge=0, le=1)


class Rollout(NamedTuple):
    """Tensors by step and env."""

    observations: Tensor
    masks: Tensor
    critic_inputs: Tensor
    actions: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor


class MultiAgentPPO:
    """PPO for all the stations at once.

    Args:
        envs: They must begin a new episode in the same step as they end one.
        actor: Maps a batch of observations to a logit for each action. If it has a method `frozen`,
            rollouts call the faster function that this returns for the weights of the moment.
        centralised: Let the critic see every station's busy channels: MAPPO, and not IPPO.
        hyperparameters: By default, those that suit `train`'s rewards.
    """

    def __init__(
        self,
        envs: VectorEnv,
        actor: nn.Module,
        centralised: bool,
        hyperparameters: Hyperparameters | None = None,
    ) -> None:
        if envs.autoreset_mode is not AutoresetMode.SAME_STEP:
            raise ValueError(
                'every step must be a decision: give the envs autoreset_mode="SameStep"'
            )
        self.envs, self.actor, self.centralised = envs, actor, centralised
        self.hyperparameters = hyperparameters or Hyperparameters()
        n_stations, layout = envs.scenario.n_stations, envs.layout
        self._own = np.r_[layout["busy"], layout["handover"], layout["snr"]]
        self._one_hot = np.eye(n_stations, dtype=np.float32)
        n_inputs = layout.n_channels + 2 + centralised * (layout.n_channels + 2 * n_stations)
        value = nn.Linear(CRITIC_UNITS, 1)
        nn.init.zeros_(value.weight)
        nn.init.zeros_(value.bias)
        self.critic = nn.Sequential(nn.Linear(n_inputs, CRITIC_UNITS), nn.ReLU(), value)
        self.networks = nn.ModuleDict({"actor": actor, "critic": self.critic})
        self.optimizer = torch.optim.Adam(self.networks.parameters(), fused=True)
        self.steps = 0

    def learn(
        self, total_steps: int, seed: int, schedule: Callable[[float], float] = float
    ) -> Iterator[int]:
        """Train in new episodes until `steps` reaches the total. Yields it after each update.

        The learning rate and the entropy bonus fall with `schedule(the share of steps left)`.
        """
        self._observations, infos = self.envs.reset(seed=seed)
        self._masks = infos["action_mask"]
        while True:
            share_left = schedule(max(1 - self.steps / total_steps, 0))
            rollout = self.collect()
            self.update(rollout, share_left)
            self.steps += rollout.actions.numel()
            yield self.steps
            if self.steps >= total_steps:
                return

    @torch.no_grad()
    def collect(self) -> Rollout:
        """Play `n_steps` in every env."""
        act, steps = getattr(self.actor, "frozen", lambda: self.actor)(), []
        for draws in torch.rand(self.hyperparameters.n_steps, self.envs.num_envs).numpy():
            logits = act(torch.from_numpy(self._observations)).numpy()
            actions, log_probabilities = _sample(logits, self._masks, draws)
            seen = self._observations, self._masks, self.critic_inputs()
            self._observations, reward, _, truncated, infos = self.envs.step(actions)
            self._masks = infos["action_mask"]
            steps.append((*seen, actions, log_probabilities, reward, truncated))
        observations, masks, inputs, actions, log_probabilities, rewards, ended = (
            torch.from_numpy(np.stack(column)) for column in zip(*steps, strict=True)
        )
        last = torch.from_numpy(self.critic_inputs())
        values = torch.cat([self.critic(inputs), self.critic(last[None])]).squeeze(-1)
        advantages = self.advantages(rewards.float(), values, ended)
        returns = advantages + values[:-1]
        return Rollout(observations, masks, inputs, actions, log_probabilities, advantages, returns)

    def log_policy(self, observations: Tensor, masks: Tensor) -> Tensor:
        """Compute the log-probability of each action."""
        logits: Tensor = self.actor(observations)
        return logits.add(1 - masks, alpha=MASKED).log_softmax(dim=1)

    def critic_inputs(self) -> Any:
        """Gather the caller's view and, for MAPPO, who the caller is and the pooled state.

        That is how widely each channel is in use, and how full each station is, at this step.
        """
        own = self._observations.take(self._own, axis=1)
        if not self.centralised:
            return own
        busy = self.envs.busy_channels()
        stations, channels = (np.full(size, 1 / size, np.float32) for size in busy.shape[1:])
        pooled = stations @ busy, busy @ channels  # several times as fast as `mean`
        return np.hstack([own, self._one_hot[self.envs.caller], *pooled])

    def advantages(self, rewards: Tensor, values: Tensor, ended: Tensor) -> Tensor:
        """Compute generalised advantage estimates. `values` has one more step than `rewards`."""
        gamma, gae_lambda = self.hyperparameters.gamma, self.hyperparameters.gae_lambda
        # An episode is cut short and never finished, so its last value stands in for the next.
        next_values = torch.where(ended, values[:-1], values[1:])
        advantages = rewards + gamma * next_values - values[:-1]
        for step in reversed(range(len(rewards) - 1) if gamma else ()):
            advantages[step] += gamma * gae_lambda * ~ended[step] * advantages[step + 1]
        return advantages

    def update(self, rollout: Rollout, share_left: float) -> None:
        """Take PPO's clipped steps. The learning rate and entropy bonus fall as the end nears."""
        settings = self.hyperparameters
        self.optimizer.param_groups[0]["lr"] = settings.learning_rate * rate_factor(share_left)
        # Each minibatch spans all the envs, which are independent, so nothing is shuffled.
        chunks = (column.flatten(0, 1).chunk(settings.n_minibatches) for column in rollout)
        for batch in settings.n_epochs * [Rollout(*each) for each in zip(*chunks, strict=True)]:
            log_policy = self.log_policy(batch.observations, batch.masks)
            taken = log_policy.gather(1, batch.actions[:, None]).squeeze(1)
            ratio = (taken - batch.log_probabilities).exp()
            clipped = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
            gain = torch.minimum(ratio * batch.advantages, clipped * batch.advantages)
            entropy = -(log_policy.softmax(dim=1) * log_policy).sum(dim=1)  # `exp` is slower
            value_error = self.critic(batch.critic_inputs).squeeze(-1) - batch.returns
            loss = value_error.square() - gain - settings.ent_coef * share_left * entropy
            self.optimizer.zero_grad()
            loss.mean().backward()
            self.optimizer.step()


def rate_factor(share_left: float) -> float:
    """Scale the learning rate: it holds for a third of the steps, and then falls to 2%."""
    return min(1.0, 0.02 + 1.5 * max(share_left, 0))


@numba.njit  # type: ignore[untyped-decorator]
def _sample(logits: Any, masks: Any, draws: Any) -> tuple[Any, Any]:
    """Turn a uniform draw for each row into an allowed action, and give its log-probability."""
    actions, log_probabilities = np.zeros(len(draws), np.int64), np.empty(len(draws), np.float32)
    cumulative = np.empty(logits.shape[1], np.float32)
    for row, draw in enumerate(draws):
        highest, total = np.float32(-np.inf), np.float32(0)
        for action, logit in enumerate(logits[row]):
            highest = max(highest, logit) if masks[row, action] else highest
        for action, logit in enumerate(logits[row]):
            if masks[row, action] and logit > highest - NEGLIGIBLE:
                total += np.exp(logit - highest)
            cumulative[action] = total
        for so_far in cumulative[:-1]:
            actions[row] += so_far <= np.float64(draw) * total
        log_probabilities[row] = logits[row, actions[row]] - highest - np.log(total)
    return actions, log_probabilities
