"""`cellular-dsa run`: one agent, one seed."""

import contextlib
import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from cellular_dsa_baselines.cli import options
from cellular_dsa_baselines.cli.display import (
    percent,
    print_json,
    print_sentence,
    print_table,
    progress_bar,
)
from cellular_dsa_baselines.folders import write_tables
from cellular_dsa_baselines.lookup import load_agent
from cellular_dsa_baselines.markdown import needs_sentences
from cellular_dsa_baselines.windows import window_at_load
from cellular_dsa_env import Result, simulate, write_geojson

CAUSES = {
    "low_sinr": "SINR too low",
    "busy": "channel busy",
    "refused": "refused by the agent",
    "no_station": "no station on",
    "out_of_reach": "out of every mast's reach",
}
RATES = {
    "carried_mbps": "carried traffic",
    "throughput_mbps": "mean user throughput",
    "throughput_p5_mbps": "5th-percentile user throughput",
}


def run(
    scenario_name: options.ScenarioName,
    agent_name: Annotated[str, typer.Option("--agent", metavar="NAME", help=options.AGENT_HELP)],
    load: options.Load = None,
    hours: options.Hours = None,
    warmup_hours: options.WarmupHours = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    stations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the station table: .csv or .geojson.")
    ] = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
) -> None:
    """Run one agent on a scenario, and print what came of the calls."""
    at_own_load = options.read_scenario(scenario_name, settings, load, hours)
    scenario = options.with_load(at_own_load, load)
    window = window_at_load(at_own_load, scenario, hours, warmup_hours)
    if stations is not None:
        _check_station_file(stations, "latitude" in scenario.station_columns)
    # Whatever a user's agent prints must not end up in the JSON.
    with contextlib.redirect_stdout(sys.stderr), progress_bar(agent_name) as progress:
        agent = load_agent(agent_name, trust)
        result = simulate(scenario, agent, **window._asdict(), seed=seed, progress=progress)
    if stations is not None and stations.suffix == ".csv":
        write_tables(stations.parent, {stations.stem: result.stations.reset_index()})
    elif stations is not None:
        write_geojson(result.stations, stations)
    if as_json:
        print_json(result.to_dict() | {"parameters": agent.parameters})
        return
    title = (
        f"{agent.name} on {scenario.name} at {scenario.load:g} {scenario.load_unit}, "
        f"hours {result.warmup_hours:g} to {result.hours:g}, seed {seed}"
    )
    print_table(("", "count", "share"), _rows(result), title)
    for sentence in needs_sentences("the agent", result.needs):
        print_sentence(sentence)


def _check_station_file(path: Path, has_degrees: bool) -> None:
    if path.suffix not in (".csv", ".geojson"):
        raise ValueError(f"--stations takes a .csv or a .geojson file, not {path}")
    if path.suffix == ".geojson" and not has_degrees:
        raise ValueError("GeoJSON needs a site list with latitudes and longitudes: write a .csv")
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent}")


def _rate(mbps: float) -> str:
    return "-" if math.isnan(mbps) else f"{mbps:,.2f}"


def _rows(result: Result) -> list[tuple[str, str, str]]:
    def row(label: str, count: int, whole: int, decimals: int = 2) -> tuple[str, str, str]:
        return label, f"{count:,}", percent(count / whole if whole else float("nan"), decimals)

    causes = result.blocked_by_cause.items()
    has_files = result.scenario.has_files
    rows = [
        ("attempts" if has_files else "offered calls", f"{result.offered:,}", ""),
        row("blocked (BP)", result.blocked, result.offered),
        *(row(f"  {CAUSES[cause]}", count, result.offered) for cause, count in causes if count),
        row("dropped (DP)", result.dropped, result.accepted, decimals=3),
    ]
    if result.handovers:
        rows.append(("handovers", f"{result.handovers:,}", ""))
        rows.append(row("  failed", result.failed_handovers, result.handovers))
    if has_files:
        rows += [
            ("retransmission probability", "", percent(result.retransmission)),
            ("files completed", f"{result.finished:,}", ""),
            ("files that gave up", f"{result.gave_up:,}", ""),
            *(
                (f"{label}, Mbit/s", _rate(getattr(result, name)), "")
                for name, label in RATES.items()
            ),
        ]
    if result.scenario.sharing.incumbents:
        rows.append(("harm to the worst-hit incumbent", "", percent(result.harm)))
    serviceable = int(result.by_station.serviceable(result.scenario).sum())
    return [
        *rows,
        ("serviceable stations", str(serviceable), percent(result.serviceable_share, 0)),
        ("BP of the worst-served 5% of users", "", percent(result.worst_users_blocking)),
    ]
