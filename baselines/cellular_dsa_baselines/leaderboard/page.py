"""The leaderboard as a Markdown page."""

import re
from collections.abc import Sequence
from pathlib import Path
from string import Template

import numpy as np
from numpy.typing import NDArray

from cellular_dsa_baselines.intervals import (
    Estimate,
    load_interval,
    load_ratio_interval,
    mean_interval,
    share_interval,
)
from cellular_dsa_baselines.leaderboard.protocol import BASELINE, PROTOCOLS
from cellular_dsa_baselines.leaderboard.rows import Row, Training
from cellular_dsa_baselines.markdown import markdown_table
from cellular_dsa_env import WORST_SERVED_SHARE, load_scenario

TEMPLATE = Path(__file__).with_name("page.md")
MARK = "<!-- Written by `cellular-dsa leaderboard page`, from leaderboard/page.md. -->"
NEED_LABELS = {
    "sensing": "sensing",
    "station_id": "its own number",
    "topology": "which stations are on",
    "site_plan": "the site plan",
    "would_drop": "**global:** what a call would drop",
    "drops_caused": "**global:** the drops that it causes",
    "shared_memory": "**global:** memory that its stations share",
}


def render_page(rows: Sequence[Row]) -> str:
    """The whole page. Each scenario's rows are ranked by usable load."""
    sections = [_section(name, [row for row in rows if row.scenario == name]) for name in PROTOCOLS]
    text = Template(TEMPLATE.read_text("utf-8")).substitute(sections="\n\n".join(sections))
    return f"{text}\n{MARK}\n"


def is_page(path: Path) -> bool:
    """Whether `render_page` wrote this file, so that nothing is lost in replacing it."""
    return MARK.encode() in path.read_bytes()


def usable_load_cells(row: Row, rows: Sequence[Row]) -> tuple[str, str]:
    """A row's usable load, and its ratio to the baseline's among `rows`, with their intervals."""
    baseline = next(each for each in rows if (each.scenario, each.name) == (row.scenario, BASELINE))
    if (_column(row, "offered") != _column(baseline, "offered")).any():
        raise ValueError(
            f"{row.name} and {BASELINE} met different traffic on {row.scenario}: "
            "another version scored one of them, so score it again"
        )
    passed, failed = _bracket(row)
    if not passed.any():
        return "none", "-"
    load = load_interval(passed, failed)
    ratio = load_ratio_interval(passed, failed, *_bracket(baseline))
    return _cell(load, 1), "1" if row.name == BASELINE else _cell(ratio, 2)


def _section(scenario_name: str, rows: list[Row]) -> str:
    scenario, hours = load_scenario(scenario_name), PROTOCOLS[scenario_name].counted_hours
    ranked = sorted(rows, key=lambda row: (-_column(row, "usable_erlangs").mean(), row.name))
    ranking = markdown_table(
        ("Agent", "Usable load, E", f"Times `{BASELINE}`", "Worst 5%: BP %", "Also observes"),
        (
            (
                f"`{row.name}`",
                *usable_load_cells(row, rows),
                _percent(mean_interval(_column(row, "worst_users_blocking_at_usable")), 0)
                + _mark(row),
                _observes(row),
            )
            for row in ranked
        ),
    )
    quality = markdown_table(
        ("Agent", "BP %", "DP %", "Serviceable stations %", "Worst 5%: BP %"),
        (_quality_cells(row, scenario.n_stations) for row in ranked),
    )
    training = markdown_table(
        ("Agent", "Training saw", "Million decisions", "CPU seconds", "Made by"),
        (
            (f"`{row.name}`", *_training_cells(row.training), _text(row.agent))
            for row in ranked
            if row.training or row.agent != row.name
        ),
    )
    return (
        f"## {scenario_name}\n\n{scenario.description}. Hours {hours} count.\n\n"
        f"{ranking}\n\nAt the preset's load of {scenario.load_erlangs:g} E, "
        f"over hours {hours}:\n\n{quality}\n\n"
        f"The agents not listed here have their default parameters and no training:\n\n{training}"
    )


def _mark(row: Row) -> str:
    return " †" if row.format_version == 1 else ""


def _observes(row: Row) -> str:
    return ", ".join(NEED_LABELS.get(need) or _text(need) for need in row.needs) or "-"


def _quality_cells(row: Row, n_stations: int) -> tuple[str, ...]:
    def share(name: str, trials: object) -> Estimate:
        return share_interval(_column(row, name), np.asarray(trials))

    offered = _column(row, "offered")
    return (
        f"`{row.name}`",
        _percent(share("blocking", offered), 2),
        _percent(share("dropping", _column(row, "accepted")), 3),
        _percent(share("serviceable_share", n_stations), 0),
        _percent(share("worst_users_blocking", WORST_SERVED_SHARE * offered), 1) + _mark(row),
    )


def _training_cells(training: Training | None) -> tuple[str, str, str]:
    if training is None:
        return "no training", "-", "-"
    steps, seconds = training.steps, training.cpu_seconds
    return (
        _text(training.saw),
        "-" if steps is None else f"{steps / 1e6:.3g}",
        "-" if seconds is None else f"{seconds:.0f}",
    )


def _column(row: Row, name: str) -> NDArray[np.float64]:
    return np.array([getattr(score, name) for score in row.scores], float)


def _bracket(row: Row) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return _column(row, "usable_erlangs"), np.nan_to_num(
        _column(row, "failing_erlangs"), nan=np.inf
    )


def _percent(estimate: Estimate, decimals: int) -> str:
    return _cell(Estimate(*(100 * np.clip(value, 0, 1) for value in estimate)), decimals)


def _cell(estimate: Estimate, decimals: int) -> str:
    mean, low, high = (f"{np.maximum(value, 0):.{decimals}f}" for value in estimate[:3])
    if np.isnan(estimate.mean):
        return "-"
    return mean if np.isnan(estimate.low) else f"{mean} ({low}-{high})"


def _text(text: str) -> str:
    """Users' words on one line, with nothing that Markdown or HTML would act on."""
    return re.sub(
        r"[\\`*_{}\[\]<>|&#$~^!]", lambda mark: f"&#{ord(mark[0])};", " ".join(text.split())
    )
