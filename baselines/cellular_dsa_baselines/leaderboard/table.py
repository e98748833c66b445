"""The leaderboard as one table: each row's rank, means and intervals."""

from collections.abc import Sequence
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from cellular_dsa_baselines.intervals import (
    Estimate,
    load_interval,
    load_ratio_interval,
    metric_interval,
    over_copies,
)
from cellular_dsa_baselines.leaderboard.protocol import (
    BASELINE,
    PROTOCOLS,
    SCENARIOS,
    TRACKS,
    TUNED_BASELINE,
)
from cellular_dsa_baselines.leaderboard.rows import Row, Training
from cellular_dsa_env import MEASURES, WORST_SERVED_SHARE

RATIOS = {"times_wolf": BASELINE, "times_tuned_wolf": TUNED_BASELINE}
LEAST_BASELINE_SHARE = 0.05  # of the preset's load
LOADS = "at_usable", "at_preset"
ENDS = "", "_low", "_high"  # of the names of an estimate's columns


def ranked_table(rows: Sequence[Row]) -> pd.DataFrame:
    """Make a line for each row, by scenario, track and rank. In-sample rows are last, unranked."""
    by_name = {(row.scenario, row.name): row for row in rows}
    table = pd.DataFrame(
        _line(row, {ratio: by_name.get((row.scenario, name)) for ratio, name in RATIOS.items()})
        for row in rows
    )
    for name, load in product(MEASURES, LOADS):
        if table[f"{name}_{load}"].isna().all():  # no row has this measure
            table = table.drop(columns=[f"{name}_{load}{end}" for end in ENDS])
    table = table.astype(
        {
            "scenario": pd.CategoricalDtype(list(PROTOCOLS)),
            "track": pd.CategoricalDtype(list(TRACKS)),
        }
    )
    rivals = table[~table["in_sample"]].groupby(["scenario", "track"], observed=True)
    ranks = rivals["usable_load"].rank(method="min", ascending=False).astype("Int64")
    table.insert(2, "rank", ranks)
    order = {"scenario": True, "track": True, "in_sample": True, "usable_load": False, "name": True}
    return table.sort_values(list(order), ascending=list(order.values()), ignore_index=True)


def _line(row: Row, baselines: dict[str, Row | None]) -> dict[str, Any]:
    if _arrivals(row) != _arrivals(baselines["times_wolf"] or row):
        raise ValueError(
            f"{row.name} and {BASELINE} met different traffic on {row.scenario}: "
            "another version scored one of them, so score it again"
        )
    estimates = {"usable_load": load_interval(*row.brackets)}
    for ratio, baseline in baselines.items():
        if baseline is None or not _serves(baseline):
            estimates[ratio] = Estimate(*[np.nan] * len(Estimate._fields))
            continue
        estimates[ratio] = load_ratio_interval(*row.brackets, *baseline.brackets)
        if baseline is row:
            estimates[ratio] = estimates[ratio]._replace(low=np.nan, high=np.nan)
    estimates |= _measure_estimates(row)
    training = row.training or Training(saw="nothing")
    return {
        "scenario": row.scenario,
        "track": row.track,
        "name": row.name,
        "in_sample": row.in_sample,
        "unit": SCENARIOS[row.scenario].load_unit,
        **{
            name + end: float(value)
            for name, estimate in estimates.items()
            for end, value in zip(ENDS, estimate, strict=False)
        },
        "preset_load": SCENARIOS[row.scenario].load,
        "counted_hours": row.protocol.counted_hours,
        "needs": " ".join(row.needs),
        "copies": len(row.scores),
        **{f"training_{name}": value for name, value in training},
        "agent": row.agent,
    }


def _serves(row: Row) -> bool:
    """Whether it serves more than a trickle of calls, so that a ratio to it says something."""
    return bool(row.brackets[0].mean() >= LEAST_BASELINE_SHARE * SCENARIOS[row.scenario].load)


def _measure_estimates(row: Row) -> dict[str, Estimate]:
    """Estimate every measure at both loads in one call, which costs little more than one does."""
    counts = {load: _counts(row, load) for load in LOADS}
    pairs = list(product(LOADS, MEASURES))
    values = np.array([row.values(f"{load}.{name}") for load, name in pairs])
    trials = [MEASURES[name].trials_in(counts[load]) for load, name in pairs]
    trials_by_layout, _ = over_copies([np.broadcast_to(each, values[0].shape) for each in trials])
    by_layout, training = over_copies(values)
    estimates = zip(*metric_interval(by_layout, trials_by_layout, training), strict=True)
    names = (f"{name}_{load}" for load, name in pairs)
    return dict(zip(names, map(Estimate._make, estimates), strict=True))


def _counts(row: Row, load: str) -> SimpleNamespace:
    """Work out the counts behind the shares, by copy and layout, from the few that a row keeps."""
    scenario = SCENARIOS[row.scenario]
    offered, accepted = row.values(f"{load}.offered"), row.values(f"{load}.accepted")
    dropped = accepted * np.nan_to_num(row.values(f"{load}.dropping"))
    return SimpleNamespace(
        offered=offered,
        accepted=accepted,
        blocked=offered - accepted,
        dropped=dropped,
        completed=accepted - dropped,
        offered_by_weakest=WORST_SERVED_SHARE * offered,
        stations_with_calls=scenario.n_stations,
        holding_times=3600 * (row.protocol.hours / 2) / scenario.traffic.mean_holding_s,
    )


def _arrivals(row: Row) -> list[int | None]:
    """List what no agent can change: each layout's calls or files at the preset's load."""
    return [score.at_preset.files or score.at_preset.offered for score in row.scores[0]]
