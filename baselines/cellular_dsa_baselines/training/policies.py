"""Trained networks as compiled agents."""

from typing import Any

import numpy as np

from cellular_dsa_agents.link_aware import Weights, frozen
from cellular_dsa_baselines.training import forward
from cellular_dsa_baselines.training.features import FEATURES, SCALARS
from cellular_dsa_baselines.training.settings import ModelError, Settings
from cellular_dsa_baselines.training.sites import site_pattern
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
        "feature_weight": "feature assignment unit",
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
# In a `per-station` network, these begin with an axis of stations.
SMALL_NETWORK = tuple(name for name in AXES["shared"] if name.endswith("_weight"))


class TrainedNetwork(CompiledAgent, cache=True):
    """The network that shares its weights across channels, or the plain MLP.

    Attributes:
        greedy: Take the best action. Otherwise sample the policy, as PPO does in training.
        features: The last call's features, by action.
        scalars: Its handover flag, SNR and recent blocking.
        scores: Its logits or Q-values, by action.
    """

    shared = ("weights",)
    sets_power = True
    greedy: bool = True

    def __init__(self, name: str, settings: Settings, weights: Weights) -> None:
        vars(self).update(name=name, needs=settings.needs)
        self.weights = frozen(weights)
        self.is_mlp = settings.network == "mlp"
        self.has_softmax = settings.learner.has_policy
        self.masked = settings.learner.masked
        self.by_station = SMALL_NETWORK if settings.network == "per-station" else ()
        self.feature_names = weights["features"].ravel().tolist()
        self.power_levels_db = weights["power_levels_db"].tolist()
        self.sizes = self._checked_sizes()

    @property
    def parameters(self) -> dict[str, Any]:
        return {"greedy": self.greedy}  # the weights are too many to print

    def check_fit(self, scenario: Scenario, seed: int) -> None:
        if not (self.greedy or self.has_softmax):
            raise AgentError(f"{self.name} has Q-values and no policy to sample: leave it greedy")
        self._check_radio(scenario)
        if "station_id" not in self.needs:
            return
        n_stations = self.sizes["station"]
        advice = "; a model trained with --no-station-id runs on any sites"
        if scenario.n_stations != n_stations:
            raise AgentError(
                f"{self.name} was trained with {n_stations} stations, "
                f"not {scenario.n_stations}{advice}"
            )
        if not np.allclose(site_pattern(scenario, seed), self.weights["sites"], atol=1e-3):
            raise AgentError(f"{self.name} was trained with its stations in other places{advice}")

    def start(self, station: Station) -> None:
        self.station = station.index if "station_id" in self.needs else 0
        own = "mlp" if self.is_mlp else "shared"
        for network in sorted(AXES, key=lambda each: each == own):  # the other's are empty
            for name, axes in AXES[network].items():
                array = np.zeros([0] * len(axes.split()), np.float32)
                if network == own:
                    array = self.weights[name][self.station if name in self.by_station else ...]
                setattr(self, ATTRIBUTES.get((network, name), name), array)
        self.taken = np.array([FEATURES.index(name) for name in self.feature_names], np.int64)
        if not self.is_mlp:  # a row for every feature
            rows = np.zeros((len(FEATURES), self.sizes["unit"]), np.float32)
            rows[self.taken] = vars(self)["feature_weight"]
            self.feature_weight = rows
        self.admission_sinr_db = float(station.admission_sinr_db)
        self.levels_db = np.array(self.power_levels_db, np.float32)
        self.features = np.zeros((len(FEATURES), self.sizes["assignment"]), np.float32)
        self.levels = np.zeros(self.sizes["assignment"], np.float32)
        self.scalars = np.zeros(self.sizes["scalar"], np.float32)
        self.hidden = np.zeros((2, self.sizes["unit"]), np.float32)
        self.scores = np.zeros(self.sizes["action"], np.float32)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        forward.observe(self, call)
        return forward.pick(self, rng)

    def _check_radio(self, scenario: Scenario) -> None:
        levels_db = np.array(scenario.radio.power_levels_db, np.float32).tolist()
        n_neighbours = scenario.reports.n_neighbours
        trained_and_given = {
            "{} channels": (self.sizes["channel"], scenario.n_channels),
            "power_levels_db = {}": (self.power_levels_db, levels_db),
        }
        if "neighbours" in self.needs:
            trained_and_given["{} neighbours"] = int(self.weights["n_neighbours"]), n_neighbours
        for words, (trained, given) in trained_and_given.items():
            if trained != given:
                raise AgentError(
                    f"{self.name} was trained with {words.format(trained)}, not {given}"
                )

    def _checked_sizes(self) -> dict[str, int]:
        """Compute the length of each axis, on which the compiled loops can then rely."""
        for name in set(self.feature_names) - set(FEATURES):
            raise ModelError(f"there is no feature {name!r}")
        sizes = {"feature": len(self.feature_names), "scalar": len(SCALARS)}
        others = {"sites": "station xy", "power_levels_db": "level"}
        for name, own_axes in (AXES["mlp" if self.is_mlp else "shared"] | others).items():
            array, axes = self.weights[name], ["station"] * (name in self.by_station)
            axes += own_axes.split()
            shape = tuple(map(sizes.setdefault, axes, array.shape))
            is_empty = not array.size and "feature" not in axes
            if array.ndim != len(axes) or array.shape != shape or is_empty:
                raise ModelError(f"{name} has the shape {array.shape}, which does not fit the rest")
            if array.dtype != np.float32 or not np.isfinite(array).all():
                raise ModelError(f"{name} must hold finite float32 numbers")
        n_assignments = sizes.setdefault("assignment", sizes["action"] - 1)
        sizes["channel"], left_over = divmod(n_assignments, sizes["level"])
        if left_over or n_assignments != sizes["action"] - 1:
            raise ModelError("there must be an action for each channel and level, and a refusal")
        return sizes
