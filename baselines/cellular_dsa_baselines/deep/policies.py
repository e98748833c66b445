"""Trained networks as compiled agents."""

from typing import Any

import numpy as np

from cellular_dsa_agents.link_aware import Weights, frozen
from cellular_dsa_baselines.deep import forward
from cellular_dsa_baselines.deep.settings import ModelError, Settings
from cellular_dsa_baselines.deep.sites import site_pattern
from cellular_dsa_env import AgentError, Call, CompiledAgent, Scenario, Station

# Each network's weights, with the names of their axes. Without `station_id` there is one station.
AXES = {
    "shared": {
        "knots": "knot",
        "table": "station knot action",
        "feature_weight": "feature unit",
        "knot_weight": "knot unit",
        "scalar_weight": "scalar unit",
        "output_weight": "unit",
        "refusal_weight": "scalar",
    },
    "mlp": {
        "feature_weight": "feature channel unit",
        "scalar_weight": "scalar unit",
        "first_bias": "station unit",
        "second_weight": "unit unit",
        "second_bias": "unit",
        "output_weight": "unit action",
        "output_bias": "action",
    },
}
# An attribute has one number of axes, so these weights go by other names.
ATTRIBUTES = {("mlp", "feature_weight"): "first_weight", ("mlp", "output_weight"): "last_weight"}


class TrainedNetwork(CompiledAgent, cache=True):
    """The network that shares its weights across channels, or SB3's plain one.

    Attributes:
        greedy: Take the best action. Otherwise sample the policy, as PPO does in training.
        per_channel: The last call's inputs, by feature and channel.
        scalars: Its handover flag, SNR and recent blocking.
        scores: Its logits or Q-values, by action.
    """

    shared = ("weights",)
    greedy: bool = True

    def __init__(self, name: str, settings: Settings, weights: Weights) -> None:
        vars(self).update(name=name, needs=settings.needs)
        self.weights = frozen(weights)
        self.is_mlp = settings.network == "mlp"
        self.has_softmax = settings.algo != "dqn"
        self.masked = settings.algo == "maskable-ppo"
        self.sizes = self._checked_sizes(settings)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"greedy": self.greedy}  # the weights are too many to print

    def check_fit(self, scenario: Scenario, seed: int) -> None:
        if not (self.greedy or self.has_softmax):
            raise AgentError(f"{self.name} has Q-values and no policy to sample: leave it greedy")
        n_channels, n_stations = self.sizes["channel"], self.sizes["station"]
        if scenario.n_channels != n_channels:
            raise AgentError(
                f"{self.name} was trained with {n_channels} channels, not {scenario.n_channels}"
            )
        if "station_id" not in self.needs:
            return
        advice = "; a model trained with --no-station-id runs on any sites"
        if scenario.n_stations != n_stations:
            raise AgentError(
                f"{self.name} was trained with {n_stations} stations, "
                f"not {scenario.n_stations}{advice}"
            )
        if not np.allclose(site_pattern(scenario, seed), self.weights["sites"], atol=1e-3):
            raise AgentError(f"{self.name} was trained with its stations in other places{advice}")

    def start(self, station: Station) -> None:
        own = "mlp" if self.is_mlp else "shared"
        for network in sorted(AXES, key=lambda each: each == own):  # the other's are empty
            for name, axes in AXES[network].items():
                empty = np.zeros([0] * len(axes.split()), np.float32)
                array = self.weights[name] if network == own else empty
                setattr(self, ATTRIBUTES.get((network, name), name), array)
        self.station = station.index if "station_id" in self.needs else 0
        self.per_channel = np.zeros((self.sizes["feature"], self.sizes["channel"]), np.float32)
        self.scalars = np.zeros(self.sizes["scalar"], np.float32)
        self.hidden = np.zeros((2, self.sizes["unit"]), np.float32)
        self.scores = np.zeros(self.sizes["action"], np.float32)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        forward.observe(self, call)
        return forward.pick(self, rng)

    def _checked_sizes(self, settings: Settings) -> dict[str, int]:
        """The length of each axis, on which the compiled loops can then rely."""
        sizes = {"feature": 3 + settings.sensing, "scalar": 3}
        for name, axes in (AXES[str(settings.network)] | {"sites": "station xy"}).items():
            array = self.weights[name]
            shape = tuple(map(sizes.setdefault, axes.split(), array.shape))
            if array.ndim != len(axes.split()) or array.shape != shape or not array.size:
                raise ModelError(f"{name} has the shape {array.shape}, which does not fit the rest")
            if array.dtype != np.float32 or not np.isfinite(array).all():
                raise ModelError(f"{name} must hold finite float32 numbers")
        if sizes.setdefault("channel", sizes["action"] - 1) != sizes["action"] - 1:
            raise ModelError("there must be one action for each channel, and one to refuse")
        return sizes


class SensingTrainedNetwork(TrainedNetwork, cache=True):
    """A class of its own, since a call has `interference_db` only for an agent that needs it."""

    needs = ("sensing",)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        forward.observe(self, call)
        forward.sense(self, call)
        return forward.pick(self, rng)
