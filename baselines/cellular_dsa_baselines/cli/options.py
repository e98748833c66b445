"""The arguments that several commands share."""

from typing import Annotated

import typer

from cellular_dsa_env import Scenario, load_scenario
from cellular_dsa_env.scenario import once_each, parse_setting

AGENT_HELP = (
    "A shipped name, module:Class, file.py:Class or a trained model's folder. "
    "Parameters follow after commas: wolf,success_rate=0.1"
)

ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A preset's name or a TOML file.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated."),
]
Load = Annotated[
    float | None, typer.Option("--load", metavar="E", help="Offered Erlangs, network-wide.")
]
Hours = Annotated[
    float | None,
    typer.Option(help="Simulated hours, warm-up included. By default, the scenario's."),
]
WarmupHours = Annotated[float, typer.Option(help="Calls before this time are not counted.")]
Seed = Annotated[int, typer.Option(help="Fixes the layout, the traffic and the agents.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="How many processes. By default, one a core.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this dask.distributed cluster.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def read_scenario(name: str, settings: list[str] | None, load: float | None = None) -> Scenario:
    """The scenario that the options describe. Its notes go to standard error."""
    pairs = [parse_setting(setting) for setting in settings or ()]
    pairs += [] if load is None else [("load_erlangs", load)]
    scenario = load_scenario(name, **once_each(pairs))
    for note in scenario.notes:
        typer.echo(f"note: {note}", err=True)
    return scenario
