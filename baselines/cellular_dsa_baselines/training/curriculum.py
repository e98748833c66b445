"""What every deep algorithm trains on: its envs, its rewards, and its rounds.

After each round the policy is tried as it would be scored, without exploration. The load then moves
towards the usable load, and the drop penalty towards the value at which BP and DP reach their
limits together.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

import numpy as np
import torch

from cellular_dsa_baselines.training.card import TrainingRound
from cellular_dsa_baselines.training.features import BatchFeatures, features_for
from cellular_dsa_baselines.training.folder import ModelFolder
from cellular_dsa_baselines.training.limit_ratios import COST_GAIN, LimitRatios
from cellular_dsa_baselines.training.link_aware import FIRST_TRAFFIC_SEED
from cellular_dsa_baselines.training.networks import (
    LOGITS,
    Network,
    SharedChannelNetwork,
    Start,
    new_network,
    snr_knots,
)
from cellular_dsa_baselines.training.policies import TrainedNetwork
from cellular_dsa_baselines.training.rewards import BLOCK_COST, Rewards
from cellular_dsa_baselines.training.settings import ModelError, Settings
from cellular_dsa_baselines.training.sites import site_pattern
from cellular_dsa_env import MEASURES, ObservationLayout, Result, Scenario, limits_of, simulate

NUM_ENVS, MOST_ENVS = 256, 16_384
MOST_LINKS = 200_000_000  # users x stations, over all the envs' layouts: 800 MB
N_ROUNDS = 40
LEAST_ROUND_STEPS, MOST_ROUND_STEPS = 30_000, 2_000_000
TRIAL_SHARE = 1 / 8  # of a round's steps
# Sensing hides the blocks that teach where reuse fails, so a reuse plan is first learned without.
BLIND_SHARE = 0.8
FIRST_PENALTY, MOST_PENALTY = 12.0, 80.0
RESPONSE_STEPS = 200_000  # a policy takes about this many to follow the penalty
N_EPISODES = 8  # for each env. A new load holds from its next one
N_LONG_EPISODES = 3  # where the network, or what a station remembers, changes with the time
LEAST_EPISODE_STEPS = 1000  # beginning one costs about as much as this many steps
STEPS_PER_CHANNEL = 3  # of each station, at least, in an episode: far more than it takes to fill


class Curriculum:
    """One run's envs and rounds. Making it touches no file.

    Attributes:
        load: Where the training is now. It stays at the scenario's if the drop penalty is given.
        schedule: Turns the share of all the steps that is left into that of the stage's steps.
    """

    def __init__(self, scenario: Scenario, settings: Settings) -> None:
        self.scenario, self.settings, self.load = scenario, settings, scenario.load
        self.num_envs = _num_envs(scenario, settings)
        self._round_steps = min(
            max(settings.steps // N_ROUNDS, LEAST_ROUND_STEPS), MOST_ROUND_STEPS
        )
        has_table = settings.station_id and settings.network != "mlp"
        is_staged = settings.observe == ("sensing",) and has_table and settings.learner.has_policy
        self._blind_share = BLIND_SHARE if is_staged else 0.0
        self.schedule = functools.partial(_left_of_stage, self._blind_share)
        # The rewards need the SINR, whether or not the network is told it.
        self.layout = ObservationLayout(scenario, {*settings.needs, "sensing"})
        self._knots = snr_knots(scenario, self.first_seed(0))
        self.rewards = Rewards(scenario, self.layout, self.num_envs, self._knots)
        # Files have no limit on drops: an interrupted one is sent again, just as a blocked one is.
        self._limits_drops = MEASURES["dropping"] in limits_of(scenario)
        first_penalty = FIRST_PENALTY if self._limits_drops else BLOCK_COST
        given = settings.drop_penalty
        self.rewards.drop_penalty = first_penalty if given is None else given

    def env_arguments(self) -> dict[str, Any]:
        """Give either vector env's arguments. Each env has its own layout, unless one is pinned."""
        return {
            "scenario": self._scenario_now(),
            "num_envs": self.num_envs,
            "max_cycles": self._episode_steps(),
            "observe": self.layout.blocks,
            "reward_fn": self.rewards,
        }

    def new_network(self, start: Start = LOGITS) -> Network:
        """Make an untrained actor."""
        settings = self.settings
        sees_busy = not settings.learner.masked or settings.network == "mlp"
        names = features_for(self.scenario, settings.needs, sees_busy)
        features = BatchFeatures(self.scenario, self.layout, names)
        return new_network(str(settings.network), self.layout, features, self._knots, start)

    def first_seed(self, steps_done: int) -> int:
        """Draw the first env's seed. The others' follow it, far from any of an evaluation."""
        rng = np.random.default_rng([self.settings.seed, steps_done])
        return int(rng.integers(FIRST_TRAFFIC_SEED, 2**62))

    def begin(self, folder: ModelFolder, envs: Any, actor: Network) -> bool:
        """Go on from the folder's last round, and say whether any steps are left.

        The card, not a learner's checkpoint, says what is done: a kill can leave that ahead.
        """
        self._folder, self._envs, self._actor = folder, envs, actor
        if folder.card.curve:
            self._adapt(folder.card.curve[-1])
        self._set_stage(folder.card.steps)
        return folder.card.steps < self.settings.steps

    def after_update(self, steps: int, save_learner: Callable[[], object]) -> None:
        """Begin the next stage, and end the round, if either is due."""
        self._set_stage(steps)
        next_round = self._folder.card.steps // self._round_steps + 1
        if steps >= min(next_round * self._round_steps, self.settings.steps):
            self._end_round(steps, save_learner)

    def _set_stage(self, steps: int) -> None:
        blind = steps < self._blind_share * self.settings.steps
        self.rewards.senses = self.settings.sensing and not blind
        if self._blind_share and isinstance(self._actor, SharedChannelNetwork):
            self._actor.set_stage(blind)

    def _end_round(self, steps: int, save_learner: Callable[[], object]) -> None:
        """Try the policy, store a checkpoint, and set the next round's load and penalty."""
        scenario, settings = self.scenario, self.settings
        weights = self._actor.exported() | {
            "sites": site_pattern(scenario, 0)[: None if settings.station_id else 1],
            "power_levels_db": np.array(scenario.radio.power_levels_db, np.float32),
            "n_neighbours": np.array(scenario.reports.n_neighbours),
        }
        if not all(np.isfinite(each).all() for each in weights.values() if each.dtype.kind == "f"):
            raise ModelError("the training has diverged: try a lower learning_rate")
        trials = self._trials(TrainedNetwork(settings.name, settings, weights), steps)
        save_learner()
        self._folder.add_round(steps, trials, weights, self.rewards.drop_penalty)
        self._adapt(self._folder.card.curve[-1])

    def _trials(self, agent: TrainedNetwork, steps: int) -> list[Result]:
        scenario, length = self._scenario_now(), self._episode_steps()
        wanted = TRIAL_SHARE * min(self._round_steps, steps)
        seed, results = self.first_seed(steps + 1), list[Result]()
        while not results or (results[-1].offered and sum(r.offered for r in results) < wanted):
            results.append(simulate(scenario, agent, max_cycles=length, seed=seed + len(results)))
        return results

    def _adapt(self, last: TrainingRound) -> None:
        scenario = self.scenario
        if self.settings.drop_penalty is not None or last.drop_penalty is None:
            return
        ratios = LimitRatios.of(last, scenario)
        # An untrained policy fails at any load, and learns too little at a light one.
        least_load = scenario.load * (1 if 2 * last.steps < self.settings.steps else 1 / 4)
        self.load = max(ratios.next_load(last.load, scenario), least_load)
        if self._limits_drops:
            gain = COST_GAIN * min(self._round_steps / RESPONSE_STEPS, 1)
            penalty = last.drop_penalty * (ratios.dropping / ratios.blocking) ** gain
            self.rewards.drop_penalty = min(max(penalty, self.rewards.least_penalty), MOST_PENALTY)
        self._envs.scenario = self._scenario_now()

    def _episode_steps(self) -> int | None:
        scenario, steps_per_env = self.scenario, self.settings.steps / self.num_envs
        if _changes_with_time(scenario):
            return None
        n_episodes = N_EPISODES if self.settings.station_id else N_LONG_EPISODES
        least = max(
            STEPS_PER_CHANNEL * scenario.n_stations * scenario.n_channels, LEAST_EPISODE_STEPS
        )
        return max(math.ceil(steps_per_env / n_episodes), least)

    def _scenario_now(self) -> Scenario:
        scenario = self.scenario.with_changes(**{self.scenario.load_key: self.load})
        if not _changes_with_time(scenario):
            return scenario
        return _quickened(scenario, self.settings.steps / self.num_envs)


