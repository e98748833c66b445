"""Self-organising reuse partitioning, learned online from a station's own calls alone.

A strong caller can share a channel with many others; a weak one needs a quiet channel. Every
station therefore steers strong callers to the top of the band and weak ones to the bottom. The
many strong calls then keep out of the weak ones' way, without a word between stations.
"""

import math

import numpy as np

from cellular_dsa_agents.parameters import NonNegative, Share
from cellular_dsa_env import Call, CompiledAgent, Outcome, Station, best_free_channel, compiled

SNR_MEMORY_CALLS = 500


class ReusePartitioning(CompiledAgent, cache=True):
    """Takes a channel with a high Q-value near the part of the band that suits the caller's SNR.

    Attributes:
        pull: What the squared distance from the caller's home takes from a channel's Q-value.
        slope: The home is logistic(offset + slope z), z being the SNR's standard score here.
        offset: Above 0, it leaves more of the band to weak callers.
        success_rate: The learning rate after an acceptance.
        failure_rate: The learning rate after an SINR failure.
        drop_rate: The learning rate after a drop.
        surprise: How much more a weak caller's success and a strong caller's failure teach.
        q: The Q-value of each channel.
        home: The last caller's place in the band, from 0 to 1.
    """

    name = "partitioning"
    pull: NonNegative = 6.0
    slope: NonNegative = 2.1
    offset: float = 1.0
    success_rate: Share = 0.0015
    failure_rate: Share = 0.012
    drop_rate: Share = 0.03
    surprise: NonNegative = 1.2

    def start(self, station: Station) -> None:
        self.q = np.zeros(station.n_channels)
        self.place = (np.arange(station.n_channels) + 0.5) / station.n_channels
        self.scores = np.zeros(station.n_channels)
        self.home = self.mean_snr_db = self.snr_variance = 0.0
        self.requests = 0

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        z = _standard_score(self, call.snr_db)
        home = self.home = 1 / (1 + math.exp(-self.offset - self.slope * z))
        scores, q, place, pull = self.scores, self.q, self.place, self.pull
        for channel in range(len(scores)):
            scores[channel] = q[channel] - pull * (place[channel] - home) ** 2
        return best_free_channel(scores, call.busy, rng)

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        strength = math.exp(self.surprise * (self.home - 0.5))
        if outcome == Outcome.ACCEPTED:
            self.q[channel] += min(self.success_rate / strength, 1.0) * (1.0 - self.q[channel])
        elif outcome == Outcome.LOW_SINR:
            self.q[channel] += min(self.failure_rate * strength, 1.0) * (-1.0 - self.q[channel])

    def on_drop(self, channel: int) -> None:
        self.q[channel] += self.drop_rate * (-1.0 - self.q[channel])


@compiled
def _standard_score(agent: ReusePartitioning, snr_db: float) -> float:
    """Fade an SNR into the station's mean and variance, and say where it stands among them."""
    agent.requests += 1
    weight = 1 / min(agent.requests, SNR_MEMORY_CALLS)
    surplus_db = snr_db - agent.mean_snr_db
    agent.mean_snr_db += weight * surplus_db
    agent.snr_variance = (1 - weight) * (agent.snr_variance + weight * surplus_db**2)
    return (snr_db - agent.mean_snr_db) / math.sqrt(agent.snr_variance + 1e-6)
