"""`cellular-dsa train`: a model's folder, for `run` and `compare` to take as an agent."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cellular_dsa_agents import AGENTS
from cellular_dsa_baselines.cli import options
from cellular_dsa_baselines.cli.display import percent, progress_bar
from cellular_dsa_env.scenario import once_each, parse_setting

if TYPE_CHECKING:
    from cellular_dsa_baselines.deep import Card


def train(
    scenario_name: options.ScenarioName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model's folder.")],
    algo: Annotated[
        str, typer.Option(metavar="NAME", help="maskable-ppo, ppo, dqn, ippo, mappo or link-aware.")
    ] = "maskable-ppo",
    load: options.Load = None,
    settings: options.Settings = None,
    steps: Annotated[
        int | None, typer.Option(help="Decisions to train on. By default, more for more stations.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes the training, and link-aware's layout.")] = 0,
    sensing: Annotated[
        bool, typer.Option("--sensing", help="Let the agent sense each channel's interference.")
    ] = False,
    neighbours: Annotated[
        bool, typer.Option("--neighbours", help="Give the agent the reports of other stations.")
    ] = False,
    incumbents: Annotated[
        bool | None,
        typer.Option(help="Let it ask the incumbents' database. By default, if there are any."),
    ] = None,
    network: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="shared (the default), per-station or mlp."),
    ] = None,
    station_id: Annotated[
        bool | None,
        typer.Option(help="Tell the network its station. By default, if the sites are fixed."),
    ] = None,
    drop_penalty: Annotated[
        float | None, typer.Option(help="Fix the cost of a drop, and the load. A block costs 2.")
    ] = None,
    sb3: Annotated[
        list[str] | None,
        typer.Option("--sb3", metavar="KEY=VALUE", help="An argument for SB3. May be repeated."),
    ] = None,
    ppo: Annotated[
        list[str] | None,
        typer.Option("--ppo", metavar="KEY=VALUE", help="The same, for ippo and mappo."),
    ] = None,
) -> None:
    """Train an agent. The same command resumes a run that was stopped."""
    from cellular_dsa_baselines import deep

    scenario = options.with_load(options.read_scenario(scenario_name, settings, load), load)
    with progress_bar(algo) as show_share:

        def show(card: "Card") -> None:
            typer.echo(_line(card), err=True)
            show_share(card.steps / card.settings.steps)

        agent = deep.train(
            scenario,
            out,
            algo=algo,
            steps=steps,
            seed=seed,
            sensing=sensing,
            neighbours=neighbours,
            incumbents=incumbents,
            network=network,
            station_id=station_id,
            drop_penalty=drop_penalty,
            sb3=once_each(map(parse_setting, sb3)) if sb3 else None,
            ppo=once_each(map(parse_setting, ppo)) if ppo else None,
            progress=show,
        )
    card = deep.read_card(out.expanduser())
    folder = f"./{out}" if str(out) in AGENTS else str(out.expanduser())  # not the shipped agent
    words = ["cellular-dsa", "run", scenario_name, "--agent", folder]
    words += [word for setting in settings or () for word in ("--set", setting)]
    if card.layout_seed != scenario.layout_seed:
        words += ["--set", f"layout_seed={card.layout_seed}"]
    words += [] if load is None else ["--load", f"{load:g}"]
    print(f"{agent.name} is trained: {card.steps:,} steps in {card.cpu_seconds:.0f} s of CPU time.")
    print(f"Run it with: {shlex.join(words)}")


def _line(card: "Card") -> str:
    point = card.curve[-1]
    rates = f"E: BP {percent(point.blocking):>6}  DP {percent(point.dropping, 3)}"
    if point.retransmission is not None:
        rates = f"Mbit/s: retransmission {percent(point.retransmission):>6}"
    harm = "" if point.harm is None else f"  harm {percent(point.harm)}"
    return (
        f"{point.steps:>13,} steps {point.cpu_seconds:6.0f} s   at {point.load:.4g} {rates}{harm}"
    )
