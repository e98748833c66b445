"""Frozen tables that give each link its channels. `link_learning` fills them for one layout."""

import functools
import hashlib
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_env import (
    AgentError,
    Call,
    CompiledAgent,
    Scenario,
    Station,
    best_free_channel,
    compiled,
)
from cellular_dsa_env.scenario import draw_network

Weights = dict[str, NDArray[Any]]


def frozen(weights: Weights) -> Weights:
    """A read-only copy. Stations that share only that do not communicate."""
    copies = {name: np.array(array) for name, array in weights.items()}
    for array in copies.values():
        array.flags.writeable = False
    return copies


class LinkAware(CompiledAgent, cache=True):
    """Takes the free channel with the best score for this station and the caller's SNR class.

    Args:
        weights: `class_edges_db`, `scores` by station, class and channel, and `layout_seed`.
        layout: The `layout_digest` of the only network that they fit.
    """

    name = "link-aware"
    shared: ClassVar[tuple[str, ...]] = ("weights",)

    def __init__(self, weights: Weights, layout: str) -> None:
        self.weights, self.layout = frozen(weights), layout

    @property
    def parameters(self) -> dict[str, Any]:
        return {"layout": self.layout}  # the weights are too many to print

    def check_fit(self, scenario: Scenario, seed: int) -> None:
        n_channels = self.weights["scores"].shape[-1]
        if scenario.n_channels != n_channels:
            raise AgentError(
                f"{self.name} was trained with {n_channels} channels, not {scenario.n_channels}"
            )
        if layout_digest(scenario, seed) != self.layout:
            raise AgentError(
                f"{self.name} was trained for another layout: use the scenario that it was "
                f"trained on, with layout_seed={self.weights['layout_seed']}"
            )

    def start(self, station: Station) -> None:
        self.class_edges_db = self.weights["class_edges_db"]
        self.scores = self.weights["scores"][station.index]

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        return best_free_channel(self.scores[snr_class(self, call)], call.busy, rng)


class SensingLinkAware(LinkAware, cache=True):
    """`link-aware`, adding a score for the interference. It may refuse a new call.

    Its weights also hold `interference_scores`, by class and whole dB, for all stations.
    """

    name = "link-aware-sensing"
    needs: ClassVar[tuple[str, ...]] = ("sensing",)

    def start(self, station: Station) -> None:
        super().start(station)
        self.interference_scores = self.weights["interference_scores"]
        self.admission_sinr_db = station.admission_sinr_db
        self.sums = np.zeros(station.n_channels, np.float32)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        sums = sum_scores(self, call, snr_class(self, call))
        return best_free_channel(sums, call.busy, rng, refusal_score(call))


@compiled
def snr_class(agent: LinkAware, call: Call) -> int:
    """The caller's class, from 0 for the weakest."""
    snr_db, edges_passed = np.float32(call.snr_db), 0
    for edge_db in agent.class_edges_db:
        edges_passed += snr_db >= edge_db
    return edges_passed


@compiled
def refusal_score(call: Call) -> float:
    """What a channel's sum must reach. To refuse a handover would be to drop it."""
    return -np.inf if call.handover else 0.0


@compiled
def interference_level(agent: SensingLinkAware, interference_db: float) -> int:
    """The column of `interference_scores` for what is sensed on a channel."""
    return min(int(interference_db), len(agent.interference_scores[0]) - 1)


@compiled
def sum_scores(agent: SensingLinkAware, call: Call, link_class: int) -> NDArray[np.float32]:
    """Both scores of each channel together, or minus infinity where admission would fail."""
    own, by_level = agent.scores[link_class], agent.interference_scores[link_class]
    sums, bearable_db = agent.sums, call.snr_db - agent.admission_sinr_db
    for channel, interference_db in enumerate(call.interference_db):
        total = own[channel] + by_level[interference_level(agent, interference_db)]
        sums[channel] = total if interference_db <= bearable_db else -np.inf
    return sums


@functools.lru_cache(maxsize=1)  # each station of a continued run asks
def layout_digest(scenario: Scenario, seed: int) -> str:
    """A name for a run's links, whatever the traffic and whichever machine has rounded them."""
    snr = draw_network(scenario, seed).snr
    mean_db = 10 * np.log10(snr.max(axis=1)).mean(dtype=np.float64)
    summary = f"{snr.shape} {mean_db:.1f} {snr.argmax(axis=1).tolist()}"
    return hashlib.sha256(summary.encode()).hexdigest()[:16]
