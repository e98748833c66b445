"""Training with Stable-Baselines3 on the native VecEnv, in rounds that each end in a checkpoint."""

import contextlib
import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from cellular_dsa_agents.link_aware import Weights
from cellular_dsa_baselines.deep.algorithms import actor_of, make_model
from cellular_dsa_baselines.deep.folder import ModelFolder
from cellular_dsa_baselines.deep.networks import exported, snr_knots
from cellular_dsa_baselines.deep.settings import ModelError, Settings
from cellular_dsa_baselines.deep.sites import site_pattern
from cellular_dsa_baselines.deep.training_env import first_seed, training_env
from cellular_dsa_baselines.folders import replacing
from cellular_dsa_env import Scenario, Tally
from cellular_dsa_env.envs.sb3 import SB3VecEnv

CHECKPOINT = "sb3.zip"
N_ROUNDS = 40
LEAST_ROUND_STEPS, MOST_ROUND_STEPS = 30_000, 2_000_000


class SB3Training:
    """One run. Making it checks the settings, and touches no file."""

    def __init__(self, scenario: Scenario, settings: Settings) -> None:
        self.scenario, self.settings = scenario, settings
        self.env = training_env(scenario, settings)
        self.model = make_model(settings, self.env, snr_knots(scenario, first_seed(settings, 0)))

    def run(self, folder: ModelFolder) -> None:
        """Train for the steps that are left. A resumed run begins new episodes."""
        model, steps, path = self.model, self.settings.steps, folder.path / CHECKPOINT
        if folder.card.curve:
            self._resume(path)

        def end_round(tally: Tally) -> None:
            weights = self.weights()
            if not all(np.isfinite(array).all() for array in weights.values()):
                raise ModelError("the training has diverged: try a lower learning_rate")
            with replacing(path) as draft:
                model.save(draft)
            rates = float(tally.blocking), float(tally.dropping)
            folder.add_round(model.num_timesteps, self.scenario.load_erlangs, *rates, weights)

        # The card, not the checkpoint, says what is done: a kill can leave the checkpoint ahead.
        if folder.card.steps < steps:
            self.env.seed(first_seed(self.settings, model.num_timesteps))
            round_steps = min(max(steps // N_ROUNDS, LEAST_ROUND_STEPS), MOST_ROUND_STEPS)
            rounds, left = Rounds(self.env, round_steps, end_round), steps - model.num_timesteps
            with _fast_torch():
                model.learn(max(left, 1), rounds, log_interval=10**12, reset_num_timesteps=False)

    def weights(self) -> Weights:
        """The policy as plain arrays, with the sites that it knows, if any."""
        sites = site_pattern(self.scenario, 0)[: None if self.settings.station_id else 1]
        return exported(actor_of(self.model), self.env.layout) | {"sites": sites}

    def _resume(self, path: Path) -> None:
        """Take the tensors and the count of steps, but none of the file's pickled objects."""
        try:
            with zipfile.ZipFile(path) as archive:
                self.model.num_timesteps = json.loads(archive.read("data"))["num_timesteps"]
            self.model.set_parameters(str(path), device="cpu")
        except (OSError, KeyError, RuntimeError, zipfile.BadZipFile) as error:
            cause = str(error).partition("\n")[0]
            raise ModelError(f"cannot resume from {path}: {cause}") from None


class Rounds(BaseCallback):
    """Hands over the calls of each `round_steps`, once the model has learned from them."""

    def __init__(self, env: SB3VecEnv, round_steps: int, end: Callable[[Tally], None]) -> None:
        super().__init__()
        self.env, self.round_steps, self.end = env, round_steps, end
        self._of_past_episodes: Any = 0
        self._of_past_rounds: Any = 0

    def _on_training_start(self) -> None:
        self._due_steps = self.model.num_timesteps + self.round_steps

    def _on_step(self) -> bool:
        for index in np.flatnonzero(self.locals["dones"]):
            result = self.env.last_results[index]
            assert result is not None
            self._of_past_episodes += result.by_time.total().counts
        return True

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._due_steps:
            self._due_steps += self.round_steps
            self._end_round()

    def _on_training_end(self) -> None:
        self._end_round()

    def _end_round(self) -> None:
        current = [result.by_time.total().counts for result in self.env.results()]
        counts = self._of_past_episodes + np.sum(current, axis=0)
        self.end(Tally(counts - self._of_past_rounds))
        self._of_past_rounds = counts


@contextlib.contextmanager
def _fast_torch() -> Iterator[None]:
    """One thread, which suits networks this small, and no checks of every distribution."""
    distribution = torch.distributions.Distribution
    n_threads, validating = torch.get_num_threads(), distribution._validate_args
    torch.set_num_threads(1)
    distribution.set_default_validate_args(False)
    torch.set_flush_denormal(True)  # a policy that is sure of itself is full of them
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        distribution.set_default_validate_args(validating)
        torch.set_num_threads(n_threads)
