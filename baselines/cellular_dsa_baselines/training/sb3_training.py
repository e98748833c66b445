"""Training with Stable-Baselines3 on the native VecEnv, in rounds that each end in a checkpoint."""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from cellular_dsa_baselines.folders import replacing
from cellular_dsa_baselines.training.algorithms import actor_of, make_model
from cellular_dsa_baselines.training.curriculum import Curriculum, fast_torch
from cellular_dsa_baselines.training.folder import ModelFolder
from cellular_dsa_baselines.training.settings import ModelError, Settings
from cellular_dsa_env import Scenario
from cellular_dsa_env.envs.sb3 import SB3VecEnv

CHECKPOINT = "sb3.zip"


class TrainingVecEnv(SB3VecEnv):
    """The VecEnv, with a curriculum's rewards."""

    def __init__(self, curriculum: Curriculum) -> None:
        self._rewards = curriculum.rewards
        super().__init__(**curriculum.env_arguments())

    def reset(self) -> Any:
        self._seen = super().reset()
        return self._seen

    def step(self, actions: Any) -> Any:
        self._rewards.expect(self._seen, actions)
        self._seen, *others = super().step(actions)
        return self._seen, *others


class SB3Training:
    """One run. Making it checks the settings, and touches no file."""

    def __init__(self, scenario: Scenario, settings: Settings) -> None:
        self.curriculum = Curriculum(scenario, settings)
        self.env = TrainingVecEnv(self.curriculum)
        self.model: Any = make_model(self.curriculum, self.env)

    def run(self, folder: ModelFolder) -> None:
        """Train for the steps that are left. A resumed run begins new episodes."""
        curriculum, model, path = self.curriculum, self.model, folder.path / CHECKPOINT
        total_steps, first_ent_coef = curriculum.settings.steps, getattr(model, "ent_coef", 0.0)
        if folder.card.curve:
            self._resume(path)

        def save() -> None:
            with replacing(path) as draft:
                model.save(draft)

        def after_update() -> None:
            steps = model.num_timesteps
            model.ent_coef = first_ent_coef * curriculum.schedule(1 - steps / total_steps)
            curriculum.after_update(steps, save)

        if curriculum.begin(folder, self.env, actor_of(model)):
            self.env.seed(curriculum.first_seed(model.num_timesteps))
            left, callback = max(total_steps - model.num_timesteps, 1), _AfterUpdates(after_update)
            with fast_torch():
                model.learn(left, callback, log_interval=10**12, reset_num_timesteps=False)

    def _resume(self, path: Path) -> None:
        """Take the tensors and the count of steps, but none of the file's pickled objects."""
        try:
            with zipfile.ZipFile(path) as archive:
                self.model.num_timesteps = json.loads(archive.read("data"))["num_timesteps"]
            self.model.set_parameters(str(path), device="cpu")
        except (OSError, KeyError, RuntimeError, zipfile.BadZipFile) as error:
            raise ModelError.cannot_resume(path, error) from None


class _AfterUpdates(BaseCallback):
    """Acts each time that the model has learned from a rollout."""

    def __init__(self, action: Callable[[], None]) -> None:
        super().__init__()
        self.action = action

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if self.n_calls:
            self.action()

    def _on_training_end(self) -> None:
        self.action()
