"""Running all the searches of a study together."""

import math
from functools import partial
from itertools import product

from cellular_dsa_baselines.studies.database import SHORT_SHARE, Found, Key, SearchName
from cellular_dsa_baselines.studies.design import point_key
from cellular_dsa_baselines.studies.ladders import Ladder
from cellular_dsa_baselines.studies.lineups import is_batched, members_of
from cellular_dsa_baselines.studies.runner import Progress, StudyRunner
from cellular_dsa_baselines.studies.search import Search, Steps, Verdict
from cellular_dsa_env import limits_of

# A short run has this share of the calls of a full one at the scenario's load, and at least so many
SHORT_CALLS_SHARE, LEAST_SHORT_CALLS = 1 / 16, 40_000
# A call of a policy costs as much as some dozens of its rows, so likely runs ride along.
BATCH_ROWS, MOST_RUNS_AT_ONCE = 66, 11
SCOUTING_SHARE, USUAL_RUNS = 0.15, 5  # for the progress bar


class Searches:
    """One search for each agent and seed that the runner has no answer for yet."""

    def __init__(self, runner: StudyRunner, ladder: Ladder, progress: Progress | None) -> None:
        self._runner, self._ladder, self._progress = runner, ladder, progress
        design = runner.design
        [self._point] = design.points.values()
        self._scenario = scenario = design.workload.scenarios[self._point.scenario]
        self._limits = limits_of(scenario)
        calls_an_hour = scenario.load_erlangs * 3600 / scenario.traffic.mean_holding_s
        self._full_calls = design.options["hours"] * calls_an_hour
        names = product(design.entries, design.seeds)
        self._searches = {name: Search(ladder) for name in names if name not in runner.found}
        self._done = dict.fromkeys(self._searches, 0.0)

    def run(self) -> None:
        """Do all the short runs before the full ones, so that no batch has only a few long runs."""
        for is_short in (True, False):
            self._is_short = is_short
            self._waiting: dict[SearchName, tuple[Steps, list[Key]]] = {}
            for name, search in list(self._searches.items()):
                self._advance(name, search.scout() if is_short else search.settle(), None)
            self._runner.work(self._on_end)

    def _on_end(self, key: Key) -> None:
        runner, name = self._runner, (key.agent, key.seed)
        steps, keys = self._waiting[name]
        if any(each not in runner.records and each not in runner.failures for each in keys):
            return
        if any(each in runner.failures for each in keys):
            del self._searches[name]
            self._report(name, 1.0)
        else:
            self._advance(name, steps, Verdict.of(runner.records[keys[0]], self._limits))

    def _advance(self, name: SearchName, steps: Steps, verdict: Verdict | None) -> None:
        """Follow a search until it needs a run that is not stored, and ask for that."""
        runner, search, key_of = self._runner, self._searches[name], partial(self._key, name)
        try:
            places = next(steps) if verdict is None else steps.send(verdict)
            while (key := key_of(places[0])) in runner.records:
                places = steps.send(Verdict.of(runner.records[key], self._limits))
        except StopIteration:
            if not self._is_short:
                points = [key_of(place).point for place in search.full]
                runner.keep_found(name, Found(search.bracket(), points))
            self._report(name, SCOUTING_SHARE if self._is_short else 1.0)
            return
        places = list(dict.fromkeys(places))[: self._runs_at_once(name[0])]
        keys = [key for key in map(key_of, places) if key not in runner.records]
        self._waiting[name] = steps, keys
        for key in keys:
            runner.request(key)
        if not self._is_short:
            share = min(len(search.full), USUAL_RUNS - 1) / USUAL_RUNS
            self._report(name, SCOUTING_SHARE + (1 - SCOUTING_SHARE) * share)

    def _key(self, name: SearchName, place: int) -> Key:
        values = self._point.values | {self._ladder.key: self._ladder.values[place]}
        calls = self._full_calls * values[self._scenario.load_key] / self._scenario.load
        share = max(SHORT_CALLS_SHARE * self._full_calls, LEAST_SHORT_CALLS) / calls
        if self._is_short and share < 1 / 2:
            values[SHORT_SHARE] = float(f"{share:.3g}")
        return Key(name[0], point_key(values), name[1])

    def _runs_at_once(self, name: str) -> int:
        design = self._runner.design
        lineup = design.entries[name].agent
        is_timed = any(getattr(each, "step_seconds", None) for each in members_of(lineup))
        if is_timed or not is_batched(lineup) or self._ladder.key != self._scenario.load_key:
            return 1  # its batches are large already, or runs cannot share one
        return min(math.ceil(BATCH_ROWS / len(design.seeds)), MOST_RUNS_AT_ONCE)

    def _report(self, name: SearchName, share: float) -> None:
        self._done[name] = share
        if self._progress is not None:
            self._progress(sum(self._done.values()) / len(self._done))
