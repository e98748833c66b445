"""The DIAQ paper's Q-learner, which is rewarded for a file only once it is complete."""

from cellular_dsa_agents.parameters import Share
from cellular_dsa_agents.wolf import WoLFQ, learn_from_attempt
from cellular_dsa_env import Call, Outcome, Station


class CompletionQ(WoLFQ, cache=True):
    """`wolf`, with +1 when a file completes, and -1 when it is blocked by SINR or interrupted.

    A call has no completion to wait for, so it earns its +1 when it is accepted.
    """

    name = "completion-q"
    success_rate: Share = 0.01
    failure_rate: Share = 0.05

    def start(self, station: Station) -> None:
        super().start(station)
        self.awaits_completion = station.has_files

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        if outcome != Outcome.ACCEPTED or not self.awaits_completion:
            learn_from_attempt(self, channel, outcome)

    def on_complete(self, channel: int, bits: float, seconds: float) -> None:
        learn_from_attempt(self, channel, Outcome.ACCEPTED)

    def on_drop(self, channel: int) -> None:
        learn_from_attempt(self, channel, Outcome.LOW_SINR)
