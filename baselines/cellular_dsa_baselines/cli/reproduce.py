"""`cellular-dsa reproduce`: every result of both papers."""

from pathlib import Path
from typing import Annotated

import typer

import cellular_dsa_baselines as baselines
from cellular_dsa_baselines.cli import options
from cellular_dsa_baselines.cli.display import print_table, progress_bar

FIGURE_HELP = (
    "Only this: A2, A4 to A7, B3, B4, B6 to B9, headline, networks or phases; or one of the "
    "assumptions: window, length, topologies or averaging. May be repeated."
)


def reproduce(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Write there. The same command resumes.")
    ] = Path("results/papers"),
    figures: Annotated[
        list[str] | None, typer.Option("--figure", metavar="NAME", help=FIGURE_HELP)
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="How many layouts.")] = 50,
    docs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Renew reproduction.md in this folder too.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Reproduce both papers: their figures, and a verdict on each of their claims."""
    from cellular_dsa_baselines.papers import assumptions, report

    with progress_bar("reproducing") as progress:
        claims = baselines.reproduce(
            out,
            figures=figures or (),
            seeds=seeds,
            docs=docs,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    if len(claims):
        shown = claims if figures else claims[~claims["figure"].isin(assumptions.SECTIONS)]
        columns = ["figure", "claim", "paper", "ours", "verdict"]
        print_table(columns, shown[columns].replace("`", "", regex=True).to_numpy().tolist())
        print(f"Verdicts: {report.tally_of_verdicts(shown['verdict'])}")
    print(f"The report, with its figures and their data, is in {out}")
