"""`cellular-dsa list` and `show`: what there is to run."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from cellular_dsa_agents import AGENTS
from cellular_dsa_baselines.cli import options
from cellular_dsa_baselines.cli.display import print_sentence, print_table
from cellular_dsa_env import PRESETS, Agent, Scenario, load_scenario
from cellular_dsa_env.scenario import check_output


def list_all() -> None:
    """List the presets and the shipped agents."""
    presets = [
        (each.name, each.n_stations, each.n_channels, _load(each), each.description)
        for each in map(load_scenario, PRESETS)
    ]
    print_table(("scenario", "stations", "channels", "load", "description"), presets)
    print_table(("agent", "rule"), ((name, _about(agent)) for name, agent in AGENTS.items()))


def _about(agent: type[Agent]) -> str:
    settings = [f"{key}={value}" for key, value in agent().parameters.items()]
    lists = {"Needs": agent.needs, "Parameters": settings}
    rule = (inspect.getdoc(agent) or "").partition("\n")[0]
    return "\n".join([rule, *(f"{k}: {', '.join(items)}" for k, items in lists.items() if items)])


def _load(scenario: Scenario) -> str:
    return f"{scenario.load:g} {scenario.load_unit}"


def show(
    scenario_name: options.ScenarioName,
    settings: options.Settings = None,
    map_path: Annotated[
        Path | None, typer.Option("--map", metavar="FILE.png", help="Draw the network there.")
    ] = None,
    coverage_path: Annotated[
        Path | None,
        typer.Option("--coverage", metavar="FILE.png", help="Draw each user's best SNR there."),
    ] = None,
    loss_path: Annotated[
        Path | None,
        typer.Option("--loss", metavar="FILE.png", help="Draw the users' coupling losses there."),
    ] = None,
    sinr_path: Annotated[
        Path | None,
        typer.Option("--sinr", metavar="FILE.png", help="Draw the users' wideband SINRs there."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed whose layout the pictures show.")] = 0,
) -> None:
    """Print a scenario as a complete TOML file, or draw it and print a summary."""
    scenario = options.read_scenario(scenario_name, settings)
    if not (map_path or coverage_path or loss_path or sinr_path):
        typer.echo(scenario.to_toml().encode(), nl=False)  # TOML is UTF-8, whatever the terminal is
        return
    from cellular_dsa_baselines import plots

    drawn = ""
    for name, plot, path in (
        ("map", plots.plot_network, map_path),
        ("coverage map", plots.plot_coverage_map, coverage_path),
        ("curve of coupling loss", plots.plot_coupling_loss_cdf, loss_path),
        ("curve of wideband SINR", plots.plot_wideband_sinr_cdf, sinr_path),
    ):
        if path is not None:
            check_output(path)
            figure: Any = plot(scenario, seed=seed).figure
            figure.savefig(path)
            drawn += f"Its {name} for seed {seed} is {path}. "
    print_sentence(
        f"{scenario.name} has {scenario.n_stations:,} stations, {scenario.n_users:,} users and "
        f"{scenario.n_channels:,} channels, and is offered {_load(scenario)}. "
        f"{drawn}Without a picture, show prints every setting."
    )
