"""The leaderboard as one table: each row's rank, means and intervals."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from cellular_dsa_baselines.intervals import (
    Estimate,
    Floats,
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
    load_unit,
)
from cellular_dsa_baselines.leaderboard.rows import Row, Training
from cellular_dsa_env import WORST_SERVED_SHARE

RATIOS = {"times_wolf": BASELINE, "times_tuned_wolf": TUNED_BASELINE}
MEASURES = (
    *("worst_users_blocking", "blocking", "dropping", "serviceable_share", "harm"),
    *("retransmission", "throughput_mbps", "throughput_p5_mbps"),
)


def ranked_table(rows: Sequence[Row]) -> pd.DataFrame:
    """A line for each row, by scenario, track and rank. In-sample rows come last, with no rank."""
    by_name = {(row.scenario, row.name): row for row in rows}
    table = pd.DataFrame(
        _line(row, {ratio: by_name[row.scenario, name] for ratio, name in RATIOS.items()})
        for row in rows
    )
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


def _line(row: Row, baselines: dict[str, Row]) -> dict[str, Any]:
    if _arrivals(row) != _arrivals(baselines["times_wolf"]):
        raise ValueError(
            f"{row.name} and {BASELINE} met different traffic on {row.scenario}: "
            "another version scored one of them, so score it again"
        )
    estimates = {"usable_load": load_interval(*_bracket(row))}
    for ratio, baseline in baselines.items():
        estimates[ratio] = load_ratio_interval(*_bracket(row), *_bracket(baseline))
        if baseline is row:
            estimates[ratio] = estimates[ratio]._replace(low=np.nan, high=np.nan)
    for load in ("at_usable", "at_preset"):
        estimates |= {f"{name}_{load}": _estimate(row, load, name) for name in MEASURES}
    training = row.training or Training(saw="nothing")
    return {
        "scenario": row.scenario,
        "track": row.track,
        "name": row.name,
        "in_sample": row.in_sample,
        "unit": load_unit(row.scenario),
        **{
            name + end: float(value)
            for name, estimate in estimates.items()
            for end, value in zip(("", "_low", "_high"), estimate, strict=False)
        },
        "preset_load": SCENARIOS[row.scenario].load,
        "counted_hours": row.protocol.counted_hours,
        "needs": " ".join(row.needs),
        "copies": len(row.scores),
        **{f"training_{name}": value for name, value in training},
        "agent": row.agent,
    }


def _estimate(row: Row, load: str, measure: str) -> Estimate:
    offered = _values(row, f"{load}.offered")
    trials = {
        "worst_users_blocking": WORST_SERVED_SHARE * offered,
        "blocking": offered,
        "retransmission": offered,
        "dropping": _values(row, f"{load}.accepted"),
        "serviceable_share": np.full_like(offered, SCENARIOS[row.scenario].n_stations),
    }
    by_layout, training = over_copies(_values(row, f"{load}.{measure}"))
    return metric_interval(
        by_layout, over_copies(trials.get(measure, np.nan * offered))[0], training
    )


def _values(row: Row, path: str) -> Floats:
    """One field of the scores, by copy and layout. NaN where there is none."""
    part, value = attrgetter(path.partition(".")[0]), attrgetter(path)
    return np.array([[part(each) and value(each) for each in copy] for copy in row.scores], float)


def _bracket(row: Row) -> tuple[Floats, Floats]:
    failed = _values(row, "failing_load")
    return _values(row, "usable_load"), np.where(np.isnan(failed), np.inf, failed)


def _arrivals(row: Row) -> list[int]:
    """What no agent can change: each layout's calls or files at the preset's load."""
    return [score.at_preset.files or score.at_preset.offered for score in row.scores[0]]
