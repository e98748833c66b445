"""`cellular-dsa run`: one agent, one seed."""

import contextlib
import sys
from typing import Annotated

import typer

from cellular_dsa_baselines.cli import options
from cellular_dsa_baselines.cli.display import (
    percent,
    print_json,
    print_needs,
    print_table,
    progress_bar,
)
from cellular_dsa_baselines.lookup import load_agent
from cellular_dsa_env import Result, simulate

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
    as_json: options.Json = False,
) -> None:
    """Run one agent on a scenario, and print what came of the calls."""
    scenario = options.read_scenario(scenario_name, settings, load, hours)
    window = scenario.scoring_window(hours, warmup_hours)
    scenario = options.with_load(scenario, load)
    # Whatever a user's agent prints must not end up in the JSON.
    with contextlib.redirect_stdout(sys.stderr), progress_bar(agent_name) as progress:
        agent = load_agent(agent_name)
        result = simulate(scenario, agent, **window._asdict(), seed=seed, progress=progress)
    if as_json:
        print_json(result.to_dict() | {"parameters": agent.parameters})
        return
    title = (
        f"{agent.name} on {scenario.name} at {scenario.load_erlangs:g} E, "
        f"hours {result.warmup_hours:g} to {result.hours:g}, seed {seed}"
    )
    print_table(("", "count", "share"), _rows(result), title)
    print_needs("the agent", result.needs)


def _rows(result: Result) -> list[tuple[str, str, str]]:
    def row(label: str, count: int, whole: int, decimals: int = 2) -> tuple[str, str, str]:
        return label, f"{count:,}", percent(count / whole if whole else float("nan"), decimals)

    causes = result.blocked_by_cause.items()
    rows = [
        ("offered calls", f"{result.offered:,}", ""),
        row("blocked (BP)", result.blocked, result.offered),
        *(row(f"  {CAUSES[cause]}", count, result.offered) for cause, count in causes if count),
        row("dropped (DP)", result.dropped, result.accepted, decimals=3),
    ]
    if result.handovers:
        rows.append(("handovers", f"{result.handovers:,}", ""))
        rows.append(row("  failed", result.failed_handovers, result.handovers))
    serviceable = int(result.by_station.serviceable(result.scenario).sum())
    return [
        *rows,
        ("serviceable stations", str(serviceable), percent(result.serviceable_share, 0)),
        ("BP of the worst-served 5% of users", "", percent(result.worst_users_blocking)),
    ]