def _left_of_stage(blind_share: float, share_left: float) -> float:
    last_share = 1 - blind_share
    if share_left > last_share:
        return (share_left - last_share) / blind_share
    return max(share_left, 0) / last_share


def _num_envs(scenario: Scenario, settings: Settings) -> int:
    fitting = max(MOST_LINKS // (scenario.n_users * scenario.n_stations), 1)
    if not settings.station_id:  # fewer and longer runs, in which the fading averages settle
        fitting = min(fitting, NUM_ENVS // 4)
    num_envs = (settings.sb3 or settings.ppo or {}).get("num_envs", min(NUM_ENVS, fitting))
    if type(num_envs) is not int or not 1 <= num_envs <= MOST_ENVS:
        raise ModelError(f"num_envs must be a whole number from 1 to {MOST_ENVS}, not {num_envs!r}")
    return num_envs


def _changes_with_time(scenario: Scenario) -> bool:
    schedule, traffic = scenario.schedule, scenario.traffic
    return bool(schedule.phases or schedule.outages or traffic.daily_profile or traffic.load_series)


def _quickened(scenario: Scenario, steps_per_env: float) -> Scenario:
    """Offer the load as fewer, longer calls, if need be, so that every env meets every phase.

    Without this the envs, which share the steps, would see only an episode's first hours.
    """
    key = scenario.traffic_kind.size_key
    size = attrgetter(key)(scenario)
    calls = scenario.load * scenario.episode_hours * 3600 / size
    factor = min(max(N_LONG_EPISODES * calls / steps_per_env, 1.0), 60.0)
    changes = {key: size * factor}
    if speed_kmh := scenario.mobility.speed_kmh:
        changes["speed_kmh"] = speed_kmh / factor
    return scenario.with_changes(**changes)


@contextlib.contextmanager
def fast_torch() -> Iterator[None]:
    """Use one thread, which suits networks this small, and skip the checks of distributions."""
    distribution = torch.distributions.Distribution
    n_threads, validating = torch.get_num_threads(), distribution._validate_args
    torch.set_num_threads(1)
    distribution.set_default_validate_args(False)
    torch.set_flush_denormal(True)  # a policy that is sure of itself is full of them
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        distribution.set_default_validate_args(validating)
        torch.set_num_threads(n_threads)
