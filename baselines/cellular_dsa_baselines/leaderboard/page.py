"""The leaderboard as a Markdown page."""

import re
from collections.abc import Mapping, Sequence
from itertools import starmap
from operator import itemgetter
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from cellular_dsa_baselines.intervals import Estimate, load_interval, mean_interval, over_copies
from cellular_dsa_baselines.leaderboard.entrants import shipped_entrants
from cellular_dsa_baselines.leaderboard.protocol import (
    BASELINE,
    LEADING_SCENARIOS,
    PROTOCOLS,
    SCENARIOS,
    SEEDS,
    TRACKS,
    TUNED_BASELINE,
)
from cellular_dsa_baselines.leaderboard.rows import Row, Training
from cellular_dsa_baselines.lookup import split_spec
from cellular_dsa_baselines.markdown import markdown_table

TEMPLATE = Path(__file__).with_name("page.md")
MARK = "<!-- Written by `cellular-dsa leaderboard page`, from leaderboard/page.md. -->"
RANKING = ("Track", "Rank", "Agent", "Usable load", "Times tuned `wolf`", "Weakest 5%: BP %")
OWN_SECTION = """## Your rows

Each is ranked within its scenario and track.

{table}

"""
EARLIER_SECTION = """## Rows of another protocol

These rows were scored on other seeds or hours, so they are not ranked. On seeds from 0, the
weakest users are those with the highest BP. The shares after the first are at the preset's
load. To rank such an agent, add it again; its old row is kept.

{table}

"""
Line = Mapping[Any, Any]  # of `ranked_table`


def render_page(table: pd.DataFrame, earlier: Sequence[Row], stem: str) -> str:
    """Write the page of a `ranked_table`, whose CSV file and plot lie beside it as `stem`."""
    lines = table.to_dict("records")
    shipped = {(scenario, name) for scenario in PROTOCOLS for name in shipped_entrants(scenario)}
    own = [line for line in lines if (line["scenario"], line["name"]) not in shipped]
    text = Template(TEMPLATE.read_text("utf-8")).substitute(
        summary=_summary(lines),
        own=_own_section(own) + _earlier_section(earlier),
        rankings=_rankings(lines),
        settings=_settings([line for line in lines if (line["scenario"], line["name"]) in shipped]),
        stem=quote(stem),
        first_seed=SEEDS[0],
        last_seed=SEEDS[-1],
    )
    return f"{text}\n{MARK}\n"


def load_cell(line: Line) -> str:
    """Write the usable load with its interval."""
    return cell(line, "usable_load", 1 if line["usable_load"] < 100 else 0)


def cell(line: Line, column: str, decimals: int, scale: float = 1) -> str:
    """Write a mean with its interval. An agent that serves no load has none."""
    if not line["usable_load"]:
        return "none" if column == "usable_load" else "-"
    return _cell([scale * line[column + end] for end in ("", "_low", "_high")], decimals)


def _by_scenario(lines: Sequence[Line]) -> dict[str, dict[str, Line]]:
    grouped: dict[str, dict[str, Line]] = {}
    for line in lines:
        grouped.setdefault(line["scenario"], {})[line["name"]] = line
    return grouped


def _summary(lines: Sequence[Line]) -> str:
    def best(here: dict[str, Line], track: int) -> str:
        """Name the best of the agents that know as much as a track allows, or less."""
        allowed = [each for each in here.values() if each["track"] in TRACKS[: track + 1]]
        ranked = [each for each in allowed if each["usable_load"] and not each["in_sample"]]
        line = max(ranked, key=itemgetter("usable_load"), default=None)
        return "-" if line is None else f"{load_cell(line)} {_name(line)}"

    rows = [
        [
            f"`{scenario}`, {SCENARIOS[scenario].load_unit}",
            *(load_cell(here[n]) if n in here else "-" for n in (BASELINE, TUNED_BASELINE)),
            *(best(here, track) for track in range(len(TRACKS))),
        ]
        for scenario, here in _by_scenario(lines).items()
    ]
    header = ("Scenario", "`wolf`", "Tuned `wolf`", *(f"Best {track}" for track in TRACKS))
    return markdown_table(header, rows)


