"""How the link-aware tables learn: REINFORCE on a softmax of their scores.

Each drop is charged to the admission that caused it. No real station knows of those, so these
learners are for a model of a network. Most decisions cost nothing, and so change nothing.
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_agents.link_aware import (
    LinkAware,
    SensingLinkAware,
    Weights,
    interference_level,
    refusal_score,
    snr_class,
    sum_scores,
)
from cellular_dsa_env import Call, Outcome, Station, compiled

Floats32 = NDArray[np.float32]

NEGLIGIBLE = -9.0  # the log of a probability that is not worth computing
KINSHIP_CLASSES = 8.0  # what a class learns reaches about this many classes on either side
OWN_SHARE = 3.0  # the further weight of a lesson for the class that had it
INTERFERENCE_SHARE = 0.02  # small, because every station teaches that one table
BLOCKING_WEIGHT = 0.01  # of the newest call in a class's fading BP
FAIRNESS = 12.0  # a block costs 1 + this times that BP, so no class is worth sacrificing


class Lesson(NamedTuple):
    """The step size, and what a drop costs the admissions of its culprit and of its victim."""

    rate: float
    culprit_cost: float
    victim_cost: float


class LinkLearner(LinkAware, cache=True):
    """Changes its run's copy of the weights, which also hold `class_blocking`."""

    name = "link-learner"
    needs: ClassVar[tuple[str, ...]] = ("drops_caused",)
    shared = ("weights", "kinship")

    def __init__(self, weights: Weights, layout: str, lesson: Lesson) -> None:
        super().__init__(weights, layout)
        self.weights = {name: np.array(array) for name, array in weights.items()}
        self.rate, self.culprit_cost, self.victim_cost = lesson
        classes = np.arange(weights["scores"].shape[1], dtype=np.float32)
        self.kinship = np.exp(-abs(classes[:, None] - classes) / KINSHIP_CLASSES)

    def start(self, station: Station) -> None:
        super().start(station)
        self.class_blocking = self.weights["class_blocking"][station.index]
        # By action, the last decision that took it: a drop's channel leads back to its admission.
        self.past_class = np.zeros(station.n_channels + 1, np.int64)
        self.past_probabilities = np.zeros((station.n_channels + 1, station.n_channels), np.float32)
        self.probabilities = np.zeros(station.n_channels, np.float32)
        self.step = np.zeros(station.n_channels, np.float32)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        link_class = snr_class(self, call)
        return _sample(self, link_class, self.scores[link_class], -np.inf, call, rng)

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        cost = _cost(self, call, channel, outcome)
        if cost:
            _reinforce(self, channel, cost)

    def on_drop(self, channel: int) -> None:
        if self.victim_cost:
            _reinforce(self, channel, self.victim_cost)


class SensingLinkLearner(LinkLearner, SensingLinkAware, cache=True):
    """Learns the scores of the interference too, and so when to refuse."""

    name = "sensing-link-learner"
    needs = ("sensing", "drops_caused")

    def start(self, station: Station) -> None:
        super().start(station)
        self.past_levels = np.zeros(self.past_probabilities.shape, np.int8)

    def choose(self, call: Call, rng: np.random.Generator) -> int:
        link_class = snr_class(self, call)
        sums = sum_scores(self, call, link_class)
        action = _sample(self, link_class, sums, refusal_score(call), call, rng)
        levels = self.past_levels[action]
        for channel, interference_db in enumerate(call.interference_db):
            levels[channel] = interference_level(self, interference_db)
        return action

    def learn(self, call: Call, channel: int, outcome: Outcome) -> None:
        cost = _cost(self, call, channel, outcome)
        if cost:
            _reinforce_with_levels(self, channel, cost)

    def on_drop(self, channel: int) -> None:
        _reinforce_with_levels(self, channel, self.victim_cost)


@compiled
def _sample(
    agent: LinkLearner,
    link_class: int,
    scores: Floats32,
    refusal: float,
    call: Call,
    rng: np.random.Generator,
) -> int:
    """Draw from the softmax over the free channels and the refusal, and remember the odds."""
    odds, busy, top = agent.probabilities, call.busy, refusal
    for channel in range(len(odds)):
        odds[channel] = -np.inf if busy[channel] else scores[channel]
        top = max(top, odds[channel])
    total = 1.0 if top == refusal else math.exp(refusal - top)
    for channel in range(len(odds)):
        excess = odds[channel] - top
        odds[channel] = math.exp(excess) if excess > NEGLIGIBLE else 0.0
        total += odds[channel]
    draw, action = rng.random() * total, 0
    for channel in range(len(odds)):
        draw -= odds[channel]
        action += draw >= 0
    agent.past_class[action] = link_class
    probabilities, scale = agent.past_probabilities[action], 1 / total
    for channel in range(len(odds)):
        probabilities[channel] = scale * odds[channel]
    return action


@compiled
def _cost(agent: LinkLearner, call: Call, action: int, outcome: Outcome) -> float:
    """What a decision has cost at once. A failed handover is among the drops that it caused."""
    cost: float = agent.culprit_cost * call.drops_caused
    if not call.handover:
        link_class, blocked = agent.past_class[action], outcome != Outcome.ACCEPTED
        blocking = agent.class_blocking[link_class]
        agent.class_blocking[link_class] += BLOCKING_WEIGHT * (blocked - blocking)
        cost += blocked * (1 + FAIRNESS * blocking)
    return cost


@compiled
def _reinforce(agent: LinkLearner, action: int, cost: float) -> None:
    """Step down the gradient of cost x log(probability of the action), in every class."""
    step, own_class = agent.step, agent.past_class[action]
    for channel, probability in enumerate(agent.past_probabilities[action]):
        step[channel] = agent.rate * cost * (probability - (channel == action))
    for link_class, kinship in enumerate(agent.kinship[own_class]):
        share = np.float32(1 + kinship + OWN_SHARE * (link_class == own_class))
        scores = agent.scores[link_class]
        for channel in range(len(scores)):
            scores[channel] += share * step[channel]


@compiled
def _reinforce_with_levels(agent: SensingLinkLearner, action: int, cost: float) -> None:
    _reinforce(agent, action, cost)
    for channel, level in enumerate(agent.past_levels[action]):
        step = INTERFERENCE_SHARE * agent.step[channel]
        if step:
            for link_class, kinship in enumerate(agent.kinship[agent.past_class[action]]):
                agent.interference_scores[link_class, level] += kinship * step
