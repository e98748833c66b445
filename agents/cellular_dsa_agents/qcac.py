"""Q-value based call admission control: the Q-CAC paper, section IV."""

from typing import Any

import numpy as np

from cellular_dsa_agents.parameters import Count, NonNegative, Share, Size
from cellular_dsa_agents.wolf import WoLFQ, learn_from_attempt
from cellular_dsa_env import AgentError, Call, Outcome, Station, best_free_channel, compiled


class QCAC(WoLFQ, cache=True):
    """`wolf`, with a threshold on the Q-values that holds the station's BP within a band.

    Attributes:
        gain: K, which turns an error in BP into a change of the threshold.
        band_low: The lower end of the desired BP.
        band_high: The upper end of the desired BP.
        window_calls: BP is measured over this many arrivals, as the paper's Fig. 4 shows.
        start_after_calls: The threshold stays at -1 until this many calls have arrived here.
        threshold: CAT, the least Q-value with which a channel is used.
        measured_blocking: BP over the window.
    """

    name = "qcac"
    gain: NonNegative = 2.0
    band_low: Share = 0.04
    band_high: Share = 0.045
    window_calls: Size = 1000
    start_after_calls: Count = 3000

    def __init__(self, **parameters: Any) -> None:
        super().__init__(**parameters)
        self._check_band()

    def _check_band(self) -> None:
        if self.band_low > self.band_high:
            raise AgentError(f"{self.name}: band_low must not be above band_high")

    def start(self, station: Station) -> None:
        self._check_band()  # either end may have been assigned since
        super().start(station)
        self.threshold = -1.0
        self.measured_blocking = 0.0
        self.window = np.zeros(self.window_calls, np.int8)
        self.blocked_in_window = 0
        self.arrivals = 0

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        return best_free_channel(self.q, call.busy, rng, self.threshold)

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        learn_from_attempt(self, channel, outcome)
        control_admission(self, call, outcome)


@compiled
def control_admission(agent: QCAC, call: Call, outcome: Outcome) -> None:
    """Algorithm 1, which tunes the threshold after each new call."""
    if call.handover:
        return
    _measure_blocking(agent, outcome != Outcome.ACCEPTED)
    blocking = agent.measured_blocking
    if agent.arrivals < agent.start_after_calls:
        return
    if blocking > agent.band_high:
        agent.threshold = -1.0
    elif blocking < agent.band_low:
        error = (agent.band_low + agent.band_high) / 2 - blocking
        agent.threshold += agent.gain * error


@compiled
def _measure_blocking(agent: QCAC, blocked: bool) -> None:
    oldest = agent.arrivals % len(agent.window)
    agent.blocked_in_window += int(blocked) - int(agent.window[oldest])
    agent.window[oldest] = blocked
    agent.arrivals += 1
    agent.measured_blocking = agent.blocked_in_window / min(agent.arrivals, len(agent.window))
