"""`cellular-dsa leaderboard`: score agents by the fixed protocol, and write the page."""

import contextlib
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from cellular_dsa_baselines.cli import options
from cellular_dsa_baselines.cli.display import print_table, progress_bar

app = typer.Typer(
    help="Score agents by one fixed protocol, and write the leaderboard's page.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

RESULTS = Path("leaderboard")

Results = Annotated[Path, typer.Option(metavar="DIR", help="Where your rows are kept.")]
Page = Annotated[
    Path | None,
    typer.Option(metavar="FILE.md", help="The page to write. By default, DIR/leaderboard.md."),
]
Scenarios = Annotated[
    list[str] | None,
    typer.Option("--scenario", metavar="NAME", help="Score on this preset. May be repeated."),
]
Replace = Annotated[bool, typer.Option("--replace", help="Score again the rows that DIR has.")]


@app.command(cls=options.Command)
def add(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...", help=f"{options.AGENT_HELP}. One for each trained copy."
        ),
    ],
    name: Annotated[str, typer.Option(help="The row's name.")],
    training: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What its training saw, and cost.")
    ] = None,
    in_sample: Annotated[
        bool, typer.Option("--in-sample", help="It was trained on the scoring layouts.")
    ] = False,
    scenarios: Scenarios = None,
    results: Results = RESULTS,
    page: Page = None,
    replace: Replace = False,
    workers: options.Workers = None,
    trust: options.Trust = False,
) -> None:
    """Add a row for your own agent, by default on grid49, grid9 and grid9-dynamic."""
    from cellular_dsa_baselines.leaderboard.scoring import score_own

    score = partial(
        score_own,
        [options.trusted(spec, trust) for spec in agents],
        name,
        results,
        training=training,
        in_sample=in_sample,
        replace=replace,
        scenarios=scenarios or (),
        workers=workers,
    )
    _score_and_write(score, results, page)


@app.command(cls=options.Command)
def run(
    rows: Annotated[
        list[str] | None, typer.Option("--row", metavar="NAME", help="Only this. May be repeated.")
    ] = None,
    scenarios: Scenarios = None,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Train the deep models again too, in DIR/retrained.")
    ] = False,
    changed: Annotated[
        bool, typer.Option("--changed", help="Only rows that are missing, or no longer repeat.")
    ] = False,
    results: Results = RESULTS,
    page: Page = None,
    replace: Replace = False,
    workers: options.Workers = None,
) -> None:
    """Score the shipped agents again. The same command goes on where it stopped."""
    from cellular_dsa_baselines.leaderboard.scoring import score_shipped

    score = partial(
        score_shipped,
        results,
        names=rows or (),
        retrain=retrain,
        changed=changed,
        replace=replace,
        scenarios=scenarios or (),
        workers=workers,
    )
    _score_and_write(score, results, page)


@app.command("page", cls=options.Command)
def write_page(results: Results = RESULTS, page: Page = None) -> None:
    """Write the page, its CSV file and its plot from the shipped rows and yours."""
    if results != RESULTS and not results.is_dir():
        raise ValueError(f"there is no folder {results}")
    _score_and_write(lambda progress: (), results, page)


def _score_and_write(score: Callable[..., Iterable[Any]], results: Path, page: Path | None) -> None:
    from cellular_dsa_baselines.leaderboard.page import cell, load_cell
    from cellular_dsa_baselines.leaderboard.publishing import check_replaceable, publish
    from cellular_dsa_baselines.leaderboard.store import read_rows

    page = page or results / "leaderboard.md"
    check_replaceable(page)
    with contextlib.redirect_stdout(sys.stderr), progress_bar("scoring") as progress:
        scored = {(row.scenario, row.name) for row in score(progress=progress)}
    lines = publish(read_rows(results), page).to_dict("records")
    if scored:
        print_table(
            ("scenario", "hours", "agent", "track", "usable load", "times tuned wolf"),
            [
                (
                    *(line[column] for column in ("scenario", "counted_hours", "name", "track")),
                    f"{load_cell(line)} {line['unit']}",
                    cell(line, "times_tuned_wolf", 2),
                )
                for line in lines
                if (line["scenario"], line["name"]) in scored
            ],
            n_names=3,
        )
    print(f"The page is {page}")
