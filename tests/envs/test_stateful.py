"""Random scenarios under wild actions, resets, copies and pickles, in all interfaces at once."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import cellular_dsa_env as dsa
from cellular_dsa_agents import CaseBasedQ, RandomChoice, Sensing
from envs.views import EVERY_BLOCK, VIEWS, Single, counts, fussy_reward
from strategies import scenarios

seeds = st.integers(0, 2**31)
which_view = st.integers(0, len(VIEWS) - 1)
options = st.fixed_dictionaries(
    {},
    optional={
        "observe": st.lists(st.sampled_from(EVERY_BLOCK), unique=True),
        "max_cycles": st.integers(1, 80),
        "drop_penalty": st.just(2),
        "drop_blame": st.just("culprit"),
        "reward_fn": st.just(fussy_reward),
        "dict_observations": st.just(True),
        "log_calls": st.just(True),
        "layout_seed": st.just(1),
    },
)


class Lockstep(RuleBasedStateMachine):
    """Whatever is done to the views, they follow an env that is only ever reset and stepped."""

    @initialize(scenario=scenarios(), arguments=options, seed=seeds, data=st.data())
    def make(self, scenario, arguments, seed, data):
        arguments = arguments | {"hours": scenario.episode_hours}
        if scenario.n_stations > 1 and data.draw(st.booleans()):
            stations = st.integers(0, scenario.n_stations - 1)
            arguments["controlled"] = data.draw(
                st.sets(stations, min_size=1, max_size=scenario.n_stations - 1)
            )
            arguments["others"] = data.draw(st.sampled_from([CaseBasedQ, Sensing, RandomChoice]))()
        self.reference = Single(scenario, **arguments)
        modes = ["ansi", "rgb_array", "ansi", "ansi", "rgb_array"]
        self.views = [
            view(scenario, render_mode=mode, **arguments)
            for view, mode in zip(VIEWS, modes, strict=True)
        ]
        self.n_actions = scenario.n_channels + 1
        self.reset(seed)

    def everyone(self, act):
        self.turn = act(self.reference)
        assert [act(view) for view in self.views] == [self.turn] * len(VIEWS)
        if self.turn.observation:
            layout = self.reference.env.layout
            assert np.all(layout.low <= self.turn.observation)
            assert np.all(self.turn.observation <= layout.high)

    @rule(seed=st.none() | seeds)
    def reset(self, seed):
        self.everyone(lambda view: view.reset(seed))

    @precondition(lambda self: not self.turn.truncated)
    @rule(count=st.sampled_from([40, 1, 150]), seed=seeds, kind=st.sampled_from([int, np.array]))
    def step(self, count, seed, kind):
        for action in np.random.default_rng(seed).integers(self.n_actions, size=count):
            self.everyone(lambda view, action=action: view.step(kind(action)))
            if self.turn.truncated:
                break

    @precondition(lambda self: self.turn.mask and not self.turn.truncated)
    @rule(action=st.integers(max_value=-1) | st.integers(min_value=6) | st.floats() | st.none())
    def step_outside_the_space(self, action):
        for view in self.views:
            with pytest.raises(dsa.InvalidActionError):
                view.step(action)

    @precondition(lambda self: self.turn.truncated)
    @rule()
    def step_after_the_end(self):
        for view in self.views[:-1]:  # SB3's env resets itself
            with pytest.raises(dsa.ResetNeededError):
                view.step(0)

    @rule(by_pickle=st.booleans())
    def replace_by_copies(self, by_pickle):
        views = self.views
        self.views = pickle.loads(pickle.dumps(views)) if by_pickle else copy.deepcopy(views)

    @rule(index=which_view)
    def render(self, index):
        assert len(self.views[index].env.render())

    @invariant()
    def every_call_is_accounted_for(self):
        result = self.reference.result()
        assert result.accepted == result.finished + result.dropped + result.active
        assert [counts(view.result()) for view in self.views] == [counts(result)] * len(VIEWS)


TestLockstep = Lockstep.TestCase
TestLockstep.settings = settings(
    max_examples=30,
    stateful_step_count=12,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],  # shrinking takes minutes
    suppress_health_check=list(HealthCheck),
)
