"""Putting one entrant through the protocol."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from cellular_dsa_baselines.leaderboard.entrants import Entrant
from cellular_dsa_baselines.leaderboard.protocol import PROTOCOLS, SCENARIOS, SEEDS, max_load
from cellular_dsa_baselines.leaderboard.rows import Quality, Row, Score
from cellular_dsa_baselines.studies.comparison import compare
from cellular_dsa_baselines.studies.runner import Progress
from cellular_dsa_baselines.studies.study import FailedRunsWarning, Study
from cellular_dsa_baselines.studies.usable import usable_load
from cellular_dsa_env import Agent

NEAR = 1.1  # layouts seldom differ by more than this factor


def measure(
    scenario: str, name: str, entrant: Entrant, workers: int | None, progress: Progress
) -> Row:
    """The entrant's row. If any of its runs fails, it gets none."""
    n_searches = len(entrant.copies) * len(SEEDS)
    searches = Searches(scenario, name, workers, lambda done: progress(done / n_searches))
    with warnings.catch_warnings(action="error", category=FailedRunsWarning):
        try:
            scores = tuple(searches.score_copy(agents) for agents in entrant.copies)
        except FailedRunsWarning as failure:
            raise ValueError(f"no row is kept for {scenario}, since {failure}") from None
    return Row(
        name=name,
        scenario=scenario,
        protocol=PROTOCOLS[scenario],
        agent=entrant.label,
        needs=tuple(searches.needs),
        in_sample=entrant.in_sample,
        training=entrant.training,
        scores=scores,
    )


@dataclass
class Searches:
    """One row's searches. The first covers all loads, and the others look near what it found."""

    scenario: str
    name: str
    workers: int | None
    on_searches_done: Progress
    needs: dict[str, None] = field(default_factory=dict)
    _found: list[float] = field(default_factory=list)

    def score_copy(self, agents: Sequence[Agent]) -> tuple[Score, ...]:
        """The scores of one copy, which has an agent for each layout."""
        scores: list[Score] = []
        for _, group in groupby(zip(agents, SEEDS, strict=True), lambda pair: id(pair[0])):
            (agent, *_), seeds = zip(*group, strict=True)
            at_preset = self._study(compare, agent, seeds).runs.to_dict("records")
            found = self._usable_loads(agent, seeds)
            scores += [Score(**found[run["seed"]], at_preset=_quality(run)) for run in at_preset]
        return tuple(scores)

    def _usable_loads(self, agent: Agent, seeds: Sequence[int]) -> dict[int, dict[str, Any]]:
        whole_range = SCENARIOS[self.scenario].load, max_load(self.scenario)
        found = {} if self._found else self._search(agent, seeds[:1], *whole_range)
        if first := self._found[0]:
            near = first / NEAR, min(first * NEAR, whole_range[1])
            nearby = self._search(agent, [seed for seed in seeds if seed not in found], *near)
            found |= {seed: each for seed, each in nearby.items() if _is_bracketed(each)}
        rest = [seed for seed in seeds if seed not in found]
        return found | self._search(agent, rest, *whole_range)

    def _search(
        self, agent: Agent, seeds: Sequence[int], start: float, ceiling: float
    ) -> dict[int, dict[str, Any]]:
        if not seeds:
            return {}
        study = self._study(
            usable_load,
            agent,
            seeds,
            {SCENARIOS[self.scenario].load_key: start},
            tolerance=PROTOCOLS[self.scenario].tolerance,
            max_load=float(f"{ceiling:.5g}"),
            progress=lambda share: self.on_searches_done(len(self._found) + share * len(seeds)),
        )
        runs = study.runs.set_index(["seed", study.axes[0]]).to_dict("index")
        brackets = study.by_seed.set_index("seed").filter(regex="^(serviceable|failing)_")
        found = {
            seed: {
                "usable_load": passed,
                "failing_load": failed if math.isfinite(failed) else None,
                "at_usable": _quality(runs[seed, passed]) if passed else None,
            }
            for seed, passed, failed in brackets.itertuples()
        }
        self._found += [each["usable_load"] for each in found.values()]
        return found

    def _study(
        self,
        kind: Any,
        agent: Agent,
        seeds: Sequence[int],
        changes: Mapping[str, float] | None = None,
        **options: Any,
    ) -> Any:
        hours = PROTOCOLS[self.scenario].hours
        study: Study = kind(
            SCENARIOS[self.scenario].with_changes(**changes or {}),
            {self.name: agent},
            seeds=seeds,
            hours=hours,
            warmup_hours=hours / 2,
            workers=self.workers if len(seeds) > 1 else 1,  # one search is one run after another
            **options,
        )
        self.needs |= dict.fromkeys(study.needs[self.name])
        return study


def _is_bracketed(found: Mapping[str, Any]) -> bool:
    return bool(found["usable_load"] and found["failing_load"])


def _quality(run: Mapping[Any, Any]) -> Quality:
    measured = {name: run[name] for name in Quality.model_fields if name in run}
    return Quality(**{name: round(v, 8) for name, v in measured.items() if math.isfinite(v)})
