"""A study that searches, for each agent and seed: running it, and what it found."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from cellular_dsa_baselines.intervals import Bounds, Estimate, bounded_interval, bounded_ratio
from cellular_dsa_baselines.studies.database import SHORT_SHARE, Bracket, Found, Key, SearchName
from cellular_dsa_baselines.studies.ladders import Ladder
from cellular_dsa_baselines.studies.runner import Progress, StudyRunner
from cellular_dsa_baselines.studies.searching import Searches
from cellular_dsa_baselines.studies.study import Study
from cellular_dsa_baselines.studies.tables import TextTable, estimate_cell


@dataclass(frozen=True, eq=False, repr=False)
class SearchStudy(Study):
    """`study["wolf"]` is that agent's `mean`, `low` and `high`."""

    _found: dict[SearchName, Found]

    @property
    def quantity(self) -> str:
        """What was searched for, as a table heads it."""
        raise NotImplementedError

    @cached_property
    def by_seed(self) -> pd.DataFrame:
        """For each agent and seed, the hardest value that passed and the next one, which failed.

        Both are missing where a run failed.
        """
        unit = self.axes[-1].rpartition("_")[2]  # erlangs, mbps or channels
        searches = list(product(self._members, self.seeds))
        unfinished = Found(Bracket(math.nan, math.nan), [])
        brackets = [self._found.get(name, unfinished).bracket for name in searches]
        ends = pd.DataFrame(brackets, columns=[f"{end}_{unit}" for end in Bracket._fields])
        any_point = next(iter(self._records)).point
        names = self._frame(Key(agent, any_point, seed) for agent, seed in searches)
        return self._with_hours(names.drop(columns=self.axes).join(ends))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each agent: the mean over seeds, its interval, and a `note`."""
        summary = pd.DataFrame(
            {"agent": label, **self[label]._asdict(), "note": self._note(label)}
            for label in self.agents
        )
        notes = summary.pop("note")
        return self._with_hours(self._with_needs(summary).assign(note=notes))

    def __getitem__(self, label: str) -> Estimate:
        estimate = bounded_interval(self._bounds(label))
        return Estimate(*(np.asarray(value).item() for value in estimate))

    def ratios(self, baseline: str | None = None) -> pd.DataFrame:
        """Divide each agent's mean by the baseline's, by default the first's, paired by seed."""
        baseline = baseline or self.agents[0]
        theirs = self._bounds(baseline)
        rows = [
            (label, baseline, *bounded_ratio(self._bounds(label), theirs))
            for label in self.agents
            if label != baseline
        ]
        columns = ["agent", "baseline", *Estimate._fields]
        return self._with_hours(pd.DataFrame(rows, columns=columns))

    def to_markdown(self, baseline: str | None = None) -> str:
        """Make a table of each agent's `mean (low-high)`, and of its ratio to the baseline's."""
        return self.text_table(baseline).to_markdown()

    def to_latex(self, baseline: str | None = None) -> str:
        """Make the same table as a `tabular`, which needs no package."""
        return self.text_table(baseline).to_latex()

    def text_table(self, baseline: str | None = None) -> TextTable:
        """Make the cells of those tables."""
        times = f"times {baseline or self.agents[0]}"
        ratios = {row.agent: estimate_cell(row, 2) for row in self.ratios(baseline).itertuples()}
        summary: list[Any] = list(self.summary.itertuples())
        rows = [[row.agent, estimate_cell(row, 1), ratios.get(row.agent, "")] for row in summary]
        header = ["agent", self.quantity, times][: 3 if ratios else 2]
        notes = [*(f"{row.agent}: {row.note}" for row in summary if row.note), *self._notes()]
        return TextTable(self._title(), header, [row[: len(header)] for row in rows], 1, notes)

    @classmethod
    def _conduct(
        cls,
        runner: StudyRunner,
        ladder: Ladder,
        out: str | Path | None,
        plots: bool,
        progress: Progress | None,
    ) -> Self:
        names = product(runner.design.entries, runner.design.seeds)
        with runner.keeping(out) as folder:
            Searches(runner, ladder, progress).run()
            keys = keys_of(names, runner.found, runner.records)
            study = cls(**runner.results(keys), _found=runner.found)
            study._conclude(folder)
            if folder is not None and plots:
                from cellular_dsa_baselines.plots.overview import save_search

                save_search(study, folder)
        return study

    @cached_property
    def _counted_copies(self) -> Counter[str]:
        ended = {agent for agent, _ in self._found}
        return Counter(self._members[name].label for name in ended)

    def _with_hours(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(**next(iter(self._records.values())).window._asdict())

    def _ends(self, label: str) -> Any:
        """Give the values that passed and those that failed, each by copy and seed."""
        rows = self.by_seed[self.by_seed["agent"] == self._check_label(label)]
        ends = rows.filter(regex="^(serviceable|failing)_").to_numpy(float)
        return ends.T.reshape(2, -1, len(self.seeds))

    def _bounds(self, label: str) -> Bounds:
        raise NotImplementedError

    def _limits_met(self, passed: Any, failed: Any) -> dict[str, Any]:
        """Give each remark on a search that ended at a limit, with where it applies."""
        raise NotImplementedError

    def _note(self, label: str) -> str:
        passed, failed = self._ends(label)
        notes = {"the search did not finish": np.isnan(passed)} | self._limits_met(passed, failed)
        return "; ".join(
            note + ("" if where.all() else f" on {where.any(0).sum()} of {len(self.seeds)} seeds")
            for note, where in notes.items()
            if where.any()
        )

    def _tables(self) -> dict[str, pd.DataFrame]:
        own = {"by_seed": self.by_seed, "summary": self.summary, "ratios": self.ratios()}
        return super()._tables() | own

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, float_format="{:.4g}".format)


def keys_of(
    names: Iterable[SearchName], found: Mapping[SearchName, Found], stored: Collection[Key]
) -> list[Key]:
    """List the runs that each answer rests on or, where there is none, the full runs so far."""
    keys = []
    for name in names:
        if name in found:
            keys += [Key(name[0], point, name[1]) for point in found[name].points]
        else:
            own = (key for key in stored if (key.agent, key.seed) == name)
            keys += sorted(key for key in own if SHORT_SHARE not in key.point)
    return keys
