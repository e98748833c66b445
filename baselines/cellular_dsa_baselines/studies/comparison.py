"""`compare`: agents x loads x swept values x seeds."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product, starmap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cellular_dsa_baselines.intervals import (
    Estimate,
    metric_difference,
    metric_interval,
    over_copies,
)
from cellular_dsa_baselines.studies.database import Key, StudyError
from cellular_dsa_baselines.studies.design import Agents, Design, Seeds, read_sweep
from cellular_dsa_baselines.studies.manifest import fingerprints_of
from cellular_dsa_baselines.studies.runner import Progress, StudyRunner
from cellular_dsa_baselines.studies.study import VARYING_HOURS, Study
from cellular_dsa_baselines.studies.tables import TextTable, estimate_cell
from cellular_dsa_env import (
    MEASURES,
    WORST_SERVED_SHARE,
    Measure,
    Scenario,
    ScenarioError,
    load_scenario,
)
from cellular_dsa_env.scenario import TRAFFIC_KINDS


class Comparison(Study):
    """What `compare` found. Intervals are 95% intervals over seeds."""

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each agent, setting and metric: the estimates, and the hours behind them."""
        values, trials, training = self._by_seed
        estimate = metric_interval(values, trials, training.to_numpy())
        return self._with_needs(self._with_estimates(values, estimate))

    def differences(self, baseline: str | None = None) -> pd.DataFrame:
        """Subtract the baseline from each agent, paired by seed. By default, for every pair."""
        values, trials, training = self._by_seed
        agents = values.index.get_level_values("agent")
        frames = []
        for label in self.agents if baseline is None else [self._check_label(baseline)]:
            is_later = agents.isin(self.agents[self.agents.index(label) + 1 :])
            rows = is_later if baseline is None else agents != label
            settings = values[rows].droplevel("agent").index
            theirs, their_training = (
                table[agents == label].droplevel("agent").reindex(settings).to_numpy()
                for table in (values, training)
            )
            paired, both = (
                values[rows] - theirs,
                np.hypot(training[rows].to_numpy(), their_training),
            )
            frame = self._with_estimates(paired, metric_difference(paired, trials[rows], both))
            frame.insert(1, "baseline", label)
            frames.append(frame)
        return pd.concat(frames, ignore_index=True)

    def to_markdown(self, metrics: str | Sequence[str] | None = None) -> str:
        """Make a table of `mean (low-high)`, with a row for each agent and setting."""
        return self.text_table(metrics).to_markdown()

    def to_latex(self, metrics: str | Sequence[str] | None = None) -> str:
        """Make the same table as a `tabular`, which needs no package."""
        return self.text_table(metrics).to_latex()

    def text_table(
        self, metrics: str | Sequence[str] | None = None, minus: str | None = None
    ) -> TextTable:
        """Make the cells of those tables or, with a baseline as `minus`, of the differences."""
        measures, hours_vary = self._shown(metrics), self._hours() == VARYING_HOURS
        table = self.summary if minus is None else self.differences(minus)
        rows = []
        for (label, load, *values), part in table.groupby(["agent", *self.axes], sort=False):
            by_name: dict[Any, Any] = {row.metric: row for row in part.itertuples()}
            window = "{0.warmup_hours:g} to {0.hours:g}".format(next(iter(by_name.values())))
            names = [str(label), f"{load:g}", *map(str, values), *[window] * hours_vary]
            cells = [
                estimate_cell(by_name[m.name], m.decimals, 100 if m.is_share else 1, bool(minus))
                for m in measures
            ]
            rows.append(names + cells)
        unit = TRAFFIC_KINDS[self.axes[0]].load_unit
        names = ["agent", f"load, {unit}", *self.axes[1:], *["hours"] * hours_vary]
        header = [*names, *map(_heading, measures)]
        title = f"Minus {minus}, on the same traffic, {self._hours()}" if minus else self._title()
        notes = [*self._gaps(measures), *self._notes()]
        return TextTable(title, header, rows, len(names), notes)

    def _gaps(self, measures: list[Measure]) -> Iterator[str]:
        """Say where an estimate rests on less than the title says."""
        points = {key.point for key in self._records | self._failures}
        n_each = len(self.seeds) * len(self.manifest["points"] if self.manifest else points)
        n_runs = self.runs["agent"].value_counts()
        for label, n_copies in self.copies.items():
            if (count := n_runs.get(label, 0)) < n_copies * n_each:
                yield f"{label} has only {count} of its {n_copies * n_each} runs"
        for measure in measures:
            if count := self.runs[measure.name].isna().sum():
                yield f"{_heading(measure)} has no value in {count} of the {len(self.runs)} runs"

    def _shown(self, metrics: str | Sequence[str] | None) -> list[Measure]:
        """Look up the measures that a table is asked for, or choose the main ones."""
        if metrics is None:
            are_files = "offered_mbps" in self.axes
            kept = [MEASURES[name] for name in self.metrics if name != "worst_users_blocking"]
            return [measure for measure in kept if measure.judges_files or not are_files]
        names = [metrics] if isinstance(metrics, str) else metrics
        for name in set(names) - set(self.metrics):
            raise StudyError(f"the study has no metric {name!r}; it has {', '.join(self.metrics)}")
        return [MEASURES[name] for name in dict.fromkeys(names)]

    @cached_property
    def stations(self) -> pd.DataFrame:
        """One row for each station in each run. `serviceable` is missing without calls."""
        records = self._records.values()
        sizes = [len(record.station_counts) for record in records]
        counts = [record.station_counts for record in records]
        columns = self._count_columns(counts, [record.station_sums for record in records])
        columns |= _joined([record.station_measures for record in records])
        serviceable = np.concatenate([record.station_serviceable for record in records])
        return self._frame(self._records, sizes).assign(
            station=np.concatenate([np.arange(size) for size in sizes]),
            **self._station_columns(),
            **columns,
            serviceable=pd.Series(pd.arrays.BooleanArray(serviceable, columns["offered"] == 0)),
        )

    @cached_property
    def timeline(self) -> pd.DataFrame:
        """One row for each bin of time in each run."""
        records = self._records.values()
        counts = [record.time_counts for record in records]
        return self._frame(self._records, [*map(len, counts)]).assign(
            start_hours=np.concatenate([record.bin_edges_hours[:-1] for record in records]),
            end_hours=np.concatenate([record.bin_edges_hours[1:] for record in records]),
            **self._count_columns(counts, [record.time_sums for record in records]),
            **_joined([record.time_measures for record in records]),
        )

    @cached_property
    def _by_seed(self) -> tuple[pd.DataFrame, Any, pd.Series[float]]:
        """Each metric with a column for each seed, its trials, and the margin for training."""
        runs, metrics = self.runs, self.metrics
        rows, settings = pd.MultiIndex.from_frame(runs[["agent", *self.axes]]).factorize()
        copies = np.array([self._members[key.agent].copy for key in self._records])
        seeds = pd.Index(self.seeds).get_indexer(pd.Index(runs["seed"]))
        table = np.full((2, len(settings), len(metrics), copies.max() + 1, len(self.seeds)), np.nan)
        table[0][rows, :, copies, seeds] = runs[metrics]
        table[1][rows, :, copies, seeds] = self._trials()
        index = pd.MultiIndex.from_tuples(
            [(*setting, metric) for setting in settings for metric in metrics],
            names=["agent", *self.axes, "metric"],
        )
        # Copies meet the same calls, so they add no trials.
        (values, trials), (training, _) = over_copies(
            table.reshape(2, len(index), *table.shape[3:])
        )
        return pd.DataFrame(values, index), trials, pd.Series(training, index)

    def _station_columns(self) -> dict[str, Any]:
        """Give the stations' names and positions, unless their site list is gone or changed."""
        by_point, stored = {}, fingerprints_of(self.manifest) if self.manifest else {}
        for point in {key.point for key in self._records}:
            changes = {k: v for k, v in json.loads(point).items() if k in self._swept_settings}
            try:
                scenario = self._scenario_with(**changes)
            except ScenarioError:
                return {}
            has_file = any(isinstance(v, str) and Path(v).suffix for v in changes.values())
            if has_file and stored and not scenario.fingerprint().startswith(stored[point]):
                return {}
            by_point[point] = pd.DataFrame(scenario.station_columns)
        table = pd.concat([by_point[key.point] for key in self._records], ignore_index=True)
        return {str(name): table[name] for name in table.columns.difference(self.axes, sort=False)}

    def _trials(self) -> pd.DataFrame:
        """Count the trials behind each metric of each run. NaN for one that is no share."""
        runs, records = self.runs, self._records.values()
        holding_s = np.array([each.mean_holding_s for each in records], float)
        counts = runs.assign(
            offered_by_weakest=WORST_SERVED_SHARE * runs["offered"],
            stations_with_calls=[each.station_counts.any(axis=1).sum() for each in records],
            holding_times=3600 * (runs["hours"] - runs["warmup_hours"]) / holding_s,
        )
        return pd.DataFrame({name: MEASURES[name].trials_in(counts) for name in self.metrics})

    def _with_estimates(self, values: pd.DataFrame, estimate: Estimate) -> pd.DataFrame:
        windows = self.runs[self.axes].join(self._windows).drop_duplicates(self.axes)
        table = values.index.to_frame(index=False).assign(**estimate._asdict())
        return table.merge(windows, "left", self.axes)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return super()._tables() | {"summary": self.summary, "differences": self.differences()}

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, max_rows=60, float_format="{:.4g}".format)


