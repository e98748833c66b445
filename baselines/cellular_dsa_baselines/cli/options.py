"""The arguments that several commands share."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from cellular_dsa_baselines.lookup import is_sb3_file, load_agent
from cellular_dsa_env import Agent, Scenario, load_scenario
from cellular_dsa_env.scenario import once_each, parse_setting

AGENT_HELP = (
    "A shipped name, module:name or file.py:name of a class or a policy, a trained model's "
    "folder, or an SB3 model's .zip. "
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
    float | None,
    typer.Option("--load", metavar="LOAD", help="Offered Erlangs or, for files, Mbit/s."),
]
Hours = Annotated[
    float | None,
    typer.Option(help="Simulated hours, warm-up included. By default, its scoring window."),
]
WarmupHours = Annotated[
    float | None, typer.Option(help="Calls before this time are not counted. By default, half.")
]
Seed = Annotated[int, typer.Option(help="Fixes the layout, the traffic and the agents.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="How many processes. By default, one a core.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this dask.distributed cluster.")
]
Trust = Annotated[
    bool, typer.Option("--trust", help="Allow pickles, as in an SB3 model. They can run any code.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


class Command(TyperCommand):
    """Refuses a repeated option of which only the last value would count."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(args=list(args))[2]
        once_each(((each.opts[0], None) for each in given if not each.multiple), ValueError)
        return super().parse_args(ctx, args)


def read_scenario(
    name: str, settings: list[str] | None, load: float | None = None, hours: float | None = None
) -> Scenario:
    """Load the scenario before `--load` is applied. Its notes go to standard error."""
    changes = once_each(map(parse_setting, settings or ()))
    rivals = dict.fromkeys(("load_erlangs", "offered_mbps"), load)
    rivals |= dict.fromkeys(("episode_hours", "scoring_hours"), hours)
    for key in (key for key in changes if rivals.get(key) is not None):
        raise ValueError(f"{key} is given twice: by --set and by an option of its own")
    scenario = load_scenario(name, **changes)
    for note in scenario.notes:
        typer.echo(f"note: {note}", err=True)
    return scenario


def trusted(spec: str, trust: bool) -> str | Agent:
    """Load a spec that holds pickles, since a study would refuse it."""
    return load_agent(spec, trust) if is_sb3_file(spec) else spec


def with_load(scenario: Scenario, load: float | None) -> Scenario:
    """Give the scenario at `--load`, if that is given."""
    return scenario if load is None else scenario.with_changes(**{scenario.load_key: load})
