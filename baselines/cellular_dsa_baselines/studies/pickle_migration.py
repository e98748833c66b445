"""Reads the pickles that earlier releases left in manifests, whose classes have since moved."""

import pickle
from typing import Any

from cellular_dsa_baselines.training.migration import upgraded_settings, upgraded_weights
from cellular_dsa_baselines.training.policies import TrainedNetwork
from cellular_dsa_baselines.training.settings import Settings

MOVED_MODULES = {
    "cellular_dsa_env.scenario.own_loss": "cellular_dsa_env.importers.own_loss",
    "cellular_dsa_env.files.own_loss": "cellular_dsa_env.importers.own_loss",
    "cellular_dsa_baselines.sb3_models": "cellular_dsa_baselines.training.sb3_models",
}
RENAMED = {("cellular_dsa_env.running.starting", "Past"): "LastRun"}
# Of a pickled scenario only the loss function is used, since the manifest has all the settings.
SCENARIO_PARTS = ("cellular_dsa_env.scenario.", "cellular_dsa_env.files.")


class Unpickler(pickle.Unpickler):
    """Finds each class under today's name."""

    def find_class(self, module: str, name: str) -> Any:
        if module == "cellular_dsa_baselines.deep.policies":
            return _FormerNetwork
        if module == "cellular_dsa_baselines.deep.settings":
            return _Fields
        try:
            moved = MOVED_MODULES.get(module, module), RENAMED.get((module, name), name)
            return super().find_class(*moved)
        except ImportError, AttributeError:
            if module.startswith(SCENARIO_PARTS):
                return _Fields
            raise


class _Fields:
    """Stands for an object of which only the attributes are wanted."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state.get("__dict__", state))  # pydantic nests them


class _FormerNetwork(TrainedNetwork):
    """Becomes today's network, made from the arguments of the pickled one."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        name, fields, weights = state["_arguments"][0]
        settings = Settings(**upgraded_settings(vars(fields)))
        network = TrainedNetwork(name, settings, upgraded_weights(weights, settings.sensing))
        vars(self).update(vars(network), greedy=state.get("greedy", True))
        self.__class__ = TrainedNetwork  # type: ignore[assignment]
