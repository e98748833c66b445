"""What a decision costs in training: its own block, and its share in every drop.

Two admissions are to blame for a drop: the culprit's, and the victim's, which left its call
fragile. The env names the culprit at once. The victim is dropped long after its own admission, so
each admission pays instead for the share of such admissions that have lately ended in a drop.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_baselines.training.kernels import Floats32, batch_kernel, kernel
from cellular_dsa_env import DB_PER_UNIT, ObservationLayout, Outcome, Scenario

BLOCK_COST = 2.0  # the envs' -1 in place of +1
HARM_COST = 10.0  # of harming an incumbent, beyond the cost of a drop
# A station that senses would always take the quietest channel, and leave none for weak callers.
QUIET_COST, QUIET_DB = 0.6, 8.0  # of a silent channel, and the interference at which it is free
# Most calls that are pushed off their channel find another, if they may, so crowding costs less.
REASSIGNED_COST_SHARE = 1 / 3
MARGIN_STEP_DB, N_MARGINS, N_BANDS = 2.0, 16, 6  # what makes admissions alike, beside their SNR
PRIOR_ADMISSIONS = 20.0  # without a drop, so that a rare kind is not judged by one
MEMORY_STEPS = 500_000


class _Step(NamedTuple):
    """By env: parts of what the caller observed, in the rows' units, and what came of it."""

    snr: Floats32
    sensing: Floats32
    recent_drops: Floats32
    would_harm: Floats32
    actions: NDArray[np.int64]
    feedback: NDArray[Any]


class _Admissions(NamedTuple):
    """What tells kinds of admission apart, and how each kind has fared."""

    snr_edges: Floats32
    over_threshold_db: Floats32  # by level of power, what turns an SINR into a margin
    last_kinds: NDArray[np.int16]  # by env, station and channel
    last_recent_drops: Floats32  # likewise
    admitted: NDArray[np.float64]  # a fading count, by kind
    dropped: NDArray[np.float64]


class Rewards:
    """The envs' `reward_fn`. Tell it with `expect` what is about to be done.

    Attributes:
        drop_penalty: What a drop costs. Training may change it.
        least_penalty: The lowest that training may make it.
        senses: Whether the policy can tell a quiet channel, and so pays for taking one.
    """

    def __init__(
        self,
        scenario: Scenario,
        layout: ObservationLayout,
        num_envs: int,
        knots: list[float],
    ) -> None:
        self.drop_penalty, self.senses = 0.0, False
        share = REASSIGNED_COST_SHARE if scenario.radio.reassign else 1.0
        self.least_penalty, self._quiet_cost = share * BLOCK_COST, share * QUIET_COST
        names = ("snr", "sensing", "recent_drops", "incumbents")
        self._parts = [layout.slices.get(name, slice(0)) for name in names]
        radio, by_call = scenario.radio, (num_envs, scenario.n_stations, scenario.n_channels)
        self._admissions = _Admissions(
            np.convolve(knots, [0.5, 0.5], "valid").astype(np.float32),
            np.array(radio.power_levels_db, np.float32) - np.float32(radio.admission_sinr_db),
            np.zeros(by_call, np.int16),
            np.zeros(by_call, np.float32),
            *np.zeros((2, len(knots) * N_MARGINS * N_BANDS)),
        )

    def expect(self, observations: Floats32, actions: NDArray[Any]) -> None:
        """Note the decisions of the coming step."""
        self._observations, self._actions = observations, np.asarray(actions, np.int64)

    def __call__(self, feedback: NDArray[Any]) -> NDArray[np.float64]:
        """Return minus each decision's cost, scaled so that a block and a drop come to 1."""
        step = _Step._make(
            [*(self._observations[:, p] for p in self._parts), self._actions, feedback]
        )
        costs = np.empty(len(feedback))
        quiet_cost = self._quiet_cost * self.senses
        _charge(costs, step, self._admissions, float(self.drop_penalty), quiet_cost)
        return costs / -(BLOCK_COST + self.drop_penalty)


@batch_kernel
def _charge(
    costs: NDArray[np.float64], step: _Step, past: _Admissions, penalty: float, quiet_cost: float
) -> None:
    fading = 1 - len(costs) / MEMORY_STEPS
    for kind in range(len(past.admitted)):
        past.admitted[kind] *= fading
        past.dropped[kind] *= fading
    n_channels = step.sensing.shape[1]
    for env, feedback in enumerate(step.feedback):
        station, action = feedback.station, step.actions[env]
        if feedback.outcome == Outcome.IDLE.value:  # an episode without any call
            costs[env] = 0.0
            continue
        # Where `recent_drops` has risen since the station's last call, it has lost a call.
        for channel in range(n_channels):
            if step.recent_drops[env, channel] > past.last_recent_drops[env, station, channel]:
                past.dropped[past.last_kinds[env, station, channel]] += 1
            past.last_recent_drops[env, station, channel] = step.recent_drops[env, channel]
        costs[env] = penalty * feedback.drops_caused
        if feedback.outcome != Outcome.ACCEPTED.value:
            costs[env] += BLOCK_COST
            continue

        level, channel = divmod(action, n_channels)
        snr, interference_db = step.snr[env, 0], DB_PER_UNIT * step.sensing[env, channel]
        margin_db = DB_PER_UNIT * snr - interference_db + past.over_threshold_db[level]
        kind = _kind(past.snr_edges, snr, margin_db, channel / n_channels)
        past.last_kinds[env, station, channel] = kind
        past.admitted[kind] += 1
        costs[env] += penalty * past.dropped[kind] / (past.admitted[kind] + PRIOR_ADMISSIONS)
        costs[env] += quiet_cost * max(1 - interference_db / QUIET_DB, 0)
        if step.would_harm.shape[1] and step.would_harm[env, action]:
            costs[env] += HARM_COST + penalty


@kernel
def _kind(snr_edges: Floats32, snr: float, margin_db: float, place_in_band: float) -> int:
    snr_class = 0
    for edge in snr_edges:
        snr_class += snr > edge
    margin = min(max(int(margin_db / MARGIN_STEP_DB), 0), N_MARGINS - 1)
    return (snr_class * N_MARGINS + margin) * N_BANDS + int(place_in_band * N_BANDS)
