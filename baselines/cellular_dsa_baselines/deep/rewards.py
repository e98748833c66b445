"""What a decision costs in training: its own block, and its share in every drop.

Two admissions are to blame for a drop: the culprit's, and the victim's, which left its call
fragile. The env names the culprit at once. The victim is dropped long after its own admission, so
each admission pays instead for the share of such admissions that have lately ended in a drop.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_baselines.deep.kernels import Floats32, batch_kernel
from cellular_dsa_env import DB_PER_UNIT, ObservationLayout, Outcome, Scenario

BLOCK_COST = 2.0  # the envs' -1 in place of +1
# A station that senses would always take the quietest channel, and leave none for weak callers.
QUIET_COST, QUIET_DB = 0.6, 20.0  # of a silent channel, and the interference at which it is free
MARGIN_STEP_DB, N_MARGINS, N_BANDS = 2.0, 16, 6  # what makes admissions alike, beside their SNR
PRIOR_ADMISSIONS = 20.0  # without a drop, so that a rare kind is not judged by one
MEMORY_STEPS = 500_000


class Rewards:
    """The envs' `reward_fn`. Tell it with `expect` what is about to be done.

    Attributes:
        drop_penalty: What a drop, or harm to an incumbent, costs. Training may change it.
    """

    def __init__(
        self,
        scenario: Scenario,
        layout: ObservationLayout,
        num_envs: int,
        knots: list[float],
        senses: bool,
    ) -> None:
        self.drop_penalty = 0.0
        self._layout, self._senses = layout, senses
        self._snr_edges = (np.array(knots[:-1]) + knots[1:]) / 2
        levels_db = np.array(scenario.radio.power_levels_db)
        self._over_threshold_db = levels_db - scenario.radio.admission_sinr_db
        self._env_numbers = np.arange(num_envs)
        by_call = num_envs, scenario.n_stations, scenario.n_channels
        self._recent_drops, self._kinds = np.zeros(by_call, np.float32), np.zeros(by_call, np.int16)
        self._admitted, self._dropped = np.zeros((2, len(knots) * N_MARGINS * N_BANDS))

    def expect(self, observations: Floats32, actions: NDArray[Any]) -> None:
        """Note the decisions of the coming step."""
        self._observations, self._actions = observations, actions

    def __call__(self, feedback: NDArray[Any]) -> NDArray[np.float64]:
        """Minus each decision's cost, scaled so that a block and a drop together come to 1."""
        layout, rows, envs = self._layout, self._observations, self._env_numbers
        accepted = feedback["outcome"] == Outcome.ACCEPTED.value
        actions = self._actions * accepted
        levels, channels = np.divmod(actions, layout.n_channels)
        snr = rows[:, layout["snr"].start]
        interference_db = DB_PER_UNIT * rows[envs, layout["sensing"].start + channels]
        margin_db = DB_PER_UNIT * snr + self._over_threshold_db[levels] - interference_db

        fading = max(1 - len(envs) / MEMORY_STEPS, 0)
        risks = np.zeros(len(envs))
        _track_victims(
            (np.searchsorted(self._snr_edges, snr), margin_db, channels, accepted),
            np.ascontiguousarray(feedback["station"]),
            rows[:, layout["recent_drops"]],
            (self._recent_drops, self._kinds, self._admitted, self._dropped, fading),
            risks,
        )
        costs = self.drop_penalty * risks
        if self._senses:
            costs += QUIET_COST * np.maximum(1 - interference_db / QUIET_DB, 0)
        if "incumbents" in layout.slices:
            harms = rows[envs, layout["incumbents"].start + actions]
            costs += (BLOCK_COST + self.drop_penalty) * harms
        costs = np.where(accepted, costs, BLOCK_COST) + self.drop_penalty * feedback["drops_caused"]
        return np.asarray(-costs / (BLOCK_COST + self.drop_penalty))


@batch_kernel
def _track_victims(
    decisions: Any, stations: Any, recent_drops: Floats32, memory: Any, risks: NDArray[np.float64]
) -> None:
    """Count drops and admissions by kind, and write each admission's risk of being dropped.

    Where a station's `recent_drops` has risen since its last call, its last admission was dropped.
    """
    snr_classes, margins_db, channels, accepted = decisions
    last_seen, kinds, admitted, dropped, fading = memory
    for kind in range(len(admitted)):
        admitted[kind] *= fading
        dropped[kind] *= fading
    n_channels = recent_drops.shape[1]
    for env, station in enumerate(stations):
        if station < 0:  # an episode without any call
            continue
        for channel in range(n_channels):
            if recent_drops[env, channel] > last_seen[env, station, channel]:
                dropped[kinds[env, station, channel]] += 1
            last_seen[env, station, channel] = recent_drops[env, channel]
        if accepted[env]:
            margin = min(max(int(margins_db[env] / MARGIN_STEP_DB), 0), N_MARGINS - 1)
            band = channels[env] * N_BANDS // n_channels
            kind = (snr_classes[env] * N_MARGINS + margin) * N_BANDS + band
            kinds[env, station, channels[env]] = kind
            admitted[kind] += 1
            risks[env] = dropped[kind] / (admitted[kind] + PRIOR_ADMISSIONS)