def _rankings(lines: Sequence[Line]) -> str:
    return "\n\n".join(
        f"### {scenario}\n\n{markdown_table(RANKING, map(_ranking_cells, here.values()))}"
        for scenario, here in _by_scenario(lines).items()
        if scenario in LEADING_SCENARIOS
    )


def _name(line: Line) -> str:
    """Name a row, with the parameters that its agent was given. The tuned rates have a table."""
    given = [] if line["name"] == TUNED_BASELINE else split_spec(line["agent"])[1]
    settings = [f"`{each}`" if re.fullmatch(r"[\w=.+-]+", each) else _text(each) for each in given]
    return " ".join([f"`{line['name']}`", *(["with", ", ".join(settings)] if settings else [])])


def _ranking_cells(line: Line) -> tuple[str, ...]:
    return (
        line["track"],
        "in sample" if line["in_sample"] else str(line["rank"]),
        _name(line),
        load_cell(line),
        cell(line, "times_tuned_wolf", 2),
        cell(line, "worst_users_blocking_at_usable", 0, scale=100),
    )


def _settings(lines: Sequence[Line]) -> str:
    def cells(scenario: str, here: dict[str, Line]) -> tuple[str, ...]:
        rates = re.findall(r"=([^,]+)", here.get(TUNED_BASELINE, {}).get("agent", ""))
        deep: dict[float, list[str]] = {}
        for line in (line for line in here.values() if line["copies"] > 1):
            deep.setdefault(line["training_steps"] / 1e6, []).append(f"`{line['name']}`")
        budgets = "; ".join(f"{steps:.1f}: {', '.join(names)}" for steps, names in deep.items())
        hours = PROTOCOLS[scenario].counted_hours
        return f"`{scenario}`", hours, " and ".join(rates) or "-", budgets or "-"

    header = ("Scenario", "Hours that count", "Tuned rates", "Million decisions of a deep model")
    return markdown_table(header, starmap(cells, _by_scenario(lines).items()))


def _own_section(lines: Sequence[Line]) -> str:
    table = markdown_table(
        ("Scenario", *RANKING, "Training saw"),
        ((each["scenario"], *_ranking_cells(each), _text(each["training_saw"])) for each in lines),
    )
    return OWN_SECTION.format(table=table) if lines else ""


def _earlier_section(rows: Sequence[Row]) -> str:
    header = (
        *("Scenario", "Hours that count", "Agent", "Usable load", "Weakest 5%: BP % there"),
        *("BP %", "DP %", "Serviceable stations %", "Weakest 5%: BP %", "Also observes"),
        *("Training saw", "Decisions", "CPU seconds", "Made by"),
    )
    table = markdown_table(header, map(_earlier_cells, rows))
    return EARLIER_SECTION.format(table=table) if rows else ""


def _earlier_cells(row: Row) -> tuple[str, ...]:
    decimals = {
        "at_usable.worst_users_blocking": 0,
        "at_preset.blocking": 2,
        "at_preset.dropping": 3,
        "at_preset.serviceable_share": 0,
        "at_preset.worst_users_blocking": 1,
    }
    shares = {path: mean_interval(*over_copies(row.values(path))) for path in decimals}
    training = row.training or Training(saw="nothing")
    return (
        *(_text(row.scenario), row.protocol.counted_hours, f"`{row.name}`"),
        _cell(load_interval(*row.brackets), 1),
        *(_percent(shares[path], places) for path, places in decimals.items()),
        *(_text(" ".join(row.needs)) or "-", _text(training.saw)),
        *(
            "-" if cost is None else f"{cost:.0f}"
            for cost in (training.steps, training.cpu_seconds)
        ),
        _text(row.agent),
    )


def _percent(estimate: Estimate, decimals: int) -> str:
    return _cell([100 * np.clip(value, 0, 1) for value in estimate[:3]], decimals)


def _cell(estimate: Sequence[float], decimals: int) -> str:
    mean, low, high = (f"{value:.{decimals}f}" for value in estimate[:3])
    if np.isnan(estimate[0]):
        return "-"
    return mean if np.isnan(estimate[1]) else f"{mean} ({low}-{high})"


def _text(text: str) -> str:
    """Put users' words on one line, with nothing that Markdown or HTML would act on."""
    return re.sub(
        r"[\\`*_{}\[\]<>|&#$~^!]", lambda mark: f"&#{ord(mark[0])};", " ".join(text.split())
    )
