"""The arguments of an env that can be read, or assigned, after it is made."""

import dataclasses

from cellular_dsa_env.envs.config import EnvConfig
from cellular_dsa_env.envs.options import OPTION_NAMES
from cellular_dsa_env.envs.scenarios import Scenarios
from cellular_dsa_env.scenario import Scenario


class HasConfig:
    """What every env shows of its arguments. Assigning one either takes effect or is refused."""

    config: EnvConfig

    @property
    def scenario(self) -> Scenario:
        """The first env's scenario, or the last drawn. A new one holds from the next reset."""
        return self.config.scenario

    @scenario.setter
    def scenario(self, source: Scenarios) -> None:
        self.config.change_scenario(source)

    @property
    def max_cycles(self) -> int | None:
        """The most steps in an episode. A new value holds from the next reset."""
        return self.config.plan.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self.config.plan = dataclasses.replace(self.config.plan, max_cycles=steps)


def _refuse_assignment(env: HasConfig, value: object) -> None:
    raise AttributeError("an env's arguments are fixed, except for scenario and max_cycles")


for _name in {*OPTION_NAMES, "threads", "load_erlangs"} - {"max_cycles", "render_mode", "observe"}:
    setattr(HasConfig, _name, property(fset=_refuse_assignment))
