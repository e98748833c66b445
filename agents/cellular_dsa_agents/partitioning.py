"""Self-organising reuse partitioning, learned online from a station's own calls alone.

A strong caller can share a channel with many others; a weak one needs a quiet channel. Every
station therefore steers strong callers to the top of the band and weak ones to the bottom. The
many strong calls then keep out of the weak ones' way, without a word between stations.
"""

import math

import numpy as np

from cellular_dsa_agents.parameters import Moderate, NonNegative
from cellular_dsa_agents.segregation import Segregation, count_trials
from cellular_dsa_env import Call, Outcome, Station, best_free_channel, compiled

SNR_MEMORY_CALLS = 500


class ReusePartitioning(Segregation, cache=True):
    """`segregation`, drawn to the part of the band that suits the caller's SNR.

    Attributes:
        slope: A caller's home is logistic(offset + slope z), z being its SNR's standard score.
        offset: Above 0, it leaves more of the band to weak callers.
        pull: What the squared distance from the home takes from a channel's priority.
        contrast: How differently weak and strong callers are treated. A strong one is held
            closer to its home, and its failure counts for more trials and its success for fewer.
        home: The last caller's place in the band, from 0 to 1.
        strength: The factor that `contrast` gave that caller.
    """

    name = "partitioning"
    slope: Moderate = 1.6
    offset: Moderate = 0.9
    pull: NonNegative = 0.8
    contrast: Moderate = 2.2

    def start(self, station: Station) -> None:
        super().start(station)
        self.place = (np.arange(station.n_channels) + 0.5) / station.n_channels
        self.scores = np.zeros(station.n_channels)
        self.home = self.strength = self.mean_snr_db = self.snr_variance = 0.0
        self.requests = 0

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        z = _standard_score(self, call.snr_db)
        home = self.home = 1 / (1 + math.exp(-self.offset - self.slope * z))
        self.strength = math.exp(self.contrast * (home - 0.5))
        scores, priority, place = self.scores, self.priority, self.place
        pull = self.pull * self.strength
        for channel in range(len(scores)):
            scores[channel] = priority[channel] - pull * (place[channel] - home) ** 2
        return best_free_channel(scores, call.busy, rng)

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        if outcome == Outcome.ACCEPTED:
            count_trials(self, channel, 1 / self.strength, True)
        elif outcome == Outcome.LOW_SINR:
            count_trials(self, channel, self.strength, False)


@compiled
def _standard_score(agent: ReusePartitioning, snr_db: float) -> float:
    """Fade an SNR into the station's mean and variance, and say where it stands among them."""
    agent.requests += 1
    weight = 1 / min(agent.requests, SNR_MEMORY_CALLS)
    surplus_db = snr_db - agent.mean_snr_db
    agent.mean_snr_db += weight * surplus_db
    agent.snr_variance = (1 - weight) * (agent.snr_variance + weight * surplus_db**2)
    return (snr_db - agent.mean_snr_db) / math.sqrt(agent.snr_variance + 1e-6)
