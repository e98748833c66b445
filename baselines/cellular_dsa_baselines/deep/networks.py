"""The networks in torch, and their weights as the plain arrays that `forward` runs."""

import numpy as np
import torch
from torch import Tensor, nn

from cellular_dsa_agents.link_aware import Weights
from cellular_dsa_baselines.link_training import snr_quantiles_db
from cellular_dsa_env import DB_PER_UNIT, ObservationLayout, Scenario

# The parts of an observation in `forward`'s order, each with a scale that brings it near 1
FEATURES = {"busy": 1.0, "recent_outcomes": 3.0, "recent_drops": 10.0, "sensing": 10.0}
SCALARS = {"handover": 1.0, "snr": 1.0, "recent_blocking": 10.0}
KNOT_QUANTILES = (0.01, 0.15, 0.45, 0.95)  # close together where callers are weak
N_UNITS = 4
# Adam moves every weight at about one pace. These factors speed up those that have far to go,
# most of all the ones that see the most data.
GAINS = {"by_snr": 100.0, "by_station": 40.0, "by_both": 20.0}
OUTPUT_GAIN = 3.0


class SharedChannelNetwork(nn.Module):
    """Scores every channel with the same small network, and adds a learned preference.

    The small network sees one channel's features and the caller. The preference is a table by
    station and action, interpolated between a few SNRs. It lets stations agree on a reuse plan,
    and keep weak callers apart from strong ones.

    Args:
        layout: The observation's.
        knots: The SNRs of the table's entries, rising, in the observation's units.
        refusal_score: Where the refusal's score starts. A free channel's starts at 0.
        busy_score: Where a busy channel's starts, for algorithms that have no mask.
    """

    knots: Tensor
    feature_scale: Tensor
    scalar_scale: Tensor

    def __init__(
        self, layout: ObservationLayout, knots: list[float], refusal_score: float, busy_score: float
    ) -> None:
        super().__init__()
        self.layout = layout
        self.features = [name for name in FEATURES if name in layout.slices]
        self.scalar_columns = [layout[name].start for name in SCALARS]
        ids = layout.slices.get("station_id", slice(0, 1))
        n_stations, n_knots, n_actions = ids.stop - ids.start, len(knots), layout.n_channels + 1
        self.register_buffer("knots", torch.tensor(knots))
        self.register_buffer("feature_scale", torch.tensor([FEATURES[n] for n in self.features]))
        self.register_buffer("scalar_scale", torch.tensor(list(SCALARS.values())))

        self.by_snr = nn.Parameter(torch.zeros(1, n_knots, n_actions))
        self.by_station = nn.Parameter(torch.zeros(n_stations, 1, n_actions))
        self.by_both = nn.Parameter(torch.zeros(n_stations, n_knots, n_actions))
        self.by_snr.data[..., -1] = refusal_score / GAINS["by_snr"]
        self.feature_weight = nn.Parameter(torch.randn(len(self.features), N_UNITS) / 3)
        self.knot_weight = nn.Parameter(torch.full((n_knots, N_UNITS), 0.3))
        self.scalar_weight = nn.Parameter(torch.zeros(len(SCALARS), N_UNITS))
        self.output_weight = nn.Parameter(torch.zeros(N_UNITS))
        self.refusal_weight = nn.Parameter(torch.zeros(len(SCALARS)))
        if busy_score:  # the first unit starts as a detector of busy channels
            self.feature_weight.data[:, 0] = self.knot_weight.data[:, 0] = 0.0
            self.feature_weight.data[0, 0] = 1.0
            self.output_weight.data[0] = busy_score / OUTPUT_GAIN

    def weights(self) -> dict[str, Tensor]:
        """The parameters with their scales and gains taken in."""
        tables = [gain * getattr(self, name) for name, gain in GAINS.items()]
        return {
            "knots": self.knots,
            "table": tables[0] + tables[1] + tables[2],
            "feature_weight": self.feature_scale[:, None] * self.feature_weight,
            "knot_weight": self.knot_weight,
            "scalar_weight": self.scalar_scale[:, None] * self.scalar_weight,
            "output_weight": OUTPUT_GAIN * self.output_weight,
            "refusal_weight": self.scalar_scale * self.refusal_weight,
        }

    def forward(self, observations: Tensor) -> Tensor:
        """A score for each action."""
        weights, scalars = self.weights(), observations[:, self.scalar_columns]
        nearness = self.nearness(observations)
        table = weights["table"].index_select(0, self._stations(observations))
        preferences = (nearness[:, :, None] * table).sum(dim=1)

        context = nearness @ weights["knot_weight"] + scalars @ weights["scalar_weight"]
        inputs = torch.stack([observations[:, self.layout[name]] for name in self.features])
        levels = (weights["feature_weight"].T @ inputs.flatten(1)).view(-1, *inputs.shape[1:])
        hidden = levels.add_(context.T[:, :, None]).relu_()  # (unit, batch, channel)
        channels = (weights["output_weight"] @ hidden.flatten(1)).view(inputs.shape[1:])
        refusal = scalars @ weights["refusal_weight"]
        return preferences + torch.cat([channels, refusal[:, None]], dim=1)

    def nearness(self, observations: Tensor) -> Tensor:
        """The weight of each knot in interpolating at the caller's SNR."""
        passed = (observations[:, self.layout["snr"]] - self.knots[:-1]) / self.knots.diff()
        rank = passed.clamp_(0, 1).sum(dim=1, keepdim=True)
        return (1 - (rank - torch.arange(len(self.knots))).abs_()).clamp_(min=0)

    def _stations(self, observations: Tensor) -> Tensor:
        if "station_id" not in self.layout.slices:
            return torch.zeros(len(observations), dtype=torch.long)
        one_hot = observations[:, self.layout["station_id"]]
        return (one_hot @ torch.arange(one_hot.shape[1], dtype=one_hot.dtype)).long()


