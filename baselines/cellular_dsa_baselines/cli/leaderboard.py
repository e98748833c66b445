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
from cellular_dsa_baselines.folders import write_text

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
        typer.Argument(metavar="AGENT...", help=f"{options.AGENT_HELP}. One a training seed."),
    ],
    name: Annotated[str, typer.Option(help="The row's name.")],
    training: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What its training saw, and cost.")
    ] = None,
    scenarios: Scenarios = None,
    results: Results = RESULTS,
    page: Page = None,
    replace: Replace = False,
    workers: options.Workers = None,
) -> None:
    """Add a row for your own agent, by default on grid49, grid9 and grid9-dynamic."""
    from cellular_dsa_baselines.leaderboard.scoring import score_own

    score = partial(
        score_own,
        agents,
        name,
        results,
        training=training,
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
        bool, typer.Option("--retrain", help="Train the deep models again too, in DIR/models.")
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
        replace=replace,
        scenarios=scenarios or (),
        workers=workers,
    )
    _score_and_write(score, results, page)


@app.command("page", cls=options.Command)
def write_page(results: Results = RESULTS, page: Page = None) -> None:
    """Write the page from the shipped rows and yours, scoring nothing."""
    if results != RESULTS and not results.is_dir():
        raise ValueError(f"there is no folder {results}")
    _score_and_write(lambda progress: (), results, page)


def _score_and_write(score: Callable[..., Iterable[Any]], results: Path, page: Path | None) -> None:
    from cellular_dsa_baselines.leaderboard.page import is_page, render_page, usable_load_cells
    from cellular_dsa_baselines.leaderboard.protocol import BASELINE
    from cellular_dsa_baselines.leaderboard.rows import read_rows

    page = page or results / "leaderboard.md"
    if page.exists() and not is_page(page):
        raise ValueError(f"{page} is not a leaderboard's page, so it is left as it is")
    with contextlib.redirect_stdout(sys.stderr), progress_bar("scoring") as progress:
        scored = list(score(progress=progress))
    rows = read_rows(results)
    if scored:
        print_table(
            ("scenario", "hours", "agent", "usable load, Erlangs", f"times {BASELINE}"),
            [
                (row.scenario, row.protocol.counted_hours, row.name, *usable_load_cells(row, rows))
                for row in scored
            ],
        )
    page.parent.mkdir(parents=True, exist_ok=True)
    write_text(page, render_page(rows))
    print(f"The page is {page}")
