"""`cellular-dsa list` and `show`: what there is to run."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from cellular_dsa_agents import AGENTS
from cellular_dsa_baselines.cli import options
from cellular_dsa_baselines.cli.display import print_table
from cellular_dsa_env import PRESETS, load_scenario


def list_all() -> None:
    """List the presets and the shipped agents."""
    presets = [
        (each.name, each.n_stations, each.n_channels, f"{each.load_erlangs:g}", each.description)
        for each in map(load_scenario, PRESETS)
    ]
    print_table(("scenario", "stations", "channels", "Erlangs", "description"), presets)
    print_table(
        ("agent", "needs", "rule", "parameters"),
        (
            (
                name,
                "\n".join(agent.needs),
                (inspect.getdoc(agent) or "").partition("\n")[0],
                "\n".join(f"{key}={value}" for key, value in agent().parameters.items()),
            )
            for name, agent in AGENTS.items()
        ),
    )


def show(
    scenario_name: options.ScenarioName,
    settings: options.Settings = None,
    map_path: Annotated[
        Path | None, typer.Option("--map", metavar="FILE.png", help="Draw the network there.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed whose layout the map shows.")] = 0,
) -> None:
    """Print a scenario as a complete TOML file, and draw its map."""
    scenario = options.read_scenario(scenario_name, settings)
    if map_path is not None:
        from cellular_dsa_baselines.plots import plot_network

        figure: Any = plot_network(scenario, seed=seed).figure
        figure.savefig(map_path)
    typer.echo(scenario.to_toml().encode(), nl=False)  # TOML is UTF-8, whatever the terminal is
