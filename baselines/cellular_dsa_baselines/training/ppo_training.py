"""Training with `multi_agent_ppo`, in rounds that each end in a checkpoint of plain arrays."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError

from cellular_dsa_baselines.training.curriculum import Curriculum, fast_torch
from cellular_dsa_baselines.training.folder import ModelFolder, write_arrays
from cellular_dsa_baselines.training.loading import read_arrays
from cellular_dsa_baselines.training.multi_agent_ppo import Hyperparameters, MultiAgentPPO
from cellular_dsa_baselines.training.settings import ModelError, Settings
from cellular_dsa_env import Scenario, VectorEnv, suggestion

CHECKPOINT = "learner.npz"
ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class TrainingEnv(VectorEnv):
    """The vector env, with a curriculum's rewards."""

    def __init__(self, curriculum: Curriculum) -> None:
        self._rewards = curriculum.rewards
        super().__init__(**curriculum.env_arguments(), autoreset_mode="SameStep")

    def reset(self, **arguments: Any) -> Any:
        self._seen, infos = super().reset(**arguments)
        return self._seen, infos

    def step(self, actions: Any) -> Any:
        self._rewards.expect(self._seen, actions)
        self._seen, *others = super().step(actions)
        return self._seen, *others


class PPOTraining:
    """One run. Making it checks the settings, and touches no file."""

    def __init__(self, scenario: Scenario, settings: Settings) -> None:
        hyperparameters = _hyperparameters(settings)
        self.curriculum = curriculum = Curriculum(scenario, settings)
        torch.manual_seed(settings.seed)
        self.actor = curriculum.new_network()
        centralised = settings.algo == "mappo"
        self.learner = MultiAgentPPO(
            TrainingEnv(curriculum), self.actor, centralised, hyperparameters
        )

    def run(self, folder: ModelFolder) -> None:
        """Train for the steps that are left. A resumed run begins new episodes."""
        curriculum, learner, path = self.curriculum, self.learner, folder.path / CHECKPOINT
        if folder.card.curve:
            self._resume(path)
        if curriculum.begin(folder, learner.envs, self.actor):
            seed = curriculum.first_seed(learner.steps)
            torch.manual_seed(seed)
            with fast_torch():
                for steps in learner.learn(curriculum.settings.steps, seed, curriculum.schedule):
                    curriculum.after_update(steps, lambda: self._save(path))

    def _save(self, path: Path) -> None:
        networks, adam = self.learner.networks, self.learner.optimizer.state
        tensors = dict(networks.named_parameters())
        for name, parameter in networks.named_parameters():
            tensors |= {f"{name}.{key}": value for key, value in adam[parameter].items()}
        arrays = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
        write_arrays(path, arrays | {"steps": np.array(self.learner.steps)})

    def _resume(self, path: Path) -> None:
        learner = self.learner
        try:
            tensors = {name: torch.from_numpy(array) for name, array in read_arrays(path).items()}
            for name, parameter in learner.networks.named_parameters():
                parameter.data.copy_(tensors[name].view_as(parameter))
                if f"{name}.step" in tensors:  # an unused parameter has no state
                    state = {key: tensors[f"{name}.{key}"] for key in ADAM_STATE}
                    learner.optimizer.state[parameter] = state
            learner.steps = int(tensors["steps"])
        except (OSError, KeyError, RuntimeError, ModelError) as error:
            raise ModelError.cannot_resume(path, error) from None


def _hyperparameters(settings: Settings) -> Hyperparameters:
    given = {name: value for name, value in (settings.ppo or {}).items() if name != "num_envs"}
    known = [*Hyperparameters.model_fields, "num_envs"]
    for name in given.keys() - known:
        hint = suggestion(name, known) or f"; it has {', '.join(known)}"
        raise ModelError(f"{settings.algo} has no argument {name!r}{hint}")
    try:
        return Hyperparameters.model_validate(given)
    except ValidationError as error:
        raise ModelError.of(error) from None
