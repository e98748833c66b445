"""The arguments of an env that can be read, or assigned, after it is made."""

import dataclasses

from cellular_dsa_env.envs.scenarios import Scenarios
from cellular_dsa_env.envs.setup import Setup
from cellular_dsa_env.scenario import Scenario


class HasSetup:
    """What every env shows of its arguments. Assigning one either takes effect or is refused."""

    setup: Setup

    @property
    def scenario(self) -> Scenario:
        """The first env's scenario, or the last drawn. A new one holds from the next reset."""
        return self.setup.scenario

    @scenario.setter
    def scenario(self, source: Scenarios) -> None:
        self.setup.change_scenario(source)

    @property
    def max_cycles(self) -> int | None:
        """The most steps in an episode. A new value holds from the next reset."""
        return self.setup.plan.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self.setup.plan = dataclasses.replace(self.setup.plan, max_cycles=steps)

    def _refuse(self, _: object) -> None:
        raise AttributeError("an env's arguments are fixed, except for scenario and max_cycles")

    hours = warmup_hours = controlled = others = property(fset=_refuse)
    step_seconds = fixed_infos = threads = hours
    harm_penalty = mbit_reward = hours
    drop_penalty = drop_blame = reward_fn = dict_observations = log_calls = load_erlangs = hours
