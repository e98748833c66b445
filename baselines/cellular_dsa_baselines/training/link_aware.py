"""Training the link-aware agents for one layout, in rounds of fresh traffic.

After each round the load moves towards the usable load, and the cost of a drop towards the
value at which BP and DP reach their limits together.
"""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_agents import LinkAware, SensingLinkAware
from cellular_dsa_agents.link_aware import Weights, layout_digest
from cellular_dsa_agents.link_learning import Lesson, LinkLearner, SensingLinkLearner
from cellular_dsa_baselines.training.learners import LEARNERS
from cellular_dsa_baselines.training.limit_ratios import COST_GAIN, LimitRatios
from cellular_dsa_env import Result, Scenario, simulate
from cellular_dsa_env.scenario import Timetable, draw_network

N_ROUNDS = 40
SENSING_FROM, CALIBRATING_FROM = 0.5, 0.9  # shares of the steps
N_CLASSES = 96
N_INTERFERENCE_LEVELS = 48
FIRST_RATE, LAST_RATE = 0.9, 0.3  # for each unit of a drop's cost
LEAST_DROP_COST, MOST_DROP_COST = 10.0, 200.0
REFUSAL_GAIN = 1.0  # how hard an imbalance of BP and DP is corrected
BLIND_VICTIM_SHARE = 0.3  # low, since blocks already teach a blind station what is unsafe
PULL = 30.0  # towards a class's part of the band, in the first scores
LEAD_OVER_REFUSAL = 10.0  # of a class's best channel, when sensing begins
FIRST_TRAFFIC_SEED = 2**32  # far from any seed that an evaluation uses


class Stage(Enum):
    """`link-aware` trains in the first stage alone."""

    BLIND = auto()  # sensing would hide the blocks that teach where reuse fails
    SENSING = auto()
    CALIBRATING = auto()  # the frozen agent plays, and only its readiness to refuse changes


class Round(NamedTuple):
    """How a round went, exploration included. `agent` is a checkpoint to resume from."""

    steps: int
    load_erlangs: float
    blocking: float
    dropping: float
    agent: LinkAware
    result: Result


def train_link_aware(
    scenario: Scenario,
    *,
    sensing: bool = False,
    seed: int = 0,
    steps: int | None = None,
    resume: LinkAware | None = None,
    on_round: Callable[[Round], None] | None = None,
) -> LinkAware:
    """Train `link-aware` for the layout of `scenario.layout_seed`, or else of `seed`.

    Args:
        scenario: The network. Its load is only where the training starts.
        sensing: Train `link-aware-sensing` instead.
        seed: Fixes the training's traffic, which is never that of a seed under 2**32.
        steps: Decisions in all, those of `resume` included. By default 400,000 a station.
        resume: A checkpoint. With the same arguments, the result is that of an unbroken run.
        on_round: Called after each round.
    """
    steps = LEARNERS["link-aware"].default_steps(scenario) if steps is None else steps
    if steps < 1:
        raise ValueError(f"steps must be at least 1, not {steps}")
    if scenario.traffic.trace is not None or scenario.load == 0:
        raise ValueError("link-aware trains on fresh traffic: give a load above 0 and no trace")
    if scenario.layout_seed is None:
        scenario = scenario.with_changes(layout_seed=seed)
    kind = SensingLinkAware if sensing else LinkAware
    agent = resume or kind(_first_weights(scenario), layout_digest(scenario, seed))
    if type(agent) is not kind:
        raise ValueError(f"a checkpoint of {agent.name} cannot be resumed as {kind.name}")
    agent.check_fit(scenario, seed)

    while (done := int(agent.weights["steps"])) < steps:
        stage = _stage(done / steps) if sensing else Stage.BLIND
        result = simulate(
            scenario.with_changes(**{scenario.load_key: float(agent.weights["load_erlangs"])}),
            _player(agent, stage, done / steps),
            max_cycles=(length := min(math.ceil(steps / N_ROUNDS), steps - done)),
            seed=int(np.random.default_rng([seed, done]).integers(FIRST_TRAFFIC_SEED, 2**63)),
        )
        agent = kind(_weights_after(result, stage, done + length), agent.layout)
        if on_round is not None:
            rates = result.blocking, result.dropping
            on_round(Round(done + length, result.scenario.load, *rates, agent, result))
    return agent


