"""`cellular-dsa train`: a model's folder, for `run` and `compare` to take as an agent."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from cellular_dsa_agents import AGENTS
from cellular_dsa_baselines import training
from cellular_dsa_baselines.cli import options
from cellular_dsa_baselines.cli.display import progress_bar
from cellular_dsa_baselines.training.learners import LEARNERS
from cellular_dsa_env import Scenario, limits_of
from cellular_dsa_env.scenario import once_each, parse_setting


def train(
    scenario_name: options.ScenarioName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model's folder.")],
    algo: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(LEARNERS)}.")
    ] = "maskable-ppo",
    load: options.Load = None,
    settings: options.Settings = None,
    steps: Annotated[
        int | None, typer.Option(help="Decisions to train on. By default, more for more stations.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes the training, and link-aware's layout.")] = 0,
    observe: Annotated[
        list[str] | None,
        typer.Option(
            metavar="BLOCK", help="A block to observe, such as clearance. May be repeated."
        ),
    ] = None,
    sensing: Annotated[bool, typer.Option("--sensing", help="--observe sensing.")] = False,
    neighbours: Annotated[bool, typer.Option("--neighbours", help="--observe neighbours.")] = False,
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
    scenario = options.with_load(options.read_scenario(scenario_name, settings, load), load)
    with progress_bar(algo) as show_share:

        def show(card: training.Card) -> None:
            typer.echo(_line(card.curve[-1], scenario), err=True)
            show_share(card.steps / card.settings.steps)

        agent = training.train(
            scenario,
            out,
            algo=algo,
            steps=steps,
            seed=seed,
            observe=observe or (),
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
    card = training.read_card(out.expanduser())
    folder = f"./{out}" if str(out) in AGENTS else str(out.expanduser())  # not the shipped agent
    words = ["cellular-dsa", "run", scenario_name, "--agent", folder]
    words += [word for setting in settings or () for word in ("--set", setting)]
    if card.layout_seed != scenario.layout_seed:
        words += ["--set", f"layout_seed={card.layout_seed}"]
    words += [] if load is None else ["--load", f"{load:g}"]
    print(f"{agent.name} is trained: {card.steps:,} steps in {card.cpu_seconds:.0f} s of CPU time.")
    print(f"Run it with: {shlex.join(words)}")


def _line(last: training.TrainingRound, scenario: Scenario) -> str:
    cost = f"{last.steps:>13,} steps {last.cpu_seconds:6.0f} s"
    rates = (f"{m.short_label} {m.text(getattr(last, m.name)):>6}" for m in limits_of(scenario))
    return f"{cost}   at {last.load:.4g} {scenario.load_unit}: {'  '.join(rates)}"