def _heading(measure: Measure) -> str:
    return f"{measure.short_label} {measure.unit}"


def _joined(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Join the columns of several runs, end to end."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def compare(
    scenario: Scenario | str | Path,
    agents: Agents,
    *,
    loads: float | Iterable[float] | None = None,
    seeds: Seeds = 10,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    hours: float | None = None,
    warmup_hours: float | None = None,
    bin_hours: float | None = None,
    out: str | Path | None = None,
    plots: bool = True,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run every agent at every load, swept value and seed, on identical traffic.

    Args:
        scenario: A scenario, a preset's name or a TOML file.
        agents: Agents, or specs such as `"wolf,success_rate=0.1"`: in a list, or by label.
            A label may stand for `Copies`, or for agents `ByStation`.
        loads: Offered Erlangs or, for files, Mbit/s. By default, the scenario's.
        seeds: How many seeds, from 0, or the seeds themselves.
        sweep: Values to try for settings of the scenario or parameters of the agents. An agent
            that lacks a swept parameter runs once, and stands beside each value.
        hours: The length of a run, warm-up included. By default the scenario's scoring window.
        warmup_hours: Calls that arrive before this time are left out. By default, half the run.
        bin_hours: The width of the timeline's bins.
        out: A folder for the runs, the manifest and CSV files. The same call resumes from it,
            and so does one with more agents, loads, values or seeds.
        plots: Whether to draw plots in that folder too.
        workers: How many processes. By default one for each core; 1 runs in this process.
        scheduler: The address of a dask.distributed scheduler, or a cluster, to run on instead.
        progress: Called now and then with the share of the study that is done.
    """
    options = {"hours": hours, "warmup_hours": warmup_hours, "bin_hours": bin_hours}
    scenario = load_scenario(scenario)
    values = read_sweep(scenario.load_key, loads, sweep)
    design = Design("compare", scenario, agents, seeds, values, options)
    return run_comparison(StudyRunner(design, workers, scheduler), out, plots, progress)


def run_comparison(
    runner: StudyRunner, out: str | Path | None, plots: bool, progress: Progress | None
) -> Comparison:
    """Do every run of the runner's design that the folder lacks."""
    design = runner.design
    keys = list(starmap(Key, product(design.entries, design.points, design.seeds)))

    def report(_: Key) -> None:
        if progress is not None:
            progress((len(runner.records) + len(runner.failures)) / len(keys))

    with runner.keeping(out) as folder:
        # Seed by seed, so that a study that is cut short has as much of one agent as of another.
        for key in sorted(keys - runner.records.keys(), key=lambda key: key[::-1]):
            runner.request(key)
        runner.work(report)
        study = Comparison(**runner.results(keys))
        study._conclude(folder)
        if folder is not None and plots:
            from cellular_dsa_baselines.plots.overview import save_overview

            save_overview(study, folder)
    return study
