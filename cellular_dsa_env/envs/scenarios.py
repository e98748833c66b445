"""Which scenario each episode gets."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cellular_dsa_env.scenario import Network, Scenario, Stream, load_scenario, random_stream

OneScenario = Scenario | str | Path
ScenarioDraw = Callable[[np.random.Generator], OneScenario]
Scenarios = OneScenario | ScenarioDraw | Sequence[OneScenario | ScenarioDraw]


class ScenarioSource:
    """One scenario, or a function that draws one for each episode.

    Attributes:
        scenario: The scenario, or the one that was drawn last.
        network: The layout of `scenario`, once it has been drawn, if `layout_seed` pins it.
    """

    def __init__(self, given: OneScenario | ScenarioDraw, overrides: Mapping[str, Any]) -> None:
        self._draw, self._overrides = given if callable(given) else None, overrides
        self.scenario = self.draw(0) if callable(given) else load_scenario(given, **overrides)
        self.draws = callable(given)
        self.network: Network | None = None

    def draw(self, seed: int) -> Scenario:
        """The scenario for an episode, which depends on its seed alone."""
        if self._draw is None:
            return self.scenario
        drawn = self._draw(random_stream(seed, Stream.EPISODES).spawn(1)[0])
        if not isinstance(drawn, Scenario | str | Path):
            raise ValueError(f"the scenario function must return a scenario, not {drawn!r:.60}")
        return load_scenario(drawn, **self._overrides)


def sources_of(given: Scenarios, n_envs: int, overrides: Mapping[str, Any]) -> list[ScenarioSource]:
    """A source for each env. A list that is too short is repeated."""
    listed = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    if not 1 <= len(listed) <= n_envs:
        raise ValueError(
            f"there are {len(listed)} scenarios for {n_envs} env{'s' * (n_envs > 1)}: give one "
            "for each env, or a function of a random generator that draws one at each reset"
        )
    sources = {id(each): each for each in listed}
    loaded = {key: ScenarioSource(each, overrides) for key, each in sources.items()}
    return [loaded[id(listed[index % len(listed)])] for index in range(n_envs)]
