"""The `cellular-dsa` command. Each subcommand imports its heavy libraries only when it runs."""

import sys
import traceback
from importlib.metadata import version
from typing import Annotated

import typer

from cellular_dsa_baselines.cli import compare, leaderboard, options, reproduce, run, show, train
from cellular_dsa_env import Agent, AgentError, Batch
from cellular_dsa_env.scenario import protecting_inputs

app = typer.Typer(
    help="Dynamic spectrum access in cellular networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
studies = compare.compare, compare.usable_load, compare.fewest_channels, compare.rerun
for command in (run.run, *studies):
    app.command(cls=options.Command)(command)
app.command(cls=options.Command)(reproduce.reproduce)
app.add_typer(leaderboard.app, name="leaderboard")
app.command(cls=options.Command)(train.train)
app.command("list")(show.list_all)
app.command(cls=options.Command)(show.show)


@app.callback(invoke_without_command=True)
def _start(
    context: typer.Context,
    wanted: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if wanted:
        print(f"cellular-dsa {version('cellular-dsa-env')}")
        raise typer.Exit
    context.with_resource(protecting_inputs())


def main() -> None:
    """Run the command. Bad input gives one line; a fault in a user's agent, its traceback."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except (ValueError, OSError, ModuleNotFoundError) as error:
        if _is_fault_in_users_agent(error):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)


def _is_fault_in_users_agent(error: Exception) -> bool:
    return not isinstance(error, AgentError) and any(
        any(
            isinstance(value, Agent if name == "self" else Batch)
            for name, value in frame.f_locals.items()
        )
        and not frame.f_globals["__name__"].startswith("cellular_dsa_")
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )
