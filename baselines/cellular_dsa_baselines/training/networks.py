"""The networks in torch, and their weights as the plain arrays that `forward` runs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cellular_dsa_agents.link_aware import Weights
from cellular_dsa_baselines.training.features import FEATURES, SCALARS, SENSED, BatchFeatures
from cellular_dsa_baselines.training.forward import SharedArrays, shared_scores_of_batch
from cellular_dsa_baselines.training.link_aware import distance_from_home, snr_quantiles_db
from cellular_dsa_env import DB_PER_UNIT, ObservationLayout, Scenario

# Close together where callers are weak. A station's own table has only the coarse knots.
KNOT_QUANTILES = (0.005, 0.02, 0.05, 0.1, 0.18, 0.3, 0.45, 0.62, 0.8, 0.97)
COARSE_QUANTILES = (0.01, 0.15, 0.45, 0.95)
N_UNITS, N_MLP_UNITS = 4, 64
# Adam moves every weight at about one pace. These factors speed up those that have far to go.
SNR_GAIN, STATION_GAIN, BOTH_GAIN, OUTPUT_GAIN = 10.0, 60.0, 20.0, 5.0
FEATURE_GAINS = {"recent_drops": 10.0, "sensing": 3.0, "fragility": 2.0, "danger": 3.0}
FEATURE_GAINS["clearance_danger"] = FEATURE_GAINS["danger"]
PULL = 8.0  # of a caller towards its part of the band, in the first scores


class Start(NamedTuple):
    """Where the scores start. A free channel's is near 0.

    Attributes:
        spread: The size of a station's first preferences. While all stations choose alike, no
            channel is better than another, and learning is slow to begin.
        refusal: The refusal's score.
        busy: A busy channel's, for algorithms that have no mask.
    """

    spread: float
    refusal: float
    busy: float


LOGITS, Q_VALUES = Start(1.0, -6.0, -30.0), Start(0.005, -0.05, -0.2)


class Network(nn.Module):
    """Maps a batch of the envs' observations to a score for each action."""

    def __init__(self, layout: ObservationLayout, features: BatchFeatures) -> None:
        super().__init__()
        self.layout, self.features = layout, features
        self.scalar_columns = torch.tensor([layout[name].start for name in SCALARS])
        self.n_stations = 1
        if ids := layout.slices.get("station_id"):
            self.n_stations = ids.stop - ids.start
        self._numbers = torch.arange(self.n_stations, dtype=torch.float32)

    def weights(self) -> dict[str, Tensor]:
        """Give the parameters as the compiled agent takes them."""
        raise NotImplementedError

    def exported(self) -> Weights:
        """Give `weights` as plain arrays, with the names of the features."""
        arrays = {name: each.detach().numpy().copy() for name, each in self.weights().items()}
        return arrays | {"features": np.array(self.features.names, np.str_)}

    def scalars(self, observations: Tensor) -> Tensor:
        """Pick the handover flag, the caller's SNR and the recent blocking."""
        return observations.index_select(1, self.scalar_columns)

    def _features(self, observations: Tensor) -> Tensor:
        return torch.from_numpy(self.features(observations.contiguous().numpy()))

    def _stations(self, observations: Tensor) -> Tensor:
        if "station_id" not in self.layout.slices:
            return torch.zeros(len(observations), dtype=torch.long)
        return (observations[:, self.layout["station_id"]] @ self._numbers).long()


class SharedChannelNetwork(Network):
    """Scores every channel with the same small network, and adds a learned preference.

    The small network sees one channel's features and the caller. The preference is a table by
    station and action, interpolated between some SNRs. It lets stations agree on a reuse plan,
    and keep weak callers apart from strong ones.

    Args:
        knots: The SNRs of the table's entries, rising, in the observation's units.
        per_station: Share no weights between stations.
    """

    def __init__(
        self,
        layout: ObservationLayout,
        features: BatchFeatures,
        knots: list[float],
        start: Start,
        per_station: bool,
    ) -> None:
        super().__init__(layout, features)
        self.per_station, self.knots = per_station, torch.tensor(knots)
        names, n_stations, n_actions = features.names, self.n_stations, layout.n_actions
        coarse = np.eye(len(COARSE_QUANTILES))
        blends = [np.interp(KNOT_QUANTILES, COARSE_QUANTILES, each) for each in coarse]
        self._from_coarse = torch.tensor(np.transpose(blends), dtype=torch.float32)
        self._weigh_features(ignored=())

        distances = distance_from_home(np.array(KNOT_QUANTILES), layout.n_channels)
        by_snr = torch.full((len(knots), n_actions), start.refusal)
        by_channel = torch.from_numpy(-PULL * start.spread * distances**2)
        by_snr[:, :-1] = by_channel.repeat(1, layout.refuse // layout.n_channels)
        feature_weight, output_weight = torch.randn(len(names), N_UNITS) / 2, torch.zeros(N_UNITS)
        knot_weight = torch.full((len(knots), N_UNITS), 0.3)
        if "busy" in names:  # the first unit starts as a detector of busy channels
            feature_weight[:, 0] = knot_weight[:, 0] = 0.0
            feature_weight[names.index("busy"), 0] = 1.0
            output_weight[0] = start.busy / OUTPUT_GAIN

        def parameter(first: Tensor) -> nn.Parameter:
            return nn.Parameter(torch.stack(n_stations * [first]) if per_station else first)

        spread = start.spread * (n_stations > 1) / STATION_GAIN
        self.by_snr = parameter(by_snr / SNR_GAIN)
        self.by_station = nn.Parameter(spread * torch.randn(n_stations, 1, n_actions))
        self.by_both = nn.Parameter(torch.zeros(n_stations, len(coarse), n_actions))
        self.feature_weight = parameter(feature_weight)
        self.knot_weight = parameter(knot_weight)
        self.coarse_weight = parameter(torch.zeros(len(coarse), N_UNITS))
        self.scalar_weight = parameter(torch.zeros(len(SCALARS), N_UNITS))
        self.output_weight = parameter(output_weight)
        self.refusal_weight = parameter(torch.zeros(len(SCALARS)))

    def weights(self) -> dict[str, Tensor]:
        return {"knots": self.knots, "table": self._table(), **self._small_network()}

    def frozen(self) -> Callable[[Tensor], Tensor]:
        """Make a compiled function that scores as the network does now, without gradients."""
        if self.per_station:
            return self
        weights, names = self.exported(), self.features.names if self._sees_features else []
        n_assignments, by_feature = self.layout.refuse, np.zeros((len(FEATURES), N_UNITS))
        taken = np.array([FEATURES.index(name) for name in names], np.int64)
        by_feature[taken] = weights["feature_weight"][: len(names)]
        weights["feature_weight"] = by_feature.astype(np.float32)
        for name in ("output_weight", "refusal_weight"):  # without features, only the table counts
            weights[name] *= self._sees_features
        rooms = {"features": (len(FEATURES), n_assignments), "hidden": (1, N_UNITS)}
        sizes = {"scalars": len(SCALARS), "levels": n_assignments, "scores": n_assignments + 1}
        weights |= {name: np.zeros(shape, np.float32) for name, shape in (rooms | sizes).items()}
        arrays = tuple(weights[name] for name in SharedArrays._fields)
        first_id = self.layout.slices.get("station_id", slice(0, 0)).start
        columns, none = np.append(self.scalar_columns.numpy(), first_id), arrays[1][:0]

        def scores(observations: Tensor) -> Tensor:
            rows = observations.numpy()
            features = self.features(rows) if names else none
            return torch.from_numpy(shared_scores_of_batch(arrays, rows, columns, features, taken))

        return scores

    def set_stage(self, blind: bool) -> None:
        """Learn the table without sensing, or else keep the table and learn to use sensing."""
        self._weigh_features(ignored=SENSED if blind else ())
        for table in (self.by_snr, self.by_station, self.by_both):
            table.requires_grad_(blind)

    def forward(self, observations: Tensor) -> Tensor:
        """Score each action."""
        stations, rank = self._stations(observations), self.rank(observations)
        below = rank.long().clamp_(max=len(self.knots) - 2)
        table, rows = self._table().flatten(0, 1), stations * len(self.knots) + below
        entries = table.index_select(0, rows), table.index_select(0, rows + 1)
        scores = torch.lerp(*entries, (rank - below)[:, None])
        if not self._sees_features:
            return scores

        weights, own = self._small_network(), ""
        if self.per_station:
            weights, own = {name: each[stations] for name, each in weights.items()}, "b"
        scalars, features = self.scalars(observations), self._features(observations)
        # b: batch, k: knot, s: scalar, f: feature, u: unit, a: action
        context = torch.einsum(f"{own}ku,bk->ub", weights["knot_weight"], self.nearness(rank))
        context = context + torch.einsum(f"{own}su,bs->ub", weights["scalar_weight"], scalars)
        levels = torch.einsum(f"{own}fu,fba->uba", weights["feature_weight"], features)
        hidden = (levels + context[:, :, None]).relu_()
        channels = torch.einsum(f"{own}u,uba->ba", weights["output_weight"], hidden)
        refusal = (scalars * weights["refusal_weight"]).sum(dim=1, keepdim=True)
        return scores + torch.cat([channels, refusal], dim=1)

    def rank(self, observations: Tensor) -> Tensor:
        """Find where each caller's SNR is among the knots: 0 at the first, 1 at the second..."""
        passed = (observations[:, self.layout["snr"]] - self.knots[:-1]) / self.knots.diff()
        return passed.clamp_(0, 1).sum(dim=1)

    def nearness(self, rank: Tensor) -> Tensor:
        """Weigh each knot for interpolating at a rank."""
        return (1 - (rank[:, None] - torch.arange(len(self.knots))).abs_()).clamp_(min=0)

    def _weigh_features(self, ignored: tuple[str, ...]) -> None:
        gains = [
            FEATURE_GAINS.get(name, 1.0) * (name not in ignored) for name in self.features.names
        ]
        self._feature_gains, self._sees_features = torch.tensor(gains), any(gains)

    def _table(self) -> Tensor:
        own = torch.add(STATION_GAIN * self.by_station, self.by_both, alpha=BOTH_GAIN)
        blends = self._from_coarse.expand(len(own), -1, -1)
        return torch.baddbmm(self.by_snr, blends, own, beta=SNR_GAIN)

    def _small_network(self) -> dict[str, Tensor]:
        return {
            "feature_weight": self._feature_gains[:, None] * self.feature_weight,
            "knot_weight": self.knot_weight + 3 * self._from_coarse @ self.coarse_weight,
            "scalar_weight": self.scalar_weight,
            "output_weight": OUTPUT_GAIN * self.output_weight,
            "refusal_weight": OUTPUT_GAIN * self.refusal_weight,
        }


class Mlp(Network):
    """Two layers of ReLUs over all the features and the station's number, as SB3's `MlpPolicy`."""

    def __init__(self, layout: ObservationLayout, features: BatchFeatures, start: Start) -> None:
        super().__init__(layout, features)
        n_inputs = len(features.names) * layout.refuse + len(SCALARS)
        self.first = nn.Linear(n_inputs, N_MLP_UNITS, bias=False)
        self.first_bias = nn.Parameter(2 * torch.randn(self.n_stations, N_MLP_UNITS))
        self.second = nn.Linear(N_MLP_UNITS, N_MLP_UNITS)
        self.output = nn.Linear(N_MLP_UNITS, layout.n_actions)
        nn.init.orthogonal_(self.second.weight, gain=2**0.5)
        self.output.weight.data.normal_(std=0.1 * start.spread)
        self.output.bias.data.zero_()[-1] = start.refusal

    def weights(self) -> dict[str, Tensor]:
        first, n_scalars = self.first.weight.T, len(SCALARS)
        return {
            "feature_weight": first[:-n_scalars].reshape(len(self.features.names), -1, N_MLP_UNITS),
            "scalar_weight": first[-n_scalars:],
            "first_bias": self.first_bias,
            "second_weight": self.second.weight.T,
            "second_bias": self.second.bias,
            "output_weight": self.output.weight.T,
            "output_bias": self.output.bias,
        }

    def forward(self, observations: Tensor) -> Tensor:
        """Score each action."""
        inputs = torch.cat([*self._features(observations), self.scalars(observations)], dim=1)
        levels = self.first(inputs) + self.first_bias.index_select(0, self._stations(observations))
        scores: Tensor = self.output(self.second(levels.relu_()).relu_())
        return scores


def new_network(
    kind: str, layout: ObservationLayout, features: BatchFeatures, knots: list[float], start: Start
) -> Network:
    """Make an untrained `shared`, `per-station` or `mlp` network."""
    if kind == "mlp":
        return Mlp(layout, features, start)
    return SharedChannelNetwork(layout, features, knots, start, per_station=kind == "per-station")


def snr_knots(scenario: Scenario, seed: int) -> list[float]:
    """Place the knots of `SharedChannelNetwork` at quantiles of the SNRs of one layout's users."""
    knots_db = snr_quantiles_db(scenario, seed, KNOT_QUANTILES)
    knots_db += 0.1 * np.arange(len(knots_db))  # apart, even if all users are alike
    return [float(knot_db) / DB_PER_UNIT for knot_db in knots_db]
