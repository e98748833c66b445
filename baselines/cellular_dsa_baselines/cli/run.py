"""`cellular-dsa run`: one agent, one seed."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from cellular_dsa_baselines.cli import options
from cellular_dsa_baselines.cli.display import print_json, print_sentence, print_table, progress_bar
from cellular_dsa_baselines.folders import replacing, write_tables
from cellular_dsa_baselines.loads import window_at_load
from cellular_dsa_baselines.lookup import load_agent
from cellular_dsa_baselines.markdown import needs_sentences
from cellular_dsa_env import FileTally, Measure, Result, measures_of, simulate, write_geojson
from cellular_dsa_env.scenario import check_output

CAUSES = {
    "low_sinr": "SINR too low",
    "busy": "channel busy",
    "refused": "refused by the agent",
    "no_station": "no station on",
    "out_of_reach": "out of every mast's reach",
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
        with replacing(stations) as draft:
            write_geojson(result.stations, draft)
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
    check_output(path)  # before a run that may be long


def _rows(result: Result) -> list[tuple[str, str, str]]:
    def row(label: str, count: int, whole: int, decimals: int = 2) -> tuple[str, str, str]:
        return label, f"{count:,}", f"{count / whole:.{decimals}%}" if whole else "-"

    causes = result.blocked_by_cause.items()
    rows = [
        (f"offered {result.scenario.traffic_kind.request}s", f"{result.offered:,}", ""),
        row("blocked (BP)", result.blocked, result.offered),
        *(row(f"  {CAUSES[cause]}", count, result.offered) for cause, count in causes if count),
        row("dropped (DP)", result.dropped, result.accepted, decimals=3),
    ]
    if result.handovers:
        rows.append(("handovers", f"{result.handovers:,}", ""))
        rows.append(row("  failed", result.failed_handovers, result.handovers))
    if isinstance(result.by_station, FileTally):
        rows.append(("files completed", f"{result.finished:,}", ""))
        rows.append(("files that gave up", f"{result.gave_up:,}", ""))
    for measure in measures_of(result.scenario):
        if measure.name not in ("blocking", "dropping"):  # those stand above, with their causes
            rows.append(_measure_row(result, measure))
    return rows


def _measure_row(result: Result, measure: Measure) -> tuple[str, str, str]:
    label, value = measure.label, measure.text(getattr(result, measure.name))
    label = label if label[:2].isupper() else label[0].lower() + label[1:]
    if not measure.is_share:
        return f"{label}, {measure.unit}", value, ""
    if measure.name == "serviceable_share":
        return label, str(result.by_station.serviceable(result.scenario).sum()), value
    return label, f"{measure.events_in(result):,}" if measure.events else "", value
