"""What every kind of study gives back: its runs as data frames."""

import json
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cellular_dsa_baselines.folders import write_tables, write_text
from cellular_dsa_baselines.markdown import needs_sentences
from cellular_dsa_baselines.studies.database import Key, Manifest, StudyError
from cellular_dsa_baselines.studies.runs import Failure, Record, tally_of
from cellular_dsa_baselines.studies.tables import TextTable
from cellular_dsa_env import MEASURES, Scenario, ScenarioError, suggestion

VARYING_HOURS = "hours as each row says"


class Member(NamedTuple):
    """The agent of some runs: its label, which of that label's copies it is, and its needs."""

    label: str
    copy: int
    needs: Sequence[str]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The runs of some agents on the same seeds, and so on identical traffic.

    Attributes:
        seeds: The seeds that were asked for.
        axes: The columns that tell one setting from another: the load, and any swept keys.
        manifest: What is in `manifest.json`, if the study has a folder.
    """

    seeds: list[int]
    axes: list[str]
    manifest: Manifest | None
    _members: dict[str, Member]
    _records: dict[Key, Record]
    _failures: dict[Key, Failure]
    _scenario_with: Callable[..., Scenario]
    _swept_settings: list[str]

    @property
    def agents(self) -> list[str]:
        """The agents' labels."""
        return list(self.copies)

    @cached_property
    def copies(self) -> dict[str, int]:
        """For each agent's label, how many trained copies it stands for."""
        return dict(Counter(member.label for member in self._members.values()))

    @cached_property
    def needs(self) -> dict[str, tuple[str, ...]]:
        """For each agent's label, what it saw or shared beyond the default observation."""
        needs: dict[str, dict[str, None]] = {label: {} for label in self.agents}
        for member in self._members.values():
            needs[member.label] |= dict.fromkeys(member.needs)
        for key, record in self._records.items():
            needs[self._members[key.agent].label] |= dict.fromkeys(record.needs.split())
        return {label: tuple(each) for label, each in needs.items()}

    @cached_property
    def scenario(self) -> Scenario:
        """The scenario, before any load or swept value is applied."""
        return self._scenario_with()

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row for each run, with its counts and rates, and the hours that they cover."""
        records = self._records.values()
        totals = [record.total for record in records]
        sums = [getattr(total, "sums", None) for total in totals]
        counts = self._count_columns([total.counts for total in totals], sums)
        measures = pd.DataFrame(record.measures for record in records)
        runs = self._frame(self._records).assign(**counts)
        runs["serviceable"] = [record.serviceable for record in records]
        return runs.assign(**measures).join(self._windows)

    @cached_property
    def metrics(self) -> list[str]:
        """The names of the measures that the runs have."""
        kept = {name for record in self._records.values() for name in record.measures}
        return [name for name in MEASURES if name in kept]

    @cached_property
    def distributions(self) -> pd.DataFrame:
        """For each run, the `count` of attempts at each `level` of `sinr_db` and `power_dbm`."""
        frames = []
        for metric in ("sinr_db", "power_dbm"):
            kept = {key: getattr(record, metric) for key, record in self._records.items()}
            kept = {key: each for key, each in kept.items() if each is not None}
            levels, counts = np.concatenate([np.empty((2, 0)), *kept.values()], axis=1)
            bins = pd.DataFrame({"metric": metric, "level": levels, "count": counts.astype(int)})
            frames.append(self._frame(kept, [each.shape[1] for each in kept.values()]).join(bins))
        return pd.concat(frames, ignore_index=True)

    def _count_columns(self, counts: list[Any], sums: list[Any]) -> dict[str, Any]:
        """Make a table's counts and shares from the rows that each record has for it."""
        tally = tally_of(np.vstack(counts), None if sums[0] is None else np.vstack(sums))
        return tally.columns(MEASURES[name] for name in self.metrics)

    @cached_property
    def _windows(self) -> pd.DataFrame:
        """The `hours` and `warmup_hours` of each run."""
        return pd.DataFrame(record.window for record in self._records.values())

    @cached_property
    def failures(self) -> pd.DataFrame:
        """One row for each run that failed, with its error and traceback."""
        causes = pd.DataFrame(self._failures.values(), columns=list(Failure._fields))
        return self._frame(self._failures).join(causes)

    def _frame(self, keys: Iterable[Key], repeats: Any = 1) -> pd.DataFrame:
        """Make the columns that name these runs."""
        keys = list(keys)
        points = {text: json.loads(text) for text in {key.point for key in keys}}
        axes = {axis: [_cell(points[key.point][axis]) for key in keys] for axis in self.axes}
        members = [self._members[key.agent] for key in keys]
        frame = pd.DataFrame({"agent": [member.label for member in members], **axes})
        if self._has_copies:
            frame["copy"] = [member.copy for member in members]
        frame["seed"] = [key.seed for key in keys]
        return frame.loc[frame.index.repeat(repeats)].reset_index(drop=True)

    def text_table(self) -> TextTable:
        """Make the summary, as cells of text."""
        raise NotImplementedError

    @property
    def _has_copies(self) -> bool:
        return len(self._members) > len(self.copies)

    @cached_property
    def _counted_copies(self) -> Counter[str]:
        """For each label, the copies that have a share in its estimates."""
        return Counter(self._members[name].label for name in {key.agent for key in self._records})

    def _with_needs(self, summary: pd.DataFrame) -> pd.DataFrame:
        if self._has_copies:
            summary = summary.assign(copies=summary["agent"].map(self._counted_copies))
        return summary.assign(needs=[" ".join(self.needs[label]) for label in summary["agent"]])

    def _subject(self) -> str:
        try:
            return self.scenario.name
        except ScenarioError:  # a stored study whose data files are gone
            return str((self.manifest or {})["scenario"]["settings"]["name"])

    def _hours(self) -> str:
        hours, warmup_hours = (self._windows[name].unique() for name in ("hours", "warmup_hours"))
        if len(hours) > 1 or len(warmup_hours) > 1:
            return VARYING_HOURS
        return f"hours {warmup_hours[0]:g} to {hours[0]:g}"

    def _title(self) -> str:
        start = f"{self._subject()}, {self._hours()}"
        if len(self.seeds) == 1:
            return f"{start}: one seed, so no intervals"
        return f"{start}: means over {len(self.seeds)} seeds, with 95% intervals"

    def _notes(self) -> list[str]:
        notes = []
        for label, asked in self.copies.items():
            count = self._counted_copies[label]
            some = f"{count} of its {asked}" if count < asked else count
            notes += [f"{label} is the mean of {some} trained copies"] * (asked > 1 and count > 0)
            notes += needs_sentences(label, self.needs[label])
        return notes

    def _check_label(self, label: str) -> str:
        if label not in self.needs:
            hint = suggestion(str(label), self.needs) or f"; it has {', '.join(self.needs)}"
            raise StudyError(f"the study has no agent {label!r}{hint}")
        return label

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {"runs": self.runs}

    def _conclude(self, folder: Path | None) -> None:
        """Write the tables, and see to it that no failure goes unnoticed."""
        if folder is not None:
            (folder / "failures.csv").unlink(missing_ok=True)
            tables = self._tables() if self._records else {}
            write_tables(folder, tables | ({"failures": self.failures} if self._failures else {}))
            if self._records:
                text = self.text_table()
                write_text(folder / "summary.md", text.to_markdown())
                write_text(folder / "summary.tex", text.to_latex())
        if not self._failures:
            return
        key, failure = next(iter(self._failures.items()))
        point = ", ".join(f"{name}={value}" for name, value in json.loads(key.point).items())
        first = f"{key.agent} with seed {key.seed} at {point}: {failure.error}"
        if not self._records:
            error = StudyError(f"every run failed, first {first}")
            error.add_note(failure.traceback)
            raise error
        count = f"{len(self._failures)} of {len(self._failures) + len(self._records)} runs failed"
        warnings.warn(f"{count}, first {first}", FailedRunsWarning, stacklevel=4)


class FailedRunsWarning(RuntimeWarning):
    """Some runs of a study failed. They are in its `failures`, and the others are kept."""


def in_order(outcomes: Mapping[Key, Any], keys: Sequence[Key]) -> dict[Key, Any]:
    """Put outcomes in the order of the keys, since runs end in any order."""
    return {key: outcomes[key] for key in keys if key in outcomes}


def _cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict | None) else value