class SharedActorCritic(nn.Module):
    """`SharedChannelNetwork` beside a small critic, in the place of SB3's `MlpExtractor`."""

    def __init__(self, actor: SharedChannelNetwork) -> None:
        super().__init__()
        self.actor = actor
        self.critic = nn.Linear(len(actor.knots) + len(SCALARS), 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self.actor.forward(observations)

    def forward_critic(self, observations: Tensor) -> Tensor:
        inputs = self.actor.nearness(observations), observations[:, self.actor.scalar_columns]
        return self.critic.forward(torch.cat(inputs, dim=1))


def snr_knots(scenario: Scenario, seed: int) -> list[float]:
    """Knots for `SharedChannelNetwork`, at quantiles of the SNRs of one layout's users."""
    knots_db = snr_quantiles_db(scenario, seed, KNOT_QUANTILES)
    knots_db += 0.1 * np.arange(len(knots_db))  # apart, even if all users are alike
    return [float(knot_db) / DB_PER_UNIT for knot_db in knots_db]


def set_stations_apart(mlp: nn.Module, layout: ObservationLayout) -> None:
    """Give each station its own first preferences.

    While all stations choose uniformly, no channel is better than another, and PPO stays there.
    """
    first, _, output = _layers(mlp)
    first.weight.data[:, layout["station_id"]].normal_(std=2.0)
    output.weight.data.normal_(std=0.1)
    output.bias.data[-1] = -6.0  # of the refusal


def exported(actor: nn.Module, layout: ObservationLayout) -> Weights:
    """The weights of a `SharedChannelNetwork`, or of an MLP, for a `TrainedNetwork`."""
    weights = actor.weights() if isinstance(actor, SharedChannelNetwork) else _mlp(actor, layout)
    return {name: tensor.detach().numpy().copy() for name, tensor in weights.items()}


def _layers(mlp: nn.Module) -> list[nn.Linear]:
    return [each for each in mlp.modules() if isinstance(each, nn.Linear)]


def _mlp(actor: nn.Module, layout: ObservationLayout) -> dict[str, Tensor]:
    first, second, output = _layers(actor)
    by_part = {name: first.weight.T[part] for name, part in layout.slices.items()}
    # A caller's station is always on, and its number never changes.
    constants = by_part["call_waiting"] + by_part["station_on"] + by_part.get("station_id", 0)
    return {
        "feature_weight": torch.stack([by_part[name] for name in FEATURES if name in by_part]),
        "scalar_weight": torch.cat([by_part[name] for name in SCALARS]),
        "first_bias": first.bias + constants,
        "second_weight": second.weight.T,
        "second_bias": second.bias,
        "output_weight": output.weight.T,
        "output_bias": output.bias,
    }
