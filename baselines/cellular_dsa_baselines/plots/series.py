"""From a result, results by label or a comparison to one table for each curve."""

from collections.abc import Callable, Collection, Mapping
from operator import attrgetter, getitem
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cellular_dsa_baselines.plots.figure import all_shortened
from cellular_dsa_env import Result, Scenario
from cellular_dsa_env.scenario import SETTING_KEYS, TRAFFIC_KINDS

if TYPE_CHECKING:
    from pandas import DataFrame

type Comparison = Any  # studies draw plots, so plots know a study only by its tables
type Results = Result | Mapping[str, Result] | Comparison
Where = Mapping[str, Any] | None

MAX_NAME_LETTERS = 48


class Series(NamedTuple):
    """`scenarios` are the curves' own. A comparison gives one, and the keys that it sweeps."""

    tables: dict[str, DataFrame]
    scenarios: list[Scenario]
    swept: Collection[str] = ()

    @property
    def scenario(self) -> Scenario:
        return self.scenarios[0]

    def sharing(self, setting: str) -> Scenario | None:
        """Give the scenario, if all the curves have its value of this setting or section."""
        keys = [f"{SETTING_KEYS.get(key, key)}." for key in self.swept]
        is_swept = any(key.startswith(f"{setting}.") or setting.startswith(key) for key in keys)
        first, *others = map(attrgetter(setting), self.scenarios)
        return None if is_swept or any(other != first for other in others) else self.scenario


def series_of(
    results: Results,
    table: str,
    where: Where,
    of_result: Callable[[Result], DataFrame] | None = None,
) -> Series:
    """Gather the curves' data frames called `table`, or those that `of_result` makes."""
    if isinstance(results, Result):
        results = {" + ".join(results.to_dict()["agents"]) or "external": results}
    if isinstance(results, Mapping):
        if where is None and results and all(isinstance(r, Result) for r in results.values()):
            if len({result.scenario.load_key for result in results.values()}) > 1:
                raise ValueError("results of calls and of files cannot share a plot")
            make = of_result or attrgetter(table)
            tables = {str(label): make(result) for label, result in results.items()}
            return Series(tables, [result.scenario for result in results.values()])
    elif hasattr(results, "differences"):
        return split(results, getattr(results, table), results.axes, where)
    raise ValueError("give a result, results by label, or a comparison, which may have `where`")


def split(study: Comparison, frame: DataFrame, axes: Collection[str], where: Where) -> Series:
    """Give a study's rows for each agent and setting, labelled by whichever `axes` differ."""
    for column, wanted in (where or {}).items():
        if column not in frame or not (rows := frame[column].isin(np.ravel(wanted))).any():
            raise ValueError(f"the study has no runs with {column}={wanted!r}")
        frame = frame[rows]
    varying = [axis for axis in axes if frame[axis].nunique(dropna=False) > 1]
    names = [names_of(frame, axis) for axis in varying]
    tables = {
        ", ".join([str(agent), *map(getitem, names, values)]): rows
        for (agent, *values), rows in frame.groupby(["agent", *varying], sort=False, dropna=False)
    }
    return Series(tables, [study.scenario], study.axes)


def names_of(frame: DataFrame, axis: str) -> dict[Any, str]:
    """Name each swept value briefly. It may be a path or a whole list of incumbents."""
    values = frame[axis].unique()
    names = all_shortened((describe(axis, value) for value in values), MAX_NAME_LETTERS)
    return dict(zip(values, names, strict=True))


def describe(axis: str, value: Any) -> str:
    """Write one swept value, as a legend or a title gives it."""
    if axis in TRAFFIC_KINDS:
        return f"{value:.10g} {TRAFFIC_KINDS[axis].load_unit}"
    return f"{axis}={value}"


def check_result(result: object) -> None:
    """Refuse anything but one run's result."""
    if not isinstance(result, Result):
        raise ValueError(f"this plot needs the result of one run, not a {type(result).__name__}")
