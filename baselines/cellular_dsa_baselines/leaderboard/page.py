"""The leaderboard as a Markdown page."""

import re
from collections.abc import Mapping, Sequence
from itertools import starmap
from operator import itemgetter
from pathlib import Path
from string import Template
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

import pandas as pd

from cellular_dsa_baselines.intervals import amount_interval, load_interval, over_copies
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
from cellular_dsa_baselines.leaderboard.table import ENDS
from cellular_dsa_baselines.lookup import split_spec
from cellular_dsa_baselines.markdown import escaped, markdown_table
from cellular_dsa_baselines.studies.tables import estimate_cell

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
    mean, low, high = (line[column + end] for end in ENDS)
    return estimate_cell(SimpleNamespace(mean=mean, low=low, high=high), decimals, scale)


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
    def table(scenario: str, here: dict[str, Line]) -> str:
        header, rows = [*RANKING], [[*_ranking_cells(line)] for line in here.values()]
        if SCENARIOS[scenario].radio.reassign:
            header.append("Moved %")
            for cells, line in zip(rows, here.values(), strict=True):
                cells.append(cell(line, "reassignment_at_usable", 1, scale=100))
        return f"### {scenario}\n\n{markdown_table(header, rows)}"

    leading = (each for each in _by_scenario(lines).items() if each[0] in LEADING_SCENARIOS)
    return "\n\n".join(starmap(table, leading))


def _name(line: Line) -> str:
    """Name a row, with the parameters that its agent was given. The tuned rates have a table."""
    given = [] if line["name"] == TUNED_BASELINE else split_spec(line["agent"])[1]
    settings = [
        f"`{each}`" if re.fullmatch(r"[\w=.+-]+", each) else escaped(each) for each in given
    ]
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
        deep: dict[str, list[str]] = {}
        for line in (line for line in here.values() if line["copies"] > 1):
            deep.setdefault(f"{line['training_steps'] / 1e6:.1f}", []).append(f"`{line['name']}`")
        budgets = "; ".join(f"{steps}: {', '.join(names)}" for steps, names in deep.items())
        hours = PROTOCOLS[scenario].counted_hours
        return f"`{scenario}`", hours, " and ".join(rates) or "-", budgets or "-"

    header = ("Scenario", "Hours that count", "Tuned rates", "Million decisions of a deep model")
    return markdown_table(header, starmap(cells, _by_scenario(lines).items()))


def _own_section(lines: Sequence[Line]) -> str:
    table = markdown_table(
        ("Scenario", *RANKING, "Training saw"),
        (
            (each["scenario"], *_ranking_cells(each), escaped(each["training_saw"]))
            for each in lines
        ),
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
    shares = {path: amount_interval(*over_copies(row.values(path))) for path in decimals}
    shares = {path: each._replace(high=min(each.high, 1)) for path, each in shares.items()}
    training = row.training or Training(saw="nothing")
    return (
        *(escaped(row.scenario), row.protocol.counted_hours, f"`{row.name}`"),
        estimate_cell(load_interval(*row.brackets), 1),
        *(estimate_cell(shares[path], places, scale=100) for path, places in decimals.items()),
        *(escaped(" ".join(row.needs)) or "-", escaped(training.saw)),
        *(
            "-" if cost is None else f"{cost:.0f}"
            for cost in (training.steps, training.cpu_seconds)
        ),
        escaped(row.agent),
    )
