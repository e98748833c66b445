"""Every interface behind one face, so that a test can give them all the same decisions."""

from functools import partial
from typing import NamedTuple

import numpy as np

import cellular_dsa_env as dsa
from cellular_dsa_env.envs.sb3 import SB3VecEnv

# Crowded, so that a few hundred calls meet every outcome and many drops
CROWDED = dsa.load_scenario("grid9", n_channels=4, n_users=90, load_erlangs=20, episode_hours=0.25)
OUTAGES = [
    {"start_hours": 0.05, "hours": 0.1, "stations": [4, 5], "calls": "hand-over"},
    {"start_hours": 0.1, "hours": 0.1, "stations": [0, 1], "calls": "drop"},
]
SCENARIOS = {
    "static": CROWDED,
    "moving": CROWDED.with_changes(speed_kmh=100),
    "outages": CROWDED.with_changes(outages=OUTAGES),
}
EVERY_BLOCK = ("sensing", "would_drop", "station_id", "topology", "drops_caused")


class Turn(NamedTuple):
    """What the network as a whole is told. Without a waiting call, the first two are None."""

    observation: list | None
    mask: list | None
    outcome: int = dsa.Outcome.IDLE
    reward: float = 0.0
    drops_caused: int = 0
    truncated: bool = False


class View:
    def __init__(self, scenario, **arguments):
        self.env = self.make(scenario, **arguments)

    def result(self):
        return self.env.result()

    def turn(self, observation, info, reward=0.0, truncated=False, decider_info=None):
        mask, told = info["action_mask"], decider_info or info
        if isinstance(observation, dict):
            assert observation["action_mask"].tolist() == mask.tolist()
            observation = observation["observations"]
        is_calling = observation[self.env.layout["call_waiting"]].item()
        return Turn(
            observation.tolist() if is_calling else None,
            mask.tolist() if is_calling else None,
            told.get("outcome", dsa.Outcome.IDLE),
            float(reward),
            told.get("drops_caused", 0),
            bool(truncated),
        )


class Single(View):
    make = dsa.SingleAgentEnv

    def reset(self, seed):
        return self.turn(*self.env.reset(seed=seed))

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        assert not terminated
        return self.turn(observation, info, reward, truncated)


class Parallel(View):
    make = dsa.parallel_env

    def reset(self, seed):
        return self.callers_turn(*self.env.reset(seed=seed))

    def step(self, action):
        decider = self.env.caller or self.env.possible_agents[0]
        observations, rewards, terminations, truncations, infos = self.env.step({decider: action})
        assert not any(terminations.values())
        told = sum(rewards.values()), all(truncations.values()), infos[decider]
        return self.callers_turn(observations, infos, *told)

    def callers_turn(self, observations, infos, *told):
        turns = {name: self.turn(observations[name], infos[name], *told) for name in infos}
        callers = [name for name, turn in turns.items() if turn.mask]
        if self.env.agents:
            assert callers == [self.env.caller] * (self.env.caller is not None)
        return turns[(callers or list(turns))[0]]


class AEC(View):
    make = dsa.env

    def reset(self, seed):
        self.env.reset(seed=seed)
        observation, *_, info = self.env.last()
        return self.turn(observation, info)

    def step(self, action):
        env, decider = self.env, getattr(self.env, "agent_selection", None)
        env.step(action)
        observation, _, terminated, truncated, info = env.last()
        assert not terminated
        reward = sum(env.rewards.values())
        turn = self.turn(observation, info, reward, truncated, env.infos[decider])
        if truncated:
            for _ in env.agent_iter():
                env.step(None)
        return turn


class Vector(View):
    @staticmethod
    def make(scenario, **arguments):
        return dsa.VectorEnv(scenario, 1, autoreset_mode="Disabled", **arguments)

    def reset(self, seed):
        return self.turn(*part(self.env.reset(seed=seed), 0))

    def step(self, action):
        observation, reward, terminated, truncated, info = part(self.env.step([action]), 0)
        assert not terminated
        return self.turn(observation, info, reward, truncated)

    def result(self):
        return self.env.results()[0]


class SB3(View):
    make = staticmethod(partial(SB3VecEnv, exact_seeds=True))
    begun = None  # the first turn of an episode that the env has begun by itself

    def reset(self, seed):
        begun, self.begun = self.begun, None
        if seed is None and begun:
            return begun
        if seed is not None:
            self.env.seed(seed)
        return self.turn(part(self.env.reset(), 0), self.env.reset_infos[0])

    def step(self, action):
        observation, reward, done, info = part(self.env.step([action]), 0)
        if done:
            self.begun = self.turn(observation, self.env.reset_infos[0])
            observation = info["terminal_observation"]
            row = observation["observations"] if isinstance(observation, dict) else observation
            is_free = (1 - row[self.env.layout["busy"]]) * row[self.env.layout["call_waiting"]]
            info = info | {"action_mask": np.append(is_free, 1)}  # its own is the new episode's
        return self.turn(observation, info, reward, done)

    def result(self):
        return self.env.last_results[0] if self.begun else self.env.results()[0]


VIEWS = [Single, Parallel, AEC, Vector, SB3]


def part(batch, index):
    """One env's share of what a vector env returns."""
    if isinstance(batch, tuple):
        return tuple(part(each, index) for each in batch)
    if isinstance(batch, dict):
        return {key: part(value, index) for key, value in batch.items()}
    return batch[index]


def episode(view, seed, steps=None):
    """The turns of an episode of random actions, which ignore the mask."""
    return [view.reset(seed), *go_on(view, steps)]


def go_on(view, steps=None):
    rng, turns = np.random.default_rng(0), []
    while len(turns) != steps and not (turns and turns[-1].truncated):
        turns.append(view.step(int(rng.integers(view.env.layout.n_channels + 1))))
    return turns


def counts(result):
    """All that a result has counted, in a form that `==` compares."""
    tallies = result.by_station, result.by_user, result.by_time
    return [tally.counts.tolist() for tally in tallies], result.finished, result.active


def fussy_reward(feedback):
    """It adds up over stations, and float32 holds it exactly."""
    weak = (feedback["outcome"] == dsa.Outcome.ACCEPTED) & (feedback["snr_db"] < 20)
    return feedback["reward"] + weak / 2 - feedback["drops_suffered"] / 4 + feedback["handover"]