def snr_quantiles_db(scenario: Scenario, seed: int, quantiles: Any) -> NDArray[np.float64]:
    """Quantiles of one layout's SNRs at the serving stations, over all its on/off patterns."""
    network = draw_network(scenario, seed)
    users = np.arange(len(network.snr))
    snr = [network.snr[users, network.serving_stations(on)] for on in Timetable(scenario).patterns]
    return np.asarray(np.quantile(10 * np.log10(snr), quantiles))


def distance_from_home(quantiles: NDArray[np.float64], n_channels: int) -> NDArray[np.float64]:
    """Measure, by SNR quantile and channel, the way along the band from such callers' part."""
    home = 1 - (1 - quantiles) ** 1.7
    return (np.arange(n_channels) + 0.5) / n_channels - home[:, None]


def _first_weights(scenario: Scenario) -> Weights:
    """Classes with equally many links, each leaning to its part of the band as `partitioning`'s."""
    edges_db = snr_quantiles_db(scenario, 0, np.arange(1, N_CLASSES) / N_CLASSES)
    distances = distance_from_home((np.arange(N_CLASSES) + 0.5) / N_CLASSES, scenario.n_channels)
    scores = (-PULL * distances**2).astype(np.float32)
    return {
        "class_edges_db": edges_db.astype(np.float32),
        "scores": np.tile(scores, (scenario.n_stations, 1, 1)),
        "interference_scores": np.zeros((N_CLASSES, N_INTERFERENCE_LEVELS), np.float32),
        "layout_seed": np.array(scenario.layout_seed),
        # The rest is only for the training to go on from.
        "class_blocking": np.zeros((scenario.n_stations, N_CLASSES), np.float32),
        "steps": np.array(0),
        "load_erlangs": np.array(scenario.load),  # or, for files, Mbit/s
        "drop_cost": np.array(LEAST_DROP_COST),
    }


def _stage(share_done: float) -> Stage:
    if share_done < SENSING_FROM:
        return Stage.BLIND
    return Stage.SENSING if share_done < CALIBRATING_FROM else Stage.CALIBRATING


def _player(agent: LinkAware, stage: Stage, share_done: float) -> LinkAware:
    if stage is Stage.CALIBRATING:
        return agent
    drop_cost = float(agent.weights["drop_cost"])
    rate = FIRST_RATE * (LAST_RATE / FIRST_RATE) ** share_done / drop_cost
    if stage is Stage.SENSING:
        return SensingLinkLearner(agent.weights, agent.layout, Lesson(rate, drop_cost, drop_cost))
    lesson = Lesson(rate, drop_cost, BLIND_VICTIM_SHARE * drop_cost)
    return LinkLearner(agent.weights, agent.layout, lesson)


def _weights_after(result: Result, stage: Stage, steps: int) -> Weights:
    player, scenario = result.agents[0], result.scenario
    assert isinstance(player, LinkAware)
    weights = {name: array.copy() for name, array in player.weights.items()}
    blocking, dropping = ratios = LimitRatios.of(result, scenario)
    if stage is Stage.BLIND:  # a softmax over the channels alone does not notice
        weights["scores"] += LEAD_OVER_REFUSAL - weights["scores"].max(axis=2, keepdims=True)
    else:
        weights["interference_scores"] += REFUSAL_GAIN * math.log(blocking / dropping)
    drop_cost = weights["drop_cost"] * (dropping / blocking) ** COST_GAIN
    return weights | {
        "steps": np.array(steps),
        "load_erlangs": np.array(ratios.next_load(scenario.load, scenario)),
        "drop_cost": np.array(drop_cost.clip(LEAST_DROP_COST, MOST_DROP_COST)),
    }
